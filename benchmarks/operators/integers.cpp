#include "cells.hpp"

namespace bench {

void time_integers(Table& table) {
  Cells<std::int64_t>::time_all(
      table, "integer", [](std::uint64_t number) { return static_cast<std::int64_t>(number * 2654435761); });
}

}  // namespace bench
