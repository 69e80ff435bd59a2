// A JSON value of any shape, for data that no struct describes:
//
//   ctx.json_file(path).map([](const troupe::Json& event) { return event["user"]["id"].as_integer(); })
#pragma once

#include <troupe/messages/bytes.hpp>
#include <troupe/messages/reflect.hpp>

#include <iosfwd>

namespace troupe {

class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;  // In the order of the text.
  // A std::uint64_t is above the range of std::int64_t.
  using Value =
      std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Array, Object>;

  Json() = default;  // null
  explicit Json(Value value) : value_{std::move(value)} {}

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  const Value& value() const { return value_; }

  // Each throws an Error if the value is of another kind. An integer also serves as a double.
  bool as_bool() const;
  std::int64_t as_integer() const;
  double as_double() const;
  const std::string& as_string() const;
  const Array& as_array() const;
  const Object& as_object() const;

  // Null if there is no such member or element, so look-ups can be chained. Of repeated names, the last
  // counts.
  const Json& operator[](std::string_view name) const;
  const Json& operator[](std::size_t index) const;

  // As one line of JSON.
  std::string dump() const;

  bool operator==(const Json& other) const;
  friend std::ostream& operator<<(std::ostream& stream, const Json& json);

 private:
  Value value_;
};

template <>
struct Codec<Json> {
  static void encode(const Json& json, Writer& out);
  static Json decode(Reader& in);
};

}  // namespace troupe
