// Workloads whose tasks do next to nothing, so that they time the scheduler.
#include <fmt/core.h>

#include <numeric>
#include <vector>

#include "workloads/latencies.hpp"
#include "workloads/workloads.hpp"

namespace bench {
namespace {

u64 count_in_tasks(troupe::Context& ctx, int tasks) {
  std::vector<int> records(tasks);
  std::iota(records.begin(), records.end(), 0);
  return ctx.parallelize(records, tasks).count();
}

}  // namespace

Outcome latency(troupe::Context& ctx, const Input& input, troupe::Partitions) {
  return time_each(input.n(500), [&](u64) { return count_in_tasks(ctx, 2); });
}

Outcome tasks(troupe::Context& ctx, const Input& input, troupe::Partitions) {
  return fmt::format("count={}", count_in_tasks(ctx, input.n(10000)));
}

Outcome coldstart(troupe::Context& ctx, const Input&, troupe::Partitions) {
  return fmt::format("count={}", count_in_tasks(ctx, 2));
}

}  // namespace bench
