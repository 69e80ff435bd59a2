// The cells that take only numbers.
#include "rows.hpp"

#include <cmath>
#include <numeric>

namespace bench {

void time_numbers(Table& table, const Rows<Number>& rows) {
  std::vector<double> values;
  for (const auto& row : rows.all) values.push_back(static_cast<double>(row.first % 1000));
  const auto rdd = table.ctx.parallelize(values).cache();
  rdd.count();
  const auto time = [&](const char* name, auto act, const Loop& loop) {
    table.time(name, Work::computes, [&] { return static_cast<Number>(act()); }, loop);
  };

  const auto sum = [&] { return std::accumulate(values.begin(), values.end(), 0.0); };
  const auto mean = [&] { return sum() / static_cast<double>(values.size()); };
  const Loop deviation{"deviation",
                       [&] {
                         double squares = 0;
                         for (const double middle = mean(); const double value : values)
                           squares += (value - middle) * (value - middle);
                         return static_cast<Number>(std::sqrt(squares / static_cast<double>(values.size())));
                       },
                       true};
  time("sum", [&] { return rdd.sum(); }, {"add", [&] { return static_cast<Number>(sum()); }});
  time("mean", [&] { return rdd.mean(); }, {"mean", [&] { return static_cast<Number>(mean()); }});
  time("variance", [&] { return rdd.variance(); }, deviation);
  time("sample_variance", [&] { return rdd.sample_variance(); }, deviation);
  time("stdev", [&] { return rdd.stdev(); }, deviation);
  time("sample_stdev", [&] { return rdd.sample_stdev(); }, deviation);
  time("stats", [&] { return rdd.stats().stdev(); }, deviation);

  constexpr int kBuckets = 10;
  time("histogram", [&] { return rdd.histogram(kBuckets).counts.front(); },
       {"histogram", [&] {
          const auto [least, greatest] = std::ranges::minmax(values);
          std::array<Number, kBuckets> counts{};
          for (const double value : values)
            ++counts[std::min(static_cast<int>((value - least) / (greatest - least) * kBuckets),
                              kBuckets - 1)];
          return counts.front();
        }});
  const std::vector<double> edges{0, 1, 3, 10, 30, 100, 300, 1000};
  time("histogram_by_edges", [&] { return rdd.histogram(edges).counts.front(); },
       {"edges", [&] {
          std::vector<Number> counts(edges.size());
          for (const double value : values)
            ++counts[std::ranges::upper_bound(edges, value) - edges.begin() - 1];
          return counts.front();
        }});

  table.time("range", Work::moves, [&] { return table.ctx.range(0, table.records).count(); },
             {"range", [&] {
                for (Number i = 0; i < table.records; ++i) use(i + 1);
                return table.records;
              }});
}

}  // namespace bench
