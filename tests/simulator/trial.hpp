// One seed's trial: its program runs calmly, then in a storm, and the two must agree.
#pragma once

#include <cstdint>

namespace troupe::simulator {

struct Verdict {
  std::uint64_t fingerprint = 0;
  int actions = 0;
  int cancelled = 0;
  int excused = 0;  // Actions that failed, after faults that nothing could have recovered from.
};

// Returns only if the engine has kept its promises. A crash also prints the seed.
Verdict run_trial(std::uint64_t seed, bool traced);

}  // namespace troupe::simulator
