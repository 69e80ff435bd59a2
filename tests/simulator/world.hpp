// Virtual time: one queue of things that are going to happen, run in order on one thread.
#pragma once

#include "dice.hpp"

#include <troupe/actors/runtime.hpp>

#include <functional>
#include <map>
#include <string>

namespace troupe::simulator {

using namespace detail;
using namespace std::chrono_literals;

// Ends the program with the reason, and with the command that replays the seed.
[[noreturn]] void fail(const std::string& reason);

class World {
 public:
  World(std::uint64_t seed, bool traced) : dice{seed}, is_traced{traced} {}

  Time now() const { return now_; }
  std::uint64_t steps() const { return steps_; }
  void after(Duration delay, std::function<void()> happening);
  // Counting steps, not time, puts a fault where the engine is busy.
  void at_step(std::uint64_t step, std::function<void()> happening);
  void forget_steps() { by_step_.clear(); }

  // Both fail if the cluster hangs.
  void run_until(const std::function<bool()>& is_done);
  void run_until_idle();

  void trace(const std::string& text) const;
  // Two runs with the same fingerprint had the same history.
  void note(std::uint64_t fact) { fingerprint_ = hash_word(fingerprint_ + fact) + now_.count(); }
  std::uint64_t fingerprint() const { return fingerprint_; }

  Dice dice;
  const bool is_traced;

 private:
  Time now_{};
  std::uint64_t steps_ = 0;
  std::uint64_t fingerprint_ = 0;
  std::multimap<Time, std::function<void()>> by_time_;
  std::multimap<std::uint64_t, std::function<void()>> by_step_;
};

}  // namespace troupe::simulator
