// Cutting the keys into ranges of about equal weight: sample each partition, pick bounds, place keys by them.
// Each partition's range is cut further into slices that sort within the cache.
#pragma once

#include <troupe/shuffle/routing.hpp>
#include <troupe/shuffle/sorter.hpp>

namespace troupe::detail {

// One partition's sample. `Key` owns its text.
template <class Key>
struct KeySample {
  std::uint64_t records = 0;
  std::uint64_t bytes_each = 0;
  std::vector<Key> keys;
};

// Takes one key at random from each stretch of records. When it has too many, the stretches double.
template <class K, class V>
KeySample<Owned<K>> sample_keys(Cursor<std::pair<K, V>>& input, std::size_t most_keys, std::uint64_t seed) {
  KeySample<Owned<K>> sample;
  auto& keys = sample.keys;
  std::uint64_t stretch = 1;
  std::uint64_t next = 0;
  std::uint64_t taken = 0;
  std::size_t key_bytes = 0;
  drain(input, [&](Batch<std::pair<K, V>> batch) {
    for (; next < sample.records + batch.size;
         next = keys.size() * stretch + hash_word(taken, seed) % stretch) {
      const auto& record = batch[next - sample.records];
      keys.push_back(to_owned(record.first));
      key_bytes += footprint(record.first);
      sample.bytes_each += footprint(record);
      ++taken;
      if (keys.size() % 2 != 0 || (keys.size() < most_keys && key_bytes < kBatchBytes)) continue;
      std::vector<Owned<K>> half;
      for (std::size_t i = 0; i < keys.size(); i += 2)
        half.push_back(std::move(keys[i + hash_word(taken + i, seed) % 2]));
      keys = std::move(half);
      key_bytes /= 2;
      stretch *= 2;
    }
    sample.records += batch.size;
  });
  sample.bytes_each /= std::max<std::uint64_t>(taken, 1);
  return sample;
}

// Bucket i takes the keys after bound i - 1, up to and including bound i.
template <class Key>
struct RangeBounds {
  Bucket slices = 1;  // First, so that it can be read without knowing the key's type.
  bool ascending = true;
  std::vector<Key> bounds;
};

template <class Key>
RangeBounds<Key> choose_bounds(const std::vector<KeySample<Key>>& samples, PartitionIndex partitions,
                               SortOrder order) {
  constexpr std::uint64_t kSliceBytes = 256 << 10;
  Records<Key> keys;
  std::vector<double> weights;
  std::vector<SortEntry> entries;
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  for (const KeySample<Key>& sample : samples) {
    records += sample.records;
    bytes += sample.records * sample.bytes_each;
    for (const Key& key : sample.keys) {
      entries.push_back({order.prefix(key), static_cast<std::uint32_t>(keys.size())});
      keys.emplace(key);
      weights.push_back(static_cast<double>(sample.records) / static_cast<double>(sample.keys.size()));
    }
  }
  std::sort(entries.begin(), entries.end(), [&](SortEntry a, SortEntry b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : order.before(keys[a.index], keys[b.index]);
  });

  // More buckets than usual make smaller pieces, which still costs less than a merge in every slice.
  const std::uint64_t usual = Slicing::by_hash(partitions).slices;
  const std::uint64_t most = std::clamp(bytes / partitions / (kTableBytes / 2), usual, 4 * usual);
  const auto slices = std::clamp<std::uint64_t>(bytes / partitions / kSliceBytes, 1, most);
  RangeBounds<Key> result{static_cast<Bucket>(slices), order.ascending, {}};
  const std::size_t buckets = partitions * slices;
  const double share = static_cast<double>(records) / static_cast<double>(buckets);
  double weight = 0;
  for (const SortEntry entry : entries) {
    weight += weights[entry.index];
    while (result.bounds.size() + 1 < buckets &&
           weight >= share * static_cast<double>(result.bounds.size() + 1)) {
      result.bounds.push_back(keys[entry.index]);
    }
  }
  return result;
}

template <class K>
class RangePlacer final : public KeyPlacer<K> {
 public:
  explicit RangePlacer(RangeBounds<K> ranges) : ranges_{std::move(ranges)}, order_{ranges_.ascending} {
    for (const K& bound : ranges_.bounds) prefixes_.push_back(order_.prefix(bound));
  }

  PartitionIndex partition_of(const K& key) override {
    return search(key, 0, prefixes_.size()) / ranges_.slices;
  }

  template <class V>
  void write(RunWriter& writer, Batch<std::pair<K, V>> batch) const {
    std::uint64_t prefixes[kBatchRecords];
    Bucket buckets[kBatchRecords];
    for (std::size_t i = 0; i < batch.size; ++i) prefixes[i] = order_.prefix(batch[i].first);
    count_bounds_below(prefixes_, {prefixes, batch.size}, buckets);
    if constexpr (!prefix_is_whole_key<K>) {
      for (std::size_t i = 0; i < batch.size; ++i) {
        if (buckets[i] == prefixes_.size() || prefixes_[buckets[i]] != prefixes[i]) continue;
        const auto tied_end = std::upper_bound(prefixes_.begin() + buckets[i], prefixes_.end(), prefixes[i]);
        buckets[i] = search(batch[i].first, buckets[i], tied_end - prefixes_.begin());
      }
    }
    writer.add(
        batch.size, [batch](std::size_t i) -> const auto& { return batch[i]; },
        [&buckets](std::size_t i) { return buckets[i]; });
  }

 private:
  Bucket search(const K& key, std::ptrdiff_t begin, std::ptrdiff_t end) const {
    const auto first = ranges_.bounds.begin();
    const auto before_key = [&](const K& bound) { return order_.before(bound, key); };
    return static_cast<Bucket>(std::partition_point(first + begin, first + end, before_key) - first);
  }

  RangeBounds<K> ranges_;
  SortOrder order_;
  std::vector<std::uint64_t> prefixes_;
};

}  // namespace troupe::detail
