// A task that takes microseconds is not worth a round trip to a worker. Once a stage's tasks have shown that
// they are tiny, a slot gets a row of them at once. The followers wait in the worker, and come back unstarted
// if one before them fails or takes long.
#include <troupe/actors/scheduler/scheduler.hpp>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestTinyTask = 1ms;
constexpr Duration kLongestRow = 2ms;
constexpr Duration kLongestDelay = 20ms;
constexpr Duration kLongestSilence = 500ms;
constexpr int kMostFollowers = 128;

}  // namespace

void Scheduler::launch_row(RoundState& round, Work first, NodeId worker) {
  const Stage& stage = *first.stage;
  const int slot = workers_.take_slot(worker);
  const TaskId head = launch(round, first, worker, slot, stage.parts[first.part].cause);
  TaskId last = head;
  for (int left = worker == kDriver ? 0 : followers_for(stage); left > 0; --left) {
    const std::optional<Work> work = round.take_follower(stage, worker, table_);
    if (!work) break;
    std::get<order::LaunchTask>(orders_.back()).is_followed = true;
    workers_.add_follower(worker, slot);
    Attempt& before = attempts_.at(last);
    last = before.follower = launch(round, *work, worker, slot, stage.parts[work->part].cause);
    change(round, [&] { ++round.followed; });
  }
  begin(head);
}

// Rows shorten towards a stage's end, so that every slot has work until then. A lost worker repeats its whole
// row, so tasks with side effects go one by one.
int Scheduler::followers_for(const Stage& stage) const {
  if (stage.tiny_streak == 0 || stage.needs.one_copy || paused_) return 0;
  const int unfinished = static_cast<int>(stage.announced.value_or(0)) - stage.finished;
  const auto fitting = kLongestRow * stage.tiny_streak / std::max(stage.tiny_time, Duration{1});
  return static_cast<int>(std::min<std::int64_t>(
      {stage.tiny_streak, fitting, unfinished / (2 * workers_.worker_slots()), kMostFollowers}));
}

void Scheduler::note_run_time(Stage& stage, Duration time) {
  stage.tiny_time = stage.tiny_streak == 0 ? time : stage.tiny_time + time;
  stage.tiny_streak = time <= kLongestTinyTask ? stage.tiny_streak + 1 : 0;
}

// As if it had never been launched.
void Scheduler::take_back(const Attempt& attempt) {
  Stage::Part& part = attempt.work.stage->parts[attempt.work.part];
  if (!attempt.failure_is_chaos) --part.launches;
  if (attempt.failure_is_injected && !attempt.failure_is_chaos) ++tasks_to_fail_;
  requeue(attempt, attempt.cause);
}

void Scheduler::recall_followers(Duration waited) {
  std::set<std::pair<NodeId, int>> slots;
  for (const auto& [task, attempt] : attempts_) {
    if (attempt.is_waiting && now_ - attempt.since >= waited) slots.emplace(attempt.worker, attempt.slot);
  }
  for (const auto& [worker, slot] : slots) orders_.emplace_back(order::RecallFollowers{worker, slot});
}

// A frozen worker gives nothing back, so its followers are launched again as a straggler would be.
void Scheduler::rescue_delayed_followers() {
  for (auto& [task, attempt] : attempts_) {
    if (!attempt.is_waiting || attempt.round == nullptr || now_ - attempt.since < kLongestSilence) continue;
    const Attempt stranded = attempt;
    cancel_loser(task);
    requeue(stranded, Cause::speculation);
  }
  recall_followers(kLongestDelay);
}

}  // namespace troupe::detail
