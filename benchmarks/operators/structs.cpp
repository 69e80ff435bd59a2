#include "cells.hpp"

namespace bench {

struct Place {
  std::int32_t region;
  std::int32_t store;
  auto operator<=>(const Place&) const = default;
};

struct Shelf {
  Place place;
  std::string aisle;
  auto operator<=>(const Shelf&) const = default;
};

struct ShelfHash {
  std::size_t operator()(const Shelf& shelf) const {
    return std::hash<std::string>{}(shelf.aisle) * 31 +
           std::bit_cast<std::uint64_t>(shelf.place) * 0x9E3779B97F4A7C15;
  }
};

void time_structs(Table& table) {
  Cells<Shelf, ShelfHash>::time_all(table, "struct", [](std::uint64_t number) {
    return Shelf{{static_cast<std::int32_t>(number / 10'000), static_cast<std::int32_t>(number / 10 % 1000)},
                 "aisle " + std::to_string(number % 10)};
  });
}

}  // namespace bench
