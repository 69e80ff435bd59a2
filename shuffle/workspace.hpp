// The memory and disk that shuffle logic may use, and the constant limits by which it cuts its work.
//
// Results depend on these limits, and never on the budget: that decides only whether a run is in memory or on
// disk, and how many tasks run at once.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace troupe::detail {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;
inline constexpr std::size_t kRunBytes = 4 * kMiB;    // One sorted run.
inline constexpr std::size_t kChunkBytes = kMiB / 4;  // One run of a plain sequence of records.
inline constexpr std::size_t kTableBytes = 8 * kMiB;  // A combiner, a slice of groups, an in-memory sort.
inline constexpr std::size_t kTaskShareBytes = 16 * kMiB;  // What a running task is sure to get.

class Disk;
class MemoryPool;

struct Storage {
  std::shared_ptr<MemoryPool> pool;
  std::shared_ptr<Disk> disk;
  bool force_spill = false;
  std::atomic<std::uint64_t> disk_bytes = 0;
};

// A task, as far as shuffle logic knows it.
class Workspace {
 public:
  explicit Workspace(std::shared_ptr<Storage> storage) : storage_{std::move(storage)} {}

  const std::shared_ptr<Storage>& storage() const { return storage_; }

  void cancel() { cancelled_.store(true, std::memory_order_relaxed); }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void stop_if_cancelled() const {
    if (cancelled()) [[unlikely]]
      throw_cancelled();
  }

  // Makes room for a group that must be in memory all at once. Throws Fatal if it is larger than the budget.
  void make_room_for_group(std::size_t bytes) const;

 private:
  [[noreturn]] static void throw_cancelled();

  std::shared_ptr<Storage> storage_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace troupe::detail
