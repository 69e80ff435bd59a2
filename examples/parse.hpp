// Numbers from text, for the examples' arguments and input files.
#pragma once

#include <troupe/messages/error.hpp>

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

// Empty unless the whole text is one finite number.
template <class Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

// Fatal, since another attempt would only read the same text again.
[[noreturn]] inline void refuse(std::string_view expected, std::string_view text) {
  throw troupe::Fatal{"expected " + std::string{expected} + ", but got '" + std::string{text.substr(0, 120)} +
                      "'"};
}

inline int positive_argument(std::string_view name, std::string_view text) {
  const int number = parse<int>(text).value_or(0);
  if (number < 1) refuse("a whole number from 1 for " + std::string{name}, text);
  return number;
}
