// The one table of outputs: who holds each map output and each cached partition. All pending work is derived
// from it, so a late message cannot make two records disagree.
#pragma once

#include <troupe/actors/scheduler/orders.hpp>

#include <map>
#include <set>

namespace troupe::detail {

struct BlockRecord {
  std::vector<NodeId> holders;
  std::uint64_t bytes = 0;
  TaskId known_since = 0;  // The first task that could have been told of these holders.

  // For a map output.
  TaskId writer = 0;
  std::uint64_t digest = 0;  // Zero until it has been computed once.
  int running = 0;           // Attempts at it, of any round.

  bool held_by(NodeId node) const { return std::ranges::find(holders, node) != holders.end(); }
};

// The blocks of one step.
struct Dataset {
  bool complete() const { return missing == 0; }
  BlockKey key_of(DataId id, PartitionIndex partition) const {
    return {id, partition, blocks[partition].writer};
  }
  // Of a complete shuffle. All workers get the same object, until the holders change.
  const std::shared_ptr<const order::Locations>& locations();

  BlockKind kind = BlockKind::cached;
  Residence residence = Residence::memory_then_disk;
  std::size_t copies = 1;
  std::vector<BlockRecord> blocks;
  std::size_t missing = 0;
  std::uint64_t version = 1;  // Changes with the holders.
  bool consumed = false;      // A task that reads it has been launched.
  std::set<RoundId> waiting;  // Rounds that need its missing blocks.

 private:
  std::shared_ptr<const order::Locations> locations_;
  std::uint64_t locations_version_ = 0;
};

class BlockTable {
 public:
  Dataset& of(const Step& step);
  Dataset* find(DataId data);
  void erase(DataId data) { datasets_.erase(data); }
  std::map<DataId, Dataset>& all() { return datasets_; }

  // Each says whether that changed anything.
  static bool add_holder(Dataset& dataset, PartitionIndex partition, NodeId node, TaskId next_task);
  static bool remove_holder(Dataset& dataset, PartitionIndex partition, NodeId node);

  // The cached blocks that a partition's task would read, nearest first. It prefers a holder that is `near`.
  std::vector<order::CachedAt> cached_inputs(const Step& root, PartitionIndex partition,
                                             std::optional<NodeId> near = {});

 private:
  std::map<DataId, Dataset> datasets_;
};

}  // namespace troupe::detail
