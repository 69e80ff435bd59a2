// What the actors and tasks of one process share.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/runtime.hpp>
#include <troupe/actors/worker/block_store.hpp>

namespace troupe::detail {

// Slots that may stand in for ones that are stuck in a function that never returns.
inline constexpr int kSpareSlots = 4;

// The partition under which the driver stores what the program gave it: parallelized values, or a broadcast.
inline constexpr PartitionIndex kOriginal = ~PartitionIndex{0};

struct Node {
  // `resolved` has its threads and memory filled in.
  Node(Config resolved, std::shared_ptr<Runtime> actors, std::shared_ptr<Disk> disk);

  // A small budget lowers it, so that every running task has its share.
  static int slots_for(const Config& resolved);

  Address address(Role role, std::uint64_t id = 0) const { return {runtime->node(), role, id}; }
  Address new_address(Role role) { return address(role, ++last_actor); }
  void log(LogLevel level, std::string_view text) const {
    if (config.log) config.log(level, text);
  }

  const Config config;
  const std::shared_ptr<Runtime> runtime;
  const std::shared_ptr<Storage> storage;
  BlockStore blocks;
  std::atomic<std::uint64_t> last_actor = 0;
};

}  // namespace troupe::detail
