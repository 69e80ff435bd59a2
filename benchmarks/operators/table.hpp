// The table of operators: each cell is Troupe's time for one operator and input, beside a plain loop's.
#pragma once

#include <troupe/troupe.hpp>

#include <functional>

namespace bench {

enum class Spread : std::uint8_t { few, many, skewed, sorted };

// What an operator does decides how it may compare with its loop.
enum class Work : std::uint8_t {
  computes,  // It hashes, sorts, parses or aggregates: no slower than the loop.
  moves,     // At most twice the loop's time.
};

class Table {
 public:
  Table(troupe::Context& context, std::int64_t records, std::string filter);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  // Whether the filter could pick any cell of this input. The cells that follow belong to it.
  bool begin_input(const char* key_type, Spread spread);
  // Each side returns a count, and the two must agree. With no loop, only Troupe is timed.
  void time(const char* name, Work work, const std::function<std::int64_t()>& troupe,
            const std::function<std::int64_t()>& loop);
  void print_slowest() const;

  std::uint64_t key_number(Spread spread, std::int64_t index) const { return number(spread, index, records); }
  static std::uint64_t number(Spread spread, std::uint64_t index, std::uint64_t total);
  std::string new_path();

  troupe::Context& ctx;
  const std::int64_t records;

 private:
  std::string filter_;
  std::string input_;
  std::string folder_;
  int paths_ = 0;
  std::vector<std::pair<double, std::string>> rows_;  // With the share of its allowance that each used.
};

void time_integers(Table& table);
void time_strings(Table& table);
void time_structs(Table& table);

}  // namespace bench
