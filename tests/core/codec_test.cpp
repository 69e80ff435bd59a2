#include <troupe/messages/error.hpp>
#include <troupe/messages/hash.hpp>
#include <troupe/messages/views.hpp>

#include <doctest/doctest.h>

#include <chrono>
#include <cmath>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>

using namespace troupe;
using namespace troupe::detail;
using namespace std::literals;

namespace {

enum class Colour : std::uint8_t { red, green };
struct Padded {
  char tag;
  double weight;
};
struct Order {
  std::optional<int> id;
  std::string customer;
  std::vector<Padded> items;
  std::variant<int, std::string> note;
  std::array<short, 3> codes;
  std::chrono::seconds age;
  Colour colour;
};
struct Tree {
  int value;
  std::vector<Tree> children;
};
struct Lone {
  std::optional<std::string> name;
};
struct WithArray {
  int values[3];
};
struct Derived : Padded {
  int more;
};
struct WithPointer {
  std::unique_ptr<int> owned;
  int other;
};
struct WithBits {
  unsigned flags : 3;
  std::string name;
};
struct WithUnion {
  int tag;
  union {
    int whole;
    float real;
  };
};
struct Address {
  int floor;
  std::array<std::string, 2> lines;
};
// Its padding makes it as large in memory as it is encoded.
struct Birthday {
  std::chrono::month month;
  std::chrono::day day;
  long guests;
};
struct ShorterFirst {
  bool operator()(std::string_view a, std::string_view b) const { return a.size() < b.size(); }
};
#define TEN(x) x##0, x##1, x##2, x##3, x##4, x##5, x##6, x##7, x##8, x##9
#define HUNDRED TEN(a), TEN(b), TEN(c), TEN(d), TEN(e), TEN(f), TEN(g), TEN(h), TEN(i), TEN(j)
struct Widest {
  int HUNDRED;
};
struct TooWide {
  int HUNDRED, more;
};
class Money {
 public:
  explicit Money(long cents) : cents_{cents} {}
  long cents() const { return cents_; }

 private:
  long cents_;
};

}  // namespace

template <>
struct troupe::Codec<Money> {
  static void encode(const Money& money, Writer& out) { troupe::encode(money.cents(), out); }
  static Money decode(Reader& in) { return Money{troupe::decode<long>(in)}; }
};

static_assert(Encodable<Order> && Encodable<Tree> && Encodable<Lone> && Encodable<std::vector<Money>>);
static_assert(!Encodable<WithArray> && !Encodable<Derived> && !Encodable<WithPointer> && !Encodable<int*>);
static_assert(!Encodable<WithBits> && !Encodable<WithUnion> && !Encodable<std::set<int, bool (*)(int, int)>>);
static_assert(packed_size<Widest> == 400 && !Encodable<TooWide>);
static_assert(packed_size<Padded> == 9 && Flat<std::pair<long, double>> && !Flat<std::tuple<int, int>>);
static_assert(std::same_as<Owned<std::map<std::string_view, std::vector<std::string_view>>>,
                           std::map<std::string, std::vector<std::string>>>);

namespace {

template <class T>
void check_round_trip(const T& value) {
  const Block bytes = to_block(value);
  const T back = from_block<T>(bytes);
  CHECK(key_equal(value, back));
  CHECK(hash_key(value) == hash_key(back));
  if (bytes.empty()) return;
  CHECK_THROWS_AS(from_block<T>(bytes.slice(0, bytes.size() - 1)), DamagedData);
}

}  // namespace

TEST_CASE("every derived shape survives a round trip, and is refused when cut short") {
  check_round_trip(Order{7, "Ann", {{'a', 1.5}}, "rush", {1, 2, 3}, 5s, Colour::green});
  check_round_trip(Tree{1, {{2, {}}, {3, {{4, {}}}}}});
  check_round_trip(Lone{"x"});
  check_round_trip(std::tuple{true, 2.5L, std::monostate{}, std::string(300, 'x')});
  check_round_trip(std::vector<bool>{true, false, true});
  check_round_trip(std::vector<std::monostate>(3));
  check_round_trip(std::multimap<int, std::set<std::string>>{{1, {"a"}}, {1, {}}});
  check_round_trip(std::unordered_map<std::string, int>{{"a", 1}, {"b", 2}});
  check_round_trip(std::array{Money{1}, Money{2}});
  check_round_trip(Address{3, {"1 High Street", "Leeds"}});
  check_round_trip(std::vector<double>(kLargeBytes / sizeof(double), 0.5));
}

TEST_CASE("every chrono type survives a round trip") {
  using namespace std::chrono;
  const std::tuple times{system_clock::time_point{5h},
                         2024y / 2 / 29,
                         2024y / 2,
                         February / 29,
                         2024y / 2 / last,
                         2024y / 2 / Monday[2],
                         2024y / 2 / Friday[last],
                         May / Monday[1],
                         May / Sunday[last]};
  check_round_trip(times);
  CHECK((from_block<std::decay_t<decltype(times)>>(to_block(times)) == times));
  CHECK(from_block<hh_mm_ss<minutes>>(to_block(hh_mm_ss{-75min})).to_duration() == -75min);
  check_round_trip(Birthday{February, 17d, 5});
}

TEST_CASE("a set of views keeps its order as a set of strings") {
  CHECK(*to_owned(std::set<std::string_view, std::greater<std::string_view>>{"a", "b"}).begin() == "b");
  CHECK(*to_owned(std::set<std::string_view, std::greater<>>{"a", "b"}).begin() == "b");
  CHECK(to_owned(std::map<std::string_view, int, ShorterFirst>{{"aaa", 1}, {"z", 2}}).begin()->first == "z");
}

TEST_CASE("a damaged length is refused before anything is allocated") {
  Writer out;
  out.write_length(std::uint64_t{1} << 60);
  const Block bytes = out.finish();
  CHECK_THROWS_AS(from_block<std::string>(bytes), DamagedData);
  CHECK_THROWS_AS(from_block<std::vector<long>>(bytes), DamagedData);
  CHECK_THROWS_AS(from_block<std::vector<std::monostate>>(bytes), DamagedData);
}

TEST_CASE("zeroes are one key, NaNs are another, and NaN sorts last") {
  const double other_nan = -std::nan("7");
  CHECK(key_equal(0.0, -0.0));
  CHECK(hash_key(std::pair{1, 0.0}) == hash_key(std::pair{1, -0.0}));
  CHECK(key_equal(std::nan(""), other_nan));
  CHECK(hash_key(std::nan("")) == hash_key(other_nan));
  CHECK(key_less(HUGE_VAL, other_nan));
}

TEST_CASE("a text hashes alike as a string, a view and a padded view, at every length") {
  const std::string letters = "abcdefghijklmnopqrstuvwxyz0123456789";
  std::set<std::uint64_t> seen;
  for (std::size_t size = 0; size <= 20; ++size) {
    const std::string text = letters.substr(0, size);
    CHECK(hash_key(text) == hash_batch_key(std::string_view{letters}.substr(0, size)));
    CHECK(seen.insert(hash_key(text)).second);
  }
}

TEST_CASE("an unordered set's history leaves no trace in its bytes") {
  std::unordered_set<int> roomy(1000);
  roomy.insert({3, 1, 2});
  CHECK(to_block(roomy).view() == to_block(std::unordered_set{2, 3, 1}).view());
}

TEST_CASE("sort prefixes never contradict the order") {
  const auto check_ascending = []<class K>(std::initializer_list<K> keys) {
    for (const K* key = keys.begin(); key + 1 != keys.end(); ++key) {
      CHECK(key_less(key[0], key[1]));
      CHECK(SortPrefix::of(key[0]) <= SortPrefix::of(key[1]));
    }
  };
  check_ascending({-HUGE_VAL, -1.0, 0.0, 1e-300, HUGE_VAL, std::nan("")});
  check_ascending({""s, "\0"s, "a"s, "abcdefgh"s, "abcdefghi"s, "\xff"s});
  check_ascending({std::pair{-1, 5L}, std::pair{0, -9L}, std::pair{0, 9L}, std::pair{1, -9L}});
  check_ascending({std::pair{"a"s, 9}, std::pair{"a\0"s, 1}, std::pair{"b"s, 0}});
}

TEST_CASE("kept views outlive their text") {
  Arena arena;
  std::string text = "alpha beta";
  std::pair record{std::string_view{text}.substr(0, 5), std::vector{std::string_view{text}.substr(6)}};
  keep_views(record, arena);
  text.assign(text.size(), '?');
  CHECK(to_owned(record) == std::pair{"alpha"s, std::vector{"beta"s}});
}
