#include "common/results.hpp"
#include "workloads/workloads.hpp"

namespace bench {

Outcome topk(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  return describe_smallest(ctx.range(0, input.n(100e6), 1, partitions)
                               .map([r = input.stream(6)](u64 i) { return r(i) % 1000000000039; })
                               .filter([](u64 y) { return y % 3 != 0; })
                               .take_ordered(100));
}

}  // namespace bench
