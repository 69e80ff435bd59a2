#include <troupe/actors/jobs/update_ledger.hpp>

#include <troupe/messages/codec.hpp>

namespace troupe::detail {
namespace {

bool is_counted(const BlockName& block, Lineage& node) {
  node.counted.resize(node.step.partitions);
  return node.counted.at(block.partition);
}

}  // namespace

bool UpdateLedger::is_first_making(const BlockName& block, Lineage& node) {
  if (is_counted(block, node)) return made_here_.contains(block);
  node.counted[block.partition] = true;
  made_here_.insert(block);
  return true;
}

void UpdateLedger::add(const std::vector<TaskUpdates>& tasks, const std::vector<LineagePtr>& nodes,
                       bool counts) {
  std::map<DataId, Lineage*> by_id;
  for (const LineagePtr& node : nodes) by_id.emplace(node->step.id, node.get());
  const auto is_due = [&](const BlockName& block, bool with_no_block) {
    const auto keeper = by_id.find(block.data);
    return keeper == by_id.end() ? with_no_block : is_first_making(block, *keeper->second);
  };
  for (const TaskUpdates& task : tasks) {
    Lineage& root = *by_id.at(task.task.data);
    // Its first run belongs to a job that has yet to end, and may have done work that this one found cached.
    if (task.is_rerun && !is_counted(task.task, root)) {
      root.early_reruns.emplace(task.task.partition, task.updates);
      continue;
    }
    // A map task that runs again adds nothing, even to a cache that was asked for since its first run.
    const bool is_repeat = root.step.kind == StepKind::shuffle && !is_due(task.task, true);
    for (Update& update : from_block<std::vector<Update>>(task.updates)) {
      if (!is_due(update.found_in, true) || !is_due(update.feeds, counts) || is_repeat ||
          update.accumulator == 0)
        continue;
      Entry entry{{!update.exhausted, task.task}, std::move(update.value)};
      const auto [known, is_new] = entries_.try_emplace({update.accumulator, update.visited});
      if (is_new || entry.rank < known->second.rank) known->second = std::move(entry);
    }
    while (const auto rerun = root.early_reruns.extract(task.task.partition)) {
      for (const Update& update : from_block<std::vector<Update>>(rerun.mapped())) is_due(update.feeds, true);
    }
  }
}

std::map<DataId, std::vector<std::string>> UpdateLedger::take() {
  std::map<DataId, std::vector<std::string>> values;
  for (auto& [key, entry] : std::exchange(entries_, {})) values[key.first].push_back(std::move(entry.value));
  return values;
}

}  // namespace troupe::detail
