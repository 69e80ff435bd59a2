// How long a small query on cached data waits while a long job of 10 ms tasks wants every slot.
#include <stdexcept>

#include "workloads/latencies.hpp"
#include "workloads/workloads.hpp"

namespace bench {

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
