// Operators that shuffle give Spark's answers, with Spark's partition counts and no more shuffles.
#include "inputs.hpp"

namespace troupe::test {
namespace {

using Counted = std::vector<std::pair<std::string, int>>;
using Labelled = std::vector<std::pair<int, std::string>>;

IntPair add_to_mean(IntPair sum_and_count, int value) {
  return {sum_and_count.first + value, sum_and_count.second + 1};
}
IntPair merge_means(IntPair left, IntPair right) {
  return {left.first + right.first, left.second + right.second};
}
double mean_of(IntPair sum_and_count) {
  return static_cast<double>(sum_and_count.first) / sum_and_count.second;
}

// One pair for each value of each name.
Rdd<std::pair<std::string, int>> flattened(const std::vector<std::pair<std::string, Ints>>& groups,
                                           int partitions) {
  Counted flat;
  for (const auto& [name, values] : groups) {
    for (const int value : values) flat.emplace_back(name, value);
  }
  return ctx().parallelize(flat, partitions);
}

TEST_CASE("sort_by orders pairs, text and doubles") {
  CHECK(pairs({{1, 2}, {1, 1}, {0, 9}}).sort_by(std::identity{}).collect() ==
        IntPairs{{0, 9}, {1, 1}, {1, 2}});
  CHECK(colours().sort_by(std::identity{}).collect() == Words{"black", "blue", "green", "grey", "white"});
  CHECK(colours().sort_by(std::identity{}, false, 1).collect() ==
        Words{"white", "grey", "green", "blue", "black"});
  CHECK(words({"b", "B", "", "ab", "a", "é"}).sort_by(std::identity{}).collect() ==
        Words{"", "B", "a", "ab", "b", "é"});
  CHECK(bytes_of(doubles({2, kNaN, -kInfinity, kInfinity, -1}).sort_by(std::identity{}).collect()) ==
        bytes_of(std::vector<double>{-kInfinity, -1, 2, kInfinity, kNaN}));
}

TEST_CASE("a sort is stable, and has the partition count asked for") {
  CHECK(keyed().sort_by_key().collect() == IntPairs{{1, 2}, {3, 4}, {3, 6}});
  CHECK(keyed().sort_by_key(false).collect() == IntPairs{{3, 4}, {3, 6}, {1, 2}});
  CHECK(parts(ints({1, 2}).sort_by(same, true, 8)).size() == 8);
  CHECK(parts(no_records().sort_by(same, true, 8)).size() == 8);
}

TEST_CASE("a sort's partitions are of about one size") {
  for (const Ints& part : parts(ints(from_to(1, 8000), 4).sort_by(same, false, 8)))
    CHECK(part.size() <= 2000);

  const auto two_leads = ints(from_to(1, 8000), 4).map(+[](int x) { return IntPair{x % 2, x}; });
  for (const IntPairs& part : parts(two_leads.sort_by(std::identity{}, true, 8))) CHECK(part.size() <= 2000);
}

TEST_CASE("distinct, intersection and subtract") {
  CHECK(in_any_order(small().distinct()) == Ints{1, 2, 3});
  CHECK(no_records().distinct().collect().empty());
  CHECK(doubles({kNaN, 0.0, kNaN, -0.0}).distinct(3).count() == 2);

  CHECK(small().intersection(other()).collect() == Ints{3});
  CHECK(in_any_order(small().intersection(small())) == Ints{1, 2, 3});
  CHECK(small().intersection(no_partitions()).collect().empty());

  CHECK(in_any_order(small().subtract(other())) == Ints{1, 2});
  CHECK(in_any_order(small().subtract(ints({1}, 1))) == Ints{2, 3, 3});
  CHECK(in_any_order(small().subtract(no_partitions())) == Ints{1, 2, 3, 3});
}

TEST_CASE("a group's values keep their input order") {
  CHECK(in_any_order(colours().group_by([](const std::string& word) {
          return static_cast<int>(word.size());
        })) == std::vector<std::pair<int, Words>>{{4, {"blue", "grey"}}, {5, {"black", "white", "green"}}});
  CHECK(in_any_order(keyed().group_by_key()) == std::vector<std::pair<int, Ints>>{{1, {2}}, {3, {4, 6}}});

  const auto countries = ctx().parallelize(Counted{{"USA", 1},
                                                   {"USA", 2},
                                                   {"India", 1},
                                                   {"UK", 1},
                                                   {"India", 4},
                                                   {"India", 9},
                                                   {"USA", 8},
                                                   {"USA", 3},
                                                   {"India", 4},
                                                   {"UK", 6},
                                                   {"UK", 9},
                                                   {"UK", 5}},
                                           4);
  CHECK(countries.group_by_key().num_partitions() == 4);
  CHECK(countries.group_by_key(2).num_partitions() == 2);
  CHECK(in_any_order(countries.group_by_key(2)) ==
        std::vector<std::pair<std::string, Ints>>{
            {"India", {1, 4, 9, 4}}, {"UK", {1, 6, 9, 5}}, {"USA", {1, 2, 8, 3}}});

  const std::vector<std::pair<std::string, Ints>> ones{{"hadoop", {1, 1, 1}}, {"hive", {1, 1, 1}}};
  CHECK(in_any_order(flattened(ones, 2).group_by_key()) == ones);
  CHECK(in_any_order(flattened(ones, 2).reduce_by_key(add)) == Counted{{"hadoop", 3}, {"hive", 3}});
}

TEST_CASE("a group is lent as a lazy range, sorted if asked") {
  const auto totals =
      keyed().map_groups([](int, auto values) { return std::accumulate(values.begin(), values.end(), 0); });
  CHECK(in_any_order(totals) == IntPairs{{1, 2}, {3, 10}});
  CHECK(pairs({{1, 2}, {1, 9}, {1, 4}})
            .flat_map_groups(std::negate{}, [](int, auto values) { return values; })
            .collect() == Ints{9, 4, 2});
}

TEST_CASE("reduce_by_key starts from a key's first value") {
  CHECK(in_any_order(keyed().reduce_by_key(add)) == IntPairs{{1, 2}, {3, 10}});
  CHECK(in_any_order(
            flattened({{"a", {1}}, {"b", {1}}, {"a", {1, 1}}, {"b", {1, 1, 1, 1}}}, 2).reduce_by_key(add)) ==
        Counted{{"a", 3}, {"b", 5}});
  CHECK(pairs({{1, 5}}).reduce_by_key(+[](int, int) -> int { throw Fatal{"met"}; }).collect() ==
        IntPairs{{1, 5}});
  CHECK(ctx().empty<IntPair>().reduce_by_key(add).collect().empty());
}

TEST_CASE("a zero counts once for each key and input partition") {
  const IntPairs ones{{1, 1}, {1, 1}, {1, 1}, {2, 1}};
  CHECK(in_any_order(pairs(ones, 1).fold_by_key(10, add)) == IntPairs{{1, 13}, {2, 11}});
  CHECK(in_any_order(pairs(ones, 2).fold_by_key(10, add)) == IntPairs{{1, 23}, {2, 11}});
  CHECK(in_any_order(pairs(ones, 8).fold_by_key(10, add)) == IntPairs{{1, 33}, {2, 11}});
  CHECK(pairs({{1, 1}, {1, 2}, {1, 3}, {1, 4}}).aggregate_by_key(2, multiply, add).collect() ==
        IntPairs{{1, 28}});
}

TEST_CASE("combine_by_key and aggregate_by_key find means and maxima") {
  using Means = std::vector<std::pair<std::string, double>>;
  const auto sums =
      flattened(
          {{"company-1", {92, 85, 82, 93, 86, 83}}, {"company-2", {78, 96, 85}}, {"company-3", {88, 94, 80}}},
          3)
          .combine_by_key([](int score) { return IntPair{score, 1}; }, add_to_mean, merge_means);
  CHECK(in_any_order(sums) == std::vector<std::pair<std::string, IntPair>>{
                                  {"company-1", {521, 6}}, {"company-2", {259, 3}}, {"company-3", {262, 3}}});
  CHECK(in_any_order(sums.map_values(mean_of)) == Means{{"company-1", 86.83333333333333},
                                                        {"company-2", 86.33333333333333},
                                                        {"company-3", 87.33333333333333}});

  const auto marks = flattened({{"Joseph", {83, 74, 91, 82}},
                                {"Jimmy", {69, 62, 97, 80}},
                                {"Tina", {78, 73, 68, 87}},
                                {"Thomas", {87, 93, 91, 74}},
                                {"Cory", {56, 65, 71, 68}},
                                {"Jackeline", {86, 62, 75, 83}},
                                {"Juan", {63, 69, 64, 60}}},
                               2);
  const auto higher = +[](int left, int right) { return std::max(left, right); };
  CHECK(in_any_order(marks.aggregate_by_key(0, higher, higher)) == Counted{{"Cory", 71},
                                                                           {"Jackeline", 86},
                                                                           {"Jimmy", 97},
                                                                           {"Joseph", 91},
                                                                           {"Juan", 69},
                                                                           {"Thomas", 93},
                                                                           {"Tina", 87}});
  CHECK(in_any_order(marks.aggregate_by_key(IntPair{}, add_to_mean, merge_means).map_values(mean_of)) ==
        Means{{"Cory", 65},
              {"Jackeline", 76.5},
              {"Jimmy", 77},
              {"Joseph", 82.5},
              {"Juan", 64},
              {"Thomas", 86.25},
              {"Tina", 76.5}});
}

TEST_CASE("each key starts from a fresh copy of a zero that is a vector") {
  const auto lists = keyed().aggregate_by_key(
      Ints{0}, [](Ints& list, int value) { list.push_back(value); },
      [](Ints& list, const Ints& more) { list.insert(list.end(), more.begin(), more.end()); });
  const std::vector<std::pair<int, Ints>> expected{{1, {0, 2}}, {3, {0, 4, 6}}};
  CHECK(in_any_order(lists) == expected);
  CHECK(in_any_order(lists) == expected);
}

// "2bx" for the key 2 and the values "b" and "x", with a dash for a side that is missing.
template <class Joined>
Words spelt(const Rdd<Joined>& joined) {
  Words rows;
  for (const auto& [key, sides] : joined.collect()) {
    const std::optional<std::string> left = sides.first;
    const std::optional<std::string> right = sides.second;
    rows.push_back(std::to_string(key) + left.value_or("-") + right.value_or("-"));
  }
  return sorted(rows);
}

TEST_CASE("joins match every two pairs with one key") {
  const auto left = ctx().parallelize(Labelled{{1, "a"}, {2, "b"}, {2, "c"}}, 2);
  const auto right = ctx().parallelize(Labelled{{2, "x"}, {2, "y"}, {3, "z"}}, 3);
  CHECK(spelt(left.join(right)) == Words{"2bx", "2by", "2cx", "2cy"});
  CHECK(spelt(left.left_outer_join(right)) == Words{"1a-", "2bx", "2by", "2cx", "2cy"});
  CHECK(spelt(left.right_outer_join(right)) == Words{"2bx", "2by", "2cx", "2cy", "3-z"});
  CHECK(spelt(left.full_outer_join(right)) == Words{"1a-", "2bx", "2by", "2cx", "2cy", "3-z"});
  CHECK(in_any_order(left.cogroup(right)) ==
        std::vector<std::pair<int, std::pair<Words, Words>>>{
            {1, {{"a"}, {}}}, {2, {Words{"b", "c"}, Words{"x", "y"}}}, {3, {{}, {"z"}}}});
  CHECK(left.subtract_by_key(right).collect() == Labelled{{1, "a"}});
  CHECK(right.subtract_by_key(left).collect() == Labelled{{3, "z"}});

  const auto none = ctx().empty<Labelled::value_type>();
  CHECK(spelt(left.join(none)).empty());
  CHECK(spelt(left.left_outer_join(none)) == Words{"1a-", "2b-", "2c-"});
  CHECK(spelt(none.join(none)).empty());

  CHECK(left.join(right).num_partitions() == 3);
  CHECK(left.cogroup(right).num_partitions() == 3);
  CHECK(left.subtract_by_key(right).num_partitions() == 2);
}

TEST_CASE("a partition function's result is taken modulo the count") {
  const auto three = pairs({{1, 1}, {2, 2}, {3, 3}});
  CHECK(three.repartition(4).num_partitions() == 4);
  CHECK(parts(three.partition_by(2, same)) == std::vector<IntPairs>{{{2, 2}}, {{1, 1}, {3, 3}}});
  CHECK(parts(ints(from_to(1, 20), 5)
                  .map(twice_over)
                  .partition_by(
                      10, +[](int key) { return key % 10; })
                  .keys()) ==
        Parts{{10, 20}, {1, 11}, {2, 12}, {3, 13}, {4, 14}, {5, 15}, {6, 16}, {7, 17}, {8, 18}, {9, 19}});
  CHECK(parts(ints({-1, -2, -3, 4}).map(twice_over).partition_by(3, same).keys()) ==
        Parts{{-3}, {-2, 4}, {-1}});
  CHECK(parts(ints({5, 2, 3, 8, 1, 4}, 3)
                  .map(twice_over)
                  .repartition_and_sort_within_partitions(2, same)
                  .keys()) == Parts{{2, 4, 8}, {1, 3, 5}});
}

template <class T>
int shuffles(const Rdd<T>& rdd) {
  const std::string lineage = rdd.debug_string();
  int count = 0;
  for (const std::string_view line : split(lineage, '\n')) count += line.find("shuffle") != line.npos;
  return count;
}

// The partitions of an RDD, and its shuffles beyond those of `base`.
template <class T>
IntPair shape(const Rdd<T>& rdd, const Rdd<IntPair>& base = hundred(1)) {
  return {rdd.num_partitions(), shuffles(rdd) - shuffles(base)};
}

TEST_CASE("with no partitioner, the partition count follows the input") {
  CHECK(hundred(5).reduce_by_key(add).num_partitions() == 5);
  CHECK(hundred(5).group_by_key().num_partitions() == 5);
  CHECK(hundred(5).distinct().num_partitions() == 5);
  CHECK(hundred(5).keys().group_by(same).num_partitions() == 5);
  CHECK(hundred(5).sort_by_key().num_partitions() == 5);

  CHECK(hundred(3).join(hundred(5)).num_partitions() == 5);
  CHECK(hundred(3).keys().intersection(hundred(5).keys()).num_partitions() == 5);
  CHECK(hundred(3).keys().subtract(hundred(5).keys()).num_partitions() == 3);
  CHECK(hundred(3).union_with(hundred(5)).num_partitions() == 8);
  CHECK(hundred(3).keys().cartesian(hundred(5).keys()).num_partitions() == 15);

  CHECK(shape(hundred(4).distinct()) == IntPair{4, 1});
  CHECK(shape(hundred(4).keys().subtract(hundred(4).keys())) == IntPair{4, 2});
  CHECK(shape(hundred(4).coalesce(2)) == IntPair{2, 0});
  CHECK(shape(hundred(4).repartition(4)) == IntPair{4, 1});
}

TEST_CASE("operators that leave keys in place keep the partitioner") {
  const auto placed = hundred(4).partition_by(3);
  const auto keeps = [](const auto& rdd) { return rdd.node()->resolved_partitioner().has_value(); };
  std::vector<std::pair<int, double>> fractions;
  for (const int key : from_to(1, 100)) fractions.emplace_back(key, 0.5);

  for (const Rdd<IntPair>& rdd :
       {placed.filter(+[](IntPair pair) { return pair.first > 9; }), placed.map_values(same),
        placed.flat_map_values(+[](int value) { return from_to(value, value + 1); }),
        placed.sample(false, 0.5, 1), placed.sample(true, 2, 1), placed.sample_by_key(false, fractions, 1),
        placed.random_split({1, 1}, 1)[0], placed.subtract_by_key(keyed()), placed.distinct()}) {
    CHECK(shape(rdd.reduce_by_key(add), rdd) == IntPair{3, 0});
    CHECK(in_any_order(rdd.reduce_by_key(add)) == in_any_order(rdd.reduce_by_key(add, 7)));
  }
  CHECK_FALSE(keeps(placed.map(+[](IntPair pair) { return pair; })));
  CHECK_FALSE(keeps(placed.flat_map([](IntPair pair) { return std::optional{pair}; })));
  CHECK_FALSE(keeps(placed.map_partitions([](auto records) { return records; })));
  CHECK_FALSE(keeps(placed.key_by(&IntPair::first)));
  CHECK_FALSE(keeps(placed.coalesce(2)));
  CHECK_FALSE(keeps(placed.repartition(3)));
  CHECK_FALSE(keeps(placed.zip_with_index()));
  CHECK_FALSE(keeps(placed.union_with(hundred(2))));
  CHECK_FALSE(keeps(placed.distinct(4)));
}

TEST_CASE("a partitioner that is in place spares a shuffle") {
  const auto placed = hundred(4).partition_by(3);
  CHECK(shape(placed.reduce_by_key(add), placed) == IntPair{3, 0});
  CHECK(shape(placed.reduce_by_key(add, 3), placed) == IntPair{3, 0});
  CHECK(shape(placed.reduce_by_key(add, 4), placed) == IntPair{4, 1});
  CHECK(shape(placed.partition_by(3), placed) == IntPair{3, 0});
  CHECK(shape(placed.distinct(), placed) == IntPair{3, 0});

  const auto by_function = hundred(4).partition_by(3, same);
  CHECK(shape(by_function.group_by_key(), by_function) == IntPair{3, 0});
  CHECK(shape(by_function.group_by_key(3), by_function) == IntPair{3, 1});

  CHECK(shape(placed.join(placed.map_values(same)), placed) == IntPair{3, 0});
  CHECK(shape(placed.join(hundred(8)), placed) == IntPair{3, 1});
  CHECK(shape(placed.join(hundred(29)), placed) == IntPair{3, 1});
  CHECK(shape(placed.join(hundred(30)), placed) == IntPair{30, 2});
  CHECK(shape(placed.join(hundred(40)), placed) == IntPair{40, 2});

  const auto twice = ctx().union_all({placed, ctx().empty<IntPair>(), placed});
  CHECK(shape(placed.union_with(placed), placed) == IntPair{3, 0});
  CHECK(shape(twice.reduce_by_key(add), placed) == IntPair{3, 0});
  CHECK(in_any_order(twice.distinct()) == hundred(1).collect());

  CHECK(shape(hundred(4).reduce_by_key(add).group_by_key()) == IntPair{4, 1});
  CHECK(shape(hundred(4).sort_by_key().reduce_by_key(add)) == IntPair{4, 1});
}

TEST_CASE("one partition function gives one partitioner, however often it is passed") {
  const auto placed = hundred(4).partition_by(3, same);
  const auto alike = placed.join(hundred(5).partition_by(3, same));
  const auto unlike = placed.join(hundred(5).partition_by(3, +[](int key) { return key / 2; }));
  CHECK(shuffles(alike) == 2);
  CHECK(shuffles(unlike) == 3);
  CHECK(alike.count() == 100);
  CHECK(unlike.count() == 100);
  CHECK(hundred(4).sort_by_key().join(hundred(4).sort_by_key(false)).count() == 100);
}

TEST_CASE("the other side of a join follows any kind of partitioner") {
  for (const auto& placed :
       {hundred(4).partition_by(3), hundred(4).partition_by(3, same), hundred(4).sort_by_key(false)})
    CHECK(placed.join(hundred(8)).count() == 100);
}

}  // namespace
}  // namespace troupe::test
