#include "common/measure.hpp"

#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "common/results.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

struct OutputFolder {
  fs::path path = fs::temp_directory_path() / ("troupe-benchmark-" + std::to_string(getpid()));

  ~OutputFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

}  // namespace

Outcome run_once(Input input, const std::function<Outcome(const Input&)>& workload) {
  const OutputFolder output;
  input.output_folder = output.path;
  const Stopwatch stopwatch;
  Outcome outcome = workload(input);
  outcome.seconds = outcome.seconds.value_or(stopwatch.seconds());
  if (fs::exists(output.path)) outcome.result = describe_sorted_output(output.path);
  return outcome;
}

double process_status(int pid, const std::string& field) {
  std::ifstream status{"/proc/" + std::to_string(pid) + "/status"};
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(field + ':')) return std::stod(line.substr(field.size() + 1));
  return 0;
}

void print_report(const std::string& workload, const Outcome& outcome, const std::vector<int>& pids) {
  double peak_kib = 0;
  for (const int pid : pids) peak_kib += process_status(pid, "VmHWM");
  const boost::json::object report{{"workload", workload},
                                   {"seconds", outcome.seconds.value()},
                                   {"peak_rss_mb", std::lround(peak_kib / 1024)},
                                   {"result", outcome.result},
                                   {"figures", boost::json::value_from(outcome.figures)}};
  std::cout << boost::json::serialize(report) << std::endl;
}

}  // namespace bench
