// The floor: each data workload of docs/workloads.md as a special-purpose two-thread program with no
// engine, serialisation, spilling or fault tolerance. It shows how fast a machine can reasonably do the
// work. It does not use key ranges or key counts, and trusts its input files.
//
// Each function returns the workload's result line, but for sort, whose result is its output folder.
#pragma once

#include <string>

#include "common/input.hpp"

namespace bench::floor {

std::string wordcount(const Input& input);
std::string sort(const Input& input);
std::string reduce(const Input& input);
std::string group(const Input& input);
std::string join(const Input& input);
std::string pagerank(const Input& input);
std::string kmeans(const Input& input);
std::string topk(const Input& input);

}  // namespace bench::floor
