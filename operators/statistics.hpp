// Summaries of numbers: what stats() and histogram() return, and how they are built.
// A summary depends on the numbers and their order, never on how they were cut into calls of add().
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace troupe {

// Any NaN among the numbers makes all but the count NaN.
class Stats {
 public:
  Stats() = default;
  explicit Stats(std::span<const double> values);
  void merge(const Stats& other);

  std::int64_t count() const { return count_; }
  double sum() const { return sum_; }
  double mean() const;                 // 0 for no numbers.
  double min() const { return min_; }  // Infinity for no numbers.
  double max() const { return max_; }
  double variance() const;         // NaN for no numbers.
  double sample_variance() const;  // NaN for fewer than two.
  double stdev() const;
  double sample_stdev() const;

 private:
  std::int64_t count_ = 0;
  double sum_ = 0;
  double centre_ = 0;   // The mean, found in a way that survives an overflowing sum.
  double squares_ = 0;  // Of the distances from the centre.
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
};

// Bucket i counts the values from edges[i] up to but not including edges[i + 1]. The last includes its end.
struct Histogram {
  std::vector<double> edges;
  std::vector<std::int64_t> counts;

  bool operator==(const Histogram&) const = default;
};

namespace detail {

// Summarises chunks of a fixed size in two passes each, which is faster and more exact than a running mean.
class StatsBuilder {
 public:
  template <class T>
  void add(std::span<const T> values) {
    while (!values.empty()) {
      const std::size_t count = std::min(values.size(), chunk_.size() - used_);
      std::copy_n(values.begin(), count, chunk_.begin() + used_);
      values = values.subspan(count);
      if ((used_ += count) == chunk_.size()) flush();
    }
  }
  const Stats& flush();

 private:
  Stats total_;
  std::array<double, 512> chunk_{};
  std::size_t used_ = 0;
};

inline constexpr std::int64_t kMostBuckets = 10'000'000;

// Each of these throws PlanError for what makes no histogram.
void check_bucket_count(std::int64_t buckets);
void check_edges(const std::vector<double>& edges);
std::vector<double> even_edges(const Stats& stats, std::int64_t buckets);

// Adds to the counts, which must be one fewer than the edges.
void count_into_buckets(std::span<const double> values, std::span<const double> edges,
                        std::span<std::int64_t> counts);

}  // namespace detail
}  // namespace troupe
