// Actions on numbers. All but an integer sum work in doubles.
#pragma once

#include <troupe/operators/core/dataset.hpp>
#include <troupe/operators/core/numbers.hpp>
#include <troupe/operators/statistics.hpp>

namespace troupe::detail {

template <class T>
concept Number = std::is_arithmetic_v<T>;

// For results that have no codec, and are only ever read by the same executable.
template <class T>
Block block_of_bytes(const T& value) {
  return Block::copy_of({reinterpret_cast<const char*>(&value), sizeof value});
}
template <class T>
T value_of_bytes(const Block& block) {
  return std::bit_cast<T>(from_block<BytesOf<T>>(block));
}

// Each of these merges the results of one of the kernels below.
double total_of_doubles(const std::vector<Block>& results);
__int128_t total_of_integers(Call call, const std::vector<Block>& results, __int128_t least, __int128_t most);
Stats total_of_stats(const std::vector<Block>& results);
Histogram total_of_buckets(std::vector<double> edges, const std::vector<Block>& results);

template <class T>
LineagePtr stats_root(const LineagePtr& input, Call call) {
  return make_result(input, call, [](Opening at) {
    StatsBuilder builder;
    drain(*at.input<T>(),
          [&builder](Batch<T> batch) { builder.add(std::span<const T>{batch.data, batch.size}); });
    return block_of_bytes(builder.flush());
  });
}

template <class T>
void run_histogram(Action& action, const LineagePtr& input, Call call, const std::vector<double>& edges) {
  const auto kernel = [](Opening at, const std::vector<double>& edges) {
    std::vector<std::int64_t> counts(edges.size() - 1);
    std::vector<double> values;
    drain(*at.input<T>(), [&](Batch<T> batch) {
      values.assign(batch.begin(), batch.end());
      count_into_buckets(values, edges, counts);
    });
    return counts;
  };
  action.run({make_result(input, call, kernel, edges)}, [&action, edges](std::vector<Block>& results) {
    finish(action, total_of_buckets(edges, results));
  });
}

template <class T, class Self>
class NumericActions : public Actions<T, Self, NumericActions<T, Self>> {
 public:
  // A double, or for integers an exact int64_t (uint64_t for those), which is an error if it does not fit.
  auto sum(Site site = {}) const
    requires Number<T>
  {
    const Call call{"sum", site};
    const auto kernel = [](Opening at) {
      using Total = std::conditional_t<std::integral<T>, __int128_t, double>;
      Total total = 0;
      drain(*at.input<T>(), [&total](Batch<T> batch) {
        if constexpr (std::integral<T> && sizeof(T) < sizeof(std::int64_t)) {
          std::int64_t part = 0;  // A batch cannot overflow it, and the loop vectorises.
          for (const T value : batch) part += value;
          total += part;
        } else {
          Total running = total;
          for (const T value : batch) running += static_cast<Total>(value);
          total = running;
        }
      });
      return block_of_bytes(total);
    };
    return this->gather(call, make_result(this->lineage(), call, kernel), [=](std::vector<Block>& results) {
      if constexpr (std::integral<T>) {
        using Sum = std::conditional_t<std::is_unsigned_v<T> && sizeof(T) == 8, std::uint64_t, std::int64_t>;
        using Limits = std::numeric_limits<Sum>;
        return static_cast<Sum>(total_of_integers(call, results, Limits::min(), Limits::max()));
      } else {
        return total_of_doubles(results);
      }
    });
  }

  // All of the following, with the count, sum, minimum and maximum, in one pass.
  auto stats(Site site = {}) const
    requires Number<T>
  {
    const Call call{"stats", site};
    return this->gather(call, stats_root<T>(this->lineage(), call), &total_of_stats);
  }
  auto mean(Site site = {}) const
    requires Number<T>
  {
    return statistic({"mean", site}, &Stats::mean);
  }
  auto variance(Site site = {}) const
    requires Number<T>
  {
    return statistic({"variance", site}, &Stats::variance);
  }
  auto sample_variance(Site site = {}) const
    requires Number<T>
  {
    return statistic({"sample_variance", site}, &Stats::sample_variance);
  }
  auto stdev(Site site = {}) const
    requires Number<T>
  {
    return statistic({"stdev", site}, &Stats::stdev);
  }
  auto sample_stdev(Site site = {}) const
    requires Number<T>
  {
    return statistic({"sample_stdev", site}, &Stats::sample_stdev);
  }

  // A Histogram of even buckets from the least value to the greatest, which must be finite. It takes two
  // passes.
  template <std::integral Count>
    requires Number<T>
  auto histogram(Count buckets, Site site = {}) const {
    const Call call{"histogram", site};
    const auto count = static_cast<std::int64_t>(buckets);
    check_bucket_count(count);
    return this->template launch<Histogram>(call, [=, input = this->lineage()](Action& action) {
      action.run({stats_root<T>(input, call), {}, false}, [=, &action](std::vector<Block>& results) {
        run_histogram<T>(action, input, call, even_edges(total_of_stats(results), count));
      });
    });
  }

  // A Histogram with these rising edges. Values outside them, and NaN, are not counted.
  auto histogram(const Numbers& edges, Site site = {}) const
    requires Number<T>
  {
    const Call call{"histogram", site};
    check_edges(edges.values);
    return this->template launch<Histogram>(call, [=, input = this->lineage()](Action& action) {
      run_histogram<T>(action, input, call, edges.values);
    });
  }

 private:
  auto statistic(Call call, double (Stats::*member)() const) const {
    return this->gather(call, stats_root<T>(this->lineage(), call), [member](std::vector<Block>& results) {
      return (total_of_stats(results).*member)();
    });
  }
};

}  // namespace troupe::detail
