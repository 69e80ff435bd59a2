// Times many small jobs, one after another.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <vector>

#include "common/measure.hpp"

namespace bench {

// The figure is the median time of one job.
Outcome time_each(u64 jobs, std::invocable<u64> auto counting_job) {
  std::vector<double> times;
  u64 count = 0;
  for (u64 i = 0; i < jobs; ++i) {
    const Stopwatch stopwatch;
    count += counting_job(i);
    times.push_back(stopwatch.seconds());
  }
  std::ranges::sort(times);
  Outcome outcome{fmt::format("jobs={} count={}", jobs, count)};
  outcome.seconds = times[jobs / 2];
  outcome.figures["p99_ms"] = times[jobs * 99 / 100] * 1e3;
  return outcome;
}

}  // namespace bench
