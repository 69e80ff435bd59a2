#include "cells.hpp"

#include <fmt/core.h>

namespace bench {

void time_strings(Table& table) {
  time_cells<std::string>(table, "short", [](std::uint64_t number) { return fmt::format("w{:08}", number); });
  time_cells<std::string>(table, "long", [](std::uint64_t number) {
    return fmt::format("https://www.example.com/catalogue/items/{:09}?view=full&language=en", number);
  });
}

}  // namespace bench
