#include "workloads/pairs.hpp"

namespace bench {

Outcome reduce(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  const auto pairs = random_pairs(ctx, input.stream(1), input.n(30e6), input.n(5e6), partitions);
  return describe_keys(pairs.reduce_by_key(std::plus{}, partitions));
}

}  // namespace bench
