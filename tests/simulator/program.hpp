// A random user's program: a graph of operators over (key, double) records, and some actions on it. Its
// functions are sensitive to the order of records, so any slip shows in the bits of a result.
#pragma once

#include "world.hpp"

#include <vector>

namespace troupe {
class Context;
}

namespace troupe::simulator {

struct Answer {
  std::string bytes;
  std::string error;
  bool was_cancelled = false;  // As the program had asked.
};

struct Answers {
  std::vector<Answer> actions;
  std::int64_t records_counted = 0;
  double values_summed = 0;

  // Jobs that run at once take turns at making shared blocks, and each counts those that it made. That
  // changes the order of a sum, and if an operator feeds two such blocks, how many actions evaluate it.
  // And `take` counts what it read, which through a keyed operator depends on where the batches ended.
  bool count_is_fixed = true;
  bool sum_is_fixed = true;
};

// The same seed gives the same program. A calm run cancels nothing.
Answers run_program(std::uint64_t seed, World& world, const Context& context, bool is_calm);

}  // namespace troupe::simulator
