// Raw memory: huge-page mappings and unaligned loads.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <system_error>

#include "common/input.hpp"

namespace bench::floor {

inline void check(bool ok, const std::string& what) {
  if (!ok) throw std::system_error(errno, std::generic_category(), what);
}

template <class T>
T load(const char* p) {
  T x;
  std::memcpy(&x, p, sizeof x);
  return x;
}

struct Unmap {
  u64 bytes;
  void operator()(void* p) const { munmap(p, bytes); }
};
template <class T>
using Mapping = std::unique_ptr<T[], Unmap>;

// Zeroed memory on huge pages. What is never touched costs nothing.
template <class T>
Mapping<T> allocate(u64 count) {
  const u64 bytes = ((count * sizeof(T) >> 21) + 1) << 21;
  void* p = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check(p != MAP_FAILED, "mmap");
  madvise(p, bytes, MADV_HUGEPAGE);
  return {static_cast<T*>(p), Unmap{bytes}};
}

}  // namespace bench::floor
