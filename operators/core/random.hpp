// Random numbers that follow from their seed alone, with any compiler, standard library or processor.
#pragma once

#include <cstdint>
#include <optional>

namespace troupe {

// Without one, a seed is drawn when the operator is called, and then stays the same for that RDD.
using Seed = std::optional<std::uint64_t>;

namespace detail {

std::uint64_t seed_or_random(Seed seed);

// SplitMix64. Each stream, such as a partition, is unrelated to the others of its seed.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_{mix(mix(seed + kStep) + stream)} {}

  std::uint64_t bits() { return mix(state_ += kStep); }
  // From 0 up to but not including 1.
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53; }
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(bits()) * bound >> 64);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;

  static std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
    return word ^ (word >> 31);
  }

  std::uint64_t state_;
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
