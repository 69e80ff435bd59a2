// Times a workload and reports it in the JSON line that benchmarks/run reads.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/input.hpp"

namespace bench {

struct Outcome {
  Outcome(std::string line) : result{std::move(line)} {}

  std::string result;                     // What every engine must reproduce.
  std::optional<double> seconds;          // Set by a workload whose figure is not its wall time.
  std::map<std::string, double> figures;  // Further measurements, with the unit in the name.
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Times one run. If it writes to input.output_folder, which lies under $TMPDIR, the files are then checked
// as sorted output, described in the result and removed.
Outcome run_once(Input input, const std::function<Outcome(const Input&)>& workload);

// A number from /proc/PID/status, such as "VmRSS" (in KiB) or "Threads". 0 if the process has ended.
double process_status(int pid, const std::string& field);

// The peak memory that it reports is the sum of the peaks of the given processes.
void print_report(const std::string& workload, const Outcome& outcome, const std::vector<int>& pids);

}  // namespace bench
