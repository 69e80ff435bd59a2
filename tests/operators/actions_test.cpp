// Actions give Spark's answers, and read no more than Spark does.
#include "inputs.hpp"

#include <cmath>
#include <thread>

namespace troupe::test {
namespace {

using Counts = std::vector<std::int64_t>;
using Doubles = std::vector<double>;
using CountMap = std::map<int, std::int64_t>;

int negated(int value) { return -value; }
int never_called(int /*left*/, int /*right*/) { throw Fatal{"met"}; }

TEST_CASE("collect, count, first and take") {
  CHECK(small().collect() == Ints{1, 2, 3, 3});
  CHECK(small().count() == 4);
  CHECK(small().first() == 1);
  CHECK(small().count_by_value() == CountMap{{1, 1}, {2, 1}, {3, 2}});
  CHECK_FALSE(small().is_empty());
  CHECK(small().take(2) == Ints{1, 2});
  CHECK(small().take(0).empty());
  CHECK(small().take(-1).empty());
  CHECK(small().take(9) == Ints{1, 2, 3, 3});
  CHECK(small().take(INT64_MAX) == Ints{1, 2, 3, 3});
  CHECK(ints({5}, 4).first() == 5);
}

TEST_CASE("an RDD with no records") {
  for (const Rdd<int>& none : {no_records(), no_partitions()}) {
    CHECK(none.count() == 0);
    CHECK(none.is_empty());
    CHECK(none.take(1).empty());
    CHECK(none.top(1).empty());
    CHECK(none.count_by_value().empty());
    CHECK(none.take_sample(true, 3, 7).empty());
    CHECK(none.count_approx_distinct() == 0);
    CHECK(none.to_local_iterator().empty());
    CHECK_ERROR(none.first(), "is empty");
    CHECK_ERROR(none.reduce(add), "is empty");
    CHECK_ERROR(none.tree_reduce(add), "is empty");
    CHECK_ERROR(none.max(), "is empty");
  }
}

TEST_CASE("top, take_ordered, min and max") {
  CHECK(small().take_ordered(2) == Ints{1, 2});
  CHECK(small().take_ordered(2, negated) == Ints{3, 3});
  CHECK(small().top(2) == Ints{3, 3});
  CHECK(small().top(2, negated) == Ints{1, 2});
  CHECK(small().top(2, std::greater{}) == Ints{1, 2});
  CHECK(small().top(9) == Ints{3, 3, 2, 1});
  CHECK(small().top(INT64_MAX) == Ints{3, 3, 2, 1});
  CHECK(small().top(0).empty());
  CHECK(ints({10, 4, 2, 12, 3}).take_ordered(1) == Ints{2});
  CHECK(ints({2, 3, 4, 5, 6}).take_ordered(2) == Ints{2, 3});
  CHECK(small().min() == 1);
  CHECK(small().max() == 3);
  CHECK(small().min(negated) == 3);
  CHECK(small().max(negated) == 1);
}

TEST_CASE("of records that tie, the earlier leads") {
  const auto last_digit = +[](int value) { return value % 10; };
  const auto many = ints(from_to(1, 5000), 3);
  CHECK(many.top(3, last_digit) == Ints{9, 19, 29});
  CHECK(many.take_ordered(3, last_digit) == Ints{10, 20, 30});
  CHECK(many.max(last_digit) == 9);
}

TEST_CASE("reduce starts from the first record") {
  CHECK(small().reduce(add) == 9);
  CHECK(small().tree_reduce(add) == 9);
  CHECK(ints({5}, 4).reduce(never_called) == 5);

  using Counted = std::pair<std::string, int>;
  const auto join_both = [](auto left, auto right) {
    return Counted{left.first + right.first, left.second + right.second};
  };
  CHECK(ctx().parallelize({Counted{"hadoop", 1}, Counted{"hadoop", 1}}, 1).reduce(join_both) ==
        Counted{"hadoophadoop", 2});
}

TEST_CASE("a zero counts once for each partition, and once more") {
  CHECK(small().fold(0, add) == 9);
  CHECK(small().fold(10, add) == 39);
  CHECK(no_records().fold(10, add) == 40);
  CHECK(no_partitions().fold(10, add) == 10);
  CHECK(ints({1, 2, 3, 3}, 8).aggregate(2, multiply, add) == 28);
  CHECK(ints({1, 2, 3, 3}, 2).aggregate(2, multiply, add) == 24);
  CHECK(ints({1, 2, 3, 3}, 1).aggregate(2, multiply, add) == 38);

  const auto count_in = [](IntPair& state, int value) { state = {state.first + value, state.second + 1}; };
  const auto add_both = [](IntPair a, IntPair b) { return IntPair{a.first + b.first, a.second + b.second}; };
  CHECK(ints(from_to(1, 4)).aggregate(IntPair{}, count_in, add_both) == IntPair{10, 4});
  CHECK(no_records().aggregate(IntPair{}, count_in, add_both) == IntPair{0, 0});
}

TEST_CASE("a plain 0 does not narrow a sum of longs") {
  const auto large = ctx().range(5'000'000'000, 5'000'000'002);
  CHECK(large.fold(0, std::plus{}) == 10'000'000'001);
  CHECK(large.aggregate(0, std::plus{}, std::plus{}) == 10'000'000'001);
}

TEST_CASE("tree_aggregate builds Spark's tree, and keeps the order") {
  const auto twenty = ints(from_to(1, 20), 16);
  CHECK(twenty.tree_aggregate(0, add, add) == 210);
  CHECK(twenty.tree_aggregate(100, add, add) == 3910);
  CHECK(small().tree_aggregate(100, add, add) == 509);
  CHECK(no_partitions().tree_aggregate(0, add, add) == 0);
  CHECK(no_partitions().tree_aggregate(100, add, add) == 100);
  CHECK_ERROR(twenty.tree_reduce(add, 0), "depth");

  const auto follow = +[](int left, int right) { return left < right ? right : INT32_MAX; };
  CHECK(ints(from_to(1, 20), 27).tree_reduce(follow, 3) == 20);
}

TEST_CASE("take_sample gives exactly as many as it can") {
  CHECK(small().take_sample(false, 2, 7).size() == 2);
  CHECK(sorted(small().take_sample(false, 9, 7)) == Ints{1, 2, 3, 3});
  CHECK(small().take_sample(true, 9, 7).size() == 9);
  CHECK_ERROR(small().take_sample(false, -1, 7), "negative");
  CHECK_ERROR(small().take_sample(true, 100'000'001, 7), "at most");

  const Ints shuffled = ints(from_to(1, 3000), 7).take_sample(false, 3000, 7);
  CHECK(shuffled != from_to(1, 3000));
  CHECK(sorted(shuffled) == from_to(1, 3000));
}

TEST_CASE("over many seeds, either of two records is as likely to be picked") {
  const std::vector sizes{detail::to_block(std::int64_t{1}), detail::to_block(std::int64_t{1})};
  std::size_t firsts = 0;
  for (std::uint64_t seed = 0; seed < 10'000; ++seed)
    firsts += detail::Picks{sizes, false, 1, seed}.positions[0].size();
  CHECK(firsts == doctest::Approx(5000).epsilon(0.035));
}

TEST_CASE("count_approx_distinct is within its error") {
  CHECK(small().count_approx_distinct() == 3);
  const auto thousand = ints(from_to(1, 10'000), 4).map(+[](int x) { return x % 1000; });
  CHECK(thousand.count_approx_distinct() == doctest::Approx(1000).epsilon(0.05));
  CHECK(ints(from_to(1, 200'000)).count_approx_distinct(0.005) == doctest::Approx(200'000).epsilon(0.015));
  CHECK_ERROR(small().count_approx_distinct(0.0004), "relative error");
}

TEST_CASE("pairs are gathered into maps") {
  CHECK(keyed().count_by_key() == CountMap{{1, 1}, {3, 2}});
  CHECK(keyed().reduce_by_key_locally(add) == std::map<int, int>{{1, 2}, {3, 10}});
  CHECK(keyed().collect_as_map() == std::map<int, int>{{1, 2}, {3, 6}});
  CHECK(keyed().lookup(3) == Ints{4, 6});
  CHECK(keyed().lookup(9).empty());
  CHECK(ctx().empty<IntPair>().count_by_key().empty());
  CHECK(ctx().empty<IntPair>().reduce_by_key_locally(add).empty());
}

// The partitions that each stage of a job read.
template <class R>
Counts rounds(const Job<R>& job) {
  job.get();
  Counts tasks;
  for (const StageReport& stage : job.report().stages) tasks.push_back(stage.tasks);
  return tasks;
}

TEST_CASE("lookup reads one partition when there is a partitioner") {
  CHECK(rounds(hundred(4).async().lookup(7)) == Counts{4});
  for (const auto& placed :
       {hundred(4).partition_by(3), hundred(4).partition_by(3, same), hundred(4).sort_by_key(false)}) {
    for (const int key : {1, 7, 50, 100}) CHECK(placed.lookup(key) == Ints{key});
    // Its own stage is planned first. Any after it are recomputing what chaos dropped.
    CHECK(rounds(placed.async().lookup(7)).front() == 1);
  }
}

TEST_CASE("take reads partitions in growing rounds") {
  const auto thousand = ints(from_to(1, 1000), 100);
  CHECK(rounds(thousand.async().take(0)).empty());
  CHECK(rounds(thousand.async().take(10)) == Counts{1});
  CHECK(rounds(thousand.async().take(11)) == Counts{1, 1});
  CHECK(rounds(thousand.async().take(25)) == Counts{1, 3});
  CHECK(rounds(thousand.async().take(100)) == Counts{1, 4, 8});
  CHECK(rounds(thousand.async().take(500)) == Counts{1, 4, 20, 38});
  CHECK(rounds(thousand.filter(+[](int x) { return x > 100; }).async().take(1)) == Counts{1, 4, 20});
  CHECK(rounds(thousand.filter(+[](int) { return false; }).async().take(1)) == Counts{1, 4, 20, 75});
  CHECK(rounds(thousand.async().first()) == Counts{1});
  CHECK(rounds(thousand.async().is_empty()) == Counts{1});
  CHECK(rounds(thousand.async().top(1)) == Counts{100});
}

TEST_CASE("a function is called only for the records that are needed") {
  const auto calls = ctx().accumulator(0);
  const auto counted = [calls](int value) {
    calls.add(1);
    return value;
  };
  const auto calls_of = [&](const auto& action) {
    calls.reset();
    action();
    return calls.value();
  };
  const auto halves = ints(from_to(1, 1000)).map(counted);
  CHECK(calls.value() == 0);
  CHECK(calls_of([&] { halves.take(3); }) == 3);
  CHECK(calls_of([&] { halves.filter(is_even).take(3); }) <= 12);
  CHECK(calls_of([&] { halves.histogram(2); }) == 1000);
  CHECK(calls_of([&] { halves.take_sample(false, 2); }) == 1000);
  CHECK(calls_of([&] { halves.zip_with_index().count(); }) == 1000);
  CHECK(calls_of([&] {
          CHECK(*ints(from_to(1, 1000), 100).map(counted).to_local_iterator().begin() == 1);
        }) == 10);
}

TEST_CASE("records are visited where they are, or in the driver") {
  const auto sparse = ints({1, 2, 3}, 5);
  Ints seen;
  for (const int value : sparse.to_local_iterator()) seen.push_back(value);
  CHECK(seen == Ints{1, 2, 3});

  const auto total = ctx().accumulator(0);
  sparse.for_each_partition([total](auto&&) { total.add(1); });
  CHECK(total.value() == 5);
  sparse.for_each([total](int value) { total.add(100 * value); });
  CHECK(total.value() == 605);
}

TEST_CASE("an async action gives the same answer, unless it is cancelled") {
  const auto stuck = ints({1, 2}).map(+[](int value) {
    while (!this_task().cancelled()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return value;
  });
  const auto job = stuck.async().count();
  job.cancel();
  CHECK_THROWS_AS(job.get(), Cancelled);
  const auto second = stuck.async().count();
  ctx().cancel_all();
  CHECK_THROWS_AS(second.get(), Cancelled);

  CHECK(small().async().count().get() == 4);
  CHECK(small().async().collect().get() == Ints{1, 2, 3, 3});
  CHECK(small().async().take(3).get() == Ints{1, 2, 3});
}

Rdd<int> odd_numbers() { return ints({1, 3, 5, 7, 9, 11, 13, 15, 17, 19}); }

TEST_CASE("numbers are summarised") {
  const auto odd = odd_numbers();
  CHECK(odd.sum() == 100);
  CHECK(odd.max() == 19);
  CHECK(odd.min() == 1);
  CHECK(odd.mean() == 10);
  CHECK(odd.variance() == 33);
  CHECK(odd.sample_variance() == 36.666666666666664);
  CHECK(odd.stdev() == 5.744562646538029);
  CHECK(odd.sample_stdev() == 6.0553007081949835);

  const Stats all = odd.stats();
  CHECK(all.count() == 10);
  CHECK(Doubles{all.sum(), all.mean(), all.min(), all.max(), all.variance()} == Doubles{100, 10, 1, 19, 33});
  CHECK(doubles({1e9 + 1, 1e9 + 2, 1e9 + 3}).variance() == 0.6666666666666666);
  for (const double huge : {1e308, std::numeric_limits<double>::max()}) {
    const Stats same = doubles(std::vector(20, huge)).stats();
    CHECK(Doubles{same.mean(), same.variance()} == Doubles{huge, 0});
  }
  CHECK(ints(from_to(1, 5000), 3).variance() == doctest::Approx((5000.0 * 5000 - 1) / 12).epsilon(1e-14));
}

TEST_CASE("too few numbers, or a NaN, give NaN") {
  const Stats none = doubles({}).stats();
  CHECK(doubles({}).sum() == 0);
  CHECK(doubles({}).mean() == 0);
  CHECK(none.count() == 0);
  CHECK(Doubles{none.sum(), none.min(), none.max()} == Doubles{0, kInfinity, -kInfinity});
  CHECK(doubles({4}).variance() == 0);

  const auto spoilt = doubles({1, kNaN, 3});
  const Stats all = spoilt.stats();
  CHECK(spoilt.min() == 1);
  CHECK(all.count() == 3);
  for (const double value : {none.variance(), none.stdev(), none.sample_variance(),
                             doubles({4}).sample_variance(), doubles({4}).sample_stdev(), spoilt.sum(),
                             spoilt.max(), all.sum(), all.mean(), all.min(), all.max(), all.variance()})
    CHECK(std::isnan(value));
}

TEST_CASE("a sum of integers is exact, or an error") {
  CHECK(ints({INT32_MAX, INT32_MAX}).sum() == 4'294'967'294);
  CHECK_ERROR(ctx().parallelize(Counts{INT64_MAX, 1}).sum(), "overflows");
  CHECK(ctx().parallelize(Counts{INT64_MAX, 1, -2}, 1).sum() == INT64_MAX - 1);
}

TEST_CASE("histogram makes even buckets") {
  CHECK(odd_numbers().histogram(3) == Histogram{{1, 7, 13, 19}, {3, 3, 4}});
  CHECK(doubles({1, 2}).histogram(4) == Histogram{{1, 1.25, 1.5, 1.75, 2}, {1, 0, 0, 1}});
  CHECK(doubles({1, 2}).histogram(1) == Histogram{{1, 2}, {2}});
  CHECK(doubles({0, 0.3, 0.6, 0.7, 1}).histogram(10) ==
        Histogram{{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}, {1, 0, 0, 1, 0, 0, 1, 1, 0, 1}});
  CHECK(doubles({7, 7, 7}).histogram(3) == Histogram{{7, 7}, {3}});
  CHECK(doubles({-1e308, 1e308}).histogram(2) == Histogram{{-1e308, 0, 1e308}, {1, 1}});
  CHECK_ERROR(doubles({1, kNaN}).histogram(2), "NaN");
  CHECK_ERROR(doubles({1, kInfinity}).histogram(2), "infinity");
  CHECK_ERROR(ctx().empty<double>().histogram(2), "empty");
  CHECK_ERROR(doubles({1, 2}).histogram(0), "bucket count");
  CHECK_ERROR(doubles({1, 2}).histogram(10'000'001), "bucket count");
}

TEST_CASE("a histogram's counts agree with its edges") {
  const Doubles values{1.0, 1.2, 1.4, 2.0};
  const auto [edges, counts] = doubles(values).histogram(10);
  for (std::size_t i = 0; i < 10; ++i) {
    const auto lies_in = [&](double value) { return value >= edges[i] && (value < edges[i + 1] || i == 9); };
    CHECK(counts[i] == std::ranges::count_if(values, lies_in));
  }
}

TEST_CASE("histogram takes rising edges") {
  CHECK(odd_numbers().histogram({1.0, 8.0, 20.9}).counts == Counts{4, 6});
  CHECK(doubles({0, 5, 10, -1, 11, kNaN}).histogram({0, 5, 10}).counts == Counts{1, 2});
  CHECK(doubles({-kInfinity, -1, 0, kInfinity}).histogram({-kInfinity, 0, kInfinity}).counts == Counts{2, 2});
  CHECK(doubles({}).histogram({0, 1, 2}).counts == Counts{0, 0});
  CHECK(ctx().empty<double>().histogram({0, 1, 2}).counts == Counts{0, 0});
  CHECK_ERROR(doubles({1, 2}).histogram(Doubles{1.0}), "two edges");
  CHECK_ERROR(doubles({1, 2}).histogram(Doubles{}), "two edges");
  CHECK_ERROR(doubles({1, 2, 3}).histogram({3, 1, 2}), "1 follows 3");
  CHECK_ERROR(doubles({1, 2, 3}).histogram({1, 2, 2, 3}), "2 follows 2");
}

}  // namespace
}  // namespace troupe::test
