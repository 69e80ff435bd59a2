#include <troupe/operators/partitioning.hpp>

namespace troupe::detail {

void united(Lineage& node) {
  std::int64_t total = 0;
  std::optional<Partitioner> common;
  for (const LineagePtr& input : node.inputs) {
    if (input->step.partitions == 0) continue;
    if (total == 0) common = input->partitioner;
    if (common != input->partitioner) common.reset();
    total += input->step.partitions;
  }
  if (common) {
    node.step.partitions = common->partitions;
    node.partitioner = std::move(common);
  } else {
    node.step.partitions = total == 0 ? 0 : checked_partitions(total, node.step.name.c_str());
    node.step.mapping = Mapping::concatenated;
  }
}

Resolver coalesced(PartitionIndex most) {
  return [most](Lineage& node) {
    node.step.partitions = std::min(most, node.inputs[0]->step.partitions);
    node.step.mapping = Mapping::neighbours;
  };
}

// The starts are spread evenly, so that many short partitions do not all fill the same few.
PartitionIndex first_dealt(const Step& exchange, PartitionIndex partition) {
  const PartitionIndex receivers = exchange.slicing.partitions;
  if (exchange.partitions >= receivers) return partition % receivers;
  return static_cast<PartitionIndex>(stretch_start(receivers, partition, exchange.partitions));
}

}  // namespace troupe::detail
