#include <troupe/operators/statistics.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace troupe {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Unlike std::min and std::max, these let a NaN win from either side.
double least(double a, double b) { return b < a || std::isnan(b) ? b : a; }
double greatest(double a, double b) { return b > a || std::isnan(b) ? b : a; }

// Folds the values in several lanes, which the processor works on at once, and then merges the lanes.
template <class Add, class Merge = std::plus<>>
double fold_in_lanes(std::span<const double> values, double zero, Add add, Merge merge = {}) {
  constexpr std::size_t kLanes = 16;
  std::array<double, kLanes> lanes{};
  lanes.fill(zero);
  for (; values.size() >= kLanes; values = values.subspan(kLanes)) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes; ++i) lanes[i] = add(lanes[i], values[i]);
  }
  return std::accumulate(values.begin(), values.end(),
                         std::accumulate(lanes.begin(), lanes.end(), zero, merge), add);
}

}  // namespace

Stats::Stats(std::span<const double> values) : count_{std::ssize(values)} {
  if (values.empty()) return;
  const auto lesser = [](double a, double b) { return a < b ? a : b; };
  const auto greater = [](double a, double b) { return a > b ? a : b; };
  min_ = fold_in_lanes(values, min_, lesser, lesser);
  max_ = fold_in_lanes(values, max_, greater, greater);
  sum_ = fold_in_lanes(values, 0, std::plus{});
  const auto count = static_cast<double>(count_);
  centre_ = min_ == max_ ? min_ : sum_ / count;
  if (!std::isfinite(sum_)) {
    centre_ = fold_in_lanes(values, 0, [count](double mean, double value) { return mean + value / count; });
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
      min_ = max_ = kNaN;
    else
      centre_ = std::clamp(centre_, min_, max_);
  }
  squares_ = fold_in_lanes(values, 0, [centre = centre_](double squares, double value) {
    return squares + (value - centre) * (value - centre);
  });
}

// Chan, Golub and LeVeque's formula for the variance of two samples together.
void Stats::merge(const Stats& other) {
  if (other.count_ == 0) return;
  if (count_ == 0) {
    *this = other;
    return;
  }
  const auto ours = static_cast<double>(count_);
  const auto theirs = static_cast<double>(other.count_);
  const double gap = other.centre_ - centre_;
  squares_ += other.squares_ + gap * gap * ours * theirs / (ours + theirs);
  centre_ += gap * theirs / (ours + theirs);
  count_ += other.count_;
  sum_ += other.sum_;
  min_ = least(min_, other.min_);
  max_ = greatest(max_, other.max_);
}

double Stats::mean() const {
  const bool overflowed = !std::isfinite(sum_) && std::isfinite(centre_);
  return count_ == 0 || overflowed ? centre_ : sum_ / static_cast<double>(count_);
}
double Stats::variance() const { return count_ < 1 ? kNaN : squares_ / static_cast<double>(count_); }
double Stats::sample_variance() const {
  return count_ < 2 ? kNaN : squares_ / static_cast<double>(count_ - 1);
}
double Stats::stdev() const { return std::sqrt(variance()); }
double Stats::sample_stdev() const { return std::sqrt(sample_variance()); }

namespace detail {

const Stats& StatsBuilder::flush() {
  total_.merge(Stats{std::span{chunk_}.first(std::exchange(used_, 0))});
  return total_;
}

void check_bucket_count(std::int64_t buckets) {
  if (buckets < 1 || buckets > kMostBuckets) {
    throw PlanError{
        fmt::format("histogram: the bucket count must be from 1 to {}, but is {}", kMostBuckets, buckets)};
  }
}

void check_edges(const std::vector<double>& edges) {
  if (edges.size() < 2)
    throw PlanError{fmt::format("histogram: it needs at least two edges, but has {}", edges.size())};
  const auto fall = std::ranges::adjacent_find(edges, [](double a, double b) { return !(a < b); });
  if (fall != edges.end())
    throw PlanError{fmt::format("histogram: the edges must rise, but {} follows {}", fall[1], fall[0])};
}

std::vector<double> even_edges(const Stats& stats, std::int64_t buckets) {
  const double low = stats.min();
  const double high = stats.max();
  if (!std::isfinite(low) || !std::isfinite(high)) {
    throw PlanError{fmt::format("histogram: the RDD {}, so it has no range to divide; pass the edges instead",
                                stats.count() == 0 ? "is empty" : "holds an infinity or NaN")};
  }
  const auto steps = static_cast<double>(low == high ? 1 : buckets);
  const bool overflows = std::isinf((high - low) * steps);
  std::vector<double> edges;
  for (double step = 0; step < steps; ++step)
    edges.push_back(overflows ? std::lerp(low, high, step / steps) : low + step * (high - low) / steps);
  edges.push_back(high);
  return edges;
}

void count_into_buckets(std::span<const double> values, std::span<const double> edges,
                        std::span<std::int64_t> counts) {
  const double low = edges.front();
  const double high = edges.back();
  const std::int64_t last = std::ssize(counts) - 1;
  const double density = static_cast<double>(counts.size()) / (high - low);
  const auto guess = [=](double value) {
    return static_cast<std::size_t>(std::min(static_cast<std::int64_t>((value - low) * density), last));
  };
  const auto search = [starts = edges.first(counts.size())](double value) {  // With no branch on the value.
    std::size_t bucket = 0;
    for (std::size_t left = starts.size(); left > 1; left -= left / 2)
      bucket += static_cast<std::size_t>(starts[bucket + left / 2] <= value) * (left / 2);
    return bucket;
  };
  // Even edges make a guess nearly always right, but only the edges decide.
  const std::size_t middle = counts.size() / 2;
  const bool looks_even =
      std::isnormal(density) && guess(std::midpoint(edges[middle], edges[middle + 1])) == middle;
  for (const double value : values) {
    if (!(value >= low && value <= high)) continue;
    const std::size_t bucket = looks_even ? guess(value) : 0;
    const bool is_right = looks_even && value >= edges[bucket] && value < edges[bucket + 1];
    ++counts[is_right ? bucket : search(value)];
  }
}

}  // namespace detail
}  // namespace troupe
