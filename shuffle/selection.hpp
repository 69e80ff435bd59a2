// Turns flags into a list of positions, so that a loop over some records of a batch needs no branch for each.
#pragma once

#include <troupe/shuffle/batch.hpp>

#include <span>

namespace troupe::detail {

// One for each record of a batch. select() may read and write a little past the batch's end.
inline constexpr std::size_t kSelectionRoom = kBatchRecords + 8;
using Flags = bool[kSelectionRoom];
using Positions = std::uint16_t[kSelectionRoom];

// Lists the positions below `count` whose flag is `wanted`.
std::span<const std::uint16_t> select(Flags& flags, std::size_t count, bool wanted, Positions& out);

}  // namespace troupe::detail
