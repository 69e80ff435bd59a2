// The estimator is from Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
// It needs no table of corrections.
#include <troupe/operators/core/distinct_sketch.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace troupe::detail {
namespace {

constexpr int kLeastPrecision = 12;  // Fewer registers would save nothing worth having.
constexpr double kLeastError = 0.0005;

// What the registers that saw nothing add, given their share of all, which is below 1.
double weight_of_empty(double share) {
  double sum = share;
  for (double factor = 1; share > 0; factor *= 2) sum += (share *= share) * factor;
  return sum;
}

}  // namespace

int DistinctSketch::precision_for(double relative_error) {
  if (!(relative_error >= kLeastError)) {
    throw PlanError{
        fmt::format("count_approx_distinct: the relative error must be at least {}, but is {}; "
                    "distinct().count() is exact",
                    kLeastError, relative_error)};
  }
  int precision = kLeastPrecision;
  while (1.04 / std::sqrt(1 << precision) > relative_error) ++precision;
  return precision;
}

void DistinctSketch::add(std::span<const std::uint64_t> hashes) {
  const int precision = precision_;
  std::uint8_t* ranks = ranks_.data();
  for (const std::uint64_t hash : hashes) {
    const std::uint64_t rest = hash << precision;
    std::uint8_t& best = ranks[hash >> (64 - precision)];
    // It has more leading zeroes than any before it, which is rare.
    if (rest <= ~std::uint64_t{0} >> best) [[unlikely]]
      best = static_cast<std::uint8_t>(std::min(std::countl_zero(rest), 64 - precision) + 1);
  }
}

Block DistinctSketch::to_block() const {
  return Block::copy_of({reinterpret_cast<const char*>(ranks_.data()), ranks_.size()});
}

void DistinctSketch::merge(const Block& other) {
  for (std::size_t i = 0; i < ranks_.size(); ++i)
    ranks_[i] = std::max(ranks_[i], static_cast<std::uint8_t>(other.data()[i]));
}

std::int64_t DistinctSketch::estimate() const {
  std::array<double, 65> with_rank{};
  for (const std::uint8_t rank : ranks_) ++with_rank[rank];
  const auto registers = static_cast<double>(ranks_.size());
  if (with_rank[0] == registers) return 0;

  double weight = 0;
  for (std::size_t rank = with_rank.size() - 1; rank > 0; --rank) weight = (weight + with_rank[rank]) / 2;
  weight += registers * weight_of_empty(with_rank[0] / registers);
  return std::llround(registers * registers / (2 * std::numbers::ln2 * weight));
}

}  // namespace troupe::detail
