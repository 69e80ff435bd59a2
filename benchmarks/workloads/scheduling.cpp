// Workloads whose tasks do next to nothing, so that they time the scheduler.
#include <fmt/core.h>

#include <numeric>
#include <vector>

#include "workloads/workloads.hpp"

namespace bench {
namespace {

u64 count_in_tasks(troupe::Context& ctx, int tasks) {
  std::vector<int> records(tasks);
  std::iota(records.begin(), records.end(), 0);
  return ctx.parallelize(records, tasks).count();
}

// The figure is the median time of one job.
Outcome time_each(u64 jobs, std::invocable<u64> auto counting_job) {
  std::vector<double> times;
  u64 count = 0;
  for (u64 i = 0; i < jobs; ++i) {
    const Stopwatch stopwatch;
    count += counting_job(i);
    times.push_back(stopwatch.seconds());
  }
  std::ranges::sort(times);
  Outcome outcome{fmt::format("jobs={} count={}", jobs, count)};
  outcome.seconds = times[jobs / 2];
  outcome.figures["p99_ms"] = times[jobs * 99 / 100] * 1e3;
  return outcome;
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

Outcome query(troupe::Context& ctx, const Input& input, troupe::Partitions) {
  auto table = ctx.range(0, 10'000, 1, 2).cache();
  table.count();

  const u64 queries = input.n(500);
  const int long_tasks = 20 * queries * ctx.default_parallelism();  // 200 ms for each query.
  const auto spin = [](std::int64_t) {
    for (const Stopwatch stopwatch; stopwatch.seconds() < 0.01;) continue;
  };
  auto long_job = ctx.range(0, long_tasks, 1, long_tasks).async().for_each(spin);
  Outcome outcome = time_each(
      queries, [&](u64 i) { return table.filter([i](u64 x) { return x % 100 == i % 100; }).count(); });
  if (long_job.ready()) throw std::runtime_error{"the long job ended before the queries did"};
  long_job.cancel();
  return outcome;
}

}  // namespace bench
