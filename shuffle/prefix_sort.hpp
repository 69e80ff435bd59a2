// The untyped heart of sorting: a stable radix sort on 64-bit key prefixes, and a search among them.
#pragma once

#include <cstdint>
#include <span>

namespace troupe::detail {

struct SortEntry {
  std::uint64_t prefix;
  std::uint32_t index;
};

// `spare` is scratch space of the same size.
void sort_by_prefix(std::span<SortEntry> entries, SortEntry* spare);

// Sets positions[i] to the number of `bounds` that are below prefixes[i]. The bounds are sorted.
void count_bounds_below(std::span<const std::uint64_t> bounds, std::span<const std::uint64_t> prefixes,
                        std::uint32_t* positions);

}  // namespace troupe::detail
