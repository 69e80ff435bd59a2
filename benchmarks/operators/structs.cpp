#include "cells.hpp"

namespace bench {

struct Place {
  std::int32_t region;
  std::int32_t store;
  auto operator<=>(const Place&) const = default;
};
BOOST_DESCRIBE_STRUCT(Place, (), (region, store))

struct Shelf {
  Place place;
  std::string aisle;
  auto operator<=>(const Shelf&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const Shelf& shelf) {
    return out << "((" << shelf.place.region << ',' << shelf.place.store << ")," << shelf.aisle << ')';
  }
};
BOOST_DESCRIBE_STRUCT(Shelf, (), (place, aisle))

}  // namespace bench

template <>
struct std::hash<bench::Shelf> {
  std::size_t operator()(const bench::Shelf& shelf) const {
    return std::hash<std::string>{}(shelf.aisle) * 31 +
           std::bit_cast<std::uint64_t>(shelf.place) * 0x9E3779B97F4A7C15;
  }
};

void bench::time_structs(Table& table) {
  time_cells<Shelf>(table, "struct", [](std::uint64_t number) {
    return Shelf{{static_cast<std::int32_t>(number / 10'000), static_cast<std::int32_t>(number / 10 % 1000)},
                 "aisle " + std::to_string(number % 10)};
  });
}
