// Records as bytes. docs/formats.md gives the encoding, which stored files depend on.
//
// A string and a string_view encode alike, so bytes written as one can be read as the other. A decoded view
// points into the reader's bytes.
#pragma once

#include <troupe/messages/bytes.hpp>
#include <troupe/messages/order.hpp>
#include <troupe/messages/reflect.hpp>

#include <limits>
#include <typeinfo>

namespace troupe {

namespace detail {

// Stops the build, in one sentence, unless T has a codec.
template <class T>
consteval bool require_codec() {
  constexpr bool has_codec = Encodable<T>;
  static_assert(has_codec,
                "troupe: this type has no codec, so make it a plain struct of encodable members (with no "
                "base class, C array, bit-field or union) or specialise troupe::Codec<T>.");
  return has_codec;
}

inline constexpr std::size_t kVariableSize = std::numeric_limits<std::size_t>::max();

template <class T>
consteval std::size_t find_packed_size() {
  constexpr Shape shape = shape_of<T>;
  if constexpr (shape == Shape::number) {
    constexpr bool x87 = std::same_as<T, long double> && std::numeric_limits<long double>::digits == 64;
    return x87 ? 10 : sizeof(T);  // The rest of it is padding.
  } else if constexpr (shape == Shape::array) {
    constexpr std::size_t each = find_packed_size<typename T::value_type>();
    return each == kVariableSize ? each : each * std::tuple_size_v<T>;
  } else if constexpr (shape == Shape::product || shape == Shape::wrapper) {
    return []<class... Parts>(TypeList<Parts...>) {
      const bool variable = ((find_packed_size<Parts>() == kVariableSize) || ...);
      return variable ? kVariableSize : (find_packed_size<Parts>() + ... + 0);
    }(PartsOf<T>{});
  } else {
    return kVariableSize;
  }
}

// A packed type's leaves are all numbers, so every value takes packed_size bytes.
template <class T>
inline constexpr std::size_t packed_size = find_packed_size<T>();
template <class T>
inline constexpr bool is_packed = packed_size<T> != kVariableSize;

// A calendar type is larger encoded than in memory, which a struct's padding could otherwise make up for.
template <class T>
using DiffersInMemory =
    std::bool_constant<std::same_as<T, bool> || is_instance<T, std::tuple> || packed_size<T> != sizeof(T)>;

// A flat type's encoding is its memory, so arrays of it move with one copy, or none.
template <class T>
concept Flat =
    packed_size<T> == sizeof(T) && std::is_trivially_copy_constructible_v<T> &&
    std::is_trivially_destructible_v<T> && std::is_standard_layout_v<T> && !holds_any<DiffersInMemory, T>();

template <class C>
concept FlatSequence = Flat<typename C::value_type> && requires(C values) {
  values.reserve(0);
  values.resize(0);
  values.data();
} && std::default_initializable<typename C::value_type>;

// Stands in for a Writer where the room is known to be there.
struct UncheckedWriter {
  void write(const void* bytes, std::size_t size) { std::memcpy(std::exchange(at, at + size), bytes, size); }
  char* at;
};

template <class T, class Out>
void put(const T& value, Out& out) {
  constexpr Shape shape = shape_of<T>;
  if constexpr (shape == Shape::number || Flat<T>) {
    out.write(&value, packed_size<T>);
  } else if constexpr (shape == Shape::text) {
    out.write_text(value);
  } else if constexpr (shape == Shape::wrapper) {
    put(unwrap(value), out);
  } else if constexpr (shape == Shape::product) {
    for_each_field(value, [&out](const auto& field) { put(field, out); });
  } else if constexpr (shape == Shape::array) {
    for (const auto& element : value) put(element, out);
  } else if constexpr (shape == Shape::sequence) {
    using Element = typename T::value_type;
    out.write_length(value.size());
    if constexpr (FlatSequence<T>) {
      if (!value.empty()) out.write(value.data(), value.size() * sizeof(Element));
    } else {
      for_each_in_order(value, [&out](const Element& element) {
        if constexpr (packed_size<Element> == 0)
          out.write_length(0);  // So that the data bounds the count.
        else
          put(element, out);
      });
    }
  } else if constexpr (shape == Shape::optional) {
    put(value.has_value(), out);
    if (value) put(*value, out);
  } else if constexpr (shape == Shape::variant) {
    out.write_length(value.index());
    std::visit([&out](const auto& chosen) { put(chosen, out); }, value);
  } else if constexpr (shape == Shape::custom) {
    Codec<T>::encode(value, out);
  }
}

template <class T>
T get(Reader& in);

template <class T>
T get_sequence(Reader& in) {
  using Element = typename T::value_type;
  T values;
  if constexpr (FlatSequence<T>) {
    const std::size_t count = in.read_count(sizeof(Element));
    if (count * sizeof(Element) >= kLargeBytes) [[unlikely]] {
      values.reserve(count);
      prefer_huge_pages(values.data(), count * sizeof(Element));
    }
    values.resize(count);
    in.read(values.data(), values.size() * sizeof(Element));
  } else {
    constexpr std::size_t kMostReservedBytes = std::size_t{1} << 24;
    std::size_t count = in.read_count();
    if constexpr (requires { values.reserve(count); }) {
      values.reserve(std::min(count, kMostReservedBytes / sizeof(Element)));
    }
    for (; count > 0; --count) {
      if constexpr (packed_size<Element> == 0) in.read_length();
      values.insert(values.end(), get<Element>(in));
    }
  }
  return values;
}

template <class T>
T get_array(Reader& in) {
  using Element = typename T::value_type;
  if constexpr (std::default_initializable<T>) {
    T values;
    if constexpr (Flat<T>)
      in.read(values.data(), sizeof(T));
    else
      for (Element& value : values) value = get<Element>(in);
    return values;
  } else {
    return [&in]<std::size_t... I>(std::index_sequence<I...>) {
      return T{(static_cast<void>(I), get<Element>(in))...};
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  }
}

template <class T, std::size_t kIndex = 0>
T get_variant(std::size_t index, Reader& in) {
  if constexpr (kIndex == std::variant_size_v<T>) {
    Reader::fail("a variant has no such alternative");
  } else {
    if (index != kIndex) return get_variant<T, kIndex + 1>(index, in);
    return T{std::in_place_index<kIndex>, get<std::variant_alternative_t<kIndex, T>>(in)};
  }
}

template <class T>
T get(Reader& in) {
  constexpr Shape shape = shape_of<T>;
  if constexpr (shape == Shape::custom) {
    return Codec<T>::decode(in);
  } else if constexpr (std::same_as<T, bool>) {
    return get<std::uint8_t>(in) != 0;
  } else if constexpr (shape == Shape::number) {
    T value{};
    in.read(&value, packed_size<T>);
    return value;
  } else if constexpr (std::same_as<T, std::string_view>) {
    return in.read_text();
  } else if constexpr (std::same_as<T, std::string>) {
    const std::size_t size = in.read_count();
    if (in.holds(size)) [[likely]]
      return std::string{in.take(size)};
    std::string text(size, '\0');
    in.read(text.data(), size);
    return text;
  } else if constexpr (shape == Shape::wrapper) {
    return wrap<T>(get<Unwrapped<T>>(in));
  } else if constexpr (shape == Shape::product) {
    // Braces evaluate from left to right.
    return [&]<class... Fields>(TypeList<Fields...>) { return T{get<Fields>(in)...}; }(PartsOf<T>{});
  } else if constexpr (shape == Shape::array) {
    return get_array<T>(in);
  } else if constexpr (shape == Shape::sequence) {
    return get_sequence<T>(in);
  } else if constexpr (shape == Shape::optional) {
    return get<bool>(in) ? T{get<typename T::value_type>(in)} : T{};
  } else if constexpr (shape == Shape::variant) {
    return get_variant<T>(in.read_length(), in);
  } else {
    Reader::fail("the type has no codec");  // require_codec has stopped the build.
  }
}

template <class T, class... Entered>
std::string describe_type() {
  constexpr Shape shape = shape_of<T>;
  const auto parts = []<class... Parts>(TypeList<Parts...>) {
    std::string text;
    if constexpr (!(std::same_as<T, Entered> || ...)) {
      ((text += (text.empty() ? "" : ", ") + describe_type<Parts, T, Entered...>()), ...);
    }
    return text;
  }(PartsOf<T>{});
  if constexpr ((std::same_as<T, Entered> || ...))
    return "...";
  else if constexpr (shape == Shape::custom)
    return std::string{"custom "} + typeid(T).name();
  else if constexpr (std::is_enum_v<T>)
    return describe_type<std::underlying_type_t<T>>();
  else if constexpr (std::same_as<T, bool>)
    return "bool";
  else if constexpr (std::same_as<T, char>)
    return "char";
  else if constexpr (std::is_floating_point_v<T>)
    return "float" + std::to_string(8 * packed_size<T>);
  else if constexpr (shape == Shape::number)
    return (std::is_signed_v<T> ? "int" : "uint") + std::to_string(8 * sizeof(T));
  else if constexpr (shape == Shape::text)
    return "string";
  else if constexpr (ChronoDuration<T>)
    return "duration<" + parts + ", " + std::to_string(T::period::num) + "/" +
           std::to_string(T::period::den) + ">";
  else if constexpr (shape == Shape::wrapper)
    return "time<" + parts + ">";
  else if constexpr (shape == Shape::product)
    return "(" + parts + ")";
  else if constexpr (shape == Shape::array)
    return "array<" + parts + ", " + std::to_string(std::tuple_size_v<T>) + ">";
  else if constexpr (shape == Shape::sequence)
    return "list<" + parts + ">";
  else if constexpr (shape == Shape::optional)
    return "optional<" + parts + ">";
  else
    return "variant<" + parts + ">";
}

// Spells out T's encoding, as in "(string, list<int64>)". Types with one schema can read each other's bytes.
template <class T>
std::string schema_of() {
  return describe_type<T>();
}

}  // namespace detail

template <class T>
void encode(const T& value, Writer& out) {
  if constexpr (detail::require_codec<T>()) detail::put(value, out);
}

template <class T>
T decode(Reader& in) {
  static_cast<void>(detail::require_codec<T>());
  return detail::get<T>(in);
}

namespace detail {

template <class... Values>
Block to_block(const Values&... values) {
  Writer out;
  (encode(values, out), ...);
  return out.finish();
}

template <class T>
T from_block(const Block& block) {
  Reader in{block.view()};
  return decode<T>(in);
}

}  // namespace detail
}  // namespace troupe
