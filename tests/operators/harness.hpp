// What the operator tests share. ctest runs them all once in each mode: on threads, on workers, spilling
// everything, and under chaos. A test should pass in all of them, and so count calls with an accumulator.
#pragma once

#include "../files/folder.hpp"

#include <troupe/troupe.hpp>

#include <doctest/doctest.h>

namespace troupe::test {

// The context of this run's mode, with a default parallelism of 2.
Context& ctx();
// A context with one thread, no workers and no faults, whatever the mode. Every mode must give its answers.
Context& calm();
// Whether faults are being injected into ctx(), so that tasks may run more often than they otherwise would.
bool under_chaos();

template <class T>
std::vector<T> sorted(std::vector<T> values) {
  std::sort(values.begin(), values.end(), KeyLess{});
  return values;
}

// Equal for values that are the same bit for bit, unlike ==, which confuses the zeroes and rejects NaN.
template <class T>
std::string bytes_of(const T& value) {
  return std::string{detail::to_block(value).view()};
}

}  // namespace troupe::test
