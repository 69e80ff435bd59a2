// How the pool's threads wait for work: CAF's work sharing, except that one idle thread polls for a moment
// before it sleeps. A reply usually comes within microseconds, and waking a thread costs far more than that.
// An idle pool uses no CPU, which CAF's work stealing cannot offer.
//
// A thread wakes no other while its own work is brief, since it will soon come back for more. With every core
// busy, the woken thread would push it aside or land beside a task, and a core would idle for milliseconds.
#pragma once

#include <semaphore.h>
#include <caf/policy/work_sharing.hpp>

#include <atomic>
#include <chrono>
#include <utility>

namespace troupe::detail {

// Set by a thread that has just sent to another process. It then does not poll: no reply comes that soon, and
// the gateway's thread may be waiting for its core.
inline thread_local bool awaits_network = false;

class PoolPolicy : public caf::policy::work_sharing {
 public:
  struct coordinator_data : work_sharing::coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* owner)
        : work_sharing::coordinator_data{owner} {
      ::sem_init(&wake_up, 0, 0);
    }
    ~coordinator_data() { ::sem_destroy(&wake_up); }

    // Whether some thread will look at the queue without being woken: it polls, or is waking up. That
    // thread wakes another if it leaves work behind.
    bool covered = false;
    int sleepers = 0;
    sem_t wake_up{};                     // Posted once each time that a sleeper is made to cover the queue.
    std::atomic<bool> has_work = false;  // What the polling thread reads, without the lock.
  };

  template <class Coordinator>
  void central_enqueue(Coordinator* self, caf::resumable* job) {
    coordinator_data& pool = d(self);
    std::unique_lock lock{pool.lock};
    pool.queue.push_back(job);
    cover_queue(pool, lock);
  }

  template <class Worker>
  void external_enqueue(Worker* self, caf::resumable* job) {
    central_enqueue(self->parent(), job);
  }

  template <class Worker>
  void internal_enqueue(Worker* self, caf::resumable* job) {
    central_enqueue(self->parent(), job);
  }

  template <class Worker>
  void resume_job_later(Worker* self, caf::resumable* job) {
    central_enqueue(self->parent(), job);
  }

  template <class Worker>
  caf::resumable* dequeue(Worker* self) {
    coordinator_data& pool = d(self->parent());
    const bool polls = !std::exchange(awaits_network, false);
    std::unique_lock lock{pool.lock};
    while (pool.queue.empty()) {
      if (polls && !pool.covered) poll(pool, lock);
      if (pool.queue.empty()) sleep(pool, lock);
    }
    caf::resumable* job = pool.queue.front();
    pool.queue.pop_front();
    own_pool = &pool;
    is_brief = true;
    cover_queue(pool, lock);
    return job;
  }

  // A pool's thread says this before each call of an actor.
  static void begin_call(bool brief) {
    if (!std::exchange(is_brief, brief) || brief) return;
    std::unique_lock lock{own_pool->lock};
    cover_queue(*own_pool, lock);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  static inline thread_local coordinator_data* own_pool = nullptr;
  static inline thread_local bool is_brief = false;

  static constexpr std::chrono::microseconds kPollTime{20};

  // Unlocks, having made sure that any queued job will be seen.
  static void cover_queue(coordinator_data& pool, Lock& lock) {
    const bool returns_soon = is_brief && own_pool == &pool;
    const bool wake = !pool.queue.empty() && !pool.covered && !returns_soon && pool.sleepers > 0;
    if (wake) pool.covered = true;
    pool.has_work.store(!pool.queue.empty(), std::memory_order_relaxed);
    lock.unlock();
    if (wake) ::sem_post(&pool.wake_up);
  }

  static void poll(coordinator_data& pool, Lock& lock) {
    pool.covered = true;
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + kPollTime;
    while (!(pool.has_work.load(std::memory_order_relaxed) && lock.try_lock())) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      lock.lock();
      break;
    }
    pool.covered = false;
  }

  static void sleep(coordinator_data& pool, Lock& lock) {
    ++pool.sleepers;
    lock.unlock();
    while (::sem_wait(&pool.wake_up) != 0) continue;  // Interrupted by a signal.
    lock.lock();
    --pool.sleepers;
    pool.covered = false;
  }
};

}  // namespace troupe::detail
