// Parses JSON Lines into flat arrays of tokens, so that typed code can walk them inline and never sees the
// parser.
#pragma once

#include <troupe/messages/error.hpp>
#include <troupe/operators/files/listing.hpp>

#include <cstdint>
#include <memory>
#include <string_view>

namespace troupe::detail {

inline constexpr std::size_t kDeepestJson = 256;

enum class JsonKind : std::uint8_t { null, boolean, integer, large_integer, real, string, array, object };

// One value. What an array or object holds follows it directly.
struct JsonToken {
  const JsonToken* begin() const { return this + 1; }
  const JsonToken* end() const { return this + span; }  // Also the next sibling.

  JsonKind kind = JsonKind::null;
  std::uint32_t span = 1;  // This token and all those within it.
  std::string_view key;    // For a member of an object.
  std::string_view text;
  union {
    bool boolean;
    std::int64_t integer = 0;
    std::uint64_t large_integer;  // Above the range of `integer`.
    double real;
  };
};

// A line that is not JSON, or not the JSON that the record type needs.
class BadJson : public Error {
 public:
  using Error::Error;
};

// Throws a BadJson such as: "age" is a string, but should be an integer.
[[noreturn]] void throw_mismatch(const JsonToken& token, std::string_view expected);
[[noreturn]] void throw_missing(std::string_view member);

class JsonLineReader {
 public:
  explicit JsonLineReader(FileSplit split);
  ~JsonLineReader();

  // The value on the next line that is not blank, valid until the next call; null at the end. After a
  // BadJson, reading can go on with the line that follows.
  const JsonToken* next();
  std::size_t line_bytes() const;

  // Deals with a BadJson about the current line. Throws Fatal, with the file and line number, unless `skip`
  // is set. A file that is one array or is pretty-printed is refused either way.
  void reject_line(const BadJson& problem, bool skip);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace troupe::detail
