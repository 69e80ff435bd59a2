// The cells of the actions, but for those that save files.
#pragma once

#include "rows.hpp"

#include <cmath>

namespace bench {

template <class K>
void time_ranking(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  static constexpr std::size_t kTop = 100;
  const auto leading = [&rows](const char* name, auto order) {
    return Loop{name, [=, &rows] {
                  std::vector<Row> best(kTop);
                  std::ranges::partial_sort_copy(rows.all, best, order);
                  return best.back().second;
                }};
  };
  const auto& rdd = rows.rdd;
  table.time(
      "top", Work::computes, [&] { return rdd.top(kTop).back().second; }, leading("top", std::greater{}));
  table.time(
      "take_ordered", Work::computes, [&] { return rdd.take_ordered(kTop).back().second; },
      leading("least", std::less{}));
  table.time("max", Work::computes, [&] { return rdd.max().second; },
             {"max", [&] { return std::ranges::max_element(rows.all)->second; }});
  table.time("min", Work::computes, [&] { return rdd.min().second; },
             {"min", [&] { return std::ranges::min_element(rows.all)->second; }});
}

template <class K>
void time_keyed_actions(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const auto time = [&](const char* name, auto act, const Loop& loop) {
    table.time(name, Work::computes, [&] { return std::ssize(act(rows.rdd)); }, loop);
  };
  const Loop to_map = rows.template fill<std::map<K, Number>>(
      "map", [](auto& sums, const Row& row) { sums[row.first] += row.second; });
  time("count_by_key", [](auto& rdd) { return rdd.count_by_key(); }, to_map);
  time("count_by_value", [](auto& rdd) { return rdd.keys().count_by_value(); }, to_map);
  time("collect_as_map", [](auto& rdd) { return rdd.collect_as_map(); }, to_map);
  time("reduce_by_key_locally", [](auto& rdd) { return rdd.reduce_by_key_locally(std::plus{}); }, to_map);

  const K wanted = rows.all.back().first;
  time(
      "lookup", [&](auto& rdd) { return rdd.lookup(wanted); },
      rows.template fill<std::vector<Number>>("lookup", [&](auto& found, const Row& row) {
        if (row.first == wanted) found.push_back(row.second);
      }));
  table.time("count_approx_distinct", Work::computes, [&] { return rows.rdd.keys().count_approx_distinct(); },
             {"sketch",
              [&] {
                std::array<std::uint8_t, 512> ranks{};
                for (const Row& row : rows.all) {
                  const std::uint64_t hash = std::hash<K>{}(row.first) * 0x9E3779B97F4A7C15;
                  ranks[hash >> 55] = std::max<int>(ranks[hash >> 55], std::countl_zero(hash << 9));
                }
                use(ranks);
                return Number{0};
              },
              true});
}

template <class K>
void time_folding(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const Loop total{"total", [&] {
                     Number sum = 0;
                     for (const Row& row : rows.all) sum += row.second;
                     return sum;
                   }};
  const auto time = [&](const char* name, auto act) {
    table.time(name, Work::computes, [&] { return act(rows.rdd); }, total);
  };
  const auto add = [](Number sum, const Row& row) { return sum + row.second; };
  const auto absorb = [](Row& sum, const Row& row) { sum.second += row.second; };
  time("reduce", [&](auto& rdd) { return rdd.reduce(absorb).second; });
  time("tree_reduce", [&](auto& rdd) { return rdd.tree_reduce(absorb).second; });
  time("fold", [&](auto& rdd) { return rdd.fold(Row{}, absorb).second; });
  time("aggregate", [&](auto& rdd) { return rdd.aggregate(Number{0}, add, std::plus{}); });
  time("tree_aggregate", [&](auto& rdd) { return rdd.tree_aggregate(Number{0}, add, std::plus{}); });
}

template <class K>
void time_fetching(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const auto& rdd = rows.rdd;
  table.time("count", Work::moves, [&] { return rdd.count(); });
  table.time("first", Work::moves, [&] { return rdd.first().second; });
  table.time("take", Work::moves, [&] { return std::ssize(rdd.take(100)); });
  table.time("is_empty", Work::moves, [&] { return Number{rdd.is_empty()}; });
  table.time("collect", Work::moves, [&] { return std::ssize(rdd.collect()); }, rows.copy_all());
  table.time(
      "to_local_iterator", Work::moves, [&] { return std::ranges::distance(rdd.to_local_iterator()); },
      rows.copy_all());

  const auto visit = [](const Row& row) { use(row.second + 1); };
  const auto visit_all = [visit](auto all) { std::ranges::for_each(all, visit); };
  const Loop visiting = rows.each("visit", [](const Row& row) { return row.second + 1; });
  table.time("for_each", Work::moves, [&] { return rdd.for_each(visit), table.records; }, visiting);
  table.time(
      "for_each_partition", Work::moves, [&] { return rdd.for_each_partition(visit_all), table.records; },
      visiting);
}

}  // namespace bench
