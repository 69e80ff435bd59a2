// Every kind of function reaches its task, views outlive their text, and a failure says where it happened.
#include "inputs.hpp"

#include <unistd.h>

#include <atomic>

namespace troupe::test {
namespace {

struct Reading {
  int level;
  int doubled() const { return 2 * level; }
};

TEST_CASE("function pointers, member pointers and captured numbers travel") {
  const auto readings = ctx().parallelize({Reading{1}, Reading{2}});
  CHECK(readings.map(&Reading::level).map(same).collect() == Ints{1, 2});
  CHECK(readings.map(&Reading::doubled).collect() == Ints{2, 4});
  CHECK(readings.max(&Reading::level).level == 2);

  const std::array table{0, 10, 20, 30};
  const Reading offset{5};
  CHECK(small().map([=](int x) { return table[x] + offset.level; }).collect() == Ints{15, 25, 35, 35});
}

TEST_CASE("tied references, a map's entries and string literals become ordinary records") {
  using Entry = std::pair<std::string, int>;
  const auto entries = ctx().range(0, 4, 1, 2).flat_map([](std::int64_t i) {
    return std::map<std::string, int>{{"all", 1}, {i % 2 == 0 ? "even" : "odd", 1}};
  });
  static_assert(std::same_as<decltype(entries), const Rdd<Entry>>);
  const auto tied = entries.map([](const Entry& entry) { return std::tie(entry.second, entry.first); });
  CHECK(tied.first() == std::tuple{1, std::string{"all"}});
  const auto tagged = entries.map([](const Entry& entry) { return std::pair{"tag", entry.second}; });
  CHECK(tagged.first() == Entry{"tag", 1});
}

TEST_CASE("with passes values of any type that has a codec") {
  const auto look_up = [](int key, const std::map<int, std::string>& names, const std::string& otherwise) {
    return names.contains(key) ? names.at(key) : otherwise;
  };
  const std::map<int, std::string> names{{1, "one"}, {3, "three"}};
  CHECK(small().map(with(look_up, names, "?")).collect() == Words{"one", "?", "three", "three"});
}

TEST_CASE("per_thread builds a value that later tasks use again") {
  const auto open = [](int start) { return std::make_unique<int>(start); };
  const auto use = [](int, const std::unique_ptr<int>& uses) { return ++*uses; };
  const Ints uses = ints(from_to(1, 40), 40).map(with(use, per_thread(open, 100))).collect();
  CHECK(std::ranges::min(uses) >= 101);
  CHECK(std::ranges::max(uses) > 101);
}

TEST_CASE("a local function captures anything, and runs in the driver") {
  std::atomic<int> calls = 0;
  const auto process = local([&calls](int) {
    ++calls;
    return static_cast<int>(getpid());
  });
  CHECK(small().repartition(3).map(process).collect() == Ints(4, getpid()));
  CHECK(calls >= 4);

  const Ints homes{0, 1, 0, 1};
  CHECK(parts(keyed().partition_by(2, local([&homes](int key) { return homes[key]; })).keys()) ==
        Parts{{}, {1, 3, 3}});
}

TEST_CASE("move-only records flow inside a stage") {
  using Box = std::unique_ptr<int>;
  const auto boxes = small().map([](int x) { return std::make_unique<int>(x); });
  const auto kept =
      boxes.union_with(boxes).filter([](const Box& box) { return *box > 1; }).sample(false, 1).coalesce(1);
  CHECK_FALSE(kept.is_empty());
  CHECK(kept.zip(kept).map([](std::pair<Box, Box> both) { return *both.first * *both.second; }).collect() ==
        Ints{4, 9, 9, 4, 9, 9});
}

TEST_CASE("a struct with a bit-field and an anonymous union flows inside a stage") {
  struct Header {
    unsigned version : 4;
  };
  struct Packet {
    Header header;
    union {
      int whole;
      float real;
    };
  };
  const auto packets = small().map([](int x) { return std::pair{Header{2}, Packet{{1}, {x}}}; });
  CHECK(packets.map([](const auto& both) { return both.first.version * both.second.whole; }).sum() == 18);
}

std::string long_name(int number) {
  return "a name too long to lie inside its string: " + std::to_string(number);
}

TEST_CASE("a view of a function's own buffer is copied at once, and survives any operator") {
  Words names;
  for (const int number : from_to(1000, 3999)) names.push_back(long_name(number));
  const auto views = ints(from_to(1000, 3999)).map([](int number) -> std::string_view {
    thread_local std::string buffer;
    return buffer = long_name(number);
  });

  CHECK(views.collect() == names);
  CHECK(views.take(2) == Words{names[0], names[1]});
  CHECK(views.top(1) == Words{names.back()});
  CHECK(views.min([](const std::string& a, const std::string& b) { return a < b; }) == names.front());
  CHECK(views.reduce([](std::string_view a, std::string_view b) { return std::min(a, b); }) == names.front());
  CHECK(parts(views.coalesce(1)) == std::vector<Words>{names});
  CHECK(in_any_order(views.union_with(views).distinct()) == names);
  CHECK(views.subtract(words({names.begin() + 1, names.end()})).collect() == Words{names.front()});
  CHECK(views.zip(views).lookup(names[2000]) == Words{names[2000]});
  CHECK(views.sample(true, 0.01, 1).collect() == words(names).sample(true, 0.01, 1).collect());
  CHECK(ints({1}, 1).cartesian(views).values().collect() == names);
}

TEST_CASE("a function that takes auto& may return references into its record") {
  const Words names{"the second of two long names", "a first name that is long too"};
  const auto entries = words(names).map([](const std::string& name) { return std::pair{name, 1}; });
  CHECK(entries.sort_by([](auto& entry) { return std::tie(entry.first); }).keys().collect() == sorted(names));
  CHECK(entries.key_by([](auto& entry) { return std::string_view{entry.first}; }).keys().collect() == names);

  const auto boxes = small().map([](int x) { return std::make_unique<int>(x); });
  CHECK(boxes.filter([](auto& box) { return *box > 2; }).count() == 2);
}

TEST_CASE("flat_map walks a range that lies in its record") {
  const auto lists = small().map([](int x) { return std::pair{x, Ints{x, -x}}; });
  const Ints expected{1, -1, 2, -2, 3, -3, 3, -3};
  CHECK(lists.flat_map(&std::pair<int, Ints>::second).collect() == expected);
  CHECK(lists.flat_map([](auto&& list) { return std::views::all(list.second); }).collect() == expected);
}

TEST_CASE("fold_by_key gives a generic function two strings in the place of views") {
  const auto letters = small().map([](int x) { return std::pair{x, std::string_view{"ab"}}; });
  CHECK(letters.fold_by_key("", [](auto a, auto b) { return a + b; }).lookup(3) == Words{"abab"});
}

TEST_CASE("a generator may yield a view of a temporary") {
  const auto names = keyed().flat_map_values([](int number) -> Generator<std::string_view> {
    co_yield long_name(number);
    co_yield long_name(-number);
  });
  CHECK(names.lookup(1) == Words{long_name(2), long_name(-2)});
}

TEST_CASE("a failure names the operator's line, the partition and the cause") {
  const int line = __LINE__ + 1;
  const auto failing = small().map(+[](int x) { return x < 3 ? x : throw std::domain_error{"no threes"}; });
  for (const std::string& words :
       Words{"functions_test.cpp:" + std::to_string(line), "partition 1", "no threes"})
    CHECK_THROWS_WITH_AS(failing.repartition(2).count(), doctest::Contains(words.c_str()), JobError);
}

TEST_CASE("a function that fails in the driver's merge fails the job too") {
  CHECK_ERROR(ints({1, 2}).reduce(+[](int, int) -> int { throw std::domain_error{"no merging"}; }),
              "no merging");
}

TEST_CASE("a task has four attempts, or one if its error is fatal") {
  std::atomic<int> attempts = 0;
  const auto attempts_with = [&](const auto& error) {
    attempts = 0;
    const std::function<int(int)> fail = [&](int) -> int {
      ++attempts;
      throw error;
    };
    CHECK_THROWS_AS(calm().parallelize({1}, 1).map(local(fail)).count(), JobError);
    return attempts.load();
  };
  CHECK(attempts_with(std::runtime_error{"passing"}) == 4);
  CHECK(attempts_with(Fatal{"lasting"}) == 1);
}

TEST_CASE("a mutable lambda starts afresh in each attempt and each action") {
  const auto numbered = small().map([seen = 0](int) mutable {
    if (++seen == 2 && this_task().attempt() == 0) throw std::runtime_error{"try again"};
    return 10 * this_task().partition() + seen;
  });
  CHECK(numbered.collect() == Ints{1, 2, 11, 12});
  CHECK(numbered.collect() == Ints{1, 2, 11, 12});
}

TEST_CASE("an action inside a task is an error, and so is this_task outside one") {
  const auto inner = small();
  const std::function<int(int)> nested = [&inner](int) { return inner.first(); };
  CHECK_ERROR(small().map(local(nested)).count(), "inside a task");
  CHECK_THROWS_AS(this_task(), Error);
}

}  // namespace
}  // namespace troupe::test
