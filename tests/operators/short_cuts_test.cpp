// Records that take the engine's short cuts come out as they went in: parts that are lent and not copied,
// small counts, and keys that are decoded over earlier ones.
#include "inputs.hpp"

namespace troupe::test {
namespace {

using Count = std::pair<std::string, std::int64_t>;
using Listed = std::pair<std::string, Words>;

// Short enough to lie inside a string, long enough for the heap, or too long for its memory to be kept.
std::string text_of(int number) {
  return std::string(std::array{1, 40, 300}[number % 3], 'x') + std::to_string(number);
}
Listed list_of(int number) { return {text_of(number), {text_of(number + 1), text_of(number + 2)}}; }

TEST_CASE("counts of any size survive a shuffle, beside keys of any length") {
  using Limits = std::numeric_limits<std::int64_t>;
  std::vector<Count> counts;
  for (int i = 0; i < 500; ++i) {
    for (const std::int64_t count : {Limits::min(), -1L, 0L, 254L, 255L, 256L, Limits::max()})
      counts.emplace_back(text_of(i * i), count);
  }
  CHECK(in_any_order(ctx().parallelize(counts).partition_by(3)) == sorted(counts));
}

TEST_CASE("the parts of cached records can be consumed, and the cache stays whole") {
  const auto lists = ints(from_to(1, 3000)).map(list_of).cache();
  const std::vector<Listed> before = lists.collect();
  const auto consume = [](auto part) { return part; };
  const auto zipped = lists.keys().map(consume).zip(lists.values().map(consume));
  CHECK(zipped.collect() == before);
  CHECK(lists.keys().distinct().count() == 3000);
  CHECK(lists.collect() == before);
}

TEST_CASE("a join's records outlive the sides that they were made from") {
  using Joined = std::pair<std::string, std::pair<Words, Words>>;
  const auto left = ints(from_to(1, 3000)).map(list_of).partition_by(2).cache();
  const auto once = ints(from_to(2001, 4000)).map(list_of);
  std::vector<Joined> expected;
  for (const int i : from_to(2001, 3000))
    expected.push_back({text_of(i), {list_of(i).second, list_of(i).second}});

  const auto joined = left.join(once).cache();
  CHECK(joined.count() == 1000);
  CHECK(in_any_order(joined) == sorted(expected));
  CHECK(in_any_order(left.join(once.union_with(once)).distinct()) == sorted(expected));
  CHECK(in_any_order(left) == in_any_order(ints(from_to(1, 3000)).map(list_of)));
}

TEST_CASE("a function may change the mutable field of a record that a join gives") {
  struct Memo {
    mutable std::string text;
  };
  const auto memos = ints(from_to(1, 300)).map([](int i) { return std::pair{i, Memo{text_of(i)}}; });
  const auto grown =
      memos.join(hundred(2)).map([](const auto& joined) { return joined.second.first.text += text_of(2); });
  Words expected;
  for (const int i : from_to(1, 100)) expected.push_back(text_of(i) + text_of(2));
  CHECK(in_any_order(grown) == sorted(expected));
}

TEST_CASE("texts with a long start in common are sorted by what follows") {
  Words texts;
  for (const int i : from_to(0, 2000))
    texts.push_back(std::string(20 + i * 7 % 30, 'a') + (i % 5 == 0 ? "" : text_of(i)));
  texts.push_back(std::string(20, 'a') + '\0');
  CHECK(words(texts).sort_by(std::identity{}).collect() == sorted(texts));
  CHECK(words(sorted(texts)).max() == sorted(texts).back());
}

TEST_CASE("a long loop keeps the shuffles that a handle reaches, and can make the others again") {
  const Accumulator<int> calls = calm().accumulator(0);
  const auto count = [calls](int x) { return calls.add(1), x; };
  const auto shuffled = [&](Rdd<int> rdd) {
    for (int i = 0; i < 5; ++i) rdd = rdd.map(count).repartition(2);
    return rdd;
  };
  const auto middle = shuffled(calm().parallelize(from_to(1, 10), 2));
  const auto last = shuffled(middle);
  const Ints expected = last.collect();

  const Job<std::int64_t> job = middle.async().count();
  CHECK(job.get() == 10);
  CHECK(job.report().stages.size() == 1);
  calm().faults().drop_shuffle_output(0);
  CHECK(last.collect() == expected);
  CHECK(calls.value() == 100);
}

}  // namespace
}  // namespace troupe::test
