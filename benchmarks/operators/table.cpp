#include "table.hpp"

#include "common/input.hpp"
#include "common/measure.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <regex>

namespace bench {
namespace {

constexpr std::array kSpreadNames{"few", "many", "skewed", "sorted"};

// Up to this size, an operator is judged by its time alone.
constexpr std::int64_t kSmallRecords = 1000;
constexpr double kSmallJobSeconds = 1e-3;

bool may_be_slow_when_small(const std::string& name) {
  return name == "pipe" || name.starts_with("save_") || name == "checkpoint";
}

}  // namespace

Table::Table(troupe::Context& context, Options options)
    : ctx{context},
      records{options.records},
      options_{std::move(options)},
      folder_{std::filesystem::temp_directory_path() / fmt::format("operator-table-{}", getpid())} {
  fmt::print("{:<44} {:>10} {:>10} {:>10} {:>7}\n", "input and operator", "ms", "ns/record", "loop", "ratio");
}

Table::~Table() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

// The best of several runs, or of one that takes long. A first run may be the first to touch its memory.
Table::Timing Table::best_of(const Task& run) {
  constexpr double kEnoughSeconds = 0.4;
  constexpr double kLongSeconds = 3;
  constexpr int kMostRuns = 7;
  Timing best{HUGE_VAL, 0};
  const Stopwatch all;
  for (int runs = 0; runs < kMostRuns && all.seconds() < (runs < 3 ? kLongSeconds : kEnoughSeconds); ++runs) {
    const Stopwatch one;
    best.number = run();
    best.seconds = std::min(best.seconds, one.seconds());
  }
  return best;
}

std::uint64_t Table::key_number(Spread spread, std::int64_t index) const {
  constexpr std::uint64_t kFewKeys = 100;
  const std::uint64_t random = Stream{0x9E3779B97F4A7C15}(index);
  switch (spread) {
    case Spread::few:
      return random % kFewKeys;
    case Spread::many:
      return random % records;
    case Spread::skewed:  // Zipf, near enough.
      return static_cast<std::uint64_t>(std::pow(records, static_cast<double>(random) * 0x1p-63));
    default:
      return index / 2;
  }
}

bool Table::begin_input(const char* key_type, Spread spread) {
  std::filesystem::remove_all(folder_);
  std::filesystem::create_directories(folder_);
  loops_.clear();
  input_ = fmt::format("{}/{}/", key_type, kSpreadNames[static_cast<int>(spread)]);
  return std::regex_search(input_, std::regex{options_.filter.substr(0, options_.filter.rfind('/') + 1)});
}

bool Table::wants(const char* name) const {
  return std::regex_search(input_ + name, std::regex{options_.filter});
}

std::string Table::new_path() { return fmt::format("{}/{}", folder_, ++paths_); }

void Table::time(const char* name, Work work, const Task& troupe, const Loop& loop, std::uint64_t bytes) {
  if (!wants(name)) return;
  const double per_record = 1e9 / static_cast<double>(records);
  const auto [seconds, number] = best_of(troupe);
  std::string row =
      fmt::format("{:<44} {:>10.3f} {:>10.1f}", input_ + name, seconds * 1e3, seconds * per_record);
  std::optional<double> share;
  if (loop.run && has_loops()) {
    if (!loops_.contains(loop.name)) {
      loops_.emplace(loop.name, best_of(loop.run));
      malloc_trim(
          0);  // Or the next cell would pay for merging the millions of nodes that the loop has freed.
    }
    const Timing plain = loops_.at(loop.name);
    if (number != plain.number && !loop.is_random)
      throw troupe::Error{
          fmt::format("{}{}: Troupe gave {} but the loop {}", input_, name, number, plain.number)};
    row += fmt::format(" {:>10.1f} {:>7.2f}", plain.seconds * per_record, seconds / plain.seconds);
    share = seconds / plain.seconds / (work == Work::moves ? 2 : 1);
  }
  if (records <= kSmallRecords) share = may_be_slow_when_small(name) ? 0 : seconds / kSmallJobSeconds;
  if (bytes != 0) row += fmt::format("  {:.0f} MB/s", static_cast<double>(bytes) / 1e6 / seconds);
  if (share) cells_.push_back({*share, row});
  fmt::print("{}\n", row);
  std::fflush(stdout);
}

void Table::print_slowest() const {
  constexpr std::size_t kShown = 5;
  if (cells_.empty()) return;
  auto cells = cells_;
  std::ranges::sort(cells, std::greater{}, &Cell::share_of_allowance);
  fmt::print("\n{} of {} cells are within their allowance. The slowest, for theirs:\n",
             std::ranges::count_if(cells, [](const Cell& cell) { return cell.share_of_allowance <= 1; }),
             cells.size());
  for (std::size_t i = 0; i < std::min(kShown, cells.size()); ++i) fmt::print("{}\n", cells[i].row);
}

}  // namespace bench
