#include <troupe/actors/scheduler/scheduler.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

using Status = news::TaskEnded::Status;

// How long tasks wait for the worker that has their cached blocks, before others fetch those instead.
constexpr Duration kLocalityPatience = std::chrono::milliseconds{100};
constexpr int kLoserPatience = 10;

Outcome outcome_of(Status status) {
  switch (status) {
    case Status::succeeded:
      return Outcome::succeeded;
    case Status::input_lost:
      return Outcome::input_lost;
    case Status::cancelled:
    case Status::returned:
      return Outcome::cancelled;
    default:
      return Outcome::failed;
  }
}

}  // namespace

std::vector<Order> Scheduler::handle(News news, Time now) {
  now_ = now;
  std::visit([this](auto& what) { on(what); }, news);
  replicate();
  dismiss_emptied_workers();
  if (is_settled()) {
    for (const RoundId id : std::exchange(finishing_, {})) {
      if (const auto round = rounds_.find(id); round != rounds_.end()) finish(round->second);
    }
  }
  dispatch();
  return std::exchange(orders_, {});
}

void Scheduler::on(news::WorkerJoined& joined) {
  workers_.add(joined);
  if (joined.worker.worker != kDriver && !std::exchange(settings_.use_workers, true)) inputs_lost_ = true;
  for (auto& [id, dataset] : table_.all()) {  // A replica may have had nowhere to go until now.
    for (PartitionIndex i = 0; dataset.copies > 1 && i < dataset.blocks.size(); ++i) to_copy_.insert({id, i});
  }
  announce(std::move(joined.worker));
}

void Scheduler::on(news::RoundSubmitted& submitted) {
  const RoundId id = submitted.plan->id;
  RoundState& round = rounds_.try_emplace(id, std::move(submitted)).first->second;
  if (round.missing_results == 0) return end_round(round, Outcome::succeeded);
  replan(round);
}

void Scheduler::on(news::RoundAbandoned& abandoned) {
  const auto round = rounds_.find(abandoned.round);
  if (round != rounds_.end())
    end_round(round->second, abandoned.error.empty() ? Outcome::cancelled : Outcome::failed, abandoned.error);
}

void Scheduler::on(news::DataReleased& released) {
  for (auto& worker : workers_.all()) worker.second.location_versions.erase(released.data);
  if (table_.find(released.data) == nullptr) return;
  table_.erase(released.data);
  announce(event::DataReleased{released.data});
}

void Scheduler::on(news::Tick& /*tick*/) {
  rescue_delayed_followers();
  deal_with_stuck_tasks();
  give_up_on_missing_slots();
  speculate();
}

void Scheduler::mark_stale(RoundState& round) {
  change(round, [&] { round.stale = true; });
}

void Scheduler::replan(RoundState& round) {
  change(round, [&] { round.plan(table_, settings_.use_workers, orders_); });
  round.last_local_launch = now_;
}

void Scheduler::requeue(const Attempt& attempt, Cause cause) {
  attempt.work.stage->parts[attempt.work.part].cause = cause;
  attempt.work.stage->tiny_streak = 0;
  mark_stale(*attempt.round);
  if (!attempt.is_map) return;
  // Other rounds may have relied on it, and its own may turn out not to need it any more.
  for (const RoundId waiter : table_.find(attempt.name.data)->waiting) mark_stale(rounds_.at(waiter));
}

void Scheduler::dispatch() {
  do {
    if (std::exchange(inputs_lost_, false)) {
      for (auto& round : rounds_) replan(round.second);
    }
  } while (may_launch() && (launch_next(kDriverLane) || launch_next(kWorkerLane)));
}

// Says whether anything changed, so that it is worth trying again.
bool Scheduler::launch_next(Lane lane) {
  if (lane == kDriverLane ? !workers_.driver_is_free() : workers_.free_workers().empty()) return false;
  // A round that only waits for busy workers lets the next one have its turn.
  return std::ranges::any_of(turns_[lane],
                             [&](const Turn& turn) { return launch_from(rounds_.at(turn.round), lane); });
}

bool Scheduler::launch_from(RoundState& round, Lane lane) {
  // Planning waits until the queues have run dry, so that its cost is shared by many tasks.
  if (round.stale && !round.has_work(lane)) {
    replan(round);
    return true;
  }
  if (const auto local = lane == kWorkerLane ? round.take_local(workers_, table_) : std::nullopt) {
    const auto [work, holder] = *local;
    round.last_local_launch = now_;
    launch_row(round, work, holder);
    return true;
  }
  const NodeId worker = lane == kWorkerLane ? workers_.free_workers().begin()->worker : kDriver;
  std::optional<Work> work = round.take(lane, table_);
  if (!work && lane == kWorkerLane && now_ - round.last_local_launch >= kLocalityPatience)
    work = round.steal(table_);
  if (work) {
    launch_row(round, *work, worker);
  } else if (!round.has_work(lane)) {
    change(round, [] {});
  } else {
    return false;
  }
  return true;
}

TaskId Scheduler::launch(RoundState& round, Work work, NodeId worker, int slot, Cause cause) {
  Stage& stage = *work.stage;
  Stage::Part& part = stage.parts[work.part];
  const PartitionIndex partition = round.partition_of(work);
  const TaskId task = next_task_++;
  if (!stage.is_result()) {
    BlockRecord& output = table_.of(*stage.root).blocks[partition];
    ++output.running;
    if (output.digest != 0 && cause == Cause::first_run) cause = Cause::output_lost;
  }
  part.cause = Cause::first_run;
  part.attempts.push_back(task);
  change(round, [&] {
    round.attempts.insert(task);
    round.last_served = task;
  });
  steps_ -= paused_ ? 1 : 0;

  const bool chaos_fails_it = cause_chaos(round, work, worker);
  const bool must_fail = chaos_fails_it || (tasks_to_fail_ > 0 && tasks_to_fail_-- > 0);
  // An attempt that chaos stops never reaches the user's functions, so they do not count it.
  const int attempt = chaos_fails_it ? part.launches : part.launches++;
  const BlockName name{stage.root->id, partition};
  attempts_.emplace(task, Attempt{round.request.job, &round, work, name, !stage.is_result(), worker, slot,
                                  attempt, cause, now_, chaos_fails_it, must_fail});
  std::vector<DataId> shuffles = send_locations(stage, worker);
  auto cached = stage.reads_cache ? table_.cached_inputs(*stage.root, partition, worker)
                                  : std::vector<order::CachedAt>{};
  orders_.emplace_back(order::LaunchTask{worker, task, slot, round.request.plan, stage.root, partition,
                                         attempt, std::move(shuffles), std::move(cached), must_fail});
  return task;
}

// The attempt is, or has been, at the front of its slot.
void Scheduler::begin(TaskId task) {
  const auto found = attempts_.find(task);
  if (found == attempts_.end()) return;
  Attempt& attempt = found->second;
  if (attempt.round == nullptr || !std::exchange(attempt.is_waiting, false)) return;
  attempt.since = now_;
  announce(event::TaskStarted{attempt.job, task, attempt.name.data, attempt.name.partition, attempt.number,
                              attempt.worker, attempt.slot, attempt.cause});
}

std::vector<DataId> Scheduler::send_locations(const Stage& stage, NodeId worker) {
  std::vector<DataId> shuffles;
  for (const Step* shuffle : stage.shuffles) {
    Dataset& outputs = table_.of(*shuffle);
    if (!outputs.complete()) continue;
    outputs.consumed = true;
    shuffles.push_back(shuffle->id);
    if (std::exchange(workers_.find(worker)->location_versions[shuffle->id], outputs.version) ==
        outputs.version)
      continue;
    orders_.emplace_back(order::SendLocations{worker, shuffle->id, outputs.locations()});
  }
  return shuffles;
}

// The attempt no longer counts for its round.
void Scheduler::detach(TaskId task, Attempt& attempt) {
  RoundState& round = *std::exchange(attempt.round, nullptr);
  std::erase(attempt.work.stage->parts[attempt.work.part].attempts, task);
  change(round, [&] {
    round.attempts.erase(task);
    round.followed -= attempt.follower != 0 ? 1 : 0;
  });
  if (attempt.is_map) --table_.of(*attempt.work.stage->root).blocks[attempt.name.partition].running;
}

void Scheduler::cancel(TaskId task, Duration more_grace) {
  Attempt& attempt = attempts_.at(task);
  announce_end(task, attempt, Outcome::cancelled);
  detach(task, attempt);
  attempt.since = now_ + more_grace;
  orders_.emplace_back(order::CancelTask{attempt.worker, task});
}

// It is known to be slow, so it gets longer to stop before its worker is given up.
void Scheduler::cancel_loser(TaskId task) {
  cancel(task, kLoserPatience * (now_ - attempts_.at(task).since));
}

void Scheduler::on(news::TaskEnded& ended) {
  const auto found = attempts_.find(ended.task);
  if (found == attempts_.end() || found->second.worker != ended.worker) return;
  if (ended.status != Status::returned) begin(ended.task);
  const Attempt attempt = found->second;
  if (attempt.round != nullptr) detach(ended.task, found->second);
  attempts_.erase(found);
  if (attempt.is_stuck) {
    --spare_slots_used_;
  } else {
    workers_.free_slot(attempt.worker, attempt.slot);
    for (const RoundId id : std::exchange(workers_.find(attempt.worker)->wanted_by, {})) {
      if (const auto round = rounds_.find(id); round != rounds_.end()) round->second.offer(attempt.worker);
    }
  }

  for (const BlockName& name : ended.evicted) forget_block(name, attempt.worker, "evicted");
  if (attempt.round == nullptr) {
    if (attempt.is_map)
      orders_.emplace_back(
          order::DropBlocks{attempt.worker, {attempt.name.data, attempt.name.partition, ended.task}});
    return;
  }
  announce_end(ended.task, attempt, outcome_of(ended.status), ended.error, &ended);
  if (ended.status == Status::returned) return take_back(attempt);
  if (ended.status == Status::succeeded) return succeed(attempt, ended);
  if (ended.status == Status::input_lost) return recover_input(ended.task, attempt, ended);
  if (ended.status == Status::cancelled || attempt.failure_is_chaos) return requeue(attempt, Cause::retry);
  fail(attempt, ended.error, ended.status == Status::fatal);
}

void Scheduler::succeed(const Attempt& attempt, news::TaskEnded& ended) {
  RoundState& round = *attempt.round;
  Stage& stage = *attempt.work.stage;
  Stage::Part& part = stage.parts[attempt.work.part];
  begin(attempt.follower);
  for (const TaskId loser : std::vector{part.attempts}) cancel_loser(loser);
  const bool is_rerun = attempt.is_map && table_.of(*stage.root).blocks[attempt.name.partition].digest != 0;
  if (attempt.is_map && !accept_map_output(attempt, ended)) return;

  ++stage.finished;
  stage.finished_time += now_ - attempt.since;
  note_run_time(stage, Duration{ended.metrics.run_us});
  if (!ended.updates.empty()) round.updates.push_back({attempt.name, std::move(ended.updates), is_rerun});
  for (const news::StoredPartition& stored : ended.stored) {
    const auto step = std::ranges::find(stage.steps, stored.name.data, &Step::id);
    if (step == stage.steps.end() || stored.name.partition >= (*step)->partitions) continue;
    Dataset& dataset = table_.of(**step);
    dataset.blocks[stored.name.partition].bytes = stored.bytes;
    round.awaits_copies |= dataset.copies > 1;
    add_holder(stored.name, attempt.worker, true);
  }
  if (attempt.is_map) return;

  part.has_result = true;
  round.result_bytes += ended.result.size();
  round.results[attempt.work.part] = std::move(ended.result);
  if (round.result_bytes > settings_.max_result_bytes) {
    return end_round(
        round, Outcome::failed,
        fmt::format("{}: {}", stage.root->describe(), result_too_large(settings_.max_result_bytes)));
  }
  if (--round.missing_results != 0) return;
  if (round.awaits_copies) return finishing_.push_back(round.id());
  end_round(round, Outcome::succeeded);
}

bool Scheduler::accept_map_output(const Attempt& attempt, const news::TaskEnded& ended) {
  const Step& shuffle = *attempt.work.stage->root;
  Dataset& outputs = table_.of(shuffle);
  BlockRecord& output = outputs.blocks[attempt.name.partition];
  const bool differs = outputs.consumed && output.digest != 0 && output.digest != ended.digest;
  if (differs || !output.holders.empty()) {
    orders_.emplace_back(order::DropBlocks{attempt.worker, {shuffle.id, attempt.name.partition, ended.task}});
  }
  if (differs) {
    end_round(*attempt.round, Outcome::failed,
              fmt::format("the stage that ends in {} gave other records when partition {} was computed "
                          "again, after the first ones had been "
                          "used; make its functions deterministic, or checkpoint its input",
                          shuffle.describe(), attempt.name.partition));
    return false;
  }
  if (!output.holders.empty()) return true;
  output.writer = ended.task;
  output.digest = ended.digest;
  output.bytes = ended.metrics.shuffle_write_bytes;
  add_holder(attempt.name, attempt.worker, false);
  if (outputs.complete()) {
    for (const RoundId waiter : std::exchange(outputs.waiting, {})) mark_stale(rounds_.at(waiter));
    if (!settings_.use_workers) drop_spent_shuffles(*attempt.round);
  }
  return true;
}

// Old shuffles only shorten the recovery from a lost worker. With no workers, a loop is better off reusing
// their memory. Their digests stay, since lineage can still make them again.
void Scheduler::drop_spent_shuffles(const RoundState& round) {
  for (const DataId shuffle : round.spent_shuffles(table_)) {
    Dataset& outputs = *table_.find(shuffle);
    for (PartitionIndex i = 0; i < outputs.blocks.size(); ++i) {
      if (BlockTable::remove_holder(outputs, i, kDriver))
        orders_.emplace_back(order::DropBlocks{kDriver, outputs.key_of(shuffle, i)});
    }
    announce(event::DataReleased{shuffle});
  }
}

// A local checkpoint cuts its lineage once its round has ended, so a lost part must be made again now.
void Scheduler::finish(RoundState& round) {
  if (round.reopen_lost_checkpoint(table_)) return mark_stale(round);
  end_round(round, Outcome::succeeded);
}

void Scheduler::end_round(RoundState& round, Outcome outcome, std::string error) {
  while (!round.attempts.empty()) cancel(*round.attempts.begin());
  for (const DataId shuffle : round.awaited) {
    Dataset* outputs = table_.find(shuffle);
    if (outputs == nullptr) continue;
    outputs->waiting.erase(round.id());
    // They may have been relying on this round's tasks.
    for (const RoundId waiter : outputs->waiting) mark_stale(rounds_.at(waiter));
  }
  orders_.emplace_back(order::EndRound{round.id(), outcome, std::move(error), std::move(round.results),
                                       std::move(round.updates)});
  change(round, [&] { round.drop_work(); });
  rounds_.erase(RoundId{round.id()});
}

void Scheduler::announce_end(TaskId task, const Attempt& attempt, Outcome outcome, std::string error,
                             news::TaskEnded* ended) {
  if (attempt.is_waiting) return;
  announce(event::TaskEnded{attempt.job, task, attempt.name.data, attempt.name.partition, attempt.worker,
                            outcome, std::move(error), ended != nullptr ? ended->metrics : TaskMetrics{},
                            ended != nullptr ? std::move(ended->fetched) : std::vector<Transfer>{}});
}

}  // namespace troupe::detail
