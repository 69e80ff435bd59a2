// One process's memory budget, and the recycled pages behind it. Thread-safe.
//
// Taking memory never waits. It first evicts whatever was used least recently, on the caller's thread; if
// nothing is left to evict, the budget is overdrawn until the caller lets go.
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/messages/ids.hpp>

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <vector>

namespace troupe::detail {

class MemoryPool;

// Something that can give its memory back, by moving to disk or by being forgotten.
class Evictable : public std::enable_shared_from_this<Evictable> {
 public:
  Evictable(const Evictable&) = delete;
  Evictable& operator=(const Evictable&) = delete;
  virtual ~Evictable();

  // Makes this the most recently used, and a candidate for eviction. `owner` is the RDD that it caches.
  void mark_used(DataId owner = 0);
  // Must be safe while other threads read. If it throws, the memory stays.
  virtual void evict() = 0;

 protected:
  explicit Evictable(std::shared_ptr<MemoryPool> pool) : pool_{std::move(pool)} {}
  MemoryPool& pool() const { return *pool_; }

 private:
  friend MemoryPool;
  std::shared_ptr<MemoryPool> pool_;
  std::list<Evictable*>::iterator place_;
  bool listed_ = false;
  DataId owner_ = 0;
};

// Counts heap memory against the budget for as long as it lives.
class Charge {
 public:
  explicit Charge(std::shared_ptr<MemoryPool> pool) : pool_{std::move(pool)} {}
  Charge(Charge&& other) noexcept : pool_{std::move(other.pool_)}, bytes_{std::exchange(other.bytes_, 0)} {}
  Charge& operator=(Charge&&) = delete;
  ~Charge();

  // Says whether the budget still holds. Blocks of `spared` are not evicted for it: a scan over an RDD that
  // does not quite fit would otherwise evict each partition just before it is needed.
  bool add(std::size_t bytes, DataId spared = 0);
  std::size_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<MemoryPool> pool_;
  std::size_t bytes_ = 0;
};

class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  explicit MemoryPool(std::size_t budget_bytes) : budget_{budget_bytes} {}
  ~MemoryPool() { unmap_spare_pages(0); }

  Buffer allocate(std::size_t size, DataId spared = 0);  // As for Charge::add.
  Charge charge(std::size_t bytes = 0);
  // Gives recycled pages back to the system.
  void trim();
  // Says that cached objects were freed. The allocator keeps such memory for the thread that had it, so the
  // pool asks for it to be returned when the budget is tight, and in trim().
  void note_heap_freed(std::size_t bytes);

  std::size_t budget() const { return budget_; }
  std::size_t used() const { return used_; }
  // No eviction is near.
  bool is_roomy() const { return used_.load(std::memory_order_relaxed) <= budget_ / 2; }

 private:
  friend Charge;
  friend Evictable;

  bool take(std::size_t bytes, DataId spared);
  void give_back(std::size_t bytes);
  bool evict_one(DataId spared);
  std::shared_ptr<Evictable> pick_victim(DataId spared);
  char* take_spare_pages(std::size_t bytes);
  char* take_pages(std::size_t bytes, DataId spared);
  void recycle(char* pages, std::size_t bytes);
  void unmap_spare_pages(std::size_t keep_bytes);
  void trim_heap(std::size_t tolerated_bytes);

  const std::size_t budget_;
  mutable std::mutex mutex_;
  std::atomic<std::size_t> used_ = 0;  // Changed under the mutex.
  std::size_t spare_bytes_ = 0;
  std::size_t heap_freed_ = 0;
  std::map<std::size_t, std::vector<char*>> spare_;  // By size.
  std::list<Evictable*> by_last_use_;
};

}  // namespace troupe::detail
