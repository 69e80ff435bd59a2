// The scheduler keeps as many copies of each block as its storage level asks for, on workers that are
// staying. That one rule makes replicas, mends them after a loss, and empties a worker that wants to leave.
#include <troupe/actors/scheduler/scheduler.hpp>

namespace troupe::detail {
namespace {

constexpr std::size_t kMostCopiesAtOnce = 8;
constexpr int kMostCopyFailures = 6;

}  // namespace

void Scheduler::add_holder(const BlockName& name, NodeId holder, bool announced) {
  Dataset& dataset = *table_.find(name.data);
  if (!BlockTable::add_holder(dataset, name.partition, holder, next_task_)) return;
  if (announced)
    announce(event::BlockStored{name.data, name.partition, holder, dataset.kind == BlockKind::map_output,
                                dataset.blocks[name.partition].bytes});
  if (dataset.copies > 1 || !workers_.stays(holder)) to_copy_.insert(name);
}

void Scheduler::on(news::WorkerLeaving& leaving) {
  if (leaving.worker == kDriver || !workers_.stays(leaving.worker)) return;
  workers_.mark_leaving(leaving.worker);
  leaving_.insert(leaving.worker);
  inputs_lost_ = true;
  for (auto& [id, dataset] : table_.all()) {
    for (PartitionIndex i = 0; i < dataset.blocks.size(); ++i) {
      if (dataset.blocks[i].held_by(leaving.worker)) to_copy_.insert({id, i});
    }
  }
}

// Workers take turns. The driver steps in only for a checkpoint, or for a block that would be lost: when
// there is no worker to take it, or when workers have failed to.
std::optional<NodeId> Scheduler::copy_target(const BlockName& name, const Dataset& dataset) {
  const BlockRecord& block = dataset.blocks[name.partition];
  const std::size_t staying =
      std::ranges::count_if(block.holders, [this](NodeId holder) { return workers_.stays(holder); });
  if (block.holders.empty() || staying >= dataset.copies) return std::nullopt;
  const bool driver_may = !block.held_by(kDriver) && (staying == 0 || dataset.kind == BlockKind::checkpoint);
  const auto failures = copy_failures_.find(name);
  if (driver_may && failures != copy_failures_.end() && failures->second >= kMostCopyFailures / 2)
    return kDriver;

  const auto& all = workers_.all();
  auto next = all.upper_bound(last_copy_target_);
  for (std::size_t tried = 0; tried < all.size(); ++tried, ++next) {
    if (next == all.end()) next = all.begin();
    const auto& [id, worker] = *next;
    if (id != kDriver && !worker.leaving && !worker.doomed && !block.held_by(id))
      return last_copy_target_ = id;
  }
  return driver_may ? std::optional{kDriver} : std::nullopt;
}

void Scheduler::replicate() {
  while (!to_copy_.empty() && copies_.size() < kMostCopiesAtOnce) {
    const BlockName name = to_copy_.extract(to_copy_.begin()).value();
    const Dataset* dataset = table_.find(name.data);
    // A copy under way has the block looked at again when it ends.
    if (dataset == nullptr ||
        std::ranges::any_of(copies_, [&](const auto& entry) { return entry.second.name == name; }))
      continue;
    const BlockRecord& block = dataset->blocks[name.partition];
    const std::optional<NodeId> target = copy_target(name, *dataset);
    if (!target) continue;
    const NodeId source = block.holders[last_copy_ % block.holders.size()];
    copies_.emplace(++last_copy_, Copy{name, block.writer, source, *target});
    orders_.emplace_back(order::CopyBlock{last_copy_, source, *target,
                                          dataset->key_of(name.data, name.partition), dataset->kind,
                                          dataset->residence});
  }
  if (is_settled()) copy_failures_.clear();
}

void Scheduler::on(news::BlockCopied& copied) {
  const auto entry = copies_.extract(copied.copy);
  if (!entry) return;
  const Copy& copy = entry.mapped();
  const Dataset* dataset = table_.find(copy.name.data);
  const BlockRecord* block = dataset == nullptr ? nullptr : &dataset->blocks[copy.name.partition];
  const BlockKey key{copy.name.data, copy.name.partition, copy.writer};
  // A map output that was given up for lost may be running again, and must not have two writers.
  const bool is_current =
      block != nullptr && block->writer == copy.writer && (copy.writer == 0 || !block->holders.empty());
  if (copied.succeeded && is_current) add_holder(copy.name, copy.to, true);
  if (copied.succeeded && !is_current) orders_.emplace_back(order::DropBlocks{copy.to, key});
  if (copied.source_lost && is_current) {
    orders_.emplace_back(order::DropBlocks{copy.from, key});
    forget_block(copy.name, copy.from, "damaged");
  }
  if (copied.succeeded || ++copy_failures_[copy.name] < kMostCopyFailures)
    return static_cast<void>(to_copy_.insert(copy.name));
  if (dataset != nullptr && dataset->kind == BlockKind::checkpoint)
    orders_.emplace_back(order::Warn{"a part of a local checkpoint could not be given a second copy"});
}

void Scheduler::dismiss_emptied_workers() {
  if (leaving_.empty() || !is_settled()) return;
  for (const NodeId worker : std::set{leaving_}) {
    if (workers_.find(worker)->running == 0) retire(worker, "it left, after handing over its blocks", true);
  }
  replicate();
}

}  // namespace troupe::detail
