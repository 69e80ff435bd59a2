// Runs one workload in one Context, first to warm up and then timed, and prints the best run as a JSON line.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <future>
#include <iostream>
#include <map>
#include <thread>

#include "workloads/workloads.hpp"

namespace bench {
namespace {

const std::map<std::string, Workload*> kWorkloads = {
    {"wordcount", wordcount}, {"sort", sort},           {"reduce", reduce},
    {"group", group},         {"join", join},           {"pagerank", pagerank},
    {"kmeans", kmeans},       {"topk", topk},           {"latency", latency},
    {"tasks", tasks},         {"coldstart", coldstart}, {"wide-shuffle", wide_shuffle},
    {"query", query},         {"soak", soak},           {"shared", shared}};

struct Options {
  std::string workload;
  Input input;
  int partitions = 8;
  int runs = 2;
  bool kill_worker = false;

  void add_to(CLI::App& app) {
    app.add_option("workload", workload)->required()->check(CLI::IsMember(kWorkloads));
    app.add_option("scale", input.scale)->required()->check(CLI::PositiveNumber);
    app.add_option("seed", input.seed)->required();
    app.add_option("data", input.data_folder, "The folder that generate_inputs wrote")->required();
    app.add_option("partitions", partitions, "0 for Troupe's defaults")->check(CLI::NonNegativeNumber);
    app.add_option("runs", runs, "Timed runs after the warm-up")->check(CLI::PositiveNumber);
    app.add_flag("--kill-worker", kill_worker, "Report one more run, in which a worker is killed halfway");
  }
};

Outcome run(troupe::Context& ctx, const Options& options) {
  const auto partitions = options.partitions ? troupe::Partitions{options.partitions} : std::nullopt;
  return run_once(options.input, [&](const Input& input) {
    return kWorkloads.at(options.workload)(ctx, input, partitions);
  });
}

void require_same_result(const Outcome& a, const Outcome& b) {
  if (a.result != b.result)
    throw std::runtime_error{"results differ between runs: " + a.result + " and " + b.result};
}

Outcome best_run(troupe::Context& ctx, const Options& options) {
  Outcome best = run(ctx, options);
  if (options.workload == "coldstart" || options.workload == "soak")
    return best;  // Warming up would spoil them.
  for (int i = 0; i < options.runs; ++i) {
    // The last run's blocks are freed in the background, which is no part of this one.
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    const Outcome next = run(ctx, options);
    require_same_result(best, next);
    if (i == 0 || next.seconds < best.seconds) best = next;
  }
  return best;
}

Outcome run_losing_worker(troupe::Context& ctx, const Options& options, const Outcome& undisturbed) {
  const auto workers = ctx.workers();
  if (workers.empty()) throw std::runtime_error{"--kill-worker needs --troupe.workers"};
  auto killer = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::duration<double>{*undisturbed.seconds / 2});
    ctx.faults().kill_worker(workers.front().id);
  });
  Outcome outcome = run(ctx, options);
  killer.get();
  require_same_result(undisturbed, outcome);
  outcome.figures["undisturbed_seconds"] = *undisturbed.seconds;
  return outcome;
}

}  // namespace

std::vector<int> process_ids(troupe::Context& ctx) {
  std::vector<int> pids{getpid()};
  for (const auto& worker : ctx.workers()) pids.push_back(worker.pid);
  return pids;
}

}  // namespace bench

int main(int argc, char** argv) try {
  const bench::Stopwatch since_start;
  troupe::Context ctx{argc, argv};
  CLI::App app{"Troupe's side of the benchmarks. It also takes --troupe.* flags."};
  bench::Options options;
  options.add_to(app);
  CLI11_PARSE(app, argc, argv);

  bench::Outcome outcome = bench::best_run(ctx, options);
  if (options.workload == "coldstart") outcome.seconds = since_start.seconds();
  if (options.kill_worker) outcome = bench::run_losing_worker(ctx, options, outcome);
  bench::print_report(options.workload, outcome, bench::process_ids(ctx));
} catch (const std::exception& error) {
  std::cerr << "troupe_workloads: " << error.what() << '\n';
  return 1;
}
