// What the keyed workloads have in common: their generated input and their checksum.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <functional>
#include <utility>

#include "workloads/workloads.hpp"

namespace bench {

inline auto random_pairs(troupe::Context& ctx, Stream r, u64 count, u64 keys, troupe::Partitions partitions) {
  return ctx.range(0, count, 1, partitions).map([r, keys](u64 i) {
    const u64 x = r(i);
    return std::pair{key(x % keys), val(x)};
  });
}

// Counts the records and sums term(record).
template <class T>
Total total_of(const troupe::Rdd<T>& records, std::invocable<const T&> auto term) {
  return records.aggregate(
      Total{}, [term](Total& total, const T& record) { total.add(term(record)); }, std::plus{});
}

inline std::string describe_keys(const troupe::Rdd<std::pair<u64, u64>>& pairs) {
  const Total total = total_of(pairs, [](const auto& kv) { return mix(kv.first, kv.second); });
  return fmt::format("keys={} checksum={}", total.rows, total.checksum);
}

}  // namespace bench
