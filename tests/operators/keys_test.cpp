// Keys are hashed, compared and ordered by value, in every process and after any spill.
#include "inputs.hpp"

#include <cmath>

namespace {

// It has no operator<, and padding after its first member.
struct Padded {
  char tag;
  std::int64_t number;
};

class Colliding {
 public:
  explicit Colliding(int number) : number_{number} {}
  int number() const { return number_; }

 private:
  int number_;
};

struct OrderedByFirst {
  int first;
  int second;
  bool operator<(const OrderedByFirst& other) const { return first < other.first; }
};

struct Boxed {
  int number;
};
using Box = std::unique_ptr<Boxed>;

}  // namespace

template <>
struct troupe::Codec<Box> {
  static void encode(const Box& box, Writer& out) { troupe::encode(box->number, out); }
  static Box decode(Reader& in) { return std::make_unique<Boxed>(Boxed{troupe::decode<int>(in)}); }
};

template <>
struct troupe::Codec<Colliding> {
  static void encode(const Colliding& key, Writer& out) { troupe::encode(key.number(), out); }
  static Colliding decode(Reader& in) { return Colliding{troupe::decode<int>(in)}; }
  static std::uint64_t hash(const Colliding& key) { return static_cast<std::uint64_t>(key.number() % 3); }
};

namespace troupe::test {
namespace {

TEST_CASE("a key of text, an optional and a padded struct makes one group") {
  using Key = std::tuple<std::string, std::optional<int>, Padded>;
  const auto keys = ints(from_to(0, 2999), 6).map([](int i) {
    Key key{std::string(static_cast<std::size_t>(i % 5 * 7), 'k'), {}, {}};
    if (!is_even(i)) std::get<1>(key) = 1;
    Padded& padded = std::get<2>(key);
    std::memset(&padded, i, sizeof padded);
    padded.tag = 't';
    padded.number = i % 3;
    return key;
  });
  const auto counts = keys.count_by_value();
  CHECK(counts.size() == 30);
  for (const auto& entry : counts) CHECK(entry.second == 100);
}

// Two zeroes, two NaNs that differ in their bits, and 1.
template <class Key>
void check_floating_keys(Key (*key_of)(double)) {
  std::vector<std::pair<Key, int>> records;
  for (const double key : {std::nan("1"), 0.0, 1.0, -std::nan("2"), -0.0})
    records.emplace_back(key_of(key), static_cast<int>(records.size()));
  const auto rdd = ctx().parallelize(records, 3);

  Parts groups;
  for (const auto& group : rdd.group_by_key().collect()) groups.push_back(group.second);
  CHECK(sorted(groups) == Parts{{0, 3}, {1, 4}, {2}});
  CHECK(rdd.join(rdd).count() == 9);
  CHECK(rdd.keys().distinct().count() == 3);
  CHECK(rdd.sort_by_key().values().collect() == Ints{1, 4, 2, 0, 3});
  CHECK(rdd.partition_by(4).lookup(key_of(kNaN)) == Ints{0, 3});
}

TEST_CASE("the zeroes are one key, and the NaNs one more, which sorts last") {
  check_floating_keys<double>([](double key) { return key; });
  check_floating_keys<std::tuple<int, double>>([](double key) { return std::tuple{1, key}; });
}

TEST_CASE("a map with floating-point keys holds a NaN, and still passes for a std::map") {
  const auto counts = doubles({kNaN, 2, 1, kNaN, 2, kNaN}).count_by_value();
  CHECK(counts.size() == 3);
  CHECK(counts.at(kNaN) == 3);
  CHECK(counts.at(2) == 2);

  const std::map<double, std::int64_t> plain = doubles({2, 1, 2}).count_by_value();
  CHECK(plain == std::map<double, std::int64_t>{{1, 1}, {2, 2}});
  CHECK(doubles({1, 2, 2}).count_by_value() == plain);
  CHECK(counts != plain);
}

TEST_CASE("a map never drops a key that its operator< cannot tell from another") {
  const auto clashing = ctx().parallelize({std::pair{OrderedByFirst{1, 1}, 1}, {OrderedByFirst{1, 2}, 2}});
  CHECK_ERROR(clashing.collect_as_map(), "operator<");
}

TEST_CASE("a thousand keys whose hash takes three values stay apart") {
  const auto rdd = ints(from_to(0, 2999), 10).map([](int i) { return std::pair{Colliding{i % 1000}, i}; });
  const auto sums = rdd.reduce_by_key(add, 2).collect();
  CHECK(sums.size() == 1000);
  CHECK(
      std::ranges::all_of(sums, [](const auto& sum) { return sum.second == 3 * sum.first.number() + 3000; }));

  const auto groups = rdd.group_by_key(2).collect();
  CHECK(groups.size() == 1000);
  CHECK(std::ranges::all_of(groups, [](const auto& group) {
    const int key = group.first.number();
    return group.second == Ints{key, key + 1000, key + 2000};
  }));
}

TEST_CASE("a cache of move-only records with a codec can be read twice") {
  const auto boxes = small().map([](int x) { return std::make_unique<Boxed>(Boxed{x}); }).cache();
  const auto opened = boxes.map([](Box box) { return box ? box->number : 0; });
  CHECK(opened.sum() == 9);
  CHECK(opened.sum() == 9);
}

TEST_CASE("bool is a record like any other") {
  using Bools = std::vector<bool>;
  const auto flags = small().map(is_even);
  CHECK(parts(flags) == std::vector<Bools>{{false, true}, {false, false}});
  CHECK(flags.top(2) == Bools{true, false});
  CHECK(flags.sum() == 1);
  CHECK(flags.count_by_value() == std::map<bool, std::int64_t>{{false, 3}, {true, 1}});
  CHECK(flags.take_sample(false, 9).size() == 4);
  CHECK_FALSE(*flags.to_local_iterator().begin());
}

}  // namespace
}  // namespace troupe::test
