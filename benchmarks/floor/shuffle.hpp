// Scatters pairs over partitions that each fit in the cache.
#pragma once

#include <atomic>
#include <utility>
#include <vector>

#include "floor/memory.hpp"
#include "floor/parallel.hpp"
#include "floor/tables.hpp"

namespace bench::floor {

struct Pair {
  u64 key, value;
};

// One thread's pairs, scattered over partitions that are each a list of fixed-size pages.
class Partitions {
 public:
  Partitions() = default;
  Partitions(u64 partitions, u64 max_pairs)
      : memory_(allocate<Pair>(max_pairs + partitions * kPage)), cursor_(partitions), pages_(partitions) {}

  void add(u64 partition, Pair pair) {
    Pair*& at = cursor_[partition];
    if (page_full(at)) [[unlikely]]
      pages_[partition].push_back(at = &memory_[kPage * used_++]);
    __builtin_prefetch(at + 8, 1);
    *at++ = pair;
  }

  template <class F>
  void for_each(u64 partition, F f) const {
    const auto& pages = pages_[partition];
    for (u64 i = 0; i < pages.size(); ++i) {
      const bool last = i + 1 == pages.size();
      const Pair *page = pages[i], *next = pages[i + !last];
      for (u64 j = 0, count = last ? cursor_[partition] - page : kPage; j < count; ++j) {
        __builtin_prefetch(next + j);
        f(page[j]);
      }
    }
  }

  u64 size(u64 partition) const {
    const auto& pages = pages_[partition];
    return pages.empty() ? 0 : (pages.size() - 1) * kPage + (cursor_[partition] - pages.back());
  }

 private:
  static constexpr u64 kPage = 4096 / sizeof(Pair);
  static bool page_full(const Pair* at) { return reinterpret_cast<std::uintptr_t>(at) % 4096 == 0; }

  Mapping<Pair> memory_;
  u64 used_ = 0;
  std::vector<Pair*> cursor_;
  std::vector<std::vector<Pair*>> pages_;
};

struct Shuffle {
  PerThread<Partitions> parts;

  template <class F>
  void for_each(u64 partition, F f) const {
    for (const auto& p : parts) p.for_each(partition, f);
  }
  u64 size(u64 partition) const {
    u64 total = 0;
    for (const auto& p : parts) total += p.size(partition);
    return total;
  }
};

// Generates count pairs and partitions them by the top bits of the key's hash.
constexpr int kHashBits = 10;
template <class F>
Shuffle hash_shuffle(u64 count, F generate) {
  Shuffle shuffle;
  parallel([&](int t) {
    Partitions parts(1 << kHashBits, count);
    for_share(count, t, [&parts, generate](u64 i) {
      const Pair pair = generate(i);
      parts.add(hash(pair.key) >> (64 - kHashBits), pair);
    });
    shuffle.parts[t] = std::move(parts);
  });
  return shuffle;
}

inline Shuffle random_pairs(const Input& input, u64 stream, u64 count, u64 keys) {
  return hash_shuffle(count, [r = input.stream(stream), keys](u64 i) {
    const u64 x = r(i);
    return Pair{key(x % keys), val(x)};
  });
}

// Runs f(partition, total) over all hash partitions. Each thread has its own copy of f.
template <class F>
Total for_partitions(F f) {
  std::atomic<u64> next = 0, rows = 0, checksum = 0;
  parallel([&](int) {
    F mine = f;
    Total total;
    for (u64 p; (p = next++) < 1 << kHashBits;) mine(p, total);
    rows += total.rows;
    checksum += total.checksum;
  });
  return {rows, checksum};
}

}  // namespace bench::floor
