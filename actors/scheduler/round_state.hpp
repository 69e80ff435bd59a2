// One round as the scheduler runs it: its plan cut into stages at the shuffles, and the tasks that can start.
#pragma once

#include <troupe/actors/scheduler/block_table.hpp>
#include <troupe/actors/scheduler/worker_table.hpp>

#include <deque>

namespace troupe::detail {

struct Stage {
  struct Part {
    int launches = 0;
    int failures = 0;
    int lost_inputs = 0;
    int lost_workers = 0;
    Cause cause = Cause::first_run;  // Of its next launch.
    std::vector<TaskId> attempts;
    bool has_result = false;
  };

  bool is_result() const { return root->kind == StepKind::result; }

  const Step* root = nullptr;
  std::vector<const Step*> steps;     // Those that its tasks may run, in plan order.
  std::vector<const Step*> shuffles;  // Those that they may read.
  Needs needs;
  bool reads_cache = false;
  std::vector<Part> parts;
  std::optional<PartitionIndex> announced;  // The tasks that it last said it still needs.
  int finished = 0;
  Duration finished_time{};
  int tiny_streak = 0;   // How many of the latest tasks succeeded in next to no time,
  Duration tiny_time{};  // and what they took together.
};

struct Work {
  Stage* stage;
  std::uint32_t part;
};

// Tasks run in the driver or on workers, never either.
enum Lane : std::uint8_t { kDriverLane, kWorkerLane, kLanes };

class RoundState {
 public:
  explicit RoundState(news::RoundSubmitted submitted);

  RoundId id() const { return request.plan->id; }
  PartitionIndex partition_of(Work work) const {
    return work.stage->is_result() ? request.partitions[work.part] : work.part;
  }

  // Derives the queues afresh from the table. Stages whose needs have changed are announced.
  void plan(BlockTable& table, bool use_workers, std::vector<Order>& orders);
  void put_first(Work work, bool use_workers) { queues_[lane_of(*work.stage, use_workers)].push_front(work); }
  void drop_work();
  // Forgets the results of a local checkpoint's parts that have no copy. Says whether there were any.
  bool reopen_lost_checkpoint(BlockTable& table);
  // The shuffles that every handle, and this round, can reach only through two later ones that are complete.
  std::vector<DataId> spent_shuffles(BlockTable& table) const;
  bool has_work(Lane lane) const {
    return !queues_[lane].empty() || (lane == kWorkerLane && !preferred_.empty());
  }

  // Each takes work that is neither done nor running, if there is any.
  std::optional<Work> take(Lane lane, BlockTable& table);
  std::optional<Work> steal(BlockTable& table);
  std::optional<Work> take_follower(const Stage& stage, NodeId worker, BlockTable& table);
  // The same for a free worker that has the work's cached blocks. One that is found full is not looked at
  // again until it is offered, so that the cost does not depend on the number of workers.
  std::optional<std::pair<Work, NodeId>> take_local(WorkerTable& workers, BlockTable& table);
  void offer(NodeId worker) { maybe_free_.push_back(worker); }

  const news::RoundSubmitted request;
  std::vector<Block> results;
  std::size_t missing_results;
  std::size_t result_bytes = 0;
  std::vector<TaskUpdates> updates;
  std::set<TaskId> attempts;
  std::size_t followed = 0;  // The attempts that share their slot with a later one.
  std::set<DataId> awaited;
  std::uint64_t last_served = 0;
  Time last_local_launch{};
  bool stale = true;           // There may be work that is not in the queues.
  bool awaits_copies = false;  // It ends only once its replicas have been made.
  int chaos_faults = 0;

 private:
  Stage& stage_of(const Step& root);
  Lane lane_of(const Stage& stage, bool use_workers) const;
  void enqueue(Work work, BlockTable& table, bool use_workers);
  std::vector<const Step*> needed_shuffles(const Stage& stage, BlockTable& table) const;
  bool is_done(Work work, BlockTable& table) const;
  bool is_pending(Work work, BlockTable& table) const;
  std::optional<Work> take_from(std::deque<Work>& queue, BlockTable& table) const;
  std::optional<Work> take_preferring(NodeId worker, BlockTable& table);
  void announce(Stage& stage, PartitionIndex needed, std::vector<Order>& orders) const;

  std::map<const Step*, Stage> stages_;
  std::deque<Work> queues_[kLanes];
  std::map<NodeId, std::deque<Work>> preferred_;
  std::deque<NodeId> maybe_free_;
};

}  // namespace troupe::detail
