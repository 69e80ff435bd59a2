// Resolvers: how a node's partitions follow from those of its inputs.
#pragma once

#include <troupe/actors/jobs/lineage.hpp>

namespace troupe {

// An optional partition count.
using Partitions = std::optional<std::int64_t>;

namespace detail {

// Throws PlanError unless the count is from 1 to kMostPartitions.
PartitionIndex checked_partitions(std::int64_t count, const char* operator_name);

void like_input(Lineage& node);
// For an operator that leaves keys, and their order, as they are.
void keeps_keys(Lineage& node);
Resolver fixed_partitions(PartitionIndex count);

// What a node does with each partition that its exchanges bring.
enum class Arrangement : std::uint8_t {
  combined,  // Reads slices of pieces, and leaves keys in slice order.
  grouped,   // Reads slices of records, and leaves keys in slice order.
  as_sent,   // Needs no slices.
  by_range,  // Reads slices that are key ranges.
};

struct ExchangeRequest {
  Arrangement arrangement;
  Partitions partitions{};  // Unset: an input's own partitioner if it has one, else the widest input's count.
  LineagePtr placer{};      // Null: by hash.
  bool left_decides = false;  // Only the first input has a say in the default.
  bool by_key = true;         // False where records are dealt out, which gives no partitioner.
  bool keeps_key = true;      // False where the node's records no longer carry the key.
};

// For a node whose inputs are all exchanges. It picks the partitioner, and decides for each exchange whether
// it has to shuffle.
Resolver exchanged(ExchangeRequest request, const char* operator_name);

// An exchange in front of `input`. Its code makes a MapOutput.
LineagePtr make_exchange(Call call, Code code, const LineagePtr& input);

}  // namespace detail
}  // namespace troupe
