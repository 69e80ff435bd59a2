// The events that the page can still ask for, in bounded memory. Not thread-safe.
//
// The latest are kept whole and numbered from 0. Older ones are folded into a digest of what is still true:
// the live workers, the running jobs and their stages, the stored blocks. A reader who has fallen behind
// starts again from that digest, so the history never waits for a reader and keeps nothing for one.
#pragma once

#include <troupe/actors/events.hpp>

#include <deque>
#include <map>
#include <tuple>
#include <vector>

namespace troupe::detail {

class History {
 public:
  static constexpr std::size_t kDefaultBytes = std::size_t{48} << 20;  // About 130,000 tasks.

  // What is left of the finished tasks of a stage.
  struct Finished {
    JobId job;
    DataId stage;
    std::vector<std::pair<PartitionIndex, NodeId>> partitions;
  };

  struct Page {
    bool reset = false;  // The reader must forget what it knew, and apply `digest` and `finished` first.
    std::vector<Event> digest;
    std::vector<Finished> finished;
    std::vector<Event> events;
    std::uint64_t next = 0;  // The cursor for the page after this one.
    bool more = false;
  };

  explicit History(std::size_t limit_bytes = kDefaultBytes) : limit_bytes_{limit_bytes} {}

  void add(const Event& event);
  Page read(std::uint64_t cursor, std::size_t most_events) const;
  std::size_t bytes() const { return bytes_; }

 private:
  // In the order in which a reader needs them.
  enum class Kind : std::uint8_t { worker, usage, job, stage, task, block, accumulator, fault };
  using Key = std::tuple<Kind, std::uint64_t, std::uint64_t, std::uint64_t>;
  struct Folder;

  std::size_t limit_bytes_;
  std::size_t bytes_ = 0;
  std::uint64_t first_ = 0;  // The number of recent_.front().
  std::deque<Event> recent_;
  std::map<Key, Event> digest_;
  std::map<std::pair<JobId, DataId>, decltype(Finished::partitions)> finished_;
};

}  // namespace troupe::detail
