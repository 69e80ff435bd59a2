#include "trial.hpp"

#include "program.hpp"
#include "storm.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

namespace troupe::simulator {
namespace {

std::string replay_hint;

void print_replay_hint() { std::ignore = write(STDERR_FILENO, replay_hint.data(), replay_hint.size()); }

void print_hint_on_crash() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { print_replay_hint(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigaction(signal, &action, nullptr);
}

void compare_accumulators(const Answers& calm, const Answers& stormy) {
  if (!stormy.count_is_fixed) return;
  if (stormy.records_counted != calm.records_counted)
    fail(fmt::format("an accumulator counted {} records, not {}", stormy.records_counted,
                     calm.records_counted));
  if (stormy.sum_is_fixed && stormy.values_summed != calm.values_summed)
    fail(fmt::format("an accumulator summed to {}, not {}", stormy.values_summed, calm.values_summed));
}

Verdict compare(const Answers& calm, const Answers& stormy, const Storm& storm) {
  Verdict verdict;
  for (const Answer& answer : stormy.actions) {
    const int index = verdict.actions++;
    const Answer& expected = calm.actions[index];
    if (!expected.error.empty()) fail(fmt::format("action {} failed in the calm: {}", index, expected.error));
    if (answer.was_cancelled) {
      ++verdict.cancelled;
    } else if (storm.excuses(answer.error)) {
      ++verdict.excused;
    } else if (!answer.error.empty()) {
      fail(fmt::format("action {} could have recovered, but failed: {}", index, answer.error));
    } else if (answer.bytes != expected.bytes) {
      fail(fmt::format("action {} gave another answer than in the calm", index));
    }
  }
  // A job that ends early counts only the tasks that it finished.
  if (verdict.cancelled + verdict.excused == 0) compare_accumulators(calm, stormy);
  return verdict;
}

}  // namespace

void fail(const std::string& reason) {
  std::fflush(stdout);
  fmt::print(stderr, "{}\n", reason);
  print_replay_hint();
  _exit(1);
}

Verdict run_trial(std::uint64_t seed, bool traced) {
  replay_hint = fmt::format("seed {0} failed; replay it with: simulator --seed {0} --trace\n", seed);
  print_hint_on_crash();
  Dice dice{seed};
  const std::uint64_t program = dice.next();

  World calm_world{0, false};
  const Answers calm = run_program(program, calm_world, Cluster{calm_world, {}}.context(), true);

  World world{dice.next(), traced};
  Cluster cluster{world, Shape::draw(dice)};
  world.trace(cluster.shape().describe());
  Storm storm{world, cluster, 2 * calm_world.steps()};
  Verdict verdict = compare(calm, run_program(program, world, cluster.context(), false), storm);
  storm.pass();
  world.run_until_idle();
  cluster.check_for_leftovers();
  verdict.fingerprint = world.fingerprint();
  return verdict;
}

}  // namespace troupe::simulator
