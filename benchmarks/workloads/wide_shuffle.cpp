#include "workloads/pairs.hpp"

namespace bench {

// Few records in very many pieces, so the cost per pair of partitions dominates.
Outcome wide_shuffle(troupe::Context& ctx, const Input& input, troupe::Partitions) {
  const int width = input.n(2000);
  const auto pairs = random_pairs(ctx, input.stream(1), input.n(4e6), input.n(4e6), width);
  return describe_keys(pairs.reduce_by_key(std::plus{}, width));
}

}  // namespace bench
