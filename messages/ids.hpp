// The numbers by which processes name things to each other. None is used twice within a Context.
#pragma once

#include <cstdint>

namespace troupe::detail {

using NodeId = std::uint32_t;  // A process. A worker that joins again gets a new number.
using DataId = std::uint64_t;  // A step of lineage, a broadcast or an accumulator.
using JobId = std::uint64_t;
using TaskId = std::uint64_t;  // One attempt at one partition.
using PartitionIndex = std::uint32_t;

inline constexpr NodeId kDriver = 0;

}  // namespace troupe::detail
