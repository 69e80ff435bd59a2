#include "workloads/pairs.hpp"

namespace bench {

Outcome join(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  const auto left = random_pairs(ctx, input.stream(3), input.n(10e6), input.n(2.5e6), partitions);
  const auto right = ctx.range(0, input.n(2e6), 1, partitions).map([r = input.stream(4)](u64 j) {
    return std::pair{key(j), val(r(j))};
  });
  const Total total = total_of(left.join(right, partitions), [](const auto& row) {
    const auto& [a, b] = row.second;
    return mix(row.first + a, b);
  });
  return fmt::format("rows={} checksum={}", total.rows, total.checksum);
}

}  // namespace bench
