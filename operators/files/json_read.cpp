#include <troupe/operators/files/json_read.hpp>

#include <fmt/core.h>

#include <cmath>

namespace troupe::detail {

double read_json_real(const JsonToken& token) {
  using Limits = std::numeric_limits<double>;
  if (token.kind == JsonKind::real) return token.real;
  if (token.kind == JsonKind::integer) return static_cast<double>(token.integer);
  if (token.kind == JsonKind::large_integer) return static_cast<double>(token.large_integer);
  if (token.kind == JsonKind::string) {
    if (token.text == "NaN") return Limits::quiet_NaN();
    if (token.text == "Infinity") return Limits::infinity();
    if (token.text == "-Infinity") return -Limits::infinity();
  }
  throw_mismatch(token, "a number");
}

std::int64_t read_json_whole_number(const JsonToken& token) {
  // From here on, a double may have been rounded from another integer.
  constexpr double kFirstInexact = 0x1p53;
  if (token.kind != JsonKind::real || std::abs(token.real) >= kFirstInexact ||
      token.real != std::trunc(token.real))
    throw_mismatch(token, "an integer");
  return static_cast<std::int64_t>(token.real);
}

void throw_out_of_range(const JsonToken& token, std::int64_t lowest, std::uint64_t highest) {
  throw_mismatch(token, fmt::format("an integer from {} to {}", lowest, highest));
}

}  // namespace troupe::detail
