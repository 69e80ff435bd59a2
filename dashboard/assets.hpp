// The files of dashboard/page/, which cmake/Dashboard.cmake builds into the library.
#pragma once

#include <optional>
#include <string_view>

namespace troupe::detail {

std::optional<std::string_view> find_asset(std::string_view name);

}  // namespace troupe::detail
