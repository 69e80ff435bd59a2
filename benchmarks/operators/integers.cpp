#include "cells.hpp"

namespace bench {

void time_integers(Table& table) {
  time_cells<Number>(table, "integer",
                     [](std::uint64_t number) { return static_cast<std::int64_t>(number * 2654435761); });
}

}  // namespace bench
