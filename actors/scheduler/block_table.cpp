#include <troupe/actors/scheduler/block_table.hpp>

namespace troupe::detail {

const std::shared_ptr<const order::Locations>& Dataset::locations() {
  if (std::exchange(locations_version_, version) == version) return locations_;
  const auto listed = std::make_shared<order::Locations>();
  for (const BlockRecord& output : blocks) {
    listed->holders.push_back(output.holders.back());
    listed->writers.push_back(output.writer);
  }
  return locations_ = listed;
}

Dataset& BlockTable::of(const Step& step) {
  const auto [entry, is_new] = datasets_.try_emplace(step.id);
  Dataset& dataset = entry->second;
  if (!is_new) return dataset;
  dataset.blocks.resize(step.partitions);
  dataset.missing = step.partitions;
  if (step.kind == StepKind::shuffle) {
    dataset.kind = BlockKind::map_output;
  } else {
    dataset.kind = step.irreplaceable ? BlockKind::checkpoint : BlockKind::cached;
    dataset.residence = traits_of(step.level).residence;
    dataset.copies = traits_of(step.level).replicated ? 2 : 1;
  }
  return dataset;
}

Dataset* BlockTable::find(DataId data) {
  const auto found = datasets_.find(data);
  return found == datasets_.end() ? nullptr : &found->second;
}

bool BlockTable::add_holder(Dataset& dataset, PartitionIndex partition, NodeId node, TaskId next_task) {
  BlockRecord& block = dataset.blocks[partition];
  if (block.held_by(node)) return false;
  if (block.holders.empty()) {
    --dataset.missing;
    block.known_since = next_task;
  }
  block.holders.push_back(node);
  ++dataset.version;
  return true;
}

bool BlockTable::remove_holder(Dataset& dataset, PartitionIndex partition, NodeId node) {
  BlockRecord& block = dataset.blocks[partition];
  if (std::erase(block.holders, node) == 0) return false;
  dataset.missing += block.holders.empty() ? 1 : 0;
  ++dataset.version;
  return true;
}

std::vector<order::CachedAt> BlockTable::cached_inputs(const Step& root, PartitionIndex partition,
                                                       std::optional<NodeId> near) {
  std::vector<order::CachedAt> found;
  std::set<BlockName> seen;
  std::vector<Source> sources = sources_of(root, partition);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const auto [step, index] = sources[next];
    const bool is_read = step->kind != StepKind::shuffle && step->kind != StepKind::placer;
    if (!is_read || !seen.insert({step->id, index}).second) continue;
    if (step->persisted()) {
      if (const BlockRecord& block = of(*step).blocks[index]; !block.holders.empty()) {
        found.push_back({{step->id, index}, near && block.held_by(*near) ? *near : block.holders.front()});
        continue;
      }
    }
    for (const Source& source : sources_of(*step, index)) sources.push_back(source);
  }
  return found;
}

}  // namespace troupe::detail
