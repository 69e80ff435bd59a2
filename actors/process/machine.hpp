// What this process may use of its machine, after affinity and the limits of its cgroup and those above it.
#pragma once

#include <cstddef>
#include <string>

namespace troupe::detail {

// `root` stands for the root of the file system, under which /proc and /sys are read.
int usable_cores(const std::string& root = "");
std::size_t usable_memory(const std::string& root = "");

}  // namespace troupe::detail
