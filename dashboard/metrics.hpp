// Totals since the context started, as Prometheus text. Not thread-safe.
#pragma once

#include <troupe/actors/events.hpp>

#include <map>
#include <string>

namespace troupe::detail {

class Metrics {
 public:
  void add(const Event& event);
  std::string prometheus_text() const;

 private:
  struct Worker {
    std::uint64_t budget_bytes = 0;
    std::uint64_t memory_bytes = 0;
    std::uint64_t disk_bytes = 0;
  };

  void on(const event::WorkerJoined& joined);
  void on(const event::WorkerUsage& usage);
  void on(const event::WorkerLost& lost);
  void on(const event::JobStarted& /*started*/) { ++jobs_running_; }
  void on(const event::JobEnded& ended);
  void on(const event::TaskStarted& started);
  void on(const event::TaskEnded& ended);
  void on(const event::BlockLost& /*lost*/) { ++blocks_lost_; }
  void on(const auto& /*other*/) {}

  std::map<NodeId, Worker> workers_;
  std::map<Outcome, std::uint64_t> jobs_ended_{
      {Outcome::succeeded, 0}, {Outcome::failed, 0}, {Outcome::cancelled, 0}};
  std::map<Outcome, std::uint64_t> tasks_ended_ = jobs_ended_;
  std::map<Cause, std::uint64_t> tasks_started_{{Cause::first_run, 0}};
  std::int64_t jobs_running_ = 0;
  std::int64_t tasks_running_ = 0;
  std::uint64_t workers_lost_ = 0;
  std::uint64_t blocks_lost_ = 0;
  TaskMetrics totals_;
};

}  // namespace troupe::detail
