// The common definitions of docs/workloads.md: sizes, random streams, keys and checksums.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

namespace bench {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// Random numbers by index, from splitmix64. A plain value, so a function may capture it.
struct Stream {
  u64 base;

  u64 operator()(u64 i) const {
    u64 z = base + i;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return (z ^ (z >> 31)) >> 1;
  }
};

struct Input {
  double scale = 1;
  u64 seed = 1;
  std::string data_folder;
  std::string output_folder{};  // Does not exist when a run starts.

  u64 n(double size) const { return std::max<u64>(1, std::llround(size * scale)); }
  Stream stream(u64 number) const { return {(seed << 40) + (number << 36) + 0x9E3779B97F4A7C15}; }
  std::string file(const char* name) const { return data_folder + '/' + name; }
};

inline u64 key(u64 j) { return j * 2654435761; }
inline u64 val(u64 x) { return x >> 43; }
inline u64 word_code(std::string_view word) { return word.size() * 65536 + word.front() * 256 + word.back(); }

inline u64 mix(u64 a, u64 b) {
  constexpr u64 m = 1000000007;
  return (a % m + 1) * (b % m + 1) % m;
}

// A count of rows and the sum of their checksum terms.
struct Total {
  u64 rows = 0, checksum = 0;

  void add(u64 term) { ++rows, checksum += term; }
  friend Total operator+(Total a, Total b) { return {a.rows + b.rows, a.checksum + b.checksum}; }
};

}  // namespace bench
