// Spells a record as one line of text, the way Spark does: (a,1), (Some(1),None), true, 2.0. A struct is
// spelled like a tuple, a container as [1,2], and a type of no known shape by its operator<<.
#pragma once

#include <troupe/messages/bytes.hpp>
#include <troupe/messages/order.hpp>
#include <troupe/messages/views.hpp>

#include <iosfwd>

namespace troupe::detail {

inline void append(std::string_view text, Writer& out) {
  if (!text.empty()) out.write(text.data(), text.size());
}

// Floating-point numbers get the shortest spelling that reads back the same, or NaN, Infinity or -Infinity.
void append_number(std::int64_t number, Writer& out);
void append_number(std::uint64_t number, Writer& out);
void append_number(float number, Writer& out);
void append_number(double number, Writer& out);
void append_number(long double number, Writer& out);

template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
void append_number(T number, Writer& out) {
  static_assert(sizeof(T) <= sizeof(std::int64_t),
                "troupe: an integer wider than 64 bits cannot be written as text.");
  if constexpr (std::is_enum_v<T>)
    append_number(static_cast<std::underlying_type_t<T>>(number), out);
  else if constexpr (std::same_as<T, bool>)
    append(number ? "true" : "false", out);
  else
    append_number(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{number}, out);
}

void append_streamed(const void* value, void (*print)(std::ostream&, const void*), Writer& out);

// Writes each part of a product or container with `append_part`, between brackets and with commas.
template <class T>
void append_parts(const T& value, std::string_view brackets, Writer& out, auto append_part) {
  append(brackets.substr(0, 1), out);
  bool first = true;
  const auto append_next = [&](const auto& part) {
    if (!std::exchange(first, false)) append(",", out);
    append_part(part);
  };
  if constexpr (Unordered<T>)
    for_each_in_order(value, append_next);
  else
    for_each_part(value, append_next);
  append(brackets.substr(1), out);
}

template <class T>
void append_text(const T& value, Writer& out) {
  constexpr Shape shape = shape_of<T>;
  const auto append_part = [&out](const auto& part) { append_text(part, out); };
  if constexpr (shape == Shape::text || std::same_as<std::decay_t<T>, const char*>) {
    append(value, out);
  } else if constexpr (std::same_as<T, char>) {
    out.write(&value, 1);
  } else if constexpr (shape == Shape::number) {
    append_number(value, out);
  } else if constexpr (shape == Shape::wrapper) {
    append_text(unwrap(value), out);
  } else if constexpr (shape == Shape::product || shape == Shape::array || shape == Shape::sequence) {
    append_parts(value, shape == Shape::product ? "()" : "[]", out, append_part);
  } else if constexpr (shape == Shape::optional) {
    append(value ? "Some" : "None", out);
    if (value) append_parts(value, "()", out, append_part);
  } else if constexpr (shape == Shape::variant) {
    std::visit(append_part, value);
  } else if constexpr (requires(std::ostream& stream) { stream << value; }) {
    append_streamed(
        &value, [](std::ostream& stream, const void* held) { stream << *static_cast<const T*>(held); }, out);
  } else {
    static_assert(
        shape == Shape::text,
        "troupe: this type cannot be written as text, so give it an operator<< or map it to a string.");
  }
}

// The view is valid while `record` is, and until `scratch` is used again.
template <class T>
std::string_view as_text(const T& record, Writer& scratch) {
  if constexpr (shape_of<T> == Shape::text) {
    return record;
  } else {
    scratch.clear();
    append_text(record, scratch);
    return scratch.view();
  }
}

}  // namespace troupe::detail
