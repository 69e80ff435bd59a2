#include <troupe/actors/jobs/update_ledger.hpp>

#include <troupe/messages/codec.hpp>

namespace troupe::detail {

bool UpdateLedger::is_first_making(const BlockName& block, Lineage& node) {
  node.counted.resize(node.step.partitions);
  if (node.counted.at(block.partition)) return made_here_.contains(block);
  node.counted[block.partition] = true;
  made_here_.insert(block);
  return true;
}

void UpdateLedger::add(const std::vector<TaskUpdates>& tasks, const std::vector<LineagePtr>& nodes,
                       bool counts) {
  std::map<DataId, Lineage*> by_id;
  for (const LineagePtr& node : nodes) by_id.emplace(node->step.id, node.get());
  for (const TaskUpdates& task : tasks) {
    for (Update& update : from_block<std::vector<Update>>(task.updates)) {
      const auto keeper = by_id.find(update.feeds.data);
      const bool is_due = keeper == by_id.end() ? counts : is_first_making(update.feeds, *keeper->second);
      if (!is_due || update.accumulator == 0) continue;
      Entry entry{{!update.exhausted, task.task}, std::move(update.value)};
      const auto [known, is_new] = entries_.try_emplace({update.accumulator, update.visited});
      if (is_new || entry.rank < known->second.rank) known->second = std::move(entry);
    }
  }
}

std::map<DataId, std::vector<std::string>> UpdateLedger::take() {
  std::map<DataId, std::vector<std::string>> values;
  for (auto& [key, entry] : std::exchange(entries_, {})) values[key.first].push_back(std::move(entry.value));
  return values;
}

}  // namespace troupe::detail
