// The scheduler's vocabulary: what it is told, and what it orders.
#pragma once

#include <troupe/actors/events.hpp>
#include <troupe/actors/plan.hpp>
#include <troupe/actors/worker/block_store.hpp>

namespace troupe::detail {

using RoundId = std::uint64_t;  // The id of its plan.

struct Fault {
  enum class Kind : std::uint8_t {
    kill,
    freeze,
    thaw,
    slow,
    fail_tasks,
    drop_cached,
    drop_shuffle,
    corrupt,
    pause,
    step,
    resume,
    chaos,
    add_worker
  };

  Kind kind;
  NodeId worker = kDriver;
  double amount = 0;  // A factor of slowness, or a number of tasks.
  BlockName block{};
  std::optional<std::uint64_t> seed{};
};

// A task's accumulator updates.
struct TaskUpdates {
  BlockName task;  // Its stage and partition.
  Block updates;
  bool is_rerun = false;  // It made a map output that had been made before.
};

namespace news {

struct WorkerJoined {
  event::WorkerJoined worker;
  bool replaceable = false;  // The driver started it, and will start another.
};
struct WorkerLeaving {
  NodeId worker;
};
struct WorkerLost {
  NodeId worker;
  std::string reason;
};
struct RoundSubmitted {
  JobId job;
  std::shared_ptr<const Plan> plan;
  std::vector<PartitionIndex> partitions;
  int priority = 0;
};
struct RoundAbandoned {
  RoundId round;
  std::string error{};  // Empty if it was cancelled.
};

struct Loss {
  enum class Kind : std::uint8_t { missing, damaged, unreachable };
  Kind kind = Kind::missing;
  BlockName block;
  NodeId holder = kDriver;
};
struct StoredPartition {
  BlockName name;
  std::uint64_t bytes;
};
struct TaskEnded {
  // A task that is returned was still waiting behind another.
  enum class Status : std::uint8_t { succeeded, failed, fatal, input_lost, cancelled, returned };
  NodeId worker;
  TaskId task;
  Status status = Status::succeeded;
  std::string error{};
  Loss loss{};
  std::uint64_t digest = 0;
  Block result{};
  Block updates{};
  std::vector<StoredPartition> stored{};
  std::vector<BlockName> evicted{};
  TaskMetrics metrics{};
  std::vector<Transfer> fetched{};
};
struct TaskCrashed {
  NodeId worker;
  TaskId task;
  std::string signal;
  std::string backtrace;
};
struct BlockCopied {
  std::uint64_t copy;
  bool succeeded;
  bool source_lost = false;
};
struct DataReleased {
  DataId data;
};
struct Tick {};

}  // namespace news

using News = std::variant<news::WorkerJoined, news::WorkerLeaving, news::WorkerLost, news::RoundSubmitted,
                          news::RoundAbandoned, news::TaskEnded, news::TaskCrashed, news::BlockCopied,
                          news::DataReleased, news::Tick, Fault>;

namespace order {

struct CachedAt {
  BlockName name;
  NodeId holder;
};
struct LaunchTask {
  NodeId worker;
  TaskId task;
  int slot;
  std::shared_ptr<const Plan> plan;
  const Step* root;
  PartitionIndex partition;
  int attempt;
  std::vector<DataId> shuffles;
  std::vector<CachedAt> cached;
  bool must_fail;
  bool is_followed = false;  // The next launch is for the same slot, and waits there for this one.
};
struct Locations {
  std::vector<NodeId> holders;
  std::vector<TaskId> writers;
};
struct SendLocations {
  NodeId worker;
  DataId shuffle;
  std::shared_ptr<const Locations> locations;
};
struct CancelTask {
  NodeId worker;
  TaskId task;
};
struct RecallFollowers {
  NodeId worker;
  int slot;
};
struct EndRound {
  RoundId round;
  Outcome outcome;
  std::string error;
  std::vector<Block> results;
  std::vector<TaskUpdates> updates;
};
struct CopyBlock {
  std::uint64_t copy;
  NodeId from;
  NodeId to;
  BlockKey key;
  BlockKind kind;
  Residence residence;
};
struct DropBlocks {
  NodeId worker;
  BlockKey key;  // With no data: every map output.
};
// A fault that acts on a process: kill, freeze, thaw, slow or corrupt.
struct Afflict {
  Fault fault;
  bool by_chaos;
};
// The scheduler has forgotten the worker. It is to be disconnected, and replaced if it can be.
struct RetireWorker {
  NodeId worker;
  bool handed_over;
};
struct Announce {
  decltype(Event::what) what;
};
struct Warn {
  std::string text;
};

}  // namespace order

using Order = std::variant<order::LaunchTask, order::SendLocations, order::CancelTask, order::RecallFollowers,
                           order::EndRound, order::CopyBlock, order::DropBlocks, order::Afflict,
                           order::RetireWorker, order::Announce, order::Warn>;

}  // namespace troupe::detail
