// Result lines that take more than one formatting call.
#pragma once

#include <span>
#include <string>

#include "common/input.hpp"

namespace bench {

// The result of sort: reads the folder's part-* files in name order.
std::string describe_sorted_output(const std::string& folder);

// The result of topk. Requires the values in ascending order, and at least one.
std::string describe_smallest(std::span<const u64> smallest);

}  // namespace bench
