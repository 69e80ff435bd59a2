// Times every operator in nanoseconds per record:  operator_table RECORDS [FILTER] [--troupe.NAME=VALUE...]
#include "table.hpp"

#include "common/input.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <cmath>
#include <filesystem>
#include <regex>

namespace bench {
namespace {

constexpr std::array kSpreadNames{"few", "many", "skewed", "sorted"};

// The best of several runs, or of one that takes long.
std::pair<double, std::int64_t> best_of(const std::function<std::int64_t()>& run) {
  using Clock = std::chrono::steady_clock;
  constexpr double kEnoughSeconds = 0.3;
  constexpr int kMostRuns = 7;
  double best = HUGE_VAL;
  double total = 0;
  std::int64_t count = 0;
  for (int runs = 0; runs < kMostRuns && total < kEnoughSeconds; ++runs) {
    const auto start = Clock::now();
    count = run();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, seconds);
    total += seconds;
  }
  return {best, count};
}

}  // namespace

Table::Table(troupe::Context& context, std::int64_t count, std::string filter)
    : ctx{context},
      records{count},
      filter_{std::move(filter)},
      folder_{std::filesystem::temp_directory_path() / fmt::format("operator-table-{}", getpid())} {
  fmt::print("{:<56} {:>10} {:>10} {:>10} {:>7}\n", "input and operator", "ms", "ns/record", "loop", "ratio");
}

Table::~Table() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::uint64_t Table::number(Spread spread, std::uint64_t index, std::uint64_t total) {
  constexpr std::uint64_t kFewKeys = 100;
  const std::uint64_t random = Stream{0x9E3779B97F4A7C15}(index);
  switch (spread) {
    case Spread::few:
      return random % kFewKeys;
    case Spread::many:
      return random % total;
    case Spread::skewed:  // Zipf, near enough.
      return static_cast<std::uint64_t>(std::pow(total, static_cast<double>(random) * 0x1p-63));
    default:
      return index / 2;
  }
}

bool Table::begin_input(const char* key_type, Spread spread) {
  std::filesystem::remove_all(folder_);
  input_ = fmt::format("{}/{}/", key_type, kSpreadNames[static_cast<int>(spread)]);
  return std::regex_search(input_, std::regex{filter_.substr(0, filter_.rfind('/') + 1)});
}

std::string Table::new_path() { return fmt::format("{}/{}", folder_, ++paths_); }

void Table::time(const char* name, Work work, const std::function<std::int64_t()>& troupe,
                 const std::function<std::int64_t()>& loop) {
  if (!std::regex_search(input_ + name, std::regex{filter_})) return;
  const double per_record = 1e9 / static_cast<double>(records);
  const auto [seconds, count] = best_of(troupe);
  std::string row =
      fmt::format("{:<56} {:>10.3f} {:>10.1f}", input_ + name, seconds * 1e3, seconds * per_record);
  if (loop) {
    const auto [loop_seconds, loop_count] = best_of(loop);
    if (count != loop_count)
      throw troupe::Error{
          fmt::format("{}{}: Troupe gave {} but the loop {}", input_, name, count, loop_count)};
    row += fmt::format(" {:>10.1f} {:>7.2f}", loop_seconds * per_record, seconds / loop_seconds);
    rows_.emplace_back(seconds / loop_seconds / (work == Work::moves ? 2 : 1), row);
  }
  fmt::print("{}\n", row);
  std::fflush(stdout);
}

void Table::print_slowest() const {
  constexpr std::size_t kShown = 5;
  auto rows = rows_;
  std::ranges::sort(rows, std::greater{});
  fmt::print("\n{} of {} cells are within their allowance. The slowest, for theirs:\n",
             std::ranges::count_if(rows, [](const auto& row) { return row.first <= 1; }), rows.size());
  for (std::size_t i = 0; i < std::min(kShown, rows.size()); ++i) fmt::print("{}\n", rows[i].second);
}

}  // namespace bench

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  std::int64_t records = 0;
  std::string filter;
  CLI::App app{"Times every operator beside a plain loop. It also takes --troupe.* flags."};
  app.add_option("records", records)->required()->check(CLI::Range(10, 1'000'000'000));
  app.add_option("filter", filter,
                 "A regular expression for KEY/SPREAD/OPERATOR, such as integer/many/.*join");
  CLI11_PARSE(app, argc, argv);

  bench::Table table{ctx, records, filter};
  bench::time_integers(table);
  bench::time_strings(table);
  bench::time_structs(table);
  table.print_slowest();
}
