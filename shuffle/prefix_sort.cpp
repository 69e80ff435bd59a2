#include <troupe/shuffle/prefix_sort.hpp>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace troupe::detail {
namespace {

constexpr std::size_t kFewEntries = 24;
constexpr int kMostDigitBits = 13;

void insertion_sort(std::span<SortEntry> entries) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const SortEntry entry = entries[i];
    std::size_t to = i;
    for (; to > 0 && entries[to - 1].prefix > entry.prefix; --to) entries[to] = entries[to - 1];
    entries[to] = entry;
  }
}

// Spreads the entries over the range that their prefixes span, and again within each crowded digit, until
// every entry is within a few places of its own.
void spread(std::span<SortEntry> entries, SortEntry* spare) {
  std::uint64_t least = entries[0].prefix;
  std::uint64_t most = least;
  for (const SortEntry& entry : entries) {
    least = std::min(least, entry.prefix);
    most = std::max(most, entry.prefix);
  }
  if (least == most) return;

  const int digit_bits = std::min(kMostDigitBits, static_cast<int>(std::bit_width(entries.size())) + 1);
  const int shift = std::max(0, static_cast<int>(std::bit_width(most - least)) - digit_bits);
  const auto digit = [=](std::uint64_t prefix) { return (prefix - least) >> shift; };
  std::vector<std::uint32_t> ends(digit(most) + 1);
  for (const SortEntry& entry : entries) ++ends[digit(entry.prefix)];
  std::uint32_t total = 0;
  std::uint32_t largest = 0;
  for (std::uint32_t& end : ends) {
    largest = std::max(largest, end);
    total += std::exchange(end, total);
  }
  for (const SortEntry& entry : entries) spare[ends[digit(entry.prefix)]++] = entry;
  std::copy_n(spare, entries.size(), entries.begin());

  if (shift == 0 || largest <= kFewEntries) return;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : ends) {
    if (end - begin > kFewEntries) spread(entries.subspan(begin, end - begin), spare);
    begin = end;
  }
}

}  // namespace

void sort_by_prefix(std::span<SortEntry> entries, SortEntry* spare) {
  if (std::ranges::is_sorted(entries, {}, &SortEntry::prefix)) return;
  if (entries.size() > kFewEntries) spread(entries, spare);
  insertion_sort(entries);
}

void count_bounds_below(std::span<const std::uint64_t> bounds, std::span<const std::uint64_t> prefixes,
                        std::uint32_t* positions) {
  // One halving step for the whole batch at a time: no branch to mispredict, and no load that waits on
  // another.
  std::fill_n(positions, prefixes.size(), 0);
  for (auto size = static_cast<std::uint32_t>(bounds.size()) + 1; size > 1; size -= size / 2) {
    const std::uint32_t half = size / 2;
    for (std::size_t i = 0; i < prefixes.size(); ++i) {
      positions[i] += half & -static_cast<std::uint32_t>(bounds[positions[i] + half - 1] < prefixes[i]);
    }
  }
}

}  // namespace troupe::detail
