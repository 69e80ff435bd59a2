// The cells of the transformations that do not look at keys, and of the ways to keep a dataset.
#pragma once

#include "rows.hpp"

#include <random>

namespace bench {

template <class K>
void time_mapping(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const auto time = [&](const char* name, auto transform, const Loop& loop) {
    table.time(name, Work::moves, [&] { return transform(rows.rdd).count(); }, loop);
  };
  const auto next = [](const Row& row) { return Row{row.first, row.second + 1}; };
  const auto is_even = [](const Row& row) { return row.second % 2 == 0; };
  const auto twice = [](const Row& row) { return std::array{row, row}; };
  const Loop each_next = rows.each("next", next);
  const Loop each_twice{"twice", [once = rows.each("", twice)] { return 2 * once.run(); }};

  time("map", [&](auto& rdd) { return rdd.map(next); }, each_next);
  time("map_values", [](auto& rdd) { return rdd.map_values(std::negate{}); }, each_next);
  time("filter", [&](auto& rdd) { return rdd.filter(is_even); }, rows.each("even", next, is_even));
  time("flat_map", [&](auto& rdd) { return rdd.flat_map(twice); }, each_twice);
  time(
      "flat_map_values",
      [](auto& rdd) { return rdd.flat_map_values([](Number n) { return std::array{n, -n}; }); }, each_twice);
  time(
      "map_partitions", [](auto& rdd) { return rdd.map_partitions([](auto all) { return all; }); },
      rows.copy_each());
  time(
      "map_partitions_with_index",
      [](auto& rdd) { return rdd.map_partitions_with_index([](int, auto all) { return all; }); },
      rows.copy_each());
  time(
      "keys", [](auto& rdd) { return rdd.keys(); },
      rows.each("keys", [](const Row& row) { return row.first; }));
  time(
      "values", [](auto& rdd) { return rdd.values(); },
      rows.each("values", [](const Row& row) { return row.second; }));
  time(
      "glom",
      [](auto& rdd) {
        return rdd.glom().flat_map([](const auto& all) { return std::views::iota(0L, std::ssize(all)); });
      },
      rows.copy_all());

  const Loop numbered = rows.each("numbered", [](const Row& row) { return std::pair{row, row.second}; });
  time("key_by", [](auto& rdd) { return rdd.key_by(&Row::second); }, numbered);
  time("zip_with_index", [](auto& rdd) { return rdd.zip_with_index(); }, numbered);
  time("zip_with_unique_id", [](auto& rdd) { return rdd.zip_with_unique_id(); }, numbered);
  const auto one = table.ctx.range(0, 1, 1, 1);
  time("cartesian", [&](auto& rdd) { return rdd.cartesian(one); }, numbered);
  time(
      "zip", [](auto& rdd) { return rdd.zip(rdd); },
      rows.each("zip", [](const Row& row) { return std::pair{row, row}; }));
  time(
      "zip_partitions",
      [](auto& rdd) { return rdd.zip_partitions(rdd, [](auto left, auto) { return left; }); },
      rows.copy_each());
  time("union_with", [](auto& rdd) { return rdd.union_with(rdd); }, each_twice);
  time("union_all", [&](auto& rdd) { return table.ctx.union_all({rdd, rdd}); }, each_twice);
  time("coalesce", [](auto& rdd) { return rdd.coalesce(1); }, rows.copy_each());
  time("repartition", [](auto& rdd) { return rdd.repartition(rdd.num_partitions()); }, rows.copy_all());
}

template <class K>
void time_sampling(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  Loop half = rows.each(
      "half", [](const Row& row) { return row; },
      [random = std::mt19937_64{}, coin = std::bernoulli_distribution{}](const Row&) mutable {
        return coin(random);
      });
  half.is_random = true;
  table.time("sample", Work::computes, [&] { return rows.rdd.sample(false, 0.5, 1).count(); }, half);
  table.time(
      "random_split", Work::computes, [&] { return rows.rdd.random_split({1.0, 1.0}, 1)[0].count(); }, half);
  constexpr Number kTaken = 100;
  table.time("take_sample", Work::computes,
             [&] { return std::ssize(rows.rdd.take_sample(false, kTaken, 1)); },
             {"take_sample", [&] {
                std::vector<Row> taken;
                std::ranges::sample(rows.all, std::back_inserter(taken), kTaken, std::mt19937_64{});
                return std::ssize(taken);
              }});
}

template <class K>
void time_storage(Table& table, const Rows<K>& rows) {
  using troupe::StorageLevel;
  const auto fresh = [&] { return rows.rdd.map(std::identity{}); };
  const auto time_level = [&](const char* name, StorageLevel level) {
    table.time(name, Work::moves, [&] { return fresh().persist(level).count(); }, rows.copy_all());
  };
  table.time(
      "parallelize", Work::moves, [&] { return table.ctx.parallelize(rows.all).count(); }, rows.copy_all());
  time_level("cache", StorageLevel::memory_only);
  time_level("persist_encoded", StorageLevel::memory_only_ser);

  table.time(
      "local_checkpoint", Work::moves, [&] { return fresh().local_checkpoint().count(); }, rows.copy_all());
}

}  // namespace bench
