// The layout of a shuffle's buckets.
//
// A keyed shuffle cuts each partition into slices, about a thousand in all, so that a reducer can finish one
// slice at a time with a table that fits the cache. Bucket = partition × slices + slice.
#pragma once

#include <troupe/shuffle/piece.hpp>

#include <algorithm>
#include <bit>

namespace troupe::detail {

struct Slicing {
  static constexpr int kBucketBits = 10;

  static Slicing by_hash(PartitionIndex partitions) {
    return {partitions,
            Bucket{1} << std::max(0, kBucketBits - static_cast<int>(std::bit_width(partitions - 1)))};
  }

  Bucket buckets() const { return partitions * slices; }
  BucketRange buckets_of(PartitionIndex partition) const {
    return {partition * slices, (partition + 1) * slices};
  }

  // Tables use the bits below these.
  Bucket slice_of(std::uint64_t hash) const { return static_cast<Bucket>(hash >> 22) & (slices - 1); }
  PartitionIndex partition_of(std::uint64_t hash) const {
    return static_cast<PartitionIndex>((hash >> 32) * partitions >> 32);
  }

  PartitionIndex partitions = 1;
  Bucket slices = 1;
};

}  // namespace troupe::detail
