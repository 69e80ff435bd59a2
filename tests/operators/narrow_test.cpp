// Sources and narrow operators give Spark's answers.
#include "inputs.hpp"

namespace troupe::test {
namespace {

using Longs = std::vector<std::int64_t>;
using LongParts = std::vector<Longs>;
using Numbered = std::vector<std::pair<int, std::int64_t>>;

bool mentions(std::string_view text, std::string_view words) { return text.find(words) != text.npos; }
int total(LazyRange<int> values) { return std::accumulate(values.begin(), values.end(), 0); }

TEST_CASE("parallelize cuts even stretches") {
  const auto by_default = ints(from_to(1, 10), {});
  CHECK(parts(by_default) == Parts{{1, 2, 3, 4, 5}, {6, 7, 8, 9, 10}});
  CHECK(by_default.num_partitions() == 2);
  CHECK(ctx().default_parallelism() == 2);

  const auto eight = ints(from_to(1, 8), 3);
  CHECK(parts(eight) == Parts{{1, 2}, {3, 4, 5}, {6, 7, 8}});
  CHECK(eight.num_partitions() == 3);
  CHECK(eight.map(+[](int x) { return x * x; }).collect() == Ints{1, 4, 9, 16, 25, 36, 49, 64});
  CHECK(parts(ints({1, 2, 3, 3}, 8)) == Parts{{}, {1}, {}, {2}, {}, {3}, {}, {3}});
  CHECK(parts(no_records()) == Parts{{}, {}, {}});
  CHECK(no_records().num_partitions() == 3);
  CHECK(parts(no_partitions()).empty());
  CHECK(no_partitions().num_partitions() == 0);
  CHECK_ERROR(ints({1}, 0).collect(), "partition count");
}

TEST_CASE("range counts in either direction, up to the ends of int64_t") {
  CHECK(ctx().range(3, 11).collect() == Longs{3, 4, 5, 6, 7, 8, 9, 10});
  CHECK(parts(ctx().range(0, 10, 3, 3)) == LongParts{{0}, {3}, {6, 9}});
  CHECK(parts(ctx().range(10, 0, -3, 2)) == LongParts{{10, 7}, {4, 1}});
  CHECK(parts(ctx().range(0, 2, 1, 4)) == LongParts{{}, {0}, {}, {1}});
  CHECK(parts(ctx().range(5, 5, 1, 2)) == LongParts{{}, {}});
  CHECK(ctx().range(5, 0, 1, 2).collect().empty());
  CHECK_ERROR(ctx().range(0, 5, 0), "step");
  CHECK(ctx().range(INT64_MIN, INT64_MAX, INT64_MAX, 2).collect() == Longs{INT64_MIN, -1, INT64_MAX - 1});
  CHECK(ctx().range(INT64_MAX - 2, INT64_MAX).collect() == Longs{INT64_MAX - 2, INT64_MAX - 1});
}

TEST_CASE("map, filter and flat_map") {
  CHECK(small().map(+[](int x) { return x + 1; }).collect() == Ints{2, 3, 4, 4});
  CHECK(small().filter(+[](int x) { return x != 1; }).collect() == Ints{2, 3, 3});
  CHECK(parts(small().filter(+[](int x) { return x > 2; })) == Parts{{}, {3, 3}});
  CHECK(small().flat_map([](int x) { return from_to(x, 3); }).collect() == Ints{1, 2, 3, 2, 3, 3, 3});
  const auto tens_of_odd = [](int x) { return is_even(x) ? std::nullopt : std::optional{10 * x}; };
  CHECK(small().flat_map(tens_of_odd).collect() == Ints{10, 30, 30});
}

TEST_CASE("a generator runs only as far as it is read") {
  const auto endless = small().flat_map([](int from) -> Generator<int> {
    for (int next = from;; ++next) co_yield next;
  });
  CHECK(endless.take(3000) == from_to(1, 3000));

  const auto failing = small().flat_map([](int from) -> Generator<int> {
    co_yield from;
    throw Fatal{"out of ideas"};
  });
  CHECK_ERROR(failing.collect(), "out of ideas");
}

TEST_CASE("a partition's function is called for empty partitions too") {
  const auto sparse = ints({1, 2}, 4);
  CHECK(sparse.map_partitions([](auto values) { return Ints{total(values)}; }).collect() == Ints{0, 1, 0, 2});
  const auto sizes = sparse.map_partitions_with_index(
      [](int index, auto& values) { return IntPairs{{index, std::ranges::distance(values)}}; });
  CHECK(sizes.collect() == IntPairs{{0, 0}, {1, 1}, {2, 0}, {3, 1}});
}

TEST_CASE("records become pairs") {
  using ByLength = std::vector<std::pair<int, std::string>>;
  CHECK(colours().key_by([](const std::string& word) { return static_cast<int>(word.size()); }).collect() ==
        ByLength{{5, "black"}, {4, "blue"}, {5, "white"}, {5, "green"}, {4, "grey"}});

  using Counted = std::vector<std::pair<std::string, int>>;
  const auto ones =
      words({"Hadoop", "Spark", "Hive", "Spark"}).map([](auto word) { return std::pair{word, 1}; });
  CHECK(ones.collect() == Counted{{"Hadoop", 1}, {"Spark", 1}, {"Hive", 1}, {"Spark", 1}});
  CHECK(ctx().parallelize({std::pair{"cat", 1}, {"dog", 1}, {"cat", 2}}).collect() ==
        Counted{{"cat", 1}, {"dog", 1}, {"cat", 2}});
}

TEST_CASE("keys and values are mapped apart") {
  CHECK(keyed().keys().collect() == Ints{1, 3, 3});
  CHECK(keyed().values().collect() == Ints{2, 4, 6});
  CHECK(keyed().map_values(+[](int v) { return v * v; }).collect() == IntPairs{{1, 4}, {3, 16}, {3, 36}});
  CHECK(keyed().flat_map_values(+[](int v) { return from_to(v, 5); }).collect() ==
        IntPairs{{1, 2}, {1, 3}, {1, 4}, {1, 5}, {3, 4}, {3, 5}});
}

TEST_CASE("a union lists its inputs' partitions in turn") {
  const Parts both{{1, 2}, {3, 3}, {3}, {4, 5}};
  CHECK(parts(small().union_with(other())) == both);
  CHECK(parts(ctx().union_all({small(), no_partitions(), other()})) == both);
  CHECK(parts(ctx().union_all(std::vector<Rdd<int>>{})).empty());
}

TEST_CASE("cartesian has one partition for each pair of partitions") {
  CHECK(parts(small().cartesian(other())) == std::vector<IntPairs>{{{1, 3}, {2, 3}},
                                                                   {{1, 4}, {1, 5}, {2, 4}, {2, 5}},
                                                                   {{3, 3}, {3, 3}},
                                                                   {{3, 4}, {3, 5}, {3, 4}, {3, 5}}});
  CHECK(ints({1, 2, 3, 3}, 8).cartesian(ints({3, 4, 5}, 8)).collect() ==
        IntPairs{
            {1, 3}, {1, 4}, {1, 5}, {2, 3}, {2, 4}, {2, 5}, {3, 3}, {3, 4}, {3, 5}, {3, 3}, {3, 4}, {3, 5}});
  CHECK(small().cartesian(no_records()).collect().empty());
  CHECK(small().cartesian(no_records()).num_partitions() == 6);
  CHECK(small().cartesian(no_partitions()).num_partitions() == 0);
}

TEST_CASE("cartesian reads a large right side again for each left record") {
  const Ints right = from_to(1, 300'000);
  Ints expected = right;
  expected.insert(expected.end(), right.begin(), right.end());
  CHECK(ints({1, 2}, 1).cartesian(ints(right, 1)).values().collect() == expected);
}

TEST_CASE("zip needs sides of one shape") {
  CHECK(small().zip(ints(from_to(5, 8))).collect() == IntPairs{{1, 5}, {2, 6}, {3, 7}, {3, 8}});
  CHECK_ERROR(small().zip(ints(from_to(5, 8), 3)).collect(), "2 partitions but the right has 3");
  CHECK_ERROR(small().zip(other()).collect(), "fewer records on the right");
  CHECK_ERROR(other().zip(small()).collect(), "fewer records on the left");

  const auto totals = [](auto left, auto right) { return IntPairs{{total(left), total(right)}}; };
  CHECK(small().zip_partitions(other(), totals).collect() == IntPairs{{3, 3}, {6, 9}});
  CHECK_ERROR(small().zip_partitions(no_records(), totals).collect(), "2 partitions but the right has 3");
}

TEST_CASE("records are numbered") {
  CHECK(ints({7, 8, 9}, 5).zip_with_index().collect() == Numbered{{7, 0}, {8, 1}, {9, 2}});
  CHECK(ints({7, 8}, 1).zip_with_index().collect() == Numbered{{7, 0}, {8, 1}});
  CHECK(no_partitions().zip_with_index().collect().empty());
  CHECK(ints(from_to(11, 15), 3).zip_with_unique_id().collect() ==
        Numbered{{11, 0}, {12, 1}, {13, 4}, {14, 2}, {15, 5}});
}

TEST_CASE("coalesce joins neighbours, and grows only with a shuffle") {
  const auto five = ints(from_to(1, 10), 5);
  CHECK(parts(five.coalesce(2)) == Parts{{1, 2, 3, 4}, {5, 6, 7, 8, 9, 10}});
  CHECK(parts(five.coalesce(3)) == Parts{{1, 2}, {3, 4, 5, 6}, {7, 8, 9, 10}});
  CHECK(parts(small().coalesce(1)) == Parts{{1, 2, 3, 3}});
  CHECK(parts(small().coalesce(5)) == Parts{{1, 2}, {3, 3}});
  CHECK(small().coalesce(5, true).num_partitions() == 5);
  CHECK_ERROR(small().coalesce(0), "partition count");
  CHECK(no_partitions().coalesce(2).num_partitions() == 0);
  CHECK(parts(no_partitions().repartition(2)) == Parts{{}, {}});
}

TEST_CASE("repartition deals records in turn") {
  const Ints squares{1, 4, 9, 16, 25, 36, 49, 64};
  CHECK(in_any_order(ints(squares, 3).repartition(3)) == squares);
  CHECK(ints(squares, 3).repartition(3).num_partitions() == 3);
  CHECK(parts(ints(from_to(1, 12), 1).repartition(4)) ==
        Parts{{1, 5, 9}, {2, 6, 10}, {3, 7, 11}, {4, 8, 12}});
  for (const Ints& part : parts(ints(from_to(1, 256), 256).repartition(64))) CHECK(part.size() == 4);
}

TEST_CASE("sample checks its fraction, and repeats itself") {
  CHECK(small().sample(false, 0.0, 1).collect().empty());
  CHECK(small().sample(false, 1.0, 1).collect() == Ints{1, 2, 3, 3});
  CHECK(small().sample(true, 0.0, 1).collect().empty());
  CHECK_ERROR(small().sample(false, 1.5, 1), "from 0 to 1");
  CHECK_ERROR(small().sample(true, -0.1, 1), "-0.1");
  CHECK_ERROR(small().sample(true, kNaN, 1), "nan");
  CHECK_ERROR(small().sample(true, 1.1e9, 1), "fraction");
  CHECK(small().sample(true, 1.5, 1).num_partitions() == 2);
  CHECK(small().sample(false, 0.5, 7).collect() == small().sample(false, 0.5, 7).collect());

  const auto unseeded = ints(from_to(1, 200)).sample(false, 0.5);
  CHECK(unseeded.collect() == unseeded.collect());
  CHECK(unseeded.collect() != ints(from_to(1, 200)).sample(false, 0.5).collect());
}

TEST_CASE("a sample is about as large as its fraction says") {
  const auto many = ints(from_to(1, 10'000));
  CHECK(many.sample(false, 0.3, 1).count() == doctest::Approx(3000).epsilon(0.06));
  CHECK(many.sample(true, 0.3, 1).count() == doctest::Approx(3000).epsilon(0.06));
  CHECK(small().sample(true, 2500, 1).count() == doctest::Approx(10'000).epsilon(0.04));
}

TEST_CASE("identical partitions give unrelated samples") {
  const auto one = ints(from_to(1, 2000), 1);
  const Parts halves = parts(one.union_with(one).sample(false, 0.5, 3));
  Ints shared;
  std::ranges::set_intersection(halves[0], halves[1], std::back_inserter(shared));
  CHECK(shared.size() == doctest::Approx(500).epsilon(0.15));
}

TEST_CASE("sample_by_key needs a fraction for every key") {
  CHECK(keyed().sample_by_key(false, {{1, 0.0}, {3, 1.0}}, 7).collect() == IntPairs{{3, 4}, {3, 6}});
  CHECK_ERROR(keyed().sample_by_key(false, {{1, 1.0}}, 7).collect(), "a key has no fraction");
}

TEST_CASE("random_split gives every record to exactly one share") {
  for (const auto& input : {ints(from_to(1, 100), 4), ints(from_to(1, 100), 3).repartition(4)}) {
    const auto shares = input.random_split({2, 3}, 7);
    CHECK(in_any_order(ctx().union_all(shares)) == from_to(1, 100));
    CHECK(shares[0].count() == doctest::Approx(40).epsilon(0.35));
    CHECK(shares[0].num_partitions() == 4);
    CHECK(shares[1].num_partitions() == 4);
  }
  const auto all_or_none = small().random_split({0, 1}, 7);
  CHECK(all_or_none[0].collect().empty());
  CHECK(all_or_none[1].collect() == Ints{1, 2, 3, 3});
  CHECK_ERROR(small().random_split({-1, 2}, 7), "{-1, 2}");
  CHECK_ERROR(small().random_split({0, 0}, 7), "{0, 0}");
}

// Either outcome is right for a lineage past the stated depth. A crash is not.
void counts_or_names_the_limit(const std::function<Rdd<int>()>& build, std::int64_t expected) {
  try {
    const Rdd<int> deep = build();
    CHECK(!deep.debug_string().empty());
    const std::int64_t count = deep.count();  // CHECK would swallow the error.
    CHECK(count == expected);
  } catch (const PlanError& error) {
    CHECK(mentions(error.what(), std::to_string(detail::kDeepestStage)));
  }
}

Rdd<int> repeated(int times, Rdd<int> (*step)(const Rdd<int>&)) {
  Rdd<int> rdd = ints({1}, 1);
  for (int i = 0; i < times; ++i) rdd = step(rdd);
  return rdd;
}

TEST_CASE("a deep lineage is counted, printed and dropped") {
  const auto map = [](const Rdd<int>& rdd) { return rdd.map(same); };
#if defined(__SANITIZE_ADDRESS__)  // Its frames are several times as large.
  CHECK(repeated(1000, map).count() == 1);
  CHECK_ERROR(repeated(4990, map).count(), "too deeply");
#else
  CHECK(repeated(4999, map).count() == 1);
  CHECK_ERROR(repeated(5000, map).count(), "more than 5000 operators deep");
#endif
  counts_or_names_the_limit([&] { return repeated(100'000, map); }, 1);
  counts_or_names_the_limit(
      [] { return repeated(10'000, [](const Rdd<int>& rdd) { return rdd.union_with(no_partitions()); }); },
      1);

  const auto shuffled =
      repeated(under_chaos() ? 30 : 1000, [](const Rdd<int>& rdd) { return rdd.repartition(1); });
  CHECK(shuffled.count() == 1);
  CHECK(mentions(shuffled.debug_string(), "shuffle"));
}

TEST_CASE("planning costs by the node, not by the path") {
  const auto doubled = repeated(40, [](const Rdd<int>& rdd) { return rdd.zip(rdd).keys(); });
  CHECK(doubled.num_partitions() == 1);
  CHECK(std::ranges::count(doubled.debug_string(), '\n') < 200);
}

TEST_CASE("too many partitions are refused at once") {
  const auto wide = ints({1}, 65'536);
  CHECK_ERROR(wide.cartesian(wide).count(), "65536 times 65536 partitions");
  CHECK_ERROR(wide.repartition(4'194'305).count(), "4194304");
}

TEST_CASE("a name shows in the lineage") {
  CHECK(mentions(small().set_name("src").map(same).debug_string(), "src"));
}

TEST_CASE("one partition can be run on the calling thread") {
  CHECK(small().map(same).run_partition_here(1) == Ints{3, 3});
  CHECK_ERROR(small().run_partition_here(2), "no partition 2");
}

}  // namespace
}  // namespace troupe::test
