// The scheduler's answers to failed tasks, lost inputs, lost workers and stragglers.
#include <troupe/actors/scheduler/scheduler.hpp>

#include <troupe/actors/node.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

using LossKind = news::Loss::Kind;

// None of these is the task's own failure, but past a point the job would never end.
constexpr int kMostLostInputs = 32;
constexpr int kMostLostWorkers = 8;
constexpr int kMostStrikes = 3;
constexpr Duration kStrikeMemory = std::chrono::minutes{10};

constexpr Duration kShortestStraggler = std::chrono::milliseconds{500};
constexpr int kStragglerFactor = 3;

}  // namespace

void Scheduler::fail(const Attempt& attempt, const std::string& error, bool fatal) {
  if (fatal) return end_round(*attempt.round, Outcome::failed, error);
  if (++attempt.work.stage->parts[attempt.work.part].failures >= kMostFailures) {
    return end_round(*attempt.round, Outcome::failed,
                     fmt::format("{} (after {} attempts)", error, kMostFailures));
  }
  requeue(attempt, Cause::retry);
  // A job that is bound to fail should say so now, not after all its other tasks. Injected failures are left
  // to spread over the partitions.
  if (!attempt.failure_is_injected)
    change(*attempt.round, [&] { attempt.round->put_first(attempt.work, settings_.use_workers); });
}

void Scheduler::recover_input(TaskId task, const Attempt& attempt, const news::TaskEnded& ended) {
  const bool was_news = forget_suspects(task, ended.loss);
  if (++attempt.work.stage->parts[attempt.work.part].lost_inputs > kMostLostInputs) {
    return end_round(*attempt.round, Outcome::failed,
                     fmt::format("{} (after {} attempts)", ended.error, kMostLostInputs));
  }
  requeue(attempt, Cause::input_lost);
  inputs_lost_ = true;
  if (ended.loss.kind == LossKind::unreachable)
    blame_broken_link(ended.loss.holder, attempt.worker, was_news);
}

// The driver may still hear from a worker that is cut off from its peers. Either end may be the one, so both
// are suspected, and the one that has failed with most peers goes. A loss that was already known is no new
// strike, but it does show one more such peer.
void Scheduler::blame_broken_link(NodeId holder, NodeId reader, bool was_news) {
  if (workers_.find(holder) == nullptr) return;
  struct Suspicion {
    std::size_t peers = 0;
    int strikes = 0;
    auto operator<=>(const Suspicion&) const = default;
  };
  const auto strike = [&](NodeId id, NodeId peer) -> Suspicion {
    if (id == kDriver) return {};
    WorkerRecord& worker = *workers_.find(id);
    if (now_ - std::exchange(worker.last_strike, now_) > kStrikeMemory) {
      worker.strikes = 0;
      worker.cut_from.clear();
    }
    worker.cut_from[peer] += was_news ? 1 : 0;
    std::erase_if(worker.cut_from, [this](const auto& link) { return workers_.find(link.first) == nullptr; });
    return {worker.cut_from.size(), worker.strikes += was_news ? 1 : 0};
  };
  const Suspicion holders = strike(holder, reader);
  const Suspicion readers = reader == holder ? Suspicion{} : strike(reader, holder);
  if (std::max(holders, readers).strikes >= kMostStrikes)
    retire(holders >= readers ? holder : reader, "it cannot exchange blocks with other workers");
}

// One missing map output casts doubt on the rest of that shuffle on that worker, but not on newer ones.
bool Scheduler::forget_suspects(TaskId task, const news::Loss& loss) {
  Dataset* dataset = table_.find(loss.block.data);
  if (dataset == nullptr) return false;
  // A checkpoint's copy is never given up while it may be sound, so the next attempt tries the other.
  if (dataset->kind == BlockKind::checkpoint && loss.kind == LossKind::unreachable) {
    if (loss.block.partition >= dataset->blocks.size()) return false;
    std::ranges::stable_partition(dataset->blocks[loss.block.partition].holders,
                                  [&](NodeId holder) { return holder != loss.holder; });
    return false;
  }
  const bool all = dataset->kind == BlockKind::map_output && loss.kind != LossKind::damaged;
  const char* reason = loss.kind == LossKind::damaged   ? "damaged"
                       : loss.kind == LossKind::missing ? "dropped"
                                                        : "unreachable";
  bool found = false;
  for (PartitionIndex i = 0; i < dataset->blocks.size(); ++i) {
    const BlockRecord& block = dataset->blocks[i];
    if ((!all && i != loss.block.partition) || block.known_since > task || !block.held_by(loss.holder))
      continue;
    orders_.emplace_back(order::DropBlocks{loss.holder, dataset->key_of(loss.block.data, i)});
    forget_block({loss.block.data, i}, loss.holder, reason);
    found = true;
  }
  return found;
}

void Scheduler::forget_block(const BlockName& name, NodeId holder, const char* reason) {
  Dataset* dataset = table_.find(name.data);
  if (dataset == nullptr || name.partition >= dataset->blocks.size()) return;
  const bool was_complete = dataset->complete();
  if (!BlockTable::remove_holder(*dataset, name.partition, holder)) return;
  announce(
      event::BlockLost{name.data, name.partition, holder, dataset->kind == BlockKind::map_output, reason});
  // A replica that was evicted would only push another block out.
  if (std::string_view{reason} != "evicted") to_copy_.insert(name);
  inputs_lost_ |= was_complete != dataset->complete() || dataset->kind == BlockKind::map_output;
}

void Scheduler::on(news::WorkerLost& lost) {
  if (workers_.find(lost.worker) != nullptr) workers_.pardon_peers_of(lost.worker);
  retire(lost.worker, lost.reason);
}

void Scheduler::on(news::TaskCrashed& crashed) {
  WorkerRecord* worker = workers_.find(crashed.worker);
  if (worker == nullptr) return;
  worker->doomed = true;  // Its other tasks are not to blame.
  const auto found = attempts_.find(crashed.task);
  if (found != attempts_.end() && found->second.worker == crashed.worker && found->second.round != nullptr) {
    begin(crashed.task);
    const Attempt attempt = found->second;
    const std::string error =
        fmt::format("the stage that ends in {} crashed in partition {} with {} on worker {} ({})\n{}",
                    attempt.work.stage->root->describe(), attempt.name.partition, crashed.signal,
                    crashed.worker, worker->host, crashed.backtrace);
    detach(crashed.task, found->second);
    announce_end(crashed.task, attempt, Outcome::failed, error);
    fail(attempt, error, false);
  }
  retire(crashed.worker, "a function crashed with " + crashed.signal);
}

void Scheduler::retire(NodeId worker, const std::string& reason, bool handed_over) {
  if (worker == kDriver || workers_.find(worker) == nullptr) return;
  const WorkerRecord record = *workers_.find(worker);
  announce(event::WorkerLost{worker, reason});
  if (!handed_over)
    orders_.emplace_back(order::Warn{fmt::format("lost worker {} on {}: {}", worker, record.host, reason)});

  std::vector<TaskId> tasks;
  for (const auto& [task, attempt] : attempts_) {
    if (attempt.worker == worker) tasks.push_back(task);
  }
  for (const TaskId task : tasks) {
    const Attempt attempt = attempts_.at(task);
    if (attempt.round != nullptr) detach(task, attempts_.at(task));
    attempts_.erase(task);
    if (attempt.round == nullptr) continue;
    announce_end(task, attempt, Outcome::worker_lost, reason);
    if (record.doomed || ++attempt.work.stage->parts[attempt.work.part].lost_workers < kMostLostWorkers) {
      requeue(attempt, Cause::worker_lost);
      continue;
    }
    end_round(*attempt.round, Outcome::failed,
              fmt::format(
                  "the stage that ends in {} lost {} workers while running partition {}, the last on {}: {}",
                  attempt.work.stage->root->describe(), kMostLostWorkers, attempt.name.partition, record.host,
                  reason));
  }

  for (auto& [id, dataset] : table_.all()) {
    for (PartitionIndex i = 0; i < dataset.blocks.size(); ++i) {
      if (dataset.blocks[i].held_by(worker)) forget_block({id, i}, worker, "worker lost");
    }
  }
  std::erase_if(copies_, [&](const auto& entry) {
    const Copy& copy = entry.second;
    if (copy.to == worker) to_copy_.insert(copy.name);
    return copy.to == worker;
  });
  workers_.remove(worker);
  leaving_.erase(worker);
  inputs_lost_ = true;
  orders_.emplace_back(order::RetireWorker{worker, handed_over});
}

// A cancelled task that does not return can be ended only with its process.
void Scheduler::deal_with_stuck_tasks() {
  std::set<NodeId> stuck_workers;
  for (auto& [task, attempt] : attempts_) {
    if (attempt.round != nullptr || attempt.is_stuck || now_ - attempt.since < settings_.cancel_grace)
      continue;
    if (attempt.worker != kDriver) {
      stuck_workers.insert(attempt.worker);
    } else if (spare_slots_used_ < kSpareSlots) {
      orders_.emplace_back(
          order::Warn{fmt::format("a slot is stuck: the function running partition {} of job {} has not "
                                  "returned since it was cancelled",
                                  attempt.name.partition, attempt.job)});
      attempt.is_stuck = true;
      ++spare_slots_used_;
      workers_.free_slot(kDriver, workers_.find(kDriver)->slots++);
    }
  }
  for (const NodeId worker : stuck_workers) {
    workers_.find(worker)->doomed = true;
    retire(worker, "a cancelled task did not return");
  }
}

void Scheduler::give_up_on_missing_slots() {
  const auto fail_lane = [this](Lane lane, const std::string& error) {
    std::vector<RoundId> waiting;
    for (auto& [id, round] : rounds_) {
      if (round.stale) replan(round);
      if (round.has_work(lane)) waiting.push_back(id);
    }
    for (const RoundId id : waiting) end_round(rounds_.at(id), Outcome::failed, error);
  };

  const auto is_alive_in_driver = [this](const auto& entry) {
    const Attempt& attempt = entry.second;
    return attempt.worker == kDriver &&
           (attempt.round != nullptr || now_ - attempt.since < settings_.cancel_grace);
  };
  if (spare_slots_used_ == kSpareSlots && !workers_.driver_is_free() &&
      std::ranges::none_of(attempts_, is_alive_in_driver)) {
    fail_lane(
        kDriverLane,
        "every slot of the driver is stuck in a function that has not returned since its job was cancelled");
  }

  if (!settings_.use_workers || workers_.all().size() > leaving_.size() + 1 || rounds_.empty())
    return without_workers_since_.reset();
  if (!without_workers_since_) without_workers_since_ = now_;
  if (now_ - *without_workers_since_ < settings_.wait_for_workers) return;
  without_workers_since_.reset();
  fail_lane(kWorkerLane,
            fmt::format("there is no worker left, and none joined within the join-timeout of {} ms",
                        settings_.wait_for_workers.count() / 1000));
}

// A free slot means that nothing is waiting, so it may as well race a task that is far behind its stage.
void Scheduler::speculate() {
  if (paused_ || workers_.free_workers().empty()) return;
  std::vector<Attempt> stragglers;
  for (const auto& [task, attempt] : attempts_) {
    if (attempt.round == nullptr || attempt.worker == kDriver) continue;
    const Stage& stage = *attempt.work.stage;
    if (stage.needs.one_copy || stage.parts[attempt.work.part].attempts.size() > 1 ||
        2 * stage.finished < static_cast<int>(stage.announced.value_or(1)))
      continue;
    if (now_ - attempt.since >
        std::max(kShortestStraggler, kStragglerFactor * stage.finished_time / std::max(stage.finished, 1)))
      stragglers.push_back(attempt);
  }
  for (const Attempt& attempt : stragglers) {
    const auto& free = workers_.free_workers();
    const auto other =
        std::ranges::find_if(free, [&](const auto& candidate) { return candidate.worker != attempt.worker; });
    const auto is_whole = [this](const Step* shuffle) { return table_.of(*shuffle).complete(); };
    if (other != free.end() && std::ranges::all_of(attempt.work.stage->shuffles, is_whole)) {
      const NodeId worker = other->worker;
      begin(launch(*attempt.round, attempt.work, worker, workers_.take_slot(worker), Cause::speculation));
    }
  }
}

}  // namespace troupe::detail
