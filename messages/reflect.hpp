// Sorts every type into one of a few shapes, so that codecs, hashes and orders can be derived from values.
#pragma once

#include <troupe/messages/times.hpp>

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
  wrapper,   // The chrono types.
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
concept Container = requires(T values, typename T::value_type value) {
  typename T::allocator_type;
  values.size();
  values.insert(values.end(), std::move(value));
};
template <class T>
concept Unordered = Container<T> && requires { typename T::hasher; };

// Its comparator, such as a function pointer, would not travel with its elements.
template <class T>
concept OrderedByState = requires { requires !std::is_empty_v<typename T::key_compare>; };

// Gives a T's members addresses without constructing one. Unlike an extern declaration, it also works for
// a local struct and for one in an unnamed namespace.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing{} {}
  constexpr ~Unbuilt() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted.

  char nothing;
  T value;
};
template <class T>
inline constexpr Unbuilt<T> kUnbuilt;

// Boost.PFR fails hard on base classes, C arrays and anonymous unions, so those are ruled out before it is
// asked.
template <class Owner>
struct AnyField {
  template <class Field>
    requires(!std::same_as<Field, Owner>)
  operator Field() const {  // NOLINT(google-explicit-constructor)
    __builtin_unreachable();
  }
};
template <class T>
concept BareUnion = std::is_union_v<T> && requires { Codec<T>::is_derived; };
template <class Owner>
struct AnyButUnion {
  template <class Field>
    requires(!std::same_as<Field, Owner> && !BareUnion<Field>)
  operator Field() const {  // NOLINT(google-explicit-constructor)
    __builtin_unreachable();
  }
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
// The number of an aggregate's fields, or 0 if it has too many, an array or a union. Braces spread their
// values over an array's elements and parentheses do not, so the two agree only where there is no array.
template <class T, bool kBracesFit = false, class... Fields>
consteval std::size_t count_plain_fields() {
  constexpr std::size_t kMostFields = 100;
  constexpr bool next_fits = requires { T{Fields{}..., AnyField<T>{}}; };
  if constexpr (sizeof...(Fields) > kMostFields) {
    return 0;
  } else if constexpr (next_fits || !kBracesFit) {
    return count_plain_fields<T, next_fits, Fields..., AnyField<T>>();
  } else {
    constexpr bool are_plain = requires { T(std::conditional_t<true, AnyButUnion<T>, Fields>{}...); };
    return are_plain ? sizeof...(Fields) : 0;
  }
}
template <class T>
inline constexpr std::size_t field_count = count_plain_fields<T>();
template <class T>
  requires std::is_empty_v<T>
inline constexpr std::size_t field_count<T> = 0;

// Boost.PFR's public functions count the fields again, in a way that crashes g++ 12 on a member such as
// std::array<std::string, 2>. So this gives the count to the function beneath them.
template <class T>
constexpr auto tie_aggregate(T& value) {
  namespace pfr = boost::pfr::detail;
  constexpr std::size_t kCount = field_count<std::remove_const_t<T>>;
  const auto fields = pfr::tie_as_tuple(value, pfr::size_t_<kCount>{});
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::tie(pfr::sequence_tuple::get<I>(fields)...);
  }(std::make_index_sequence<kCount>{});
}

// A const reference to a bit-field binds to a copy, and an unbuilt value has nothing to copy.
template <class T>
concept HasAddressableFields = requires {
  typename std::integral_constant<int, (static_cast<void>(tie_aggregate(kUnbuilt<T>.value)), 0)>;
};

template <class T>
concept Reflectable =
    std::is_class_v<T> && std::is_aggregate_v<T> && std::is_move_constructible_v<T> &&
    !requires { T{AnyBase<T>{}}; } && (std::is_empty_v<T> || (field_count<T> > 0 && HasAddressableFields<T>));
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
    return OrderedByState<T> ? Shape::opaque : Shape::sequence;
  else if constexpr (Wrapper<T>)
    return Shape::wrapper;
  else if constexpr (Reflectable<T>)
    return Shape::product;
  else
    return Shape::opaque;
}

template <class T>
inline constexpr Shape shape_of = find_shape<std::remove_cvref_t<T>>();

// A tuple of references to a product's fields.
template <class T>
constexpr auto fields_of(T& value) {
  if constexpr (StdTuple<std::remove_const_t<T>>) {
    return std::apply([](auto&... fields) { return std::tie(fields...); }, value);
  } else {
    return tie_aggregate(value);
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
