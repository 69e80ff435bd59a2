#include <troupe/operators/zipping.hpp>

#include <fmt/core.h>

#include <numeric>

namespace troupe::detail {

void side_by_side(Lineage& node) {
  const PartitionIndex left = node.inputs[0]->step.partitions;
  const PartitionIndex right = node.inputs[1]->step.partitions;
  if (left != right) {
    throw PlanError{fmt::format(
        "{}: the left side has {} partitions but the right has {}; derive both from one RDD, or use join",
        node.step.describe(), left, right)};
  }
  node.step.partitions = left;
}

void every_pair(Lineage& node) {
  const std::uint64_t left = node.inputs[0]->step.partitions;
  const std::uint64_t right = node.inputs[1]->step.partitions;
  if (left * right > kMostPartitions) {
    throw PlanError{
        fmt::format("{}: {} times {} partitions is more than the limit of {}; coalesce the sides first",
                    node.step.describe(), left, right, kMostPartitions)};
  }
  node.step.partitions = static_cast<PartitionIndex>(left * right);
  node.step.mapping = Mapping::product;
}

Preparation find_first_indices(Call call, LineagePtr (*count_root)(const LineagePtr&, Call)) {
  return [=](Action& action, const LineagePtr& node, std::function<void()> done) {
    std::vector<PartitionIndex> all_but_last(std::max(node->partitions(), 1U) - 1);
    std::iota(all_but_last.begin(), all_but_last.end(), 0);
    action.run({count_root(node->inputs[0], call), std::move(all_but_last), false},
               [node, done = std::move(done)](std::vector<Block>& counts) {
                 Writer indices;
                 std::int64_t index = 0;
                 encode(index, indices);
                 for (const Block& count : counts) encode(index += from_block<std::int64_t>(count), indices);
                 node->set_prepared(indices.finish());
                 done();
               });
  };
}

std::int64_t first_index(Opening at) {
  constexpr std::size_t kEach = sizeof(std::int64_t);
  return from_block<std::int64_t>(at.step.code.prepared.slice(at.partition * kEach, kEach));
}

}  // namespace troupe::detail
