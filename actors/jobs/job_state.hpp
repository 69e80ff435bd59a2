// What a Job handle shares with the actor that runs it. Thread-safe, and free of any runtime.
#pragma once

#include <troupe/actors/events.hpp>

#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace troupe {

struct JobOptions {
  std::string name{};
  std::optional<std::chrono::nanoseconds> timeout{};  // After this long, the job is cancelled.
  int priority = 0;                                   // A free slot goes to the highest.
};

// The total grows as rounds are planned, and when lost work has to be done again.
struct JobProgress {
  std::int64_t finished_tasks = 0;
  std::int64_t total_tasks = 0;
  std::int64_t running_tasks = 0;
};

struct StageReport {
  std::string name;  // Its last operator, with file and line.
  std::int64_t tasks = 0;
  std::int64_t failed_attempts = 0;
  std::int64_t repeated_tasks = 0;  // Launched again, for any reason.
  std::chrono::microseconds slowest_task{};
  detail::TaskMetrics totals;
};

struct JobReport {
  std::string name;
  std::chrono::microseconds elapsed{};
  std::vector<StageReport> stages;  // In the order that they were planned.

  std::string to_string() const;
};

namespace detail {

class JobState {
 public:
  // The first call wins, and runs the callbacks on this thread.
  void finish(std::shared_ptr<void> value, std::exception_ptr error);

  bool ready() const;
  bool wait_for(std::chrono::nanoseconds limit);
  // Waits, then returns the value or throws the error.
  const std::shared_ptr<void>& get();
  // Runs at once if the job has ended. What it throws is dropped.
  void on_done(std::function<void()> callback);
  void cancel();
  bool cancel_requested() const;
  void set_canceller(std::function<void()> canceller);

  // Has the thread that waits in get() call `work`, and returns when it has.
  void run_on_waiter(const std::function<void()>& work);

  void record(const Event& event);
  JobProgress progress() const;
  JobReport report() const;

 private:
  struct StageRecord {
    StageReport report;
    std::int64_t remaining = 0;
  };
  StageRecord& stage(DataId id);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool done_ = false;
  std::shared_ptr<void> value_;
  std::exception_ptr error_;
  std::vector<std::function<void()>> callbacks_;
  std::function<void()> canceller_;
  const std::function<void()>* lent_work_ = nullptr;
  bool cancel_requested_ = false;

  std::string name_;
  std::chrono::microseconds started_{};
  std::chrono::microseconds latest_{};
  std::vector<StageRecord> stages_;
  std::map<DataId, std::size_t> stage_numbers_;
  JobProgress progress_;
};

}  // namespace detail
}  // namespace troupe
