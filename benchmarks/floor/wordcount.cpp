// Counts words in one table per thread, then merges the two.
#include <fmt/core.h>

#include <atomic>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "floor/parallel.hpp"
#include "floor/tables.hpp"
#include "floor/text.hpp"
#include "floor/workloads.hpp"

namespace bench::floor {

namespace {

// A word of up to 16 bytes, padded with zeroes. Longer words take a slow path.
struct Word {
  u64 low, high;
  bool operator==(const Word& w) const { return ((low ^ w.low) | (high ^ w.high)) == 0; }
  friend u64 hash(Word w) {
    return (w.low ^ (w.low >> 29) ^ w.high * 0x9E3779B97F4A7C15) * 0xBF58476D1CE4E5B9;
  }
};

}  // namespace

std::string wordcount(const Input& input) {
  Text text(input.file("wordcount.txt"));
  PerThread<BigTable<Word>> tables;
  PerThread<std::map<std::string, u64>> long_words;
  char ones[32] = {};
  std::memset(ones, -1, 16);

  parallel([&](int t) {
    BigTable<Word> table;
    Word words[kMaxTokensPerFlush];
    u64 hashes[kMaxTokensPerFlush + 32] = {}, count = 0;
    const auto add = [&](const char* p, u64 length) {
      if (length - 1 >= 16) [[unlikely]] {
        if (length) ++long_words[t][std::string(p, length)];
        return;
      }
      const auto w = load<Word>(p), mask = load<Word>(ones + 16 - length);
      words[count] = {w.low & mask.low, w.high & mask.high};
      hashes[count] = hash(words[count]);
      ++count;
    };
    const auto flush = [&] {
      for (u64 i = 0, end = std::exchange(count, 0); i < end; ++i) {
        table.prefetch(hashes[i + 32]);
        ++table.at(words[i], hashes[i]);
      }
    };
    text.scan(false, [&](const char* p, const char* end) { tokenize(p, end, add, flush); });
    tables[t] = std::move(table);
  });

  // Both tables are in hash order, so these look-ups are sequential.
  static_assert(kThreads == 2);
  std::atomic<u64> words = 0, distinct = 0, checksum = 0;
  parallel([&](int t) {
    Total total;
    u64 sum = 0;
    const auto emit = [&](std::string_view w, u64 mine, u64 other) {
      if (t == 1 && other) return;
      sum += mine + other;
      total.add(mix(word_code(w), mine + other));
    };
    tables[t].for_each([&](Word w, u64 count) {
      const char* p = reinterpret_cast<const char*>(&w);
      emit({p, strnlen(p, sizeof w)}, count, tables[1 - t].get(w));
    });
    for (const auto& other = long_words[1 - t]; const auto& [w, count] : long_words[t])
      emit(w, count, other.contains(w) ? other.at(w) : 0);
    words += sum, distinct += total.rows, checksum += total.checksum;
  });
  return fmt::format("words={} distinct={} checksum={}", words.load(), distinct.load(), checksum.load());
}

}  // namespace bench::floor
