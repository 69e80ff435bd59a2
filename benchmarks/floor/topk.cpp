// Keeps the smallest values in one heap per thread.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/results.hpp"
#include "floor/parallel.hpp"
#include "floor/workloads.hpp"

namespace bench::floor {

std::string topk(const Input& input) {
  constexpr u64 k = 100;
  PerThread<std::vector<u64>> heaps;
  parallel([&](int t) {
    std::vector<u64> heap(k, UINT64_MAX);
    u64 bound = UINT64_MAX;
    for_share(input.n(100e6), t, [&, r = input.stream(6)](u64 i) {
      const u64 y = r(i) % 1000000000039;
      if (y < bound && y % 3 != 0) [[unlikely]] {
        std::ranges::pop_heap(heap);
        heap.back() = y;
        std::ranges::push_heap(heap);
        bound = heap.front();
      }
    });
    heaps[t] = std::move(heap);
  });

  std::vector<u64> best;
  for (const auto& heap : heaps) best.insert(best.end(), heap.begin(), heap.end());
  std::ranges::sort(best);
  best.resize(k);
  return describe_smallest(best);
}

}  // namespace bench::floor
