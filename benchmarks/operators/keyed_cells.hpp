// The cells of the transformations that bring equal keys together.
#pragma once

#include "rows.hpp"

#include <random>

namespace bench {

template <class K>
void time_combining(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const Loop sum = rows.template fill<std::unordered_map<K, Number>>(
      "sum", [](auto& sums, const Row& row) { sums[row.first] += row.second; });
  const auto time = [&](const char* name, auto transform) {
    table.time(name, Work::computes, [&] { return transform(rows.rdd).count(); }, sum);
  };
  const std::plus<Number> add;
  time("reduce_by_key", [&](auto& rdd) { return rdd.reduce_by_key(add); });
  time("fold_by_key", [&](auto& rdd) { return rdd.fold_by_key(0, add); });
  time("aggregate_by_key", [](auto& rdd) { return rdd.aggregate_by_key(0.0, std::plus{}, std::plus{}); });
  time("combine_by_key", [&](auto& rdd) { return rdd.combine_by_key(std::negate<Number>{}, add, add); });
  time("distinct", [](auto& rdd) { return rdd.keys().distinct(); });
}

template <class K>
void time_grouping(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const auto time = [&](const char* name, auto transform, const Loop& loop) {
    table.time(name, Work::computes, [&] { return transform(rows.rdd).count(); }, loop);
  };
  const auto add_value = [](auto& groups, const Row& row) { groups[row.first].push_back(row.second); };
  using Groups = std::unordered_map<K, std::vector<Number>>;
  const Loop group = rows.template fill<Groups>("group", add_value);
  const auto size_of = [](const K&, auto values) { return std::ranges::distance(values); };
  const auto first_of = [](const K&, auto values) { return std::optional{*values.begin()}; };

  time("group_by_key", [](auto& rdd) { return rdd.group_by_key(); }, group);
  time("map_groups", [&](auto& rdd) { return rdd.map_groups(size_of); }, group);
  time("flat_map_groups", [&](auto& rdd) { return rdd.flat_map_groups(std::negate<Number>{}, first_of); },
       {"ordered groups", [&] {
          Groups groups;
          for (const Row& row : rows.all) add_value(groups, row);
          for (auto& entry : groups) std::ranges::stable_sort(entry.second, {}, std::negate{});
          return std::ssize(groups);
        }});
  time(
      "group_by", [](auto& rdd) { return rdd.group_by(&Row::first); },
      rows.template fill<std::unordered_map<K, std::vector<Row>>>(
          "group rows", [](auto& groups, const Row& row) { groups[row.first].push_back(row); }));

  const Loop sort{"sort", [&] {
                    std::vector sorted = rows.all;
                    std::ranges::stable_sort(sorted, {}, &Row::first);
                    return std::ssize(sorted);
                  }};
  const int partitions = rows.rdd.num_partitions();
  time("sort_by_key", [](auto& rdd) { return rdd.sort_by_key(); }, sort);
  time("sort_by", [](auto& rdd) { return rdd.sort_by(&Row::first); }, sort);
  time(
      "repartition_and_sort",
      [&](auto& rdd) { return rdd.repartition_and_sort_within_partitions(partitions); }, sort);
  time("partition_by", [&](auto& rdd) { return rdd.partition_by(partitions); },
       {"partition", [&] {
          std::vector<std::vector<Row>> parts(partitions);
          for (const Row& row : rows.all) parts[std::hash<K>{}(row.first) % parts.size()].push_back(row);
          return std::ssize(rows.all);
        }});
}

template <class K>
void time_joining(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const auto time = [&](const char* name, auto transform, const Loop& loop) {
    table.time(name, Work::computes, [&] { return transform(rows.rdd, rows.other).count(); }, loop);
  };
  // Makes a record of each row that has a match, or has none, or either. Every row of `some` has a match.
  const auto probe = [&rows](const char* name, bool matched, bool unmatched) {
    return Loop{name, [=, &rows] {
                  const std::unordered_multimap<K, Number> right{rows.some.begin(), rows.some.end()};
                  Number count = 0;
                  for (const Row& row : rows.all) {
                    auto [match, end] = right.equal_range(row.first);
                    if (match == end && unmatched) use(Row{row}), ++count;
                    for (; matched && match != end; ++match, ++count)
                      use(std::pair{row.first, std::pair{row.second, match->second}});
                  }
                  return count;
                }};
  };
  const Loop matched = probe("matched", true, false);
  const Loop unmatched = probe("unmatched", false, true);
  const Loop either = probe("either", true, true);

  time("join", [](auto& left, auto& right) { return left.join(right); }, matched);
  time("left_outer_join", [](auto& left, auto& right) { return left.left_outer_join(right); }, either);
  time("right_outer_join", [](auto& left, auto& right) { return left.right_outer_join(right); }, matched);
  time("full_outer_join", [](auto& left, auto& right) { return left.full_outer_join(right); }, either);
  time("subtract_by_key", [](auto& left, auto& right) { return left.subtract_by_key(right); }, unmatched);
  time("subtract", [](auto& left, auto& right) { return left.keys().subtract(right.keys()); }, unmatched);
  time("intersection", [](auto& left, auto& right) { return left.keys().intersection(right.keys()); },
       {"intersection", [&] {
          std::unordered_set<K> right;
          std::unordered_set<K> both;
          for (const Row& row : rows.some) right.insert(row.first);
          for (const Row& row : rows.all) {
            if (right.contains(row.first)) both.insert(row.first);
          }
          return std::ssize(both);
        }});
  time("cogroup", [](auto& left, auto& right) { return left.cogroup(right); },
       {"cogroup", [&] {
          std::unordered_map<K, std::array<std::vector<Number>, 2>> groups;
          for (const Row& row : rows.all) groups[row.first][0].push_back(row.second);
          for (const Row& row : rows.some) groups[row.first][1].push_back(row.second);
          return std::ssize(groups);
        }});
}

// It takes a fraction for each key, so it suits only few keys.
template <class K>
void time_sample_by_key(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  std::unordered_map<K, double> fractions;
  for (const Row& row : rows.all) fractions.try_emplace(row.first, 0.5);
  Loop loop = rows.each(
      "sample by key", [](const Row& row) { return row; },
      [&, random = std::mt19937_64{}](const Row& row) mutable {
        return std::bernoulli_distribution{fractions.at(row.first)}(random);
      });
  loop.is_random = true;
  table.time(
      "sample_by_key", Work::computes, [&] { return rows.rdd.sample_by_key(false, fractions, 1).count(); },
      loop);
}

}  // namespace bench
