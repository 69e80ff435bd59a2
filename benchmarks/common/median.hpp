// The selection routine of the group workload, which Troupe and the floor share.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "common/input.hpp"

namespace bench {

// Quickselect with branch-free partitioning. Requires a non-empty v, and overwrites it.
inline u64 lower_median(std::span<u64> v, std::vector<u64>& scratch) {
  if (scratch.size() < v.size()) scratch.resize(v.size());
  u64 *in = v.data(), *spare = scratch.data();
  for (u64 size = v.size(), k = (size - 1) / 2;;) {
    const u64 a = in[0], b = in[size / 2], c = in[size - 1];
    const u64 pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    u64 less = 0, more = 0;
    for (u64 i = 0; i < size; ++i) {
      const u64 x = in[i];
      in[less] = spare[more] = x;
      less += x < pivot;
      more += x > pivot;
    }
    if (k < less) {
      size = less;
    } else if (k >= size - more) {
      k -= size - more;
      size = more;
      std::swap(in, spare);
    } else {
      return pivot;
    }
  }
}

}  // namespace bench
