// Troupe's side of the benchmarks, on the public API alone. docs/workloads.md defines the reference
// workloads, and docs/benchmarks.md the service figures.
#pragma once

#include <troupe/troupe.hpp>

#include "common/input.hpp"
#include "common/measure.hpp"

namespace bench {

// `partitions` is for every source and shuffle. Unset, it leaves the counts to Troupe.
using Workload = Outcome(troupe::Context& ctx, const Input& input, troupe::Partitions partitions);

Workload wordcount, sort, reduce, group, join, pagerank, kmeans, topk;
Workload latency, tasks, coldstart, wide_shuffle;
Workload query, soak, shared;

// The driver and its live workers.
std::vector<int> process_ids(troupe::Context& ctx);

}  // namespace bench
