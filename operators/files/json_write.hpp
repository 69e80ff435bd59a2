// Spells a record as one line of JSON that read_json turns back into the same record.
#pragma once

#include <troupe/operators/files/json_read.hpp>
#include <troupe/operators/files/text_format.hpp>

namespace troupe::detail {

template <class T>
void append_json(const T& value, Writer& out);
void append_json(const Json& json, Writer& out);

// Throws Fatal unless the text is UTF-8, since JSON can hold nothing else.
void append_json_string(std::string_view text, Writer& out);

void append_json_members(const auto& members, Writer& out) {
  append_parts(members, "{}", out, [&out](const auto& member) {
    append_json_string(member.first, out);
    append(":", out);
    append_json(member.second, out);
  });
}

template <class T>
void append_json(const T& value, Writer& out) {
  constexpr Shape shape = shape_of<T>;
  const auto append_part = [&out](const auto& part) { append_json(part, out); };
  if constexpr (std::same_as<T, std::monostate>) {
    append("null", out);
  } else if constexpr (std::is_floating_point_v<T>) {
    // JSON has no NaN or infinity, so they become strings, as in Spark.
    const std::string_view quote = __builtin_isfinite(value) ? "" : "\"";
    append(quote, out);
    append_number(value, out);
    append(quote, out);
  } else if constexpr (shape == Shape::number) {
    append_number(value, out);
  } else if constexpr (shape == Shape::text) {
    append_json_string(value, out);
  } else if constexpr (shape == Shape::wrapper) {
    append_json(unwrap(value), out);
  } else if constexpr (shape == Shape::optional) {
    value ? append_json(*value, out) : append("null", out);
  } else if constexpr (shape == Shape::variant) {
    std::visit(append_part, value);
  } else if constexpr (StringMap<T>) {
    append_json_members(value, out);
  } else if constexpr (StdTuple<T> || shape == Shape::array || shape == Shape::sequence) {
    append_parts(value, "[]", out, append_part);
  } else if constexpr (shape == Shape::product) {
    append_parts(value, "{}", out, [&, index = std::size_t{0}](const auto& member) mutable {
      append("\"", out);
      append(member_names<T>[index++], out);
      append("\":", out);
      append_json(member, out);
    });
  } else {
    static_assert(
        shape == Shape::product,
        "troupe: this type cannot be written as JSON, so map it to a plain struct or a troupe::Json.");
  }
}

}  // namespace troupe::detail
