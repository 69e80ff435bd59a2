// A small run as one block, which can travel inside a message: its bytes, and then where each bucket lies.
#pragma once

#include <troupe/shuffle/piece.hpp>

namespace troupe::detail {

inline constexpr std::uint64_t kPackedBucketBytes = 12;

// Takes one run or none.
Block pack_run(const Runs& runs, Bucket buckets);
std::unique_ptr<PieceSource> read_packed(const Block& packed, Bucket bucket, Bucket buckets);

}  // namespace troupe::detail
