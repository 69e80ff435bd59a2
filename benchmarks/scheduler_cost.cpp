// What one task costs the scheduler, from 10 to 1,000 simulated workers. Nothing is computed or sent: each
// launch is answered with its success, oldest first.
#include <troupe/actors/scheduler/scheduler.hpp>

#include <fmt/core.h>

#include <deque>
#include <numeric>

namespace {

using namespace troupe::detail;
using troupe::StorageLevel;

constexpr PartitionIndex kPartitions = 50'000;
constexpr int kSlots = 4;
constexpr DataId kSource = 1;

class Cluster {
 public:
  Cluster() { tell(news::WorkerJoined{{kDriver, "driver", 0, 1, 0}}); }

  void add_workers(int count) {
    for (; count > 0; --count) tell(news::WorkerJoined{{++last_worker_, "worker", 0, kSlots, 0}});
  }

  // Runs a job on a source with that level, and returns the nanoseconds for each task.
  double run(StorageLevel level, bool shuffles) {
    const auto plan = std::make_shared<Plan>();
    plan->id = ++last_round_;
    plan->steps.resize(shuffles ? 3 : 2);
    for (DataId id = kSource; Step & step : plan->steps) {
      if (id != kSource) step.inputs = {&step - 1};
      step.kind = id == kSource ? StepKind::records : StepKind::shuffle;
      step.id = id++;
      step.partitions = kPartitions;
    }
    plan->steps.front().level = level;
    plan->steps.back().kind = StepKind::result;
    std::vector<PartitionIndex> partitions(kPartitions);
    std::iota(partitions.begin(), partitions.end(), 0);

    const auto start = std::chrono::steady_clock::now();
    int tasks = 0;
    for (tell(news::RoundSubmitted{plan->id, plan, partitions}); !replies_.empty(); replies_.pop_front()) {
      tasks += std::holds_alternative<news::TaskEnded>(replies_.front()) ? 1 : 0;
      tell(std::move(replies_.front()));
    }
    return std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count() / tasks;
  }

 private:
  void tell(News news) {
    for (const Order& order : scheduler_.handle(std::move(news), {})) {
      if (const auto* launch = std::get_if<order::LaunchTask>(&order)) {
        news::TaskEnded ended{.worker = launch->worker, .task = launch->task, .digest = 1};
        if (launch->plan->steps.front().persisted() && launch->cached.empty())
          ended.stored = {{{kSource, launch->partition}, 1}};
        replies_.emplace_back(std::move(ended));
      } else if (const auto* copy = std::get_if<order::CopyBlock>(&order)) {
        replies_.emplace_back(news::BlockCopied{copy->copy, true});
      }
    }
  }

  Scheduler scheduler_{{.use_workers = true}};
  std::deque<News> replies_;
  NodeId last_worker_ = kDriver;
  RoundId last_round_ = 0;
};

double cost(int workers, StorageLevel level, bool shuffles) {
  Cluster cluster;
  cluster.add_workers(workers);
  return cluster.run(level, shuffles);
}

// Half of the workers hold the cache, and the rest stand idle.
double cost_of_locality(int workers) {
  Cluster cluster;
  cluster.add_workers(workers / 2);
  cluster.run(StorageLevel::memory_only, false);
  cluster.add_workers(workers / 2);
  return cluster.run(StorageLevel::memory_only, false);
}

template <class Measure>
double best_of_three(Measure measure) {
  return std::min({measure(), measure(), measure()});
}

}  // namespace

int main() {
  fmt::print("nanoseconds for each task, with {} tasks in a stage and {} slots in a worker\n", kPartitions,
             kSlots);
  fmt::print("{:>8}{:>12}{:>12}{:>12}{:>12}\n", "workers", "one stage", "shuffle", "cached", "replicated");
  for (const int workers : {10, 100, 1000}) {
    fmt::print("{:8}{:12.0f}{:12.0f}{:12.0f}{:12.0f}\n", workers,
               best_of_three([=] { return cost(workers, StorageLevel::none, false); }),
               best_of_three([=] { return cost(workers, StorageLevel::none, true); }),
               best_of_three([=] { return cost_of_locality(workers); }),
               best_of_three([=] { return cost(workers, StorageLevel::memory_only_2, false); }));
  }
}
