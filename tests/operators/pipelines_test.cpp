// Random pipelines give what a plain sequential program gives, and the same bits in every mode.
// TROUPE_TEST_PIPELINES says how many to try for each record type.
#include "inputs.hpp"

#include <cstdlib>
#include <random>
#include <set>

namespace troupe::test {
namespace {

struct Place {
  std::int16_t floor;
  std::optional<double> height;
  std::vector<std::uint8_t> path;
  auto operator<=>(const Place&) const = default;
};

// Each of these gives a different key for each number.
void make_key(int number, int& key) { key = number * 7919 - 50'000; }
void make_key(int number, std::string& key) {
  key = std::string(static_cast<std::size_t>(number % 23), 'k') + std::to_string(number);
}
void make_key(int number, Place& key) {
  key = {static_cast<std::int16_t>(number % 7 - 3), {}, {}};
  if (number % 2 == 1) key.height = -0.5 * number;
  for (int rest = number; rest > 0; rest /= 5) key.path.push_back(static_cast<std::uint8_t>(rest % 5));
}

// Draws a pipeline, builds it, and works out its records with standard containers as it goes.
template <class K>
class Pipeline {
 public:
  using Record = std::pair<K, int>;
  using Records = std::vector<Record>;

  struct Flow {
    Rdd<Record> rdd;
    Records expected;
    bool ordered;  // Whether the order of the records is promised too.
  };

  Pipeline(Context& context, unsigned seed) : context_{context}, random_{seed} {}

  Flow build() {
    Flow flow = source();
    for (int steps = 1 + below(6); steps > 0; --steps) {
      const int choice = below(18);
      flow = choice < 6    ? narrow(choice, flow)
             : choice < 12 ? wide(choice - 6, flow)
                           : paired(choice - 12, flow);
    }
    return flow;
  }

 private:
  static int mix(int value) { return (value * 31 + 7) % 1000; }
  static int add_small(int left, int right) { return (left + right) % 1000; }
  static bool is_kept(const Record& record) { return record.second % 3 != 0; }
  static Ints spread(int value) { return from_to(1, value % 3); }
  static int both(const std::pair<int, std::optional<int>>& sides) {
    return add_small(sides.first, sides.second.value_or(500));
  }
  // Depends on the order of the values.
  static int digest(const Ints& values) {
    return std::accumulate(values.begin(), values.end(), 0,
                           [](int sum, int value) { return mix(sum + value); });
  }
  static std::map<K, Ints> groups_of(const Records& records) {
    std::map<K, Ints> groups;
    for (const auto& [key, value] : records) groups[key].push_back(value);
    return groups;
  }

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  Partitions maybe_count() { return below(2) == 0 ? Partitions{} : 1 + below(5); }

  Flow source() {
    const int size = std::array{0, 3, 200, 2500}[below(4)];
    const int keys = std::array{2, 40, 3000}[below(3)];
    Records records(size);
    for (Record& record : records) {
      make_key(below(keys), record.first);
      record.second = below(20);
    }
    return {context_.parallelize(records, 1 + below(4)), records, true};
  }

  Flow narrow(int choice, Flow in) {
    Records& out = in.expected;
    switch (choice) {
      case 0:
        for (Record& record : out) record.second = mix(record.second);
        return {in.rdd.map_values(mix), out, in.ordered};
      case 1:
        std::erase_if(out, std::not_fn(is_kept));
        return {in.rdd.filter(is_kept), out, in.ordered};
      case 2:
        for (const auto& [key, value] : std::exchange(out, {})) {
          for (const int each : spread(value)) out.emplace_back(key, each);
        }
        return {in.rdd.flat_map_values(spread), out, in.ordered};
      case 3:
        return {in.rdd.coalesce(1 + below(3)), out, in.ordered};
      case 4:
        for (Record& record : Records{out}) out.push_back(std::move(record));
        return {in.rdd.union_with(in.rdd), out, false};
      default:
        return {in.rdd.zip_with_index().keys(), out, in.ordered};
    }
  }

  Flow wide(int choice, Flow in) {
    Records& out = in.expected;
    switch (choice) {
      case 0:
        for (const auto& [key, values] : groups_of(std::exchange(out, {})))
          out.emplace_back(key, std::accumulate(values.begin(), values.end(), 0, add_small));
        return {in.rdd.reduce_by_key(add_small, maybe_count()), out, false};
      case 1: {
        const auto summary = in.ordered ? digest : +[](const Ints& values) { return digest(sorted(values)); };
        for (const auto& [key, values] : groups_of(std::exchange(out, {})))
          out.emplace_back(key, summary(values));
        return {in.rdd.group_by_key(maybe_count()).map_values(summary), out, false};
      }
      case 2: {
        const bool ascending = below(2) == 0;
        const std::map<K, Ints> rising = groups_of(std::exchange(out, {}));
        std::vector<std::pair<K, Ints>> groups{rising.begin(), rising.end()};
        if (!ascending) std::reverse(groups.begin(), groups.end());
        for (const auto& [key, values] : groups) {
          for (const int value : values) out.emplace_back(key, value);
        }
        return {in.rdd.sort_by_key(ascending, maybe_count()), out, in.ordered};
      }
      case 3: {
        const std::set<Record> unique{out.begin(), out.end()};
        return {in.rdd.distinct(maybe_count()), {unique.begin(), unique.end()}, false};
      }
      case 4:
        return {in.rdd.partition_by(1 + below(4)), out, false};
      default:
        return {in.rdd.repartition(1 + below(4)), out, false};
    }
  }

  Flow paired(int choice, Flow in) {
    Records& out = in.expected;
    const Flow right = choice < 4 ? source() : wide(0, source());  // One value a key keeps joins small.
    const std::map<K, Ints> matches = groups_of(right.expected);
    const std::set<Record> on_right{right.expected.begin(), right.expected.end()};
    const auto is_on_right = [&](const Record& record) { return on_right.contains(record); };
    switch (choice) {
      case 0:
        out.insert(out.end(), right.expected.begin(), right.expected.end());
        return {in.rdd.union_with(right.rdd), out, in.ordered};
      case 1:
        std::erase_if(out, [&](const Record& record) { return matches.contains(record.first); });
        return {in.rdd.subtract_by_key(right.rdd, maybe_count()), out, false};
      case 2:
        std::erase_if(out, is_on_right);
        return {in.rdd.subtract(right.rdd, maybe_count()), out, false};
      case 3: {
        std::set<Record> shared{out.begin(), out.end()};
        std::erase_if(shared, std::not_fn(is_on_right));
        return {in.rdd.intersection(right.rdd, maybe_count()), {shared.begin(), shared.end()}, false};
      }
      default:
        for (auto& [key, value] : out)
          value = both({value, matches.contains(key) ? std::optional{matches.at(key)[0]} : std::nullopt});
        return {in.rdd.left_outer_join(right.rdd, maybe_count()).map_values(both), out, false};
    }
  }

  Context& context_;
  std::mt19937 random_;
};

TEST_CASE_TEMPLATE("a random pipeline agrees with a sequential one", K, int, std::string, Place) {
  const char* asked = std::getenv("TROUPE_TEST_PIPELINES");
  const unsigned long pipelines = asked != nullptr ? std::stoul(asked) : 12;
  for (unsigned index = 0; index < pipelines; ++index) {
    const unsigned seed = 100 * index + sizeof(K);
    CAPTURE(seed);
    auto [rdd, expected, ordered] = Pipeline<K>{ctx(), seed}.build();
    auto records = rdd.collect();
    CHECK(records == Pipeline<K>{calm(), seed}.build().rdd.collect());
    if (!ordered) {
      std::sort(records.begin(), records.end());
      std::sort(expected.begin(), expected.end());
    }
    CHECK(records == expected);
  }
}

// Every step rounds, so any change in the order of records or merges changes the result.
std::string rounding_tour(Context& context) {
  const auto plus = +[](double left, double right) { return left + right; };
  const auto spread = context.range(1, 40'000, 1, 9).map([](std::int64_t i) {
    return std::pair{static_cast<int>(i * i % 1013), (i % 2 == 0 ? 1e9 : -1e-3) / static_cast<double>(i)};
  });
  const auto sums = spread.sample(true, 1.5, 1).repartition(7).reduce_by_key(plus, 5);
  const auto values = sums.union_with(spread).values();
  const Stats stats = values.stats();
  return bytes_of(std::tuple{sums.collect(), values.sum(), values.reduce(plus), values.tree_reduce(plus),
                             stats.mean(), stats.variance(), values.take_sample(false, 20, 2)});
}

TEST_CASE("floating-point results repeat bit for bit") {
  CHECK((rounding_tour(ctx()) == rounding_tour(calm())));
}

}  // namespace
}  // namespace troupe::test
