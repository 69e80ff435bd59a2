#include <troupe/operators/files/text_format.hpp>

#include <charconv>
#include <cmath>
#include <sstream>

namespace troupe::detail {
namespace {

std::string_view append_digits(auto number, Writer& out) {
  std::array<char, 64> digits;
  const std::string_view text{digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
  append(text, out);
  return out.view().substr(out.size() - text.size());
}

void append_real(std::floating_point auto number, Writer& out) {
  if (std::isnan(number)) {
    append("NaN", out);
  } else if (std::isinf(number)) {
    append(number < 0 ? "-Infinity" : "Infinity", out);
  } else if (append_digits(number, out).find_first_of(".e") == std::string_view::npos) {
    append(".0", out);
  }
}

}  // namespace

void append_number(std::int64_t number, Writer& out) { append_digits(number, out); }
void append_number(std::uint64_t number, Writer& out) { append_digits(number, out); }
void append_number(float number, Writer& out) { append_real(number, out); }
void append_number(double number, Writer& out) { append_real(number, out); }
void append_number(long double number, Writer& out) { append_real(number, out); }

void append_streamed(const void* value, void (*print)(std::ostream&, const void*), Writer& out) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());  // The driver and its workers may have different global ones.
  print(stream, value);
  append(stream.view(), out);
}

}  // namespace troupe::detail
