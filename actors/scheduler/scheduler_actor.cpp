#include <troupe/actors/scheduler/scheduler_actor.hpp>

#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/plan_transfer.hpp>
#include <troupe/actors/scheduler/scheduler.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <csignal>

namespace troupe::detail {
namespace {

SchedulerSettings settings_from(const Config& config) {
  return {.use_workers = config.workers > 0 || !config.listen.empty(),
          .cancel_grace = std::clamp<Duration>(config.worker_timeout / 2, std::chrono::seconds{1},
                                               std::chrono::seconds{30}),
          .wait_for_workers = config.join_timeout,
          .max_result_bytes = config.max_result,
          .chaos = config.chaos};
}

news::TaskEnded read_task_end(wire::TaskEnded::Reader in, const Message& message) {
  const auto lost = in.getLost();
  news::TaskEnded ended{
      .worker = message.from.node,
      .task = in.getTask(),
      .status = static_cast<news::TaskEnded::Status>(in.getStatus()),
      .error = to_string(in.getError()),
      .loss = {static_cast<news::Loss::Kind>(lost.getKind()),
               {lost.getData(), lost.getPartition()},
               lost.getNode()},
      .digest = in.getDigest(),
      .result = message.body,
      .updates = in.getUpdates().size() == 0 ? Block{} : Block::copy_of(to_view(in.getUpdates())),
      .metrics = {in.getRows(), in.getInputBytes(), in.getShuffleReadBytes(), in.getShuffleWriteBytes(),
                  in.getSpillBytes(), in.getFetchWaitUs(), in.getRunUs()}};
  for (const auto block : in.getStored())
    ended.stored.push_back({{block.getData(), block.getPartition()}, block.getBytes()});
  for (const auto block : in.getEvicted()) ended.evicted.push_back({block.getData(), block.getPartition()});
  for (const auto transfer : in.getFetched())
    ended.fetched.push_back({transfer.getFrom(), transfer.getBytes()});
  return ended;
}

void write_launch(const order::LaunchTask& launch, wire::Launch::Builder out) {
  out.setTask(launch.task);
  out.setPlan(launch.plan->id);
  out.setStep(launch.root - launch.plan->steps.data());
  out.setPartition(launch.partition);
  out.setAttempt(launch.attempt);
  out.setSlot(launch.slot);
  out.setMustFail(launch.must_fail);
  out.setIsFollowed(launch.is_followed);
  fill_numbers(out.initShuffles(launch.shuffles.size()), launch.shuffles);
  fill_list(out.initCached(launch.cached.size()), launch.cached,
            [](auto entry, const order::CachedAt& block) {
              entry.setData(block.name.data);
              entry.setPartition(block.name.partition);
              entry.setNode(block.holder);
            });
}

class SchedulerActor final : public NodeActor {
 public:
  SchedulerActor(std::shared_ptr<Node> shared, const Address& self, std::shared_ptr<Membership> members,
                 std::shared_ptr<EventStream> events)
      : NodeActor{std::move(shared), self},
        members_{std::move(members)},
        events_{std::move(events)},
        scheduler_{settings_from(node().config)} {}

  bool is_brief() const override { return true; }
  void lost(NodeId worker, std::string_view why) override {
    if (members_->is_closed()) return;  // It was dismissed.
    decide(news::WorkerLost{worker, why.empty() ? explain_hang_up(worker) : std::string{why}});
  }

 private:
  struct RunningRound {
    Address job_actor;
    std::set<NodeId> have_plan;
  };
  // A fault's caller is answered when these workers have caught up, or when that one is gone and mended.
  struct WaitingFault {
    Address caller;
    std::set<NodeId> pinged;
    std::optional<NodeId> killed;
  };

  void handle(Incoming in, const Message& message) override {
    const NodeId from = message.from.node;
    switch (in.which()) {
      case wire::Message::TASK_ENDED:
        note_usage(from, in.getTaskEnded().getUsage());
        return decide(read_task_end(in.getTaskEnded(), message));
      case wire::Message::SUBMIT:
        return submit(message.from, *attached<Submission>(in, message));
      case wire::Message::TICK:
        ticking_ = false;
        return decide(news::Tick{});
      case wire::Message::HELLO:
        return welcome(from, in.getHello());
      case wire::Message::LEAVING:
        return decide(news::WorkerLeaving{from});
      case wire::Message::CRASHED:
        return decide(news::TaskCrashed{from, in.getCrashed().getTask(),
                                        to_string(in.getCrashed().getSignal()),
                                        to_string(in.getCrashed().getBacktrace())});
      case wire::Message::COPIED:
        return decide(news::BlockCopied{in.getCopied().getId(),
                                        in.getCopied().getOutcome() == wire::Copied::Outcome::DONE,
                                        in.getCopied().getOutcome() == wire::Copied::Outcome::SOURCE_LOST});
      case wire::Message::USAGE:
        return note_usage(from, in.getUsage());
      case wire::Message::PING:
        if (const auto fault = faults_.find(in.getPing()); fault != faults_.end())
          fault->second.pinged.erase(from);
        return answer_faults();
      case wire::Message::FAULT:
        return inject(message.from, *attached<Fault>(in, message));
      default:
        if (from == kDriver && in.isAbandon()) return decide(news::RoundAbandoned{in.getAbandon()});
        if (from == kDriver && in.isRelease()) return release(in.getRelease(), message);
        unexpected(in);
    }
  }

  // A process closes its sockets an instant before its parent can learn how it ended.
  std::string explain_hang_up(NodeId worker) const {
    const std::optional<Member> member = members_->find(worker);
    const auto end = member && member->is_local
                         ? members_->supervisor().ended_early(member->pid, std::chrono::seconds{1})
                         : std::nullopt;
    return end ? "its process ended with " + *end : "it closed the connection";
  }

  void decide(News news) {
    for (Order& order : scheduler_.handle(std::move(news), runtime().now()))
      std::visit([this](auto& what) { carry_out(what); }, order);
    if (!unsendable_.empty()) return decide(std::move(unsendable_.extract(unsendable_.begin()).mapped()));
    if (scheduler_.wants_ticks() && !std::exchange(ticking_, true)) tick_after(Scheduler::kTickPeriod);
    answer_faults();
  }

  void welcome(NodeId worker, wire::Hello::Reader hello) {
    constexpr std::uint32_t kMostSlots = 1 << 16;
    const std::string host = to_string(hello.getHost());
    if (hello.getSlots() > kMostSlots || !senders_.try_emplace(worker).second)
      throw Error{"a malformed introduction"};
    const bool is_local = worker != kDriver && members_->supervisor().owns(host, hello.getPid());
    if (worker != kDriver) {
      runtime().watch(self(), worker);
      members_->add(worker, {host, hello.getPid(), static_cast<int>(hello.getThreads()), is_local});
    }
    decide(news::WorkerJoined{
        {worker, host, hello.getPid(), static_cast<int>(hello.getSlots()), hello.getBudgetBytes()},
        is_local});
  }

  void submit(const Address& job_actor, Submission& submission) {
    rounds_[submission.round.plan->id].job_actor = job_actor;
    jobs_[job_actor.id] = std::move(submission.job);
    decide(std::move(submission.round));
  }

  void release(wire::Release::Reader in, const Message& message) {
    for (auto& [worker, sender] : senders_) {
      runtime().send(executor_on(worker), message);
      if (in.getKeepOriginals()) continue;
      for (const DataId data : in.getData()) sender.release(data);
    }
    for (const DataId data : in.getData()) {
      sent_locations_.erase(data);
      decide(news::DataReleased{data});
    }
  }

  void note_usage(NodeId worker, wire::Usage::Reader usage) {
    if (!events_->is_observed() || !senders_.contains(worker)) return;
    events_->append(
        {runtime().now(), event::WorkerUsage{worker, usage.getMemoryBytes(), usage.getDiskBytes()}});
  }

  void inject(const Address& caller, const Fault& fault) {
    faults_[caller.id] = {
        caller, {}, fault.kind == Fault::Kind::kill ? std::optional{fault.worker} : std::nullopt};
    injecting_ = caller.id;
    decide(fault);
    injecting_ = 0;
  }
  // An executor takes messages in order, so its answer shows that it has dealt with the fault.
  void confirm(NodeId worker) {
    if (injecting_ == 0) return;
    faults_.at(injecting_).pinged.insert(worker);
    send(executor_on(worker), [&](Outgoing out) { out.setPing(injecting_); });
  }
  void answer_faults() {
    std::erase_if(faults_, [this](const auto& entry) {
      const WaitingFault& fault = entry.second;
      const bool done =
          std::ranges::none_of(fault.pinged, [this](NodeId worker) { return senders_.contains(worker); }) &&
          (!fault.killed || (!senders_.contains(*fault.killed) && scheduler_.is_settled()));
      if (done) answer(fault.caller);
      return done;
    });
  }

  bool send_plan(const std::shared_ptr<const Plan>& plan, NodeId worker) {
    if (worker == kDriver) {
      send(
          executor_on(worker), [&](Outgoing out) { out.initPlan().setId(plan->id); }, {},
          std::const_pointer_cast<Plan>(plan));
      return true;
    }
    try {
      Block body;
      Block head = make_head([&](Outgoing out) { body = senders_.at(worker).write(*plan, out.initPlan()); });
      runtime().send(executor_on(worker), {self(), std::move(head), std::move(body), nullptr});
      return true;
    } catch (const std::exception& error) {
      plan_error_ =
          fmt::format("{} cannot be sent to a worker: {}", plan->steps.back().describe(), error.what());
      return false;
    }
  }

  void carry_out(order::LaunchTask& launch) {
    std::set<NodeId>& have_plan = rounds_.at(launch.plan->id).have_plan;
    if (!have_plan.contains(launch.worker) && !send_plan(launch.plan, launch.worker)) {
      unsendable_.emplace(launch.task, news::TaskEnded{launch.worker, launch.task,
                                                       news::TaskEnded::Status::fatal, plan_error_});
      return;
    }
    have_plan.insert(launch.worker);
    send(executor_on(launch.worker), [&](Outgoing out) {
      write_launch(launch, out.initLaunch());
      out.getLaunch().setMaxResultBytes(node().config.max_result);
    });
  }

  void carry_out(order::SendLocations& order) {
    auto& [locations, head] = sent_locations_[order.shuffle];
    if (std::exchange(locations, order.locations) != order.locations) {
      head = make_head([&order](Outgoing out) {
        auto table = out.initLocations();
        table.setData(order.shuffle);
        fill_numbers(table.initNodes(order.locations->holders.size()), order.locations->holders);
        fill_numbers(table.initWriters(order.locations->writers.size()), order.locations->writers);
      });
    }
    runtime().send(executor_on(order.worker), {self(), head, {}, nullptr});
  }

  void carry_out(order::CancelTask& cancel) {
    if (senders_.contains(cancel.worker))
      send(executor_on(cancel.worker), [&](Outgoing out) { out.setCancelTask(cancel.task); });
  }

  void carry_out(order::RecallFollowers& recall) {
    send(executor_on(recall.worker), [&](Outgoing out) { out.setRecall(recall.slot); });
  }

  void carry_out(order::EndRound& end) {
    const RoundId id = end.round;
    const RunningRound round = std::move(rounds_.extract(id).mapped());
    jobs_.erase(round.job_actor.id);
    send(
        round.job_actor, [](Outgoing out) { out.setRoundEnded(); }, {},
        std::make_shared<order::EndRound>(std::move(end)));
    for (const NodeId worker : round.have_plan) {
      if (senders_.contains(worker)) send(executor_on(worker), [id](Outgoing out) { out.setForgetPlan(id); });
    }
  }

  void carry_out(order::CopyBlock& copy) {
    send(block_manager_on(copy.to), [&](Outgoing out) {
      auto request = out.initCopy();
      request.setId(copy.copy);
      request.setFrom(copy.from);
      request.setData(copy.key.data);
      request.setPartition(copy.key.partition);
      request.setWriter(copy.key.writer);
      request.setKind(static_cast<std::uint8_t>(copy.kind));
      request.setResidence(static_cast<std::uint8_t>(copy.residence));
    });
  }

  void carry_out(order::DropBlocks& drop) {
    send(executor_on(drop.worker), [&](Outgoing out) {
      auto blocks = out.initDropBlocks();
      blocks.setData(drop.key.data);
      blocks.setPartition(drop.key.partition);
      blocks.setWriter(drop.key.writer);
    });
    confirm(drop.worker);
  }

  void carry_out(order::Afflict& affliction) {
    const Fault& fault = affliction.fault;
    const Address executor = executor_on(fault.worker);
    if (fault.kind == Fault::Kind::slow || fault.kind == Fault::Kind::corrupt) {
      send(executor, [&](Outgoing out) {
        fault.kind == Fault::Kind::slow ? out.setSlowDown(fault.amount)
                                        : out.setCorruptBlock(!affliction.by_chaos);
      });
      return confirm(fault.worker);
    }
    const std::optional<Member> member = members_->find(fault.worker);
    if (member && member->is_local) {
      members_->supervisor().signal(member->pid, fault.kind == Fault::Kind::kill     ? SIGKILL
                                                 : fault.kind == Fault::Kind::freeze ? SIGSTOP
                                                                                     : SIGCONT);
    } else if (fault.kind == Fault::Kind::kill) {
      send(executor, [](Outgoing out) { out.setDie(); });
    }
  }

  void carry_out(order::RetireWorker& retirement) {
    senders_.erase(retirement.worker);
    const std::optional<Member> member = members_->remove(retirement.worker);
    if (retirement.handed_over) {
      send(executor_on(retirement.worker), [](Outgoing out) { out.setDismiss(); });
    } else {
      runtime().disconnect(retirement.worker);
    }
    if (member && member->is_local)
      send(node().address(Role::membership), [&](Outgoing out) { out.setReplaceWorker(member->pid); });
  }

  void carry_out(order::Announce& announcement) {
    Event event{runtime().now(), std::move(announcement.what)};
    std::visit(
        [&](const auto& what) {
          if constexpr (requires { what.job; }) {
            if (const auto job = jobs_.find(what.job); job != jobs_.end()) job->second->record(event);
          }
        },
        event.what);
    events_->append(std::move(event));
  }

  void carry_out(order::Warn& warning) { node().log(LogLevel::warning, warning.text); }

  const std::shared_ptr<Membership> members_;
  const std::shared_ptr<EventStream> events_;
  Scheduler scheduler_;
  bool ticking_ = false;
  std::map<NodeId, PlanSender> senders_;  // One for each live process.
  std::map<RoundId, RunningRound> rounds_;
  std::map<JobId, std::shared_ptr<JobState>> jobs_;
  std::map<DataId, std::pair<std::shared_ptr<const order::Locations>, Block>> sent_locations_;
  std::map<TaskId, news::TaskEnded> unsendable_;
  std::string plan_error_;
  std::map<std::uint64_t, WaitingFault> faults_;
  std::uint64_t injecting_ = 0;
};

}  // namespace

void start_scheduler(const std::shared_ptr<Node>& node, std::shared_ptr<Membership> members,
                     std::shared_ptr<EventStream> events) {
  spawn<SchedulerActor>(node, kScheduler, std::move(members), std::move(events));
}

}  // namespace troupe::detail
