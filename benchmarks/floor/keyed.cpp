// reduce, group and join: shuffle by hash, then work on one partition at a time in the cache.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/median.hpp"
#include "floor/shuffle.hpp"
#include "floor/workloads.hpp"

namespace bench::floor {

namespace {

// One partition's values, contiguous per key.
class Groups {
 public:
  Dictionary dictionary;

  void build(const Shuffle& shuffle, u64 partition) {
    const u64 size = shuffle.size(partition);
    dictionary.clear();
    ids_.resize(size);
    values_.resize(size);
    u32* id = ids_.data();
    shuffle.for_each(partition, [&](Pair p) { *id++ = dictionary.id(p.key); });
    start_.assign(dictionary.keys().size() + 2, 0);  // The last group is empty.
    for (u32 g : ids_) ++start_[g];
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    id = ids_.data();
    shuffle.for_each(partition, [&](Pair p) { values_[--start_[*id++]] = p.value; });
  }
  std::span<u64> values(u32 id) { return {values_.data() + start_[id], start_[id + 1] - start_[id]}; }
  std::span<u64> find(u64 key) { return values(dictionary.id_or(key, dictionary.keys().size())); }

 private:
  std::vector<u32> ids_, start_;
  std::vector<u64> values_;
};

}  // namespace

std::string reduce(const Input& input) {
  const Shuffle shuffle = random_pairs(input, 1, input.n(30e6), input.n(5e6));
  const Total total =
      for_partitions([&, dictionary = Dictionary(), sums = std::vector<u64>()](u64 p, Total& out) mutable {
        dictionary.clear();
        sums.resize(std::max(sums.size(), shuffle.size(p)));
        shuffle.for_each(p, [&](Pair pair) { sums[dictionary.id(pair.key)] += pair.value; });
        for (u64 id = 0; u64 k : dictionary.keys()) out.add(mix(k, std::exchange(sums[id++], 0)));
      });
  return fmt::format("keys={} checksum={}", total.rows, total.checksum);
}

std::string group(const Input& input) {
  const Shuffle shuffle = random_pairs(input, 2, input.n(20e6), input.n(1e6));
  const Total total =
      for_partitions([&, groups = Groups(), scratch = std::vector<u64>()](u64 p, Total& out) mutable {
        groups.build(shuffle, p);
        for (u32 id = 0; u64 k : groups.dictionary.keys()) {
          const auto values = groups.values(id++);
          out.add(mix(k, lower_median(values, scratch)));
        }
      });
  return fmt::format("keys={} checksum={}", total.rows, total.checksum);
}

std::string join(const Input& input) {
  const Shuffle left = random_pairs(input, 3, input.n(10e6), input.n(2.5e6));
  const Shuffle right =
      hash_shuffle(input.n(2e6), [r = input.stream(4)](u64 j) { return Pair{key(j), val(r(j))}; });
  const Total total = for_partitions([&, groups = Groups()](u64 p, Total& out) mutable {
    groups.build(right, p);
    left.for_each(p, [&](Pair a) {
      for (u64 b : groups.find(a.key)) out.add(mix(a.key + a.value, b));
    });
  });
  return fmt::format("rows={} checksum={}", total.rows, total.checksum);
}

}  // namespace bench::floor
