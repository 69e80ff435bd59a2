// The table of operators: each cell is Troupe's time for one operator and input, beside a plain loop's.
#pragma once

#include <troupe/troupe.hpp>

#include <functional>
#include <map>

namespace bench {

enum class Spread : std::uint8_t { few, many, skewed, sorted };

// What an operator does decides how it may compare with its loop.
enum class Work : std::uint8_t {
  computes,  // It hashes, sorts, parses or aggregates: no slower than the loop.
  moves,     // At most twice the loop's time.
};

// Does a job, and returns a number by which it is checked, such as the count of its records.
using Task = std::function<std::int64_t()>;

// A plain loop. Several operators may have the same one, which is then timed once.
struct Loop {
  const char* name = nullptr;
  Task run;
  bool is_random = false;  // Its number differs from Troupe's.
};

class Table {
 public:
  struct Options {
    std::int64_t records = 0;
    std::string filter;
    bool without_loops = false;
  };

  Table(troupe::Context& context, Options options);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  // Whether the filter could pick any cell of this input. The cells that follow belong to it.
  bool begin_input(const char* key_type, Spread spread);
  bool wants(const char* name) const;
  bool has_loops() const { return !options_.without_loops; }
  // An operator that does next to nothing for a record has no loop. A reader of files gives their bytes.
  void time(const char* name, Work work, const Task& troupe, const Loop& loop = {}, std::uint64_t bytes = 0);
  void print_slowest() const;

  std::uint64_t key_number(Spread spread, std::int64_t index) const;
  // Where a file or folder may be made. All are removed when the next input begins.
  std::string new_path();

  troupe::Context& ctx;
  const std::int64_t records;

 private:
  struct Timing {
    double seconds;
    std::int64_t number;
  };
  struct Cell {
    double share_of_allowance;
    std::string row;
  };

  static Timing best_of(const Task& run);

  Options options_;
  std::string input_;
  std::string folder_;
  int paths_ = 0;
  std::map<std::string, Timing> loops_;
  std::vector<Cell> cells_;
};

void time_integers(Table& table);
void time_strings(Table& table);
void time_structs(Table& table);

}  // namespace bench
