#include <troupe/operators/files/json_write.hpp>

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

namespace troupe::detail {
namespace {

bool needs_escape(char c) { return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\'; }

void append_escape(char c, Writer& out) {
  constexpr std::string_view kRaw = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  const std::size_t known = kRaw.find(c);
  append(
      known != std::string_view::npos ? std::string{'\\', kLetters[known]} : fmt::format("\\u{:04x}", int{c}),
      out);
}

}  // namespace

void append_json_string(std::string_view text, Writer& out) {
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  if (!std::ranges::all_of(text, is_ascii) && !simdjson::validate_utf8(text))
    throw Fatal{fmt::format("cannot write {:?} as JSON: it is not valid UTF-8", text.substr(0, 100))};
  append("\"", out);
  for (const char* at = text.begin(); at != text.end();) {
    const char* stop = std::find_if(at, text.end(), needs_escape);
    append({at, stop}, out);
    if (stop == text.end()) break;
    append_escape(*stop, out);
    at = stop + 1;
  }
  append("\"", out);
}

}  // namespace troupe::detail
