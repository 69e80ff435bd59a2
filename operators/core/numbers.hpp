// A parameter that takes numbers however they are given: as a braced list, or as any range.
#pragma once

#include <initializer_list>
#include <ranges>
#include <vector>

namespace troupe::detail {

struct Numbers {
  Numbers(std::initializer_list<double> list) : values{list} {}
  template <std::ranges::input_range Range>
    requires std::is_arithmetic_v<std::ranges::range_value_t<Range>>
  Numbers(Range&& range) {  // NOLINT(google-explicit-constructor)
    for (const auto value : range) values.push_back(static_cast<double>(value));
  }

  std::vector<double> values;
};

}  // namespace troupe::detail
