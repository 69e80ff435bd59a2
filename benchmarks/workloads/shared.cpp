// The cost of a call to a broadcast or an accumulator, as the time that it adds to a hot loop.
#include <fmt/core.h>

#include <numeric>
#include <vector>

#include "workloads/workloads.hpp"

namespace bench {

Outcome shared(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  const u64 calls = input.n(200e6);
  const auto slot_ns_per_record = [&](auto low_byte) {
    const Stopwatch stopwatch;
    ctx.range(0, calls, 1, partitions).map(low_byte).sum();
    return stopwatch.seconds() * 1e9 * ctx.default_parallelism() / calls;
  };

  auto scope = ctx.scope();
  std::vector<std::int64_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  const auto table = scope.broadcast(bytes);
  const auto total = scope.accumulator(std::int64_t{0});

  const double plain = slot_ns_per_record([](std::int64_t i) { return i & 255; });
  const double reading = slot_ns_per_record([table](std::int64_t i) { return table.value()[i & 255]; });
  const double adding = slot_ns_per_record([total](std::int64_t i) {
    total.add(i & 255);
    return i & 255;
  });

  Outcome outcome{fmt::format("calls={} total={}", calls, total.value())};
  outcome.figures = {{"broadcast_value_ns", reading - plain}, {"accumulator_add_ns", adding - plain}};
  return outcome;
}

}  // namespace bench
