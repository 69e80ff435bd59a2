#include <vector>

#include "common/median.hpp"
#include "workloads/pairs.hpp"

namespace bench {

Outcome group(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  const auto pairs = random_pairs(ctx, input.stream(2), input.n(20e6), input.n(1e6), partitions);
  return describe_keys(pairs.group_by_key(partitions).map_values([](std::vector<u64> values) {
    thread_local std::vector<u64> scratch;
    return lower_median(values, scratch);
  }));
}

}  // namespace bench
