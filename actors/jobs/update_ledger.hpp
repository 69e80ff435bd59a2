// The accumulator updates of one action. Each (operator, partition) counts once, however often it ran, and
// whatever went into a map output or cached block counts only the first time that block is ever made.
#pragma once

#include <troupe/actors/jobs/lineage.hpp>
#include <troupe/actors/scheduler/orders.hpp>

#include <map>
#include <set>

namespace troupe::detail {

class UpdateLedger {
 public:
  // Under the lineage lock. `nodes` are the round's. With `counts` false, only what fed a block is kept.
  void add(const std::vector<TaskUpdates>& tasks, const std::vector<LineagePtr>& nodes, bool counts);
  // For each accumulator, its values in order of operator and partition.
  std::map<DataId, std::vector<std::string>> take();

 private:
  struct Entry {
    std::pair<bool, BlockName> rank;  // The lowest wins: a whole read, then the first task.
    std::string value;
  };

  bool is_first_making(const BlockName& block, Lineage& node);

  std::map<std::pair<DataId, BlockName>, Entry> entries_;
  std::set<BlockName> made_here_;
};

}  // namespace troupe::detail
