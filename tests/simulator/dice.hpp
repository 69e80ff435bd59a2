// Random choices that follow from a seed alone, with any compiler and standard library.
#pragma once

#include <troupe/messages/hash.hpp>

#include <chrono>
#include <iterator>

namespace troupe::simulator {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_{detail::hash_word(seed)} {}

  std::uint64_t next() { return detail::hash_word(++state_); }
  int below(std::uint64_t bound) { return static_cast<int>(next() % bound); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int times) { return below(times) == 0; }

  // Short spans are as likely as long ones: each power of two has the same chance.
  std::chrono::microseconds up_to(std::chrono::microseconds longest) {
    const int halvings = below(12);
    return std::chrono::microseconds{below((longest.count() >> halvings) + 1)};
  }

  template <class Range>
  auto& pick(Range& choices) {
    return *std::next(std::begin(choices), below(std::size(choices)));
  }

 private:
  std::uint64_t state_;
};

}  // namespace troupe::simulator
