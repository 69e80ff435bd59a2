#include <troupe/actors/jobs/job_state.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace troupe {
namespace detail {
namespace {

void run_callback(const std::function<void()>& callback) noexcept {
  try {
    callback();
  } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is there to throw it to.
  }
}

void add(TaskMetrics& totals, const TaskMetrics& more) {
  totals.rows += more.rows;
  totals.input_bytes += more.input_bytes;
  totals.shuffle_read_bytes += more.shuffle_read_bytes;
  totals.shuffle_write_bytes += more.shuffle_write_bytes;
  totals.spill_bytes += more.spill_bytes;
  totals.fetch_wait_us += more.fetch_wait_us;
  totals.run_us += more.run_us;
}

}  // namespace

void JobState::finish(std::shared_ptr<void> value, std::exception_ptr error) {
  std::vector<std::function<void()>> callbacks;
  {
    const std::lock_guard lock{mutex_};
    if (std::exchange(done_, true)) return;
    value_ = std::move(value);
    error_ = std::move(error);
    callbacks.swap(callbacks_);
    canceller_ = nullptr;
  }
  changed_.notify_all();
  for (const auto& callback : callbacks) run_callback(callback);
}

bool JobState::ready() const {
  const std::lock_guard lock{mutex_};
  return done_;
}

bool JobState::wait_for(std::chrono::nanoseconds limit) {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, limit, [this] { return done_; });
}

const std::shared_ptr<void>& JobState::get() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return done_ || lent_work_ != nullptr; });
    if (lent_work_ == nullptr) break;
    lock.unlock();
    (*lent_work_)();
    lock.lock();
    lent_work_ = nullptr;
    changed_.notify_all();
  }
  if (error_) std::rethrow_exception(error_);
  return value_;
}

void JobState::run_on_waiter(const std::function<void()>& work) {
  std::unique_lock lock{mutex_};
  if (done_) {  // The waiter has gone.
    lock.unlock();
    return work();
  }
  lent_work_ = &work;
  changed_.notify_all();
  changed_.wait(lock, [this] { return lent_work_ == nullptr; });
}

void JobState::on_done(std::function<void()> callback) {
  if (const std::lock_guard lock{mutex_}; !done_) return callbacks_.push_back(std::move(callback));
  run_callback(callback);
}

void JobState::cancel() {
  std::function<void()> canceller;
  {
    const std::lock_guard lock{mutex_};
    cancel_requested_ = true;
    canceller = canceller_;
  }
  if (canceller) canceller();
}

bool JobState::cancel_requested() const {
  const std::lock_guard lock{mutex_};
  return cancel_requested_;
}

void JobState::set_canceller(std::function<void()> canceller) {
  const std::lock_guard lock{mutex_};
  canceller_ = std::move(canceller);
}

JobState::StageRecord& JobState::stage(DataId id) {
  const auto [found, is_new] = stage_numbers_.try_emplace(id, stages_.size());
  return is_new ? stages_.emplace_back() : stages_[found->second];
}

void JobState::record(const Event& event) {
  const std::lock_guard lock{mutex_};
  latest_ = event.time;
  if (const auto* started = std::get_if<event::JobStarted>(&event.what)) {
    name_ = started->name;
    started_ = event.time;
  } else if (const auto* planned = std::get_if<event::StagePlanned>(&event.what)) {
    StageRecord& record = stage(planned->stage);
    const event::OperatorInfo& last = planned->operators.back();
    record.report.name = fmt::format("{} at {}:{}", last.name, last.file, last.line);
    progress_.total_tasks += planned->tasks - std::exchange(record.remaining, planned->tasks);
  } else if (const auto* launched = std::get_if<event::TaskStarted>(&event.what)) {
    ++progress_.running_tasks;
    stage(launched->stage).report.repeated_tasks += launched->cause == Cause::first_run ? 0 : 1;
  } else if (const auto* ended = std::get_if<event::TaskEnded>(&event.what)) {
    --progress_.running_tasks;
    StageRecord& record = stage(ended->stage);
    record.report.failed_attempts +=
        ended->outcome == Outcome::succeeded || ended->outcome == Outcome::cancelled ? 0 : 1;
    if (ended->outcome != Outcome::succeeded) return;
    ++progress_.finished_tasks;
    ++record.report.tasks;
    --record.remaining;
    record.report.slowest_task =
        std::max(record.report.slowest_task, std::chrono::microseconds{ended->metrics.run_us});
    add(record.report.totals, ended->metrics);
  }
}

JobProgress JobState::progress() const {
  const std::lock_guard lock{mutex_};
  JobProgress progress = progress_;
  // Another job may have run some of the tasks that this one planned.
  if (progress.total_tasks < progress.finished_tasks || (done_ && !error_))
    progress.total_tasks = progress.finished_tasks;
  return progress;
}

JobReport JobState::report() const {
  const std::lock_guard lock{mutex_};
  JobReport report{name_, latest_ - started_, {}};
  for (const StageRecord& record : stages_) report.stages.push_back(record.report);
  return report;
}

}  // namespace detail

std::string JobReport::to_string() const {
  const auto ms = [](auto microseconds) { return static_cast<double>(microseconds) / 1000; };
  std::string text = fmt::format("{}: {:.1f} ms\n", name, ms(elapsed.count()));
  for (const StageReport& stage : stages) {
    text += fmt::format(
        "  {}: {} tasks ({} failed, {} repeated), {} rows, {:.1f} ms (slowest {:.1f}, waiting {:.1f}), "
        "bytes: {} in, {} shuffled in, {} shuffled out, {} spilled\n",
        stage.name, stage.tasks, stage.failed_attempts, stage.repeated_tasks, stage.totals.rows,
        ms(stage.totals.run_us), ms(stage.slowest_task.count()), ms(stage.totals.fetch_wait_us),
        stage.totals.input_bytes, stage.totals.shuffle_read_bytes, stage.totals.shuffle_write_bytes,
        stage.totals.spill_bytes);
  }
  return text;
}

}  // namespace troupe
