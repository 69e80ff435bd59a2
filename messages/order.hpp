// Equality and order, derived from values. NaN equals NaN and sorts last, and -0.0 equals 0.0.
// The two sides may differ in holding a string or a string_view.
#pragma once

#include <troupe/messages/bytes.hpp>
#include <troupe/messages/reflect.hpp>

#include <algorithm>

namespace troupe::detail {

template <class T>
using LacksOrder = std::bool_constant<shape_of<T> == Shape::opaque && !requires(const T& a) { a < a; }>;

// Stops the build, in one sentence, unless values of T can be compared.
template <class T>
consteval bool require_order() {
  constexpr bool has_order = !holds_any<LacksOrder, T>();
  static_assert(has_order, "troupe: this type has no order, so give it an operator< or pass a key function.");
  return has_order;
}

// Negative, zero or positive, as `a` comes before, with or after `b`.
template <class A, class B>
int compare(const A& a, const B& b);

// Calls fn on each element. An unordered container's come sorted, so that its history leaves no trace.
template <class C, class F>
void for_each_in_order(const C& values, F&& fn) {
  if constexpr (Unordered<C>) {
    std::vector<const typename C::value_type*> sorted;
    sorted.reserve(values.size());
    for (const auto& value : values) sorted.push_back(&value);
    std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return compare(*a, *b) < 0; });
    for (const auto* value : sorted) fn(*value);
  } else {
    for (const typename C::value_type& value : values) fn(value);
  }
}

template <class A, class B>
int compare_by_less(const A& a, const B& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

template <class A, class B, class Compare>
int compare_ranges(const A& a, const B& b, Compare compare_elements) {
  auto right = b.begin();
  for (auto left = a.begin(); left != a.end(); ++left, ++right) {
    if (right == b.end()) return 1;
    if (const int order = compare_elements(*left, *right); order != 0) return order;
  }
  return right == b.end() ? 0 : -1;
}

template <class A, class B>
int compare_sequences(const A& a, const B& b) {
  using Left = typename A::value_type;
  using Right = typename B::value_type;
  if constexpr (Unordered<A>) {
    std::vector<const Left*> left;
    std::vector<const Right*> right;
    for_each_in_order(a, [&](const Left& value) { left.push_back(&value); });
    for_each_in_order(b, [&](const Right& value) { right.push_back(&value); });
    return compare_ranges(left, right, [](const Left* x, const Right* y) { return compare(*x, *y); });
  } else {
    return compare_ranges(a, b, [](const Left& x, const Right& y) { return compare(x, y); });
  }
}

template <class T>
int compare_encoded(const T& a, const T& b) {
  Writer left;
  Writer right;
  Codec<T>::encode(a, left);
  Codec<T>::encode(b, right);
  return left.view().compare(right.view());
}

template <class A, class B>
int compare(const A& a, const B& b) {
  constexpr Shape shape = shape_of<A>;
  if constexpr (std::is_floating_point_v<A>) {
    if (a != a || b != b) [[unlikely]]
      return compare_by_less(a != a, b != b);
    return compare_by_less(a, b);
  } else if constexpr (shape == Shape::number) {
    return compare_by_less(a, b);
  } else if constexpr (shape == Shape::text) {
    return std::string_view{a}.compare(b);
  } else if constexpr (shape == Shape::wrapper) {
    return compare(unwrap(a), unwrap(b));
  } else if constexpr (shape == Shape::product) {
    const auto left = fields_of(a);
    const auto right = fields_of(b);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      int order = 0;
      static_cast<void>((((order = compare(std::get<I>(left), std::get<I>(right))) == 0) && ...));
      return order;
    }(std::make_index_sequence<std::tuple_size_v<decltype(left)>>{});
  } else if constexpr (shape == Shape::array || shape == Shape::sequence) {
    return compare_sequences(a, b);
  } else if constexpr (shape == Shape::optional) {
    return a && b ? compare(*a, *b) : compare_by_less(a.has_value(), b.has_value());
  } else if constexpr (shape == Shape::variant) {
    if (a.index() != b.index()) return compare_by_less(a.index(), b.index());
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return ((a.index() == I ? compare(*std::get_if<I>(&a), *std::get_if<I>(&b)) : 0) + ...);
    }(std::make_index_sequence<std::variant_size_v<A>>{});
  } else if constexpr (requires { a < b; }) {
    return compare_by_less(a, b);
  } else {
    if constexpr (require_order<A>()) return compare_encoded(a, b);
    return 0;
  }
}

template <class A, class B>
bool key_less(const A& a, const B& b) {
  if constexpr (std::is_integral_v<A>)
    return a < b;
  else
    return compare(a, b) < 0;
}

template <class A, class B>
bool key_equal(const A& a, const B& b) {
  if constexpr (std::is_integral_v<A> || shape_of<A> == Shape::text) {
    return a == b;
  } else if constexpr (shape_of<A> == Shape::custom) {
    return compare_encoded(a, b) == 0;  // Its operator< may look at only a part of it.
  } else if constexpr (shape_of<A> == Shape::product) {
    const auto left = fields_of(a);
    const auto right = fields_of(b);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return (key_equal(std::get<I>(left), std::get<I>(right)) && ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(left)>>{});
  } else {
    return compare(a, b) == 0;
  }
}

// The first 64 bits of a key in a form that compares as an unsigned number. Keys whose prefixes differ are
// ordered by them; keys whose prefixes tie need compare().
class SortPrefix {
 public:
  template <class K>
  static std::uint64_t of(const K& key) {
    SortPrefix prefix;
    prefix.append(key);
    return prefix.bits_;
  }

 private:
  // Takes the leading bits of `bits`. After a part that may not have said everything, nothing may follow.
  void append_bits(std::uint64_t bits, int width) {
    if (used_ < 64) bits_ |= bits >> used_;
    used_ += width;
  }

  template <class K>
  void append(const K& key) {
    constexpr Shape shape = shape_of<K>;
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    if constexpr (shape == Shape::number && std::is_enum_v<K>) {
      append(static_cast<std::underlying_type_t<K>>(key));
    } else if constexpr (std::is_integral_v<K> && sizeof(K) <= 8) {
      constexpr int width = 8 * sizeof(K);
      append_bits((static_cast<std::uint64_t>(key) << (64 - width)) ^ (std::is_signed_v<K> ? kSign : 0),
                  width);
    } else if constexpr (std::is_floating_point_v<K>) {
      const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(key) + 0.0);
      const auto negative = static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> 63);
      append_bits(key != key ? ~std::uint64_t{0} : bits ^ (negative | kSign), 64);
    } else if constexpr (shape == Shape::text) {
      std::uint64_t head = 0;
      if (key.size() >= 8)
        std::memcpy(&head, key.data(), 8);
      else
        key.copy(reinterpret_cast<char*>(&head), 8);
      append_bits(__builtin_bswap64(head), 64);
    } else if constexpr (shape == Shape::wrapper) {
      append(unwrap(key));
    } else if constexpr (shape == Shape::product) {
      for_each_field(key, [this](const auto& field) { this->append(field); });
    } else if constexpr (shape == Shape::array) {
      for (std::size_t i = 0; i < key.size() && used_ < 64; ++i) append(key[i]);
    } else {
      append_bits(0, 64);
    }
  }

  std::uint64_t bits_ = 0;
  int used_ = 0;
};

// Whether keys with equal prefixes are equal.
template <class K>
inline constexpr bool prefix_is_whole_key = shape_of<K> == Shape::number && sizeof(K) <= 8;

}  // namespace troupe::detail

namespace troupe {

// Troupe's order of keys, as a comparator for standard containers and algorithms.
struct KeyLess {
  template <class K>
  bool operator()(const K& a, const K& b) const {
    return detail::key_less(a, b);
  }
};

}  // namespace troupe
