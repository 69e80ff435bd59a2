#include <troupe/operators/folding.hpp>

#include <fmt/core.h>

#include <cmath>

namespace troupe::detail {

std::vector<PartitionIndex> tree_levels(Call call, PartitionIndex partitions, int depth) {
  if (depth < 1)
    throw PlanError{fmt::format("{}: the depth must be at least 1, but is {}", call.name, depth)};
  const auto fan_in = std::max(static_cast<PartitionIndex>(std::ceil(std::pow(partitions, 1.0 / depth))), 2U);
  std::vector<PartitionIndex> levels;
  // A level is added only while it shortens the longest chain of merges.
  while (partitions > fan_in + (partitions + fan_in - 1) / fan_in) levels.push_back(partitions /= fan_in);
  return levels;
}

}  // namespace troupe::detail
