// What the service tests share. Their pipelines are made of the few steps below, which compile once.
#pragma once

#include "../support/waiting.hpp"

#include <troupe/troupe.hpp>

#include <doctest/doctest.h>

#include <atomic>

namespace troupe::test {

using namespace std::chrono_literals;
using Numbers = Rdd<std::int64_t>;
using Count = Job<std::int64_t>;

// 0 to count - 1, one in each partition. Computing a partition calls `visit` in the driver.
Numbers visiting(const Context& ctx, int count, std::function<void(std::int64_t)> visit);
// Flows batch after batch for centuries.
Numbers endless(const Context& ctx, int partitions = 1);
Numbers failing(const Context& ctx);
// The same numbers, after a shuffle.
Numbers shuffled(const Numbers& numbers);
Count count(const Numbers& numbers, JobOptions options = {});

// Fails the test if the condition never comes true.
void wait_until(const std::function<bool()>& condition);

#define CHECK_CANCELLED(job, words) \
  CHECK_THROWS_WITH_AS((job).get(), doctest::Contains(words), troupe::Cancelled)

// Holds the tasks that enter it, deaf to cancellation, until it is opened. Copies share it.
class Gate {
 public:
  void operator()(std::int64_t /*number*/) const {
    ++state_->entered;
    state_->open.wait(false);
  }
  void await_tasks(int count) const {
    wait_until([&] { return state_->entered >= count; });
  }
  void open() const {
    state_->open = true;
    state_->open.notify_all();
  }

 private:
  struct State {
    std::atomic<int> entered = 0;
    std::atomic<bool> open = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// A list that any thread may add to. Copies share it.
template <class T>
class Journal {
 public:
  void operator()(T entry) const {
    const std::lock_guard lock{state_->first};
    state_->second.push_back(std::move(entry));
  }
  std::vector<T> entries() const {
    const std::lock_guard lock{state_->first};
    return state_->second;
  }

 private:
  using State = std::pair<std::mutex, std::vector<T>>;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// What this process holds.
std::int64_t heap_bytes();
std::int64_t resident_bytes();
std::int64_t thread_count();
std::int64_t descriptor_count();
bool process_exists(int pid);

}  // namespace troupe::test
