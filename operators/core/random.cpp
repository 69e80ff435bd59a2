#include <troupe/operators/core/random.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <cmath>
#include <random>

namespace troupe::detail {
namespace {

constexpr double kLargestPart = 16;

// std::exp may round differently from one library to the next. This series has converged for kLargestPart.
double portable_exp(double x) {
  double sum = 1;
  double term = 1;
  for (int power = 1; power <= 80; ++power) sum += term *= x / power;
  return sum;
}

}  // namespace

std::uint64_t seed_or_random(Seed seed) {
  if (seed) return *seed;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{}(device);
}

Multiplicity Multiplicity::of(bool with_replacement, double fraction, const char* operator_name) {
  const double most = with_replacement ? kLargestFraction : 1;
  if (!(fraction >= 0 && fraction <= most)) {
    throw PlanError{fmt::format("{}: {} replacement, a fraction must be from 0 to {}, but is {}",
                                operator_name, with_replacement ? "with" : "without", most, fraction)};
  }
  if (!with_replacement || fraction == 0) return {0, fraction};
  const double parts = std::ceil(fraction / kLargestPart);
  return {static_cast<std::int64_t>(parts), fraction / parts, 1 / portable_exp(fraction / parts)};
}

std::int64_t Multiplicity::draw(Random& random) const {
  if (parts == 0) return random.uniform() < mean ? 1 : 0;
  std::int64_t total = 0;
  for (std::int64_t part = 0; part < parts; ++part) {
    int count = 0;
    double rest = random.uniform();
    for (double chance = chance_of_none; rest >= chance && chance > 0; chance *= mean / ++count)
      rest -= chance;
    total += count;
  }
  return total;
}

}  // namespace troupe::detail
