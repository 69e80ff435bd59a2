#include <troupe/actors/scheduler/round_state.hpp>

namespace troupe::detail {
namespace {

// Calls visit(step) on each step that `root` reads within its stage, shuffles included. It says whether to go
// on to that step's own inputs.
template <class Visit>
void walk_stage(const Step& root, Visit visit) {
  std::set<const Step*> seen;
  for (std::vector<const Step*> stack = root.inputs; !stack.empty();) {
    const Step* step = stack.back();
    stack.pop_back();
    if (!seen.insert(step).second || !visit(*step) || step->kind == StepKind::shuffle) continue;
    stack.insert(stack.end(), step->inputs.begin(), step->inputs.end());
  }
}

std::string storage_of(const Step& step) {
  if (step.irreplaceable) return "local_checkpoint";
  if (step.persisted()) return traits_of(step.level).name;
  return step.checkpointed && step.inputs.empty() ? "checkpoint" : "";
}

}  // namespace

RoundState::RoundState(news::RoundSubmitted submitted)
    : request{std::move(submitted)}, results(request.partitions.size()), missing_results{results.size()} {}

void RoundState::drop_work() {
  stale = false;
  for (auto& queue : queues_) queue.clear();
  preferred_.clear();
  maybe_free_.clear();
}

Stage& RoundState::stage_of(const Step& root) {
  Stage& stage = stages_[&root];
  if (stage.root != nullptr) return stage;
  stage.root = &root;
  stage.steps = {&root};
  stage.needs = root.needs;
  stage.parts.resize(stage.is_result() ? request.partitions.size() : root.partitions);
  walk_stage(root, [&](const Step& step) {
    (step.kind == StepKind::shuffle ? stage.shuffles : stage.steps).push_back(&step);
    if (step.kind != StepKind::shuffle) stage.needs = stage.needs | step.needs;
    stage.reads_cache |= step.persisted();
    return true;
  });
  std::ranges::sort(stage.steps);
  return stage;
}

// A shuffle behind a step that is wholly cached is not needed.
std::vector<const Step*> RoundState::needed_shuffles(const Stage& stage, BlockTable& table) const {
  if (!stage.reads_cache) return stage.shuffles;
  std::vector<const Step*> needed;
  walk_stage(*stage.root, [&](const Step& step) {
    if (step.kind == StepKind::shuffle) needed.push_back(&step);
    return !step.persisted() || !table.of(step).complete();
  });
  return needed;
}

void RoundState::plan(BlockTable& table, bool use_workers, std::vector<Order>& orders) {
  drop_work();

  // Steps lie in plan order, so the map gives parents before their readers.
  std::map<const Step*, bool> can_run;
  for (std::vector<const Step*> stack{&request.plan->steps.back()}; !stack.empty();) {
    const Step* root = stack.back();
    stack.pop_back();
    if (!can_run.emplace(root, true).second) continue;
    for (const Step* shuffle : needed_shuffles(stage_of(*root), table)) {
      Dataset& outputs = table.of(*shuffle);
      if (outputs.complete()) continue;
      can_run[root] = false;
      outputs.waiting.insert(id());
      awaited.insert(shuffle->id);
      stack.push_back(shuffle);
    }
  }

  for (const auto& [root, runnable] : can_run) {
    Stage& stage = stage_of(*root);
    PartitionIndex needed = 0;
    for (std::uint32_t part = 0; part < stage.parts.size(); ++part) {
      needed += is_done({&stage, part}, table) ? 0 : 1;
      if (runnable && is_pending({&stage, part}, table)) enqueue({&stage, part}, table, use_workers);
    }
    announce(stage, needed, orders);
  }
}

bool RoundState::reopen_lost_checkpoint(BlockTable& table) {
  Stage& stage = stage_of(request.plan->steps.back());
  for (const Step* input : stage.root->inputs) {
    if (!input->irreplaceable || input->checkpointed) continue;
    for (std::uint32_t part = 0; part < stage.parts.size(); ++part) {
      if (!table.of(*input).blocks[request.partitions[part]].holders.empty()) continue;
      stage.parts[part].has_result = false;
      stage.parts[part].cause = Cause::output_lost;
      ++missing_results;
    }
  }
  return missing_results != 0;
}

std::vector<DataId> RoundState::spent_shuffles(BlockTable& table) const {
  constexpr int kGenerationsKept = 2;  // So one damaged block is made again by one task.
  const std::vector<Step>& steps = request.plan->steps;
  std::vector<int> complete_after(steps.size(), kGenerationsKept);
  std::vector<DataId> spent;
  for (std::size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    int complete = step.held ? 0 : complete_after[i];
    const Dataset* outputs = step.kind == StepKind::shuffle ? table.find(step.id) : nullptr;
    if (outputs != nullptr && outputs->complete() && complete++ == kGenerationsKept) spent.push_back(step.id);
    for (const Step* input : step.inputs) {
      int& least = complete_after[input - steps.data()];
      least = std::min(least, complete);
    }
  }
  return spent;
}

void RoundState::announce(Stage& stage, PartitionIndex needed, std::vector<Order>& orders) const {
  if (stage.announced && *stage.announced >= needed + stage.finished) return;
  stage.announced = needed + stage.finished;
  event::StagePlanned planned{request.job, stage.root->id, {}, {}, stage.root->partitions, needed};
  for (const Step* shuffle : stage.shuffles) planned.parents.push_back(shuffle->id);
  for (const Step* step : stage.steps) {
    if (step != stage.root && step->kind != StepKind::records) continue;
    planned.operators.push_back(
        {step->id, step->name, step->label, step->file, step->line, storage_of(*step)});
  }
  orders.emplace_back(order::Announce{std::move(planned)});
}

Lane RoundState::lane_of(const Stage& stage, bool use_workers) const {
  return !use_workers || stage.needs.driver || (stage.is_result() && request.plan->host) ? kDriverLane
                                                                                         : kWorkerLane;
}

void RoundState::enqueue(Work work, BlockTable& table, bool use_workers) {
  const Stage& stage = *work.stage;
  if (lane_of(stage, use_workers) == kDriverLane) return queues_[kDriverLane].push_back(work);
  if (stage.reads_cache) {
    const auto cached = table.cached_inputs(*stage.root, partition_of(work));
    if (!cached.empty() && cached.front().holder != kDriver) {
      const auto [queue, is_new] = preferred_.try_emplace(cached.front().holder);
      if (is_new) offer(queue->first);
      return queue->second.push_back(work);
    }
  }
  queues_[kWorkerLane].push_back(work);
}

bool RoundState::is_done(Work work, BlockTable& table) const {
  if (work.stage->is_result()) return work.stage->parts[work.part].has_result;
  return !table.of(*work.stage->root).blocks[work.part].holders.empty();
}

bool RoundState::is_pending(Work work, BlockTable& table) const {
  if (is_done(work, table)) return false;
  if (work.stage->is_result()) return work.stage->parts[work.part].attempts.empty();
  return table.of(*work.stage->root).blocks[work.part].running == 0;
}

std::optional<Work> RoundState::take_from(std::deque<Work>& queue, BlockTable& table) const {
  while (!queue.empty()) {
    const Work work = queue.front();
    queue.pop_front();
    if (is_pending(work, table)) return work;
  }
  return std::nullopt;
}

std::optional<Work> RoundState::take(Lane lane, BlockTable& table) { return take_from(queues_[lane], table); }

std::optional<Work> RoundState::take_preferring(NodeId worker, BlockTable& table) {
  const auto queue = preferred_.find(worker);
  if (queue == preferred_.end()) return std::nullopt;
  const std::optional<Work> work = take_from(queue->second, table);
  if (queue->second.empty()) preferred_.erase(queue);
  return work;
}

std::optional<std::pair<Work, NodeId>> RoundState::take_local(WorkerTable& workers, BlockTable& table) {
  while (!maybe_free_.empty()) {
    const NodeId worker = maybe_free_.front();
    maybe_free_.pop_front();
    if (!workers.stays(worker)) continue;
    if (WorkerRecord& record = *workers.find(worker); record.free_slots.empty()) {
      record.wanted_by.insert(id());
    } else if (const auto work = take_preferring(worker, table)) {
      offer(worker);
      return std::pair{*work, worker};
    }
  }
  return std::nullopt;
}

std::optional<Work> RoundState::take_follower(const Stage& stage, NodeId worker, BlockTable& table) {
  const auto preferred = preferred_.find(worker);
  std::deque<Work>& queue = preferred == preferred_.end() ? queues_[kWorkerLane] : preferred->second;
  if (queue.empty() || queue.front().stage != &stage || !is_pending(queue.front(), table))
    return std::nullopt;
  // One that may have killed a worker leads its row, so that the blame falls on it.
  if (stage.parts[queue.front().part].lost_workers > 0) return std::nullopt;
  return preferred == preferred_.end() ? take(kWorkerLane, table) : take_preferring(worker, table);
}

std::optional<Work> RoundState::steal(BlockTable& table) {
  while (!preferred_.empty()) {
    if (const auto work = take_preferring(preferred_.begin()->first, table)) return work;
  }
  return std::nullopt;
}

}  // namespace troupe::detail
