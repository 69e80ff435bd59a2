// A HyperLogLog sketch: estimates how many distinct hashes it has seen, in a fixed few kilobytes.
#pragma once

#include <troupe/messages/block.hpp>

#include <span>
#include <vector>

namespace troupe::detail {

class DistinctSketch {
 public:
  // The precision that meets a relative standard error. Throws PlanError for one that cannot be met.
  static int precision_for(double relative_error);
  explicit DistinctSketch(int precision) : precision_{precision}, ranks_(std::size_t{1} << precision) {}

  void add(std::span<const std::uint64_t> hashes);
  Block to_block() const;
  // Takes the block of a sketch of the same precision.
  void merge(const Block& other);
  std::int64_t estimate() const;

 private:
  int precision_;                    // A hash's leading bits, which choose its register.
  std::vector<std::uint8_t> ranks_;  // For each register, the latest first 1 in the rest of any hash.
};

}  // namespace troupe::detail
