// An action is a chain of rounds, driven by continuations on its job's actor, so no thread waits for it.
#pragma once

#include <troupe/actors/jobs/job_state.hpp>
#include <troupe/actors/jobs/lineage.hpp>

namespace troupe::detail {

// Runs a result step on some partitions, after whatever that needs: preparations and shuffles.
struct Round {
  LineagePtr root;
  std::optional<std::vector<PartitionIndex>> partitions{};  // Unset: all of them.
  bool counts = true;  // False for a pass that only looks ahead, whose accumulator updates are dropped.
};

// Whatever a continuation throws fails the job. Each must end by calling run() or finish(), once.
class Action {
 public:
  // Gets each partition's result, in the order that they were asked for.
  using Then = std::function<void(std::vector<Block>& results)>;

  virtual void run(Round round, Then then) = 0;
  // Runs only the preparations, such as the sampling for a sort.
  virtual void prepare(const LineagePtr& node, std::function<void()> then) = 0;
  virtual void finish(std::shared_ptr<void> value) = 0;

 protected:
  ~Action() = default;
};

// Starts a job with `begin`. The continuations, and what they hold, are destroyed before the job is seen to
// end. Throws Error inside a task, or if the context has ended.
std::shared_ptr<JobState> start_job(const std::shared_ptr<Engine>& engine, Call call, JobOptions options,
                                    std::function<void(Action&)> begin, bool on_waiting_thread = false);

}  // namespace troupe::detail
