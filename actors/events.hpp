// What the engine tells its observers: the dashboard, the event log, the progress bar and job reports.
#pragma once

#include <troupe/messages/ids.hpp>

#include <chrono>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace troupe::detail {

struct TaskMetrics {
  std::uint64_t rows = 0;  // Records that reached the end of the stage.
  std::uint64_t input_bytes = 0;
  std::uint64_t shuffle_read_bytes = 0;
  std::uint64_t shuffle_write_bytes = 0;
  std::uint64_t spill_bytes = 0;
  std::uint64_t fetch_wait_us = 0;
  std::uint64_t run_us = 0;
};

struct Transfer {
  NodeId from = kDriver;
  std::uint64_t bytes = 0;
};

// Why a task is launched.
enum class Cause : std::uint8_t {
  first_run,
  retry,        // Its last attempt threw or crashed.
  worker_lost,  // Its last attempt was running on a worker that is gone.
  output_lost,  // It had finished, but its output is gone or damaged.
  input_lost,   // Its last attempt could not read what an earlier stage wrote.
  speculation,  // Its other attempt is slow.
};

enum class Outcome : std::uint8_t { succeeded, failed, input_lost, worker_lost, cancelled };

namespace event {

struct WorkerJoined {  // The driver joins too, as worker 0.
  NodeId worker;
  std::string host;
  int pid;
  int slots;
  std::uint64_t budget_bytes;
};
struct WorkerLost {
  NodeId worker;
  std::string reason;
};
struct WorkerUsage {
  NodeId worker;
  std::uint64_t memory_bytes;
  std::uint64_t disk_bytes;
};

// A job is one action. It runs in one or more rounds, each with its own stages.
struct JobStarted {
  JobId job;
  std::string name;
};
struct JobEnded {
  JobId job;
  Outcome outcome;  // succeeded, failed or cancelled
  std::string error;
};

struct OperatorInfo {
  DataId id;
  std::string name;   // "map"
  std::string label;  // From set_name, or empty.
  std::string file;
  int line;
  std::string storage;  // "memory_only", "checkpoint", "local_checkpoint" and so on, or empty.
};
// A stage has the id of its last operator. One that ends in a shuffle keeps it from job to job.
struct StagePlanned {
  JobId job;
  DataId stage;
  std::vector<DataId> parents;
  std::vector<OperatorInfo> operators;  // Sources first.
  PartitionIndex partitions;
  PartitionIndex tasks;  // How many of them this job still needs run.
};

struct TaskStarted {
  JobId job;
  TaskId task;
  DataId stage;
  PartitionIndex partition;
  int attempt;
  NodeId worker;
  int slot;
  Cause cause;
};
struct TaskEnded {
  JobId job;
  TaskId task;
  DataId stage;
  PartitionIndex partition;
  NodeId worker;
  Outcome outcome;
  std::string error;
  TaskMetrics metrics;
  std::vector<Transfer> fetched;
};

// `data` is a stage for shuffle output, and an operator for a cached or checkpointed partition.
// A map task's own output is implied by its success, so only its copies are announced.
struct BlockStored {
  DataId data;
  PartitionIndex partition;
  NodeId worker;
  bool shuffle;
  std::uint64_t bytes;
};
struct BlockLost {
  DataId data;
  PartitionIndex partition;
  NodeId worker;
  bool shuffle;
  std::string reason;  // "worker lost", "evicted", "dropped", "damaged", "unreachable"
};
struct DataReleased {  // All its blocks were freed, because nothing can reach them.
  DataId data;
};

struct AccumulatorChanged {
  DataId accumulator;
  std::string name;
  std::string value;
};
struct FaultInjected {
  // "kill", "freeze", "thaw", "slow", "add_worker", "fail_tasks", "drop_cached", "drop_shuffle", "corrupt",
  // "pause", "step", "resume", "chaos"
  std::string fault;
  NodeId worker;
  std::string detail;
};

}  // namespace event

struct Event {
  std::chrono::microseconds time;  // Since the context started.
  std::variant<event::WorkerJoined, event::WorkerLost, event::WorkerUsage, event::JobStarted, event::JobEnded,
               event::StagePlanned, event::TaskStarted, event::TaskEnded, event::BlockStored,
               event::BlockLost, event::DataReleased, event::AccumulatorChanged, event::FaultInjected>
      what;
};

// The monitor actor calls each observer with the events in order, a few at a time, at most about 50 ms late.
// A call must not wait for anything outside the process.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void observe(std::span<const Event> events) = 0;
};

}  // namespace troupe::detail
