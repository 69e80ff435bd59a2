// Faults that are asked for, and chaos: faults drawn from a seed, and only such as a job survives.
#include <troupe/actors/scheduler/scheduler.hpp>

#include <troupe/messages/hash.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

using Kind = Fault::Kind;

constexpr int kMostChaosPerRound = 4;
constexpr std::uint64_t kLaunchesPerFault = 6;

constexpr const char* kNames[] = {"kill",        "freeze",       "thaw",      "slow",  "fail_tasks",
                                  "drop_cached", "drop_shuffle", "corrupt",   "pause", "step",
                                  "resume",      "chaos",        "add_worker"};

std::string detail_of(const Fault& fault) {
  if (fault.kind == Kind::slow || fault.kind == Kind::fail_tasks) return fmt::format("{}", fault.amount);
  if (fault.kind == Kind::drop_cached) return fmt::format("partition {}", fault.block.partition);
  if (fault.kind == Kind::chaos) return fault.seed ? fmt::format("seed {}", *fault.seed) : "off";
  return {};
}

}  // namespace

void Scheduler::on(Fault& fault) { inject(fault, false); }

void Scheduler::inject(const Fault& fault, bool by_chaos) {
  WorkerRecord* worker = workers_.find(fault.worker);
  if (worker == nullptr) return;
  announce(event::FaultInjected{kNames[static_cast<int>(fault.kind)], fault.worker,
                                by_chaos ? "by chaos" : detail_of(fault)});
  switch (fault.kind) {
    case Kind::kill:
    case Kind::freeze:
    case Kind::thaw:
      worker->doomed = fault.kind != Kind::thaw;
      [[fallthrough]];
    case Kind::slow:
    case Kind::corrupt:
      orders_.emplace_back(order::Afflict{fault, by_chaos});
      break;
    case Kind::fail_tasks:
      tasks_to_fail_ = static_cast<std::int64_t>(fault.amount);
      break;
    case Kind::drop_cached:
      if (const Dataset* dataset = table_.find(fault.block.data);
          dataset != nullptr && fault.block.partition < dataset->blocks.size()) {
        for (const NodeId holder : std::vector{dataset->blocks[fault.block.partition].holders}) {
          orders_.emplace_back(order::DropBlocks{holder, {fault.block.data, fault.block.partition}});
          if (!by_chaos) forget_block(fault.block, holder, "dropped");
        }
      }
      break;
    case Kind::drop_shuffle:  // Chaos leaves it to a reducer to find out.
      orders_.emplace_back(order::DropBlocks{fault.worker, {}});
      for (auto& [id, dataset] : table_.all()) {
        if (by_chaos || dataset.kind != BlockKind::map_output) continue;
        for (PartitionIndex i = 0; i < dataset.blocks.size(); ++i)
          forget_block({id, i}, fault.worker, "dropped");
      }
      break;
    case Kind::pause:
    case Kind::resume:
      paused_ = fault.kind == Kind::pause;
      steps_ = 0;
      if (paused_) recall_followers({});
      break;
    case Kind::step:
      ++steps_;
      break;
    case Kind::chaos:
      chaos_ = fault.seed;
      break;
    case Kind::add_worker:
      break;
  }
}

// Killing a worker must not repeat a side effect that is under way, or take the last copy of a checkpoint.
bool Scheduler::is_safe_to_kill(NodeId worker) {
  const auto has_effects = [worker](const auto& entry) {
    const Attempt& attempt = entry.second;
    return attempt.worker == worker && attempt.round != nullptr && attempt.work.stage->needs.one_copy;
  };
  const auto is_doomed = [](const auto& entry) { return entry.second.doomed; };
  return workers_.find(worker)->replaceable && is_settled() && std::ranges::none_of(attempts_, has_effects) &&
         std::ranges::none_of(workers_.all(), is_doomed);
}

// Called at each launch. Says whether the attempt is to fail before it starts.
bool Scheduler::cause_chaos(RoundState& round, Work work, NodeId worker) {
  if (!chaos_) return false;
  const auto draw = [this](std::uint64_t bound) { return hash_word(++*chaos_) % bound; };
  if (round.chaos_faults >= kMostChaosPerRound || draw(kLaunchesPerFault) != 0) return false;
  ++round.chaos_faults;

  const Stage& stage = *work.stage;
  const std::uint64_t choice = stage.needs.one_copy ? 0 : draw(16);
  if (choice >= 15 && is_safe_to_kill(worker)) {
    inject({Kind::kill, worker}, true);
  } else if (choice >= 11) {
    inject({Kind::corrupt, worker}, true);
  } else if (choice >= 7) {
    inject({Kind::drop_shuffle, worker}, true);
  } else if (const auto cached = table_.cached_inputs(*stage.root, round.partition_of(work));
             choice >= 3 && !cached.empty() &&
             table_.find(cached.front().name.data)->kind == BlockKind::cached) {
    inject({Kind::drop_cached, worker, 0, cached.front().name}, true);
  } else {
    announce(event::FaultInjected{"fail_tasks", worker, "by chaos"});
    return true;
  }
  return false;
}

}  // namespace troupe::detail
