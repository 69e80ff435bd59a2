// Renumbers the vertices densely, builds the in-edges as CSR, and pulls contributions along them.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "floor/parallel.hpp"
#include "floor/tables.hpp"
#include "floor/text.hpp"
#include "floor/workloads.hpp"

namespace bench::floor {

namespace {

u64 parse_decimal(const char* p, u64 length) {
  if (length - 1 >= 8) return std::strtoull(p, nullptr, 10);
  u64 x = (load<u64>(p) & 0x0F0F0F0F0F0F0F0F) << (64 - 8 * length);
  x = (x * 10 + (x >> 8)) & 0x00FF00FF00FF00FF;
  x = (x * 100 + (x >> 16)) & 0x0000FFFF0000FFFF;
  return (x * 10000 + (x >> 32)) & 0xFFFFFFFF;
}

}  // namespace

std::string pagerank(const Input& input) {
  Text text(input.file("pagerank.txt"));
  PerThread<BigTable<u64>> numbering;  // id + 1 -> position in ids + 1
  PerThread<std::vector<u64>> ids;
  PerThread<Mapping<u32>> ends;  // src, dst, src, dst...
  PerThread<u64> end_count;
  parallel([&](int t) {
    BigTable<u64> table;
    std::vector<u64> seen;
    ends[t] = allocate<u32>(text.size() / 2);
    u32* out = ends[t].get();
    u64 keys[kMaxTokensPerFlush + 32] = {}, count = 0;
    const auto add = [&](const char* p, u64 length) { keys[count++] = parse_decimal(p, length) + 1; };
    const auto flush = [&] {
      for (u64 i = 0, end = std::exchange(count, 0); i < end; ++i) {
        table.prefetch(hash(keys[i + 32]));
        u64& position = table.at(keys[i], hash(keys[i]));
        if (!position) seen.push_back(keys[i] - 1), position = seen.size();
        *out++ = position - 1;
      }
    };
    text.scan(false, [&](const char* p, const char* end) { tokenize(p, end, add, flush); });
    end_count[t] = out - ends[t].get();
    numbering[t] = std::move(table);
    ids[t] = std::move(seen);
  });

  // Thread 0's numbering becomes the common one.
  PerThread<std::vector<u32>> renumber;
  for (int t = 1; t < kThreads; ++t) {
    renumber[t].resize(ids[t].size());
    numbering[t].for_each([&](u64 k, u64 local) {
      u64& position = numbering[0].at(k, hash(k));
      if (!position) ids[0].push_back(k - 1), position = ids[0].size();
      renumber[t][local - 1] = position - 1;
    });
  }
  const u64 vertices = ids[0].size();

  PerThread<Mapping<u32>> outs, ins;
  parallel([&](int t) {
    outs[t] = allocate<u32>(vertices), ins[t] = allocate<u32>(vertices);
    const std::span e(ends[t].get(), end_count[t]);
    if (t > 0)
      for (u32& v : e) v = renumber[t][v];
    for (u64 i = 0; i < e.size(); i += 2) ++outs[t][e[i]], ++ins[t][e[i + 1]];
  });
  const auto start = allocate<u32>(vertices + 1), degree = allocate<u32>(vertices);
  u32 edges = 0;
  for (u64 v = 0; v < vertices; start[++v] = edges)
    for (int t = 0; t < kThreads; ++t) degree[v] += outs[t][v], edges += std::exchange(ins[t][v], edges);
  const auto sources = allocate<u32>(edges + 64);
  parallel([&](int t) {
    const std::span e(ends[t].get(), end_count[t]);
    for (u64 i = 0; i < e.size(); i += 2) sources[ins[t][e[i + 1]]++] = e[i];
  });

  const auto rank = allocate<double>(vertices);
  auto share = allocate<double>(vertices), next_share = allocate<double>(vertices);
  for (u64 v = 0; v < vertices; ++v) share[v] = 1.0 / degree[v];
  for (int iteration = 0; iteration < 10; ++iteration, share.swap(next_share)) {
    std::atomic<u64> next = 0;
    parallel([&](int) {
      for (u64 first; (first = next.fetch_add(4096)) < vertices;) {
        for (u64 v = first; v < std::min(first + 4096, vertices); ++v) {
          double sum = 0;
          for (u32 e = start[v]; e < start[v + 1]; ++e) {
            __builtin_prefetch(&share[sources[e + 48]]);
            sum += share[sources[e]];
          }
          rank[v] = 0.15 + 0.85 * sum;
          next_share[v] = rank[v] / degree[v];
        }
      }
    });
  }

  double largest = 0, checksum = 0;
  for (u64 v = 0; v < vertices; ++v) {
    largest = std::max(largest, rank[v]);
    checksum += rank[v] * (ids[0][v] % 1000 + 1);
  }
  return fmt::format("vertices={} max={:.4f} checksum={:.4f}", vertices, largest, checksum / vertices);
}

}  // namespace bench::floor
