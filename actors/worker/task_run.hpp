// The engine's side of a Task: where its inputs come from, where its outputs go, and what it reports.
#pragma once

#include <troupe/actors/worker/streams.hpp>
#include <troupe/actors/worker/task.hpp>

#include <deque>

namespace troupe::detail {

// Where the map outputs of one shuffle are.
struct ShuffleLocations {
  std::vector<StreamRequest> holders;
  bool complete = true;
};

struct TaskOrder {
  TaskId id = 0;
  std::shared_ptr<const Plan> plan;
  const Step* root = nullptr;
  PartitionIndex partition = 0;
  int attempt = 0;
  bool must_fail = false;
  std::optional<std::uint32_t> followed_in;  // Its slot, if other tasks wait there.
  std::size_t max_result_bytes = 0;
  std::map<DataId, std::shared_ptr<const ShuffleLocations>> shuffles;
  std::map<BlockName, NodeId> cached;  // The blocks that the scheduler knows of.
};

class TaskRun final : public Task {
 public:
  TaskRun(std::shared_ptr<Node> node, TaskOrder order);

  // Runs the task on this thread. Never throws.
  void run();
  // Returns the message's body.
  Block report(wire::TaskEnded::Builder out);
  // From any thread.
  void interrupt();

  PieceReader read_exchange(const Step& exchange, PartitionIndex partition) override;
  PieceReader read_from_driver(const Step& step, Bucket bucket) override;
  CachedPartition find_cached(const Step& step, PartitionIndex partition) override;
  void keep(const Step& step, PartitionIndex partition, std::optional<KeptPartition> records) override;
  const void* shared_value(DataId id, ValueDecoder decoder) override;
  void check_result_size(std::size_t bytes) const override;

  TaskId id() const override { return order_.id; }
  PartitionIndex partition() const override { return order_.partition; }
  int attempt() const override { return order_.attempt; }
  const TaskOrder& order() const { return order_; }
  Time now() const { return node_->runtime->now(); }

 private:
  struct Claim {
    BlockKey key;
    std::size_t first_visit;
    std::size_t first_update;
  };
  struct Stored {
    BlockName name;
    std::uint64_t bytes;
  };

  Visit& begin_visit(const Step& step, PartitionIndex partition, bool feeds_own_block) override;
  void blame(const Step& step) noexcept override;

  void produce();
  void wait();
  StreamClient client(bool is_shuffle);
  std::unique_ptr<PieceSource> read_here(const BlockKey& key, Runs runs, BucketRange buckets);
  std::optional<CachedPartition> find_here(const BlockName& name);
  std::vector<Update> updates_since(std::size_t first_visit, std::size_t first_update) const;

  const std::shared_ptr<Node> node_;
  const TaskOrder order_;
  const std::shared_ptr<Signal> signal_;

  std::deque<Visit> visits_;
  std::vector<Update> found_updates_;  // From cached blocks that an attempt made but never reported.
  std::vector<Claim> claims_;
  std::map<DataId, std::shared_ptr<const void>> values_;
  std::vector<Stored> stored_;
  std::vector<BlockName> evicted_;
  std::map<NodeId, std::uint64_t> fetched_;

  std::exception_ptr error_;
  const Step* blamed_ = nullptr;
  std::string blamed_file_;
  Block result_;
  Block updates_;
  std::uint64_t digest_ = 0;
};

// The clock of the task that this thread is running, which is virtual in the simulator.
std::chrono::steady_clock::time_point task_clock();

}  // namespace troupe::detail
