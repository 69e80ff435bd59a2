// The floor's two threads.
#pragma once

#include <array>
#include <thread>

#include "common/input.hpp"

namespace bench::floor {

constexpr int kThreads = 2;
template <class T>
using PerThread = std::array<T, kThreads>;

template <class F>
void parallel(F f) {
  PerThread<std::jthread> threads;
  for (int t = 1; t < kThreads; ++t) threads[t] = std::jthread(f, t);
  f(0);
}

// Calls f(i) for thread t's share of [0, count).
template <class F>
void for_share(u64 count, int t, F f) {
  for (u64 i = count * t / kThreads, end = count * (t + 1) / kThreads; i < end; ++i) f(i);
}

}  // namespace bench::floor
