#include <fmt/format.h>

#include <troupe/dashboard/event_json.hpp>
#include <troupe/dashboard/metrics.hpp>

namespace troupe::detail {

void Metrics::add(const Event& event) {
  std::visit([this](const auto& what) { this->on(what); }, event.what);
}

void Metrics::on(const event::WorkerJoined& joined) {
  workers_[joined.worker].budget_bytes = joined.budget_bytes;
}

void Metrics::on(const event::WorkerUsage& usage) {
  const auto found = workers_.find(usage.worker);
  if (found == workers_.end()) return;
  found->second.memory_bytes = usage.memory_bytes;
  found->second.disk_bytes = usage.disk_bytes;
}

void Metrics::on(const event::WorkerLost& lost) { workers_lost_ += workers_.erase(lost.worker); }

void Metrics::on(const event::JobEnded& ended) {
  --jobs_running_;
  ++jobs_ended_[ended.outcome];
}

void Metrics::on(const event::TaskStarted& started) {
  ++tasks_running_;
  ++tasks_started_[started.cause];
}

void Metrics::on(const event::TaskEnded& ended) {
  --tasks_running_;
  ++tasks_ended_[ended.outcome];
  for (const auto field : {&TaskMetrics::rows, &TaskMetrics::input_bytes, &TaskMetrics::shuffle_read_bytes,
                           &TaskMetrics::shuffle_write_bytes, &TaskMetrics::spill_bytes,
                           &TaskMetrics::fetch_wait_us, &TaskMetrics::run_us})
    totals_.*field += ended.metrics.*field;
}

std::string Metrics::prometheus_text() const {
  std::string text;
  const auto declare = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP troupe_{0} {1}\n# TYPE troupe_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto single = [&](std::string_view name, std::string_view help, auto value) {
    declare(name, help);
    text += fmt::format("troupe_{} {}\n", name, value);
  };
  const auto by = [&](std::string_view label, std::string_view name, std::string_view help, const auto& map) {
    declare(name, help);
    for (const auto& [key, count] : map)
      text += fmt::format("troupe_{}{{{}=\"{}\"}} {}\n", name, label, name_of(key), count);
  };
  const auto by_worker = [&](std::string_view name, std::string_view help, auto field) {
    declare(name, help);
    for (const auto& [id, worker] : workers_)
      text += fmt::format("troupe_{}{{worker=\"{}\"}} {}\n", name, id, worker.*field);
  };
  const auto seconds = [](std::uint64_t us) { return static_cast<double>(us) / 1e6; };

  single("workers", "Live workers, without the driver.", workers_.size() - workers_.count(kDriver));
  single("workers_lost_total", "Workers that died or fell silent.", workers_lost_);
  by_worker("worker_budget_bytes", "The memory budget.", &Worker::budget_bytes);
  by_worker("worker_memory_bytes", "The part of the budget in use.", &Worker::memory_bytes);
  by_worker("worker_disk_bytes", "Blocks on disk.", &Worker::disk_bytes);
  single("jobs_running", "Jobs that have started and not ended.", jobs_running_);
  by("outcome", "jobs_ended_total", "Jobs that have ended.", jobs_ended_);
  single("tasks_running", "Task attempts in progress.", tasks_running_);
  by("cause", "tasks_started_total", "Task attempts launched.", tasks_started_);
  by("outcome", "tasks_ended_total", "Task attempts that have ended.", tasks_ended_);
  single("task_seconds_total", "Time spent in tasks.", seconds(totals_.run_us));
  single("fetch_wait_seconds_total", "Time tasks waited for shuffle data.", seconds(totals_.fetch_wait_us));
  single("rows_total", "Records that reached the end of a stage.", totals_.rows);
  single("input_bytes_total", "Bytes read from input files.", totals_.input_bytes);
  single("shuffle_read_bytes_total", "Shuffle bytes read.", totals_.shuffle_read_bytes);
  single("shuffle_write_bytes_total", "Shuffle bytes written.", totals_.shuffle_write_bytes);
  single("spill_bytes_total", "Bytes that tasks spilled to disk.", totals_.spill_bytes);
  single("blocks_lost_total", "Shuffle outputs and cached blocks lost or evicted.", blocks_lost_);
  return text;
}

}  // namespace troupe::detail
