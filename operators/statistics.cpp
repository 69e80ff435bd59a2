#include <troupe/operators/statistics.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace troupe {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Unlike std::min and std::max, these let a NaN win from either side.
double least(double a, double b) { return b < a || std::isnan(b) ? b : a; }
double greatest(double a, double b) { return b > a || std::isnan(b) ? b : a; }

}  // namespace

Stats::Stats(std::span<const double> values) : count_{std::ssize(values)} {
  if (values.empty()) return;
  double offsets = 0;
  for (const double value : values) {
    sum_ += value;
    offsets += value - values.front();
    min_ = least(min_, value);
    max_ = greatest(max_, value);
  }
  centre_ = values.front() + offsets / static_cast<double>(count_);
  for (const double value : values) squares_ += (value - centre_) * (value - centre_);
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
  const auto starts = edges.first(counts.size());
  const auto last = static_cast<double>(counts.size() - 1);
  const double density = (last + 1) / (edges.back() - edges.front());
  for (const double value : values) {
    if (!(value >= edges.front() && value <= edges.back())) continue;
    // Even edges make the guess nearly always right, but only the edges decide.
    const double guess = (value - edges.front()) * density;
    auto bucket = static_cast<std::size_t>(guess < last ? guess : last);
    if (value < edges[bucket] || value >= edges[bucket + 1])
      bucket = static_cast<std::size_t>(std::ranges::upper_bound(starts, value) - starts.begin() - 1);
    ++counts[bucket];
  }
}

}  // namespace detail
}  // namespace troupe
