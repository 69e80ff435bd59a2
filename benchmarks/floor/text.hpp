// Reads a trusted text file: in runs of whole lines, and in tokens.
#pragma once

#include <emmintrin.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <filesystem>

#include "floor/memory.hpp"

namespace bench::floor {

// A mapped file of '\n'-terminated lines, followed by zeroes so that wide loads may overrun it.
class Text {
 public:
  explicit Text(const std::filesystem::path& path)
      : size_(std::filesystem::file_size(path)), map_(allocate<char>(size_ + 64)) {
    const int fd = open(path.c_str(), O_RDONLY);
    check(fd >= 0 && mmap(map_.get(), size_, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED, path);
    close(fd);
  }
  const char* data() const { return map_.get(); }
  u64 size() const { return size_; }

  // Calls f(begin, end) on runs of whole lines; the threads that call it share out the file.
  template <class F>
  void scan(bool keep_mapped, F f) {
    for (u64 at; (at = next_.fetch_add(kChunk)) < size_;) {
      f(line_at(at), line_at(at + kChunk));
      if (!keep_mapped) madvise(map_.get() + at, std::min(kChunk, size_ - at), MADV_DONTNEED);
    }
  }

 private:
  static constexpr u64 kChunk = 4 << 20;

  const char* line_at(u64 at) const {
    while (at > 0 && at < size_ && map_[at - 1] != '\n') ++at;
    return data() + std::min(at, size_);
  }

  u64 size_;
  Mapping<char> map_;
  std::atomic<u64> next_ = 0;
};

// Calls f(start, length) for each token that a space or newline ends, and flush() every 4 KiB.
template <class F, class Flush>
void tokenize(const char* p, const char* end, F f, Flush flush) {
  for (const char* start = p; p < end; flush()) {
    for (int block = 0; block < 64 && p < end; ++block, p += 64) {
      __builtin_prefetch(p + 4096);
      u64 ends = 0;
      for (int i = 0; i < 64; i += 16) {
        const auto v = load<__m128i>(p + i);
        ends |= u64(_mm_movemask_epi8(_mm_cmpeq_epi8(v, _mm_set1_epi8(' ')) |
                                      _mm_cmpeq_epi8(v, _mm_set1_epi8('\n'))))
                << i;
      }
      if (end - p < 64) ends &= (u64{1} << (end - p)) - 1;
      for (; ends; ends &= ends - 1) {
        const char* stop = p + std::countr_zero(ends);
        f(start, u64(stop - start));
        start = stop + 1;
      }
    }
  }
}
constexpr u64 kMaxTokensPerFlush = 4096;

}  // namespace bench::floor
