// Runs the trials of a range of seeds. docs/contributing.md says how to replay one.
#include "trial.hpp"
#include "world.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <CLI/CLI.hpp>

int main(int argc, char** argv) {
  using namespace troupe::simulator;
  std::uint64_t first = 1;
  std::uint64_t count = 1;
  std::uint64_t seeds_per_replay = 20;
  bool traced = false;
  CLI::App app{
      "Runs Troupe's engine in virtual time, with a cluster, a program and faults drawn from a seed."};
  app.add_option("--seed", first, "The first seed");
  app.add_option("--seeds", count, "How many seeds to run");
  app.add_option("--replay-every", seeds_per_replay,
                 "Run every Nth seed twice, and compare the two histories")
      ->check(CLI::PositiveNumber);
  app.add_flag("--trace", traced, "Print every fault and message");
  CLI11_PARSE(app, argc, argv);

  // Each process maps buffers of several MiB and touches a few bytes, which would clear whole huge pages.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);

  Verdict total;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const Verdict verdict = run_trial(seed, traced);
    if ((seed - first + 1) % seeds_per_replay == 0 &&
        run_trial(seed, traced).fingerprint != verdict.fingerprint)
      fail("a second run of the seed took another course");
    total.fingerprint ^= verdict.fingerprint;
    total.actions += verdict.actions;
    total.cancelled += verdict.cancelled;
    total.excused += verdict.excused;
  }
  fmt::print(
      "{} seeds passed: {} actions, of which {} were cancelled and {} beyond recovery; fingerprint {:016x}\n",
      count, total.actions, total.cancelled, total.excused, total.fingerprint);
}
