// The scheduler decides, and its actor only carries messages. It has no I/O, threads or clock, so any run can
// be replayed. Its members are in five files: scheduler.cpp places tasks, followers.cpp sends tiny ones in
// rows, recovery.cpp deals with whatever goes wrong, replication.cpp keeps copies, and injection.cpp makes
// things go wrong on purpose.
#pragma once

#include <troupe/actors/scheduler/round_state.hpp>
#include <troupe/actors/scheduler/worker_table.hpp>

namespace troupe::detail {

struct SchedulerSettings {
  bool use_workers = false;  // It also turns true when a worker joins.
  Duration cancel_grace = std::chrono::seconds{5};
  Duration wait_for_workers = std::chrono::seconds{60};
  std::size_t max_result_bytes = std::numeric_limits<std::size_t>::max();
  std::optional<std::uint64_t> chaos{};
};

class Scheduler {
 public:
  static constexpr int kMostFailures = 4;
  static constexpr Duration kTickPeriod = std::chrono::milliseconds{50};

  explicit Scheduler(SchedulerSettings settings) : settings_{settings}, chaos_{settings.chaos} {}

  [[nodiscard]] std::vector<Order> handle(News news, Time now);
  bool wants_ticks() const { return !rounds_.empty() || !attempts_.empty(); }
  // No block is waiting to be copied.
  bool is_settled() const { return to_copy_.empty() && copies_.empty(); }

 private:
  struct Attempt {
    JobId job;
    RoundState* round;  // Null once the attempt is cancelled, when only its slot still matters.
    Work work;
    BlockName name;  // Its stage and partition.
    bool is_map;
    NodeId worker;
    int slot;
    int number;
    Cause cause;
    Time since;  // Its launch, or the start of its grace once it is cancelled.
    bool failure_is_chaos = false;
    bool failure_is_injected = false;
    bool is_stuck = false;
    bool is_waiting = true;  // Behind another task, so that its start has not been announced.
    TaskId follower = 0;
  };
  // Free slots go to the highest priority, then to the round that has the fewest.
  struct Turn {
    std::int64_t urgency;
    std::size_t running;
    std::uint64_t last_served;
    RoundId round;
    auto operator<=>(const Turn&) const = default;
  };
  struct Copy {
    BlockName name;
    TaskId writer;
    NodeId from;
    NodeId to;
  };

  // scheduler.cpp
  void on(news::WorkerJoined& joined);
  void on(news::RoundSubmitted& submitted);
  void on(news::RoundAbandoned& abandoned);
  void on(news::TaskEnded& ended);
  void on(news::DataReleased& released);
  void on(news::Tick& tick);
  template <class F>
  void change(RoundState& round, F fn);
  void mark_stale(RoundState& round);
  void replan(RoundState& round);
  void requeue(const Attempt& attempt, Cause cause);
  void dispatch();
  bool launch_next(Lane lane);
  bool launch_from(RoundState& round, Lane lane);
  TaskId launch(RoundState& round, Work work, NodeId worker, int slot, Cause cause);
  void begin(TaskId task);
  std::vector<DataId> send_locations(const Stage& stage, NodeId worker);
  void detach(TaskId task, Attempt& attempt);
  void cancel(TaskId task, Duration more_grace = {});
  void cancel_loser(TaskId task);
  void succeed(const Attempt& attempt, news::TaskEnded& ended);
  bool accept_map_output(const Attempt& attempt, const news::TaskEnded& ended);
  void drop_spent_shuffles(const RoundState& round);
  void finish(RoundState& round);
  void end_round(RoundState& round, Outcome outcome, std::string error = {});
  void announce_end(TaskId task, const Attempt& attempt, Outcome outcome, std::string error = {},
                    news::TaskEnded* ended = nullptr);
  void announce(decltype(Event::what) what) { orders_.emplace_back(order::Announce{std::move(what)}); }

  // followers.cpp
  void launch_row(RoundState& round, Work first, NodeId worker);
  int followers_for(const Stage& stage) const;
  static void note_run_time(Stage& stage, Duration time);
  void take_back(const Attempt& attempt);
  void recall_followers(Duration waited);
  void rescue_delayed_followers();

  // recovery.cpp
  void on(news::WorkerLost& lost);
  void on(news::TaskCrashed& crashed);
  void fail(const Attempt& attempt, const std::string& error, bool fatal);
  void recover_input(TaskId task, const Attempt& attempt, const news::TaskEnded& ended);
  bool forget_suspects(TaskId task, const news::Loss& loss);
  void blame_broken_link(NodeId holder, NodeId reader, bool was_news);
  void forget_block(const BlockName& name, NodeId holder, const char* reason);
  void retire(NodeId worker, const std::string& reason, bool handed_over = false);
  void deal_with_stuck_tasks();
  void give_up_on_missing_slots();
  void speculate();

  // replication.cpp
  void on(news::WorkerLeaving& leaving);
  void on(news::BlockCopied& copied);
  void add_holder(const BlockName& name, NodeId holder, bool announced);
  void replicate();
  std::optional<NodeId> copy_target(const BlockName& name, const Dataset& dataset);
  void dismiss_emptied_workers();

  // injection.cpp
  void on(Fault& fault);
  void inject(const Fault& fault, bool by_chaos);
  bool may_launch() const { return !paused_ || steps_ > 0; }
  bool cause_chaos(RoundState& round, Work work, NodeId worker);
  bool is_safe_to_kill(NodeId worker);

  SchedulerSettings settings_;
  Time now_{};
  std::vector<Order> orders_;

  BlockTable table_;
  WorkerTable workers_;
  std::map<RoundId, RoundState> rounds_;
  std::set<Turn> turns_[kLanes];  // Rounds that may have work for the lane.
  std::map<TaskId, Attempt> attempts_;
  TaskId next_task_ = 1;
  bool inputs_lost_ = false;  // Every round must be planned again before the next launch.
  std::vector<RoundId> finishing_;
  std::optional<Time> without_workers_since_;
  int spare_slots_used_ = 0;

  std::set<BlockName> to_copy_;
  std::map<std::uint64_t, Copy> copies_;
  std::map<BlockName, int> copy_failures_;
  std::uint64_t last_copy_ = 0;
  NodeId last_copy_target_ = kDriver;
  std::set<NodeId> leaving_;

  bool paused_ = false;
  int steps_ = 0;
  std::int64_t tasks_to_fail_ = 0;
  std::optional<std::uint64_t> chaos_;
};

// Keeps the round's place among the turns in step with whatever fn() does to it.
template <class F>
void Scheduler::change(RoundState& round, F fn) {
  const auto turn = [&round] {
    return Turn{-std::int64_t{round.request.priority}, round.attempts.size() - round.followed,
                round.last_served, round.id()};
  };
  for (auto& turns : turns_) turns.erase(turn());
  fn();
  for (const Lane lane : {kDriverLane, kWorkerLane}) {
    if (round.has_work(lane) || (round.stale && (lane == kDriverLane || settings_.use_workers)))
      turns_[lane].insert(turn());
  }
}

}  // namespace troupe::detail
