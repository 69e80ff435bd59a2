// Runs many small jobs, and reports what the driver and its workers hold early on and at the end.
#include <fmt/core.h>

#include <filesystem>

#include "workloads/workloads.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

// Everything under $TMPDIR, which benchmarks/run gives to this program alone.
double temporary_bytes() {
  double bytes = 0;
  std::error_code vanished;
  for (fs::recursive_directory_iterator
           entry{fs::temp_directory_path(), fs::directory_options::skip_permission_denied},
       end;
       entry != end; entry.increment(vanished)) {
    if (const auto size = entry->file_size(vanished); !vanished) bytes += size;
  }
  return bytes;
}

void note_holdings(troupe::Context& ctx, const std::string& when, std::map<std::string, double>& figures) {
  for (const int pid : process_ids(ctx)) {
    figures["memory_mb_" + when] += process_status(pid, "VmRSS") / 1024;
    figures["threads_" + when] += process_status(pid, "Threads");
    figures["descriptors_" + when] +=
        std::distance(fs::directory_iterator{fmt::format("/proc/{}/fd", pid)}, {});
  }
  figures["disk_bytes_" + when] = temporary_bytes();
}

// Between them, the jobs use each thing that could leak: lineage, shuffles, cache and shared values.
u64 small_job(troupe::Context& ctx, u64 number) {
  auto records = ctx.range(0, 100, 1, 2);
  switch (number % 4) {
    case 0:
      return records.count();
    case 1:
      return records.map([](u64 x) { return std::pair{x % 10, x}; }).reduce_by_key(std::plus{}).count();
    case 2:
      return records.cache().count();
    default:
      auto scope = ctx.scope();
      const auto step = scope.broadcast(u64{1});
      const auto seen = scope.accumulator(u64{0});
      records.for_each([step, seen](u64) { seen.add(step.value()); });
      return seen.value();
  }
}

}  // namespace

Outcome soak(troupe::Context& ctx, const Input& input, troupe::Partitions) {
  const u64 jobs = input.n(1e6), early = input.n(1e4);
  std::map<std::string, double> figures;
  u64 count = 0;
  for (u64 number = 1; number <= jobs; ++number) {
    count += small_job(ctx, number);
    if (number == early) note_holdings(ctx, "early", figures);
  }
  note_holdings(ctx, "final", figures);

  Outcome outcome{fmt::format("jobs={} count={}", jobs, count)};
  outcome.figures = std::move(figures);
  return outcome;
}

}  // namespace bench
