#include "common/results.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace bench {

std::string describe_sorted_output(const std::string& folder) {
  std::set<std::filesystem::path> parts;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    if (entry.path().filename().string().starts_with("part-")) parts.insert(entry.path());

  Total total;
  bool sorted = true;
  std::string line, previous;
  for (const auto& part : parts) {
    for (std::ifstream in(part, std::ios::binary); std::getline(in, line); line.swap(previous)) {
      u32 fnv = 2166136261;
      for (unsigned char c : line) fnv = (fnv ^ c) * 16777619;
      total.add(fnv);
      sorted &= previous.compare(0, 10, line, 0, 10) <= 0;
    }
  }
  return fmt::format("lines={} sorted={} checksum={}", total.rows, sorted, total.checksum);
}

std::string describe_smallest(std::span<const u64> smallest) {
  u64 checksum = 0;
  for (u64 p = 0; p < smallest.size(); ++p) checksum += (p + 1) * smallest[p];
  return fmt::format("first={} last={} checksum={}", smallest.front(), smallest.back(), checksum);
}

}  // namespace bench
