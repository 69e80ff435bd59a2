// Sorts 16-byte references (10 key bytes, 36 bits of offset, 12 of length), then gathers the lines.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "floor/shuffle.hpp"
#include "floor/text.hpp"
#include "floor/workloads.hpp"

namespace bench::floor {

std::string sort(const Input& input) {
  constexpr u64 kBuckets = 256, kDigits = 1 << 16, kBuffer = 256 << 10;
  std::filesystem::create_directory(input.output_folder);
  Text text(input.file("sort.txt"));
  Shuffle shuffle;
  parallel([&](int t) {
    Partitions parts(kBuckets, text.size() / 11);
    text.scan(true, [&](const char* p, const char* end) {
      while (p < end) {
        __builtin_prefetch(p + 2048);
        __builtin_prefetch(p + 2048 + 64);
        const u64 length = static_cast<const char*>(std::memchr(p, '\n', end - p)) + 1 - p;
        const u64 head = __builtin_bswap64(load<u64>(p));
        const u64 tail = __builtin_bswap16(load<std::uint16_t>(p + 8));
        parts.add(head >> 56, {head, tail << 48 | u64(p - text.data()) << 12 | length});
        p += length;
      }
    });
    shuffle.parts[t] = std::move(parts);
  });

  std::atomic<u64> next = 0;
  parallel([&](int) {
    std::vector<Pair> refs;
    std::vector<u32> ends;
    std::vector<char> buffer(kBuffer + 4096);
    for (u64 b; (b = next++) < kBuckets;) {
      refs.resize(shuffle.size(b));
      if (refs.empty()) continue;
      ends.assign(kDigits + 1, 0);
      shuffle.for_each(b, [&](Pair p) { ++ends[p.key >> 40 & (kDigits - 1)]; });
      std::partial_sum(ends.begin(), ends.end(), ends.begin());
      shuffle.for_each(b, [&](Pair p) { refs[--ends[p.key >> 40 & (kDigits - 1)]] = p; });
      for (u64 d = 0; d < kDigits; ++d)
        std::sort(refs.begin() + ends[d], refs.begin() + ends[d + 1],
                  [](Pair x, Pair y) { return x.key != y.key ? x.key < y.key : x.value < y.value; });

      const std::string path = fmt::format("{}/part-{:05}", input.output_folder, b);
      const int fd = open(path.c_str(), O_WRONLY | O_CREAT, 0644);
      check(fd >= 0, path);
      const auto line = [&](u64 i) {
        return std::string_view(text.data() + (refs[i].value << 16 >> 28), refs[i].value & 4095);
      };
      for (u64 i = 0, used = 0; i < refs.size(); ++i) {
        const auto ahead = line(std::min(i + 24, refs.size() - 1));
        __builtin_prefetch(ahead.data());
        __builtin_prefetch(ahead.data() + ahead.size() / 2);
        __builtin_prefetch(&ahead.back());
        used += line(i).copy(&buffer[used], 4096);
        if (used >= kBuffer) {  // Whole aligned blocks are the cheapest for the page cache.
          check(write(fd, buffer.data(), kBuffer) == ssize_t(kBuffer), "write");
          std::memcpy(buffer.data(), &buffer[kBuffer], used -= kBuffer);
        }
        if (i + 1 == refs.size()) check(write(fd, buffer.data(), used) == ssize_t(used), "write");
      }
      close(fd);
    }
  });
  return {};
}

}  // namespace bench::floor
