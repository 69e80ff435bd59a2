// Builds a record from parsed JSON. A struct's members are found by name; names that it lacks are ignored.
#pragma once

#include <troupe/operators/files/json_tokens.hpp>
#include <troupe/operators/files/json_value.hpp>
#include <troupe/operators/files/member_names.hpp>

#include <limits>

namespace troupe::detail {

template <class T>
concept StringMap = requires { typename T::mapped_type; } && shape_of<typename T::key_type> == Shape::text;

// Throws BadJson if the value does not fit T.
template <class T>
T read_json(const JsonToken& token);

Json read_dynamic_json(const JsonToken& token);
// Also takes the strings that stand for NaN and the infinities.
double read_json_real(const JsonToken& token);
// Takes a number such as 31.0, which tools that know only doubles write for an integer.
std::int64_t read_json_whole_number(const JsonToken& token);
[[noreturn]] void throw_out_of_range(const JsonToken& token, std::int64_t lowest, std::uint64_t highest);

inline void expect_kind(const JsonToken& token, JsonKind kind, const char* expected) {
  if (token.kind != kind) [[unlikely]]
    throw_mismatch(token, expected);
}

template <class T>
T read_json_integer(const JsonToken& token) {
  constexpr std::int64_t kLowest = std::numeric_limits<T>::min();
  constexpr std::uint64_t kHighest = std::numeric_limits<T>::max();
  if (token.kind == JsonKind::large_integer) [[unlikely]] {
    if (token.large_integer <= kHighest) return static_cast<T>(token.large_integer);
  } else {
    const std::int64_t number =
        token.kind == JsonKind::integer ? token.integer : read_json_whole_number(token);
    if (number >= kLowest && std::cmp_less_equal(number, kHighest)) return static_cast<T>(number);
  }
  throw_out_of_range(token, kLowest, kHighest);
}

template <class T>
T read_json_elements(const JsonToken& array) {
  expect_kind(array, JsonKind::array, "an array");
  T values;
  if constexpr (requires { values.capacity(); }) {
    std::size_t count = 0;
    for (const JsonToken* element = array.begin(); element != array.end(); element = element->end()) ++count;
    values.reserve(count);
  }
  for (const JsonToken* element = array.begin(); element != array.end(); element = element->end())
    values.insert(values.end(), read_json<typename T::value_type>(*element));
  return values;
}

template <class T>
T read_json_members(const JsonToken& object) {
  expect_kind(object, JsonKind::object, "an object");
  T members;
  for (const JsonToken* member = object.begin(); member != object.end(); member = member->end()) {
    auto value = read_json<typename T::value_type::second_type>(*member);
    if constexpr (requires { members.insert_or_assign({}, std::move(value)); })
      members.insert_or_assign(std::string{member->key}, std::move(value));
    else
      members.insert(members.end(), {std::string{member->key}, std::move(value)});
  }
  return members;
}

// A pair, tuple or std::array.
template <class T, std::size_t... I>
T read_json_tuple(const JsonToken& array, std::index_sequence<I...> /*indices*/) {
  expect_kind(array, JsonKind::array, "an array");
  const auto wrong_length = [&] { throw_mismatch(array, "one of length " + std::to_string(sizeof...(I))); };
  const JsonToken* element = array.begin();
  [[maybe_unused]] const auto take = [&]() -> const JsonToken& {
    if (element == array.end()) wrong_length();
    return *std::exchange(element, element->end());
  };
  T values{read_json<std::remove_const_t<std::tuple_element_t<I, T>>>(take())...};
  if (element != array.end()) wrong_length();
  return values;
}

template <class Member>
Member read_json_member(const JsonToken* token, std::string_view name) {
  if (token != nullptr) return read_json<Member>(*token);
  if constexpr (shape_of<Member> == Shape::optional || std::same_as<Member, Json>)
    return {};
  else
    throw_missing(name);
}

template <class T, class... Members, std::size_t... I>
T read_json_struct(const JsonToken& object, TypeList<Members...> /*types*/,
                   std::index_sequence<I...> /*indices*/) {
  expect_kind(object, JsonKind::object, "an object");
  [[maybe_unused]] std::array<const JsonToken*, sizeof...(I)> found{};
  // The names are constants, so each comparison compiles to a test of the length and of a word or two.
  for (const JsonToken* member = object.begin(); member != object.end(); member = member->end())
    static_cast<void>(((member->key == member_names<T>[I] && (found[I] = member, true)) || ...));
  return T{read_json_member<Members>(found[I], member_names<T>[I])...};
}

// The first alternative that fits.
template <class T, std::size_t kIndex = 0>
T read_json_variant(const JsonToken& token) {
  if constexpr (kIndex == std::variant_size_v<T>) {
    throw_mismatch(token, "one of the variant's alternatives");
  } else {
    try {
      return T{std::in_place_index<kIndex>, read_json<std::variant_alternative_t<kIndex, T>>(token)};
    } catch (const BadJson&) {
      return read_json_variant<T, kIndex + 1>(token);
    }
  }
}

template <class T>
T read_json(const JsonToken& token) {
  constexpr Shape shape = shape_of<T>;
  if constexpr (std::same_as<T, Json>) {
    return read_dynamic_json(token);
  } else if constexpr (std::same_as<T, std::monostate>) {
    expect_kind(token, JsonKind::null, "null");
    return {};
  } else if constexpr (std::same_as<T, bool>) {
    expect_kind(token, JsonKind::boolean, "true or false");
    return token.boolean;
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(read_json<std::underlying_type_t<T>>(token));
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(token.kind == JsonKind::real ? token.real : read_json_real(token));
  } else if constexpr (shape == Shape::number) {
    return read_json_integer<T>(token);
  } else if constexpr (std::same_as<T, std::string>) {
    expect_kind(token, JsonKind::string, "a string");
    return T{token.text};
  } else if constexpr (shape == Shape::wrapper) {
    return wrap<T>(read_json<Unwrapped<T>>(token));
  } else if constexpr (shape == Shape::optional) {
    return token.kind == JsonKind::null ? T{} : T{read_json<typename T::value_type>(token)};
  } else if constexpr (shape == Shape::variant) {
    return read_json_variant<T>(token);
  } else if constexpr (StdTuple<T> || shape == Shape::array) {
    return read_json_tuple<T>(token, std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (shape == Shape::product) {
    return read_json_struct<T>(token, PartsOf<T>{}, std::make_index_sequence<member_names<T>.size()>{});
  } else if constexpr (StringMap<T>) {
    static_assert(std::same_as<typename T::key_type, std::string>,
                  "troupe: a map read from JSON needs std::string keys.");
    return read_json_members<T>(token);
  } else {
    static_assert(shape == Shape::sequence,
                  "troupe: this type cannot be read from JSON, so use plain structs, numbers, std::string, "
                  "standard containers or troupe::Json.");
    return read_json_elements<T>(token);
  }
}

}  // namespace troupe::detail
