// Sorts every type into one of a few shapes, so that codecs, hashes and orders can be derived from values.
#pragma once

#include <boost/pfr/core.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace troupe {

// Specialise this for a type whose codec cannot be derived:
//
//   template <> struct troupe::Codec<Money> {
//     static void encode(const Money& money, troupe::Writer& out) { troupe::encode(money.cents(), out); }
//     static Money decode(troupe::Reader& in) { return Money{troupe::decode<long>(in)}; }
//   };
//
// As a key, such a type is hashed and compared by its bytes, and ordered by its operator< if it has one.
// The specialisation may supply its own `static std::uint64_t hash(const T&)`.
template <class T>
struct Codec {
  static constexpr bool is_derived = true;
};

namespace detail {

enum class Shape : std::uint8_t {
  number,    // Arithmetic types and enums.
  wrapper,   // Durations and time points.
  text,      // string and string_view.
  product,   // pair, tuple and aggregates.
  array,     // std::array.
  sequence,  // vector and the other containers.
  optional,
  variant,
  custom,  // Has its own Codec.
  opaque,  // None of these. It can still flow inside a stage.
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
concept StdTuple = is_instance<T, std::pair> || is_instance<T, std::tuple>;
template <class T>
concept ChronoDuration = requires(T value) {
  typename T::period;
  { value.count() } -> std::same_as<typename T::rep>;
};
template <class T>
concept TimePoint = requires(T value) {
  typename T::clock;
  value.time_since_epoch();
};
// The calendar types: year, month, day and weekday are each one number, and a date is two or three of those.
template <class T>
concept CalendarField = requires(const T value) { value.ok(); } && std::is_trivially_copyable_v<T> &&
                        (requires(T value) { T{static_cast<int>(value)}; value.is_leap(); } ||
                         requires(T value) { T{static_cast<unsigned>(value)}; } ||
                         requires(T value) { T{value.c_encoding()}; });
template <class T>
concept CalendarDate = requires(const T value) { value.ok(); } &&
                       (requires(const T value) { T{value.year(), value.month(), value.day()}; } ||
                        requires(const T value) { T{value.year(), value.month()}; } ||
                        requires(const T value) { T{value.month(), value.day()}; });
template <class T>
concept Container = requires(T values, typename T::value_type value) {
  typename T::allocator_type;
  values.size();
  values.insert(values.end(), std::move(value));
};
template <class T>
concept Unordered = Container<T> && requires { typename T::hasher; };

// Boost.PFR fails hard on base classes and C arrays, so those are ruled out before it is asked.
template <class Owner>
struct AnyField {
  template <class Field>
    requires(!std::same_as<Field, Owner>)
  operator Field() const {
    __builtin_unreachable();
  }  // NOLINT(google-explicit-constructor)
};
template <class Owner>
struct AnyBase {
  template <class Base>
    requires(std::is_base_of_v<Base, Owner> && !std::same_as<Base, Owner>)
  operator Base() const;  // NOLINT(google-explicit-constructor)
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wconversion"
// Braces spread their values over an array's elements and parentheses do not, so the two agree only where
// there is no array.
template <class T, bool kBracesFit = false, class... Fields>
consteval bool has_plain_fields() {
  constexpr std::size_t kMostFields = 100;
  constexpr bool next_fits = requires { T{Fields{}..., AnyField<T>{}}; };
  if constexpr (sizeof...(Fields) > kMostFields) {
    return false;
  } else if constexpr (next_fits || !kBracesFit) {
    return has_plain_fields<T, next_fits, Fields..., AnyField<T>>();
  } else {
    return requires { T(Fields{}...); };
  }
}

template <class T>
concept Reflectable = std::is_class_v<T> && std::is_aggregate_v<T> && std::is_move_constructible_v<T> &&
                      !requires { T{AnyBase<T>{}}; } && (std::is_empty_v<T> || has_plain_fields<T>());
#pragma GCC diagnostic pop

template <class T>
consteval Shape find_shape() {
  if constexpr (!requires { Codec<T>::is_derived; })
    return Shape::custom;
  else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
    return Shape::number;
  else if constexpr (std::same_as<T, std::string> || std::same_as<T, std::string_view>)
    return Shape::text;
  else if constexpr (StdTuple<T>)
    return Shape::product;
  else if constexpr (is_std_array<T>)
    return Shape::array;
  else if constexpr (is_instance<T, std::optional>)
    return Shape::optional;
  else if constexpr (is_instance<T, std::variant>)
    return Shape::variant;
  else if constexpr (Container<T>)
    return Shape::sequence;
  else if constexpr (ChronoDuration<T> || TimePoint<T> || CalendarField<T> || CalendarDate<T>)
    return Shape::wrapper;
  else if constexpr (Reflectable<T>)
    return Shape::product;
  else
    return Shape::opaque;
}

template <class T>
inline constexpr Shape shape_of = find_shape<std::remove_cvref_t<T>>();

// The plain value inside a wrapper, and the way back.
template <class T>
constexpr auto unwrap(const T& value) {
  if constexpr (ChronoDuration<T>)
    return value.count();
  else if constexpr (TimePoint<T>)
    return value.time_since_epoch();
  else if constexpr (CalendarDate<T> && !requires { value.day(); })
    return std::tuple{value.year(), value.month()};
  else if constexpr (CalendarDate<T> && !requires { value.year(); })
    return std::tuple{value.month(), value.day()};
  else if constexpr (CalendarDate<T>)
    return std::tuple{value.year(), value.month(), value.day()};
  else if constexpr (requires { value.is_leap(); })
    return static_cast<int>(value);
  else if constexpr (requires { value.c_encoding(); })
    return value.c_encoding();
  else
    return static_cast<unsigned>(value);
}
template <class T>
using Unwrapped = decltype(unwrap(std::declval<const T&>()));
template <class T>
constexpr T wrap(const Unwrapped<T>& inner) {
  if constexpr (CalendarDate<T>)
    return std::make_from_tuple<T>(inner);
  else
    return T{inner};
}

// A tuple of references to a product's fields.
template <class T>
constexpr auto fields_of(T& value) {
  if constexpr (StdTuple<std::remove_const_t<T>>) {
    return std::apply([](auto&... fields) { return std::tie(fields...); }, value);
  } else {
    return boost::pfr::structure_tie(value);
  }
}

template <class T, class F>
constexpr void for_each_field(T& value, F&& fn) {
  if constexpr (is_instance<std::remove_const_t<T>,
                            std::pair>) {  // The commonest record, kept cheap to compile.
    fn(value.first);
    fn(value.second);
  } else {
    std::apply([&](auto&... fields) { (fn(fields), ...); }, fields_of(value));
  }
}

template <class... Types>
struct TypeList {};

template <class... Refs>
TypeList<std::remove_cvref_t<Refs>...> types_in(const std::tuple<Refs...>*);
template <class... Types>
TypeList<Types...> types_in(const std::variant<Types...>*);

template <class T>
consteval auto find_parts() {
  constexpr Shape shape = shape_of<T>;
  if constexpr (shape == Shape::product) {
    return decltype(types_in(static_cast<decltype(fields_of(std::declval<T&>()))*>(nullptr))){};
  } else if constexpr (shape == Shape::variant) {
    return decltype(types_in(static_cast<T*>(nullptr))){};
  } else if constexpr (shape == Shape::array || shape == Shape::sequence || shape == Shape::optional) {
    return TypeList<typename T::value_type>{};
  } else if constexpr (shape == Shape::wrapper) {
    return TypeList<Unwrapped<T>>{};
  } else {
    return TypeList<>{};
  }
}

// The types that a T is directly made of.
template <class T>
using PartsOf = decltype(find_parts<T>());

// Whether Test<U>::value holds for T or anything nested in it. A recursive type is entered only once.
template <template <class> class Test, class T, class... Entered>
consteval bool holds_any() {
  if constexpr (Test<T>::value) {
    return true;
  } else if constexpr ((std::same_as<T, Entered> || ...)) {
    return false;
  } else {
    return []<class... Parts>(TypeList<Parts...>) {
      return (holds_any<Test, Parts, T, Entered...>() || ...);
    }(PartsOf<T>{});
  }
}

template <class T>
using IsOpaque = std::bool_constant<shape_of<T> == Shape::opaque>;

template <class T>
using IsCustom = std::bool_constant<shape_of<T> == Shape::custom>;

template <class T>
inline constexpr bool has_float = holds_any<std::is_floating_point, T>();

}  // namespace detail

// A type that can be shuffled, cached, collected or broadcast, and serve as a key.
template <class T>
concept Encodable = !detail::holds_any<detail::IsOpaque, std::remove_cvref_t<T>>();

}  // namespace troupe
