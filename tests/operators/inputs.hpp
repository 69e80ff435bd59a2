// The small inputs on which Spark 4.1's answers were recorded, and names for their types.
// Tests pass `+[]...`, a function pointer, where they can: each lambda would compile its operator anew.
#pragma once

#include "harness.hpp"

#include <numeric>

namespace troupe::test {

using Ints = std::vector<int>;
using Parts = std::vector<Ints>;
using IntPair = std::pair<int, int>;
using IntPairs = std::vector<IntPair>;
using Words = std::vector<std::string>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Includes both ends.
inline Ints from_to(int first, int last) {
  Ints values(static_cast<std::size_t>(std::max(last - first + 1, 0)));
  std::iota(values.begin(), values.end(), first);
  return values;
}
inline int add(int left, int right) { return left + right; }
inline int multiply(int left, int right) { return left * right; }
inline int same(int value) { return value; }
inline bool is_even(int value) { return value % 2 == 0; }
inline IntPair twice_over(int value) { return {value, value}; }

inline Rdd<int> ints(const Ints& values, Partitions partitions = 2) {
  return ctx().parallelize(values, partitions);
}
inline Rdd<IntPair> pairs(const IntPairs& values, int partitions = 2) {
  return ctx().parallelize(values, partitions);
}
inline Rdd<double> doubles(const std::vector<double>& values) { return ctx().parallelize(values, 2); }
inline Rdd<std::string> words(const Words& values) { return ctx().parallelize(values, 2); }

inline Rdd<int> small() { return ints({1, 2, 3, 3}); }
inline Rdd<int> other() { return ints({3, 4, 5}); }
inline Rdd<IntPair> keyed() { return pairs({{1, 2}, {3, 4}, {3, 6}}); }
inline Rdd<std::string> colours() { return words({"black", "blue", "white", "green", "grey"}); }
inline Rdd<int> no_records() { return ints({}, 3); }
inline Rdd<int> no_partitions() { return ctx().empty<int>(); }
// (i, i) for 1 to 100.
inline Rdd<IntPair> hundred(int partitions) { return ints(from_to(1, 100), partitions).map(twice_over); }

template <class T>
auto parts(const Rdd<T>& rdd) {
  return rdd.glom().collect();
}
template <class T>
auto in_any_order(const Rdd<T>& rdd) {
  return sorted(rdd.collect());
}

}  // namespace troupe::test
