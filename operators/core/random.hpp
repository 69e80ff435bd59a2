// Random numbers that follow from their seed alone, with any compiler, standard library or processor.
#pragma once

#include <troupe/messages/hash.hpp>

namespace troupe {

// Without one, a seed is drawn when the operator is called, and then stays the same for that RDD.
using Seed = std::optional<std::uint64_t>;

namespace detail {

std::uint64_t seed_or_random(Seed seed);

// Hashes a counter. Each stream, such as a partition, is unrelated to the others of its seed.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : key_{hash_word(stream, hash_word(seed))} {}

  std::uint64_t bits() { return hash_word(counter_++, key_); }
  // From 0 up to but not including 1.
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53; }
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(bits()) * bound >> 64);
  }

 private:
  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

// How many times a sample takes a record: once with some chance, or with replacement a Poisson number of
// times.
struct Multiplicity {
  static constexpr double kLargestFraction = 1e9;

  // Throws PlanError for a fraction that is negative, or above 1 without replacement.
  static Multiplicity of(bool with_replacement, double fraction, const char* operator_name);
  std::int64_t draw(Random& random) const;

  // A sum of Poisson numbers is one too, so a large mean is cut into parts for which e^-mean stays exact.
  std::int64_t parts = 0;  // 0 without replacement.
  double mean = 0;         // Of each part.
  double chance_of_none = 0;
};

}  // namespace detail
}  // namespace troupe
