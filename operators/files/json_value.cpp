#include <troupe/operators/files/json_value.hpp>

#include <troupe/messages/codec.hpp>
#include <troupe/operators/files/json_read.hpp>
#include <troupe/operators/files/json_write.hpp>

#include <fmt/core.h>

#include <ostream>

namespace troupe {
namespace {

const Json& null() {
  static const Json value;
  return value;
}

template <class Kind>
const Kind& expect(const Json& json, std::string_view kind) {
  if (const Kind* value = std::get_if<Kind>(&json.value())) return *value;
  throw Error{fmt::format("the JSON value {:.80} is not {}", json.dump(), kind)};
}

// Bounds the recursion, which damaged bytes could otherwise drive off the stack.
class Nesting {
 public:
  Nesting() {
    if (depth_ > detail::kDeepestJson) Reader::fail("a JSON value is nested too deeply");
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  static inline thread_local std::size_t depth_ = 0;
};

}  // namespace

bool Json::as_bool() const { return expect<bool>(*this, "true or false"); }
std::int64_t Json::as_integer() const { return expect<std::int64_t>(*this, "an integer of 64 bits"); }
const std::string& Json::as_string() const { return expect<std::string>(*this, "a string"); }
const Json::Array& Json::as_array() const { return expect<Array>(*this, "an array"); }
const Json::Object& Json::as_object() const { return expect<Object>(*this, "an object"); }

double Json::as_double() const {
  if (const auto* integer = std::get_if<std::int64_t>(&value_)) return static_cast<double>(*integer);
  if (const auto* integer = std::get_if<std::uint64_t>(&value_)) return static_cast<double>(*integer);
  return expect<double>(*this, "a number");
}

const Json& Json::operator[](std::string_view name) const {
  if (const auto* members = std::get_if<Object>(&value_))
    for (auto member = members->rbegin(); member != members->rend(); ++member)
      if (member->first == name) return member->second;
  return null();
}

const Json& Json::operator[](std::size_t index) const {
  const auto* elements = std::get_if<Array>(&value_);
  return elements != nullptr && index < elements->size() ? (*elements)[index] : null();
}

std::string Json::dump() const {
  Writer out;
  detail::append_json(*this, out);
  return std::string{out.view()};
}

bool Json::operator==(const Json& other) const = default;

std::ostream& operator<<(std::ostream& stream, const Json& json) { return stream << json.dump(); }

void Codec<Json>::encode(const Json& json, Writer& out) {
  const Nesting nesting;
  troupe::encode(json.value(), out);
}

Json Codec<Json>::decode(Reader& in) {
  const Nesting nesting;
  return Json{troupe::decode<Json::Value>(in)};
}

namespace detail {

Json read_dynamic_json(const JsonToken& token) {
  switch (token.kind) {
    case JsonKind::null:
      return {};
    case JsonKind::boolean:
      return Json{token.boolean};
    case JsonKind::integer:
      return Json{token.integer};
    case JsonKind::large_integer:
      return Json{token.large_integer};
    case JsonKind::real:
      return Json{token.real};
    case JsonKind::string:
      return Json{std::string{token.text}};
    case JsonKind::array:
      return Json{read_json_elements<Json::Array>(token)};
    default:
      return Json{read_json_members<Json::Object>(token)};
  }
}

void append_json(const Json& json, Writer& out) {
  const auto append_value = [&out]<class Kind>(const Kind& value) {
    if constexpr (std::same_as<Kind, Json::Object>)
      append_json_members(value, out);
    else
      append_json(value, out);
  };
  std::visit(append_value, json.value());
}

}  // namespace detail
}  // namespace troupe
