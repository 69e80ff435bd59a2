// The parts of the file cells that do not depend on the type of the rows.
#pragma once

#include "table.hpp"

#include <iosfwd>

namespace bench {

// The same rows as Troupe and as the loop save them. Each is saved when its path is first asked for.
struct Saved {
  std::function<std::string()> folder;
  std::function<std::string()> file;
};

Saved time_saving(Table& table, const char* name, std::function<void(const std::string&)> save,
                  std::function<void(std::ofstream&)> loop);
void time_reading(Table& table, const char* name, const Saved& saved,
                  const std::function<std::int64_t(const std::string&)>& read,
                  const std::function<std::int64_t(std::ifstream&)>& loop);

// Everything that reads lines or whole files, and pipe.
void time_text_readers(Table& table, const Saved& text);

}  // namespace bench
