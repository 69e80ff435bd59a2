// A HyperLogLog sketch: estimates how many distinct hashes it has seen, in a fixed few kilobytes.
#pragma once

#include <troupe/messages/block.hpp>

#include <algorithm>
#include <bit>
#include <vector>

namespace troupe::detail {

class DistinctSketch {
 public:
  // The precision that meets a relative standard error. Throws PlanError for one that cannot be met.
  static int precision_for(double relative_error);
  explicit DistinctSketch(int precision) : precision_{precision}, ranks_(std::size_t{1} << precision) {}

  void add(std::uint64_t hash) {
    const auto rank =
        static_cast<std::uint8_t>(std::min(std::countl_zero(hash << precision_), 64 - precision_) + 1);
    if (std::uint8_t& best = ranks_[hash >> (64 - precision_)]; rank > best) best = rank;
  }
  Block to_block() const;
  // Takes the block of a sketch of the same precision.
  void merge(const Block& other);
  std::int64_t estimate() const;

 private:
  int precision_;                    // A hash's leading bits, which choose its register.
  std::vector<std::uint8_t> ranks_;  // For each register, the latest first 1 in the rest of any hash.
};

}  // namespace troupe::detail
