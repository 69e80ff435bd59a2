// Compares sixteen bytes at once, on any little-endian processor: `bits_of(load_lanes(p) == '\n')` has bit i
// set where p[i] is a line feed.
#pragma once

#include <cstdint>
#include <cstring>

namespace troupe::detail {

inline constexpr int kLaneCount = 16;
using ByteLanes [[gnu::vector_size(kLaneCount)]] = unsigned char;

inline ByteLanes load_lanes(const char* bytes) {
  ByteLanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

// One bit for each lane of a comparison's result.
inline std::uint64_t bits_of(auto matches) {
#ifdef __SSE2__
  using Chars [[gnu::vector_size(kLaneCount)]] = char;
  return static_cast<unsigned>(__builtin_ia32_pmovmskb128(__builtin_bit_cast(Chars, matches)));
#else
  using Halves [[gnu::vector_size(kLaneCount)]] = std::uint64_t;
  // Each byte keeps a different bit, and the product adds them up in the top byte.
  const Halves bits = ((__builtin_bit_cast(Halves, matches) & 0x8040201008040201) * 0x0101010101010101) >> 56;
  return bits[0] | bits[1] << 8;
#endif
}

}  // namespace troupe::detail
