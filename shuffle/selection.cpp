#include <troupe/shuffle/selection.hpp>

#include <bit>
#include <cstring>

namespace troupe::detail {
namespace {

constexpr std::size_t kGroup = 8;
using Lanes = std::uint16_t __attribute__((vector_size(2 * kGroup)));

struct Tables {
  std::uint16_t positions[1 << kGroup][kGroup];  // For each pattern of eight flags, those that are set.
  std::uint8_t counts[1 << kGroup];
};

constexpr Tables kTables = [] {
  Tables tables{};
  for (unsigned pattern = 0; pattern < 1 << kGroup; ++pattern) {
    for (unsigned rest = pattern; rest != 0; rest &= rest - 1) {
      tables.positions[pattern][tables.counts[pattern]++] =
          static_cast<std::uint16_t>(std::countr_zero(rest));
    }
  }
  return tables;
}();

}  // namespace

std::span<const std::uint16_t> select(Flags& flags, std::size_t count, bool wanted, Positions& out) {
  constexpr std::uint64_t kGatherBits = 0x0102040810204080;
  std::fill_n(flags + count, kGroup, !wanted);
  const std::uint64_t flip = wanted ? 0 : 0xFF;
  std::uint16_t* end = out;
  Lanes first{};
  for (std::size_t at = 0; at < count; at += kGroup, first += kGroup) {
    std::uint64_t group = 0;
    std::memcpy(&group, flags + at, kGroup);
    const std::uint64_t pattern = (group * kGatherBits >> 56) ^ flip;
    Lanes positions;
    std::memcpy(&positions, kTables.positions[pattern], sizeof positions);
    positions += first;
    std::memcpy(end, &positions, sizeof positions);
    end += kTables.counts[pattern];
  }
  return {out, end};
}

}  // namespace troupe::detail
