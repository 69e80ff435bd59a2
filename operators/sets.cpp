#include <troupe/operators/sets.hpp>

namespace troupe::detail {

void passes_for_hashed(Lineage& node) {
  like_input(node);
  if (node.inputs[0]->partitioner) node.partitioner = Partitioner{node.step.partitions, nullptr};
}

Resolver partitioned_like(const Lineage& origin) {
  return [&origin](Lineage& node) {
    like_input(node);
    if (node.step.partitions == origin.step.partitions) node.partitioner = origin.partitioner;
  };
}

}  // namespace troupe::detail
