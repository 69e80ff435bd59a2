// Numbers keys 0, 1, 2... in order of first appearance, a batch at a time. Every keyed operator is built on
// it.
//
// A sparse index of 32-bit slots points into a dense array of prints: a small key itself, or a larger key's
// hash. A first pass without branches tries each key's home slot, so its cache misses overlap; only the keys
// that it does not find are then probed one by one.
#pragma once

#include <troupe/messages/hash.hpp>
#include <troupe/shuffle/selection.hpp>

namespace troupe::detail {

using KeyId = std::uint32_t;
inline constexpr KeyId kAbsent = std::numeric_limits<KeyId>::max();

// The keys of some pairs, whatever their values are.
template <class K>
class Keys {
 public:
  template <class V>
  explicit Keys(Batch<std::pair<K, V>> batch)
      : first_{reinterpret_cast<const char*>(&batch.data->first)},
        stride_{sizeof *batch.data},
        size_{batch.size} {}

  const K& operator[](std::size_t i) const { return *reinterpret_cast<const K*>(first_ + i * stride_); }
  std::size_t size() const { return size_; }
  // Flat records are read where they lie in a run, which is seldom in the cache.
  void prefetch_after(std::size_t i) const { __builtin_prefetch(first_ + i * stride_ + 1024); }

 private:
  const char* first_;
  std::size_t stride_;
  std::size_t size_;
};

// What a look-up found, by position in the batch.
struct Matches {
  // The positions whose key is in the table, and those whose key is not.
  std::span<const std::uint16_t> found(std::size_t count) {
    return select(is_absent, count, false, lists[0]);
  }
  std::span<const std::uint16_t> absent(std::size_t count) {
    return select(is_absent, count, true, lists[1]);
  }

  KeyId ids[kBatchRecords];
  std::uint64_t hashes[kBatchRecords];
  Flags is_absent;
  bool any_absent;
  Positions admitted;  // Where each new key first stands, in order of id.
  Positions lists[2];
};

template <class K>
struct KeyPrint {
  static constexpr bool kIsKey =
      shape_of<K> == Shape::number && !std::is_floating_point_v<K> && sizeof(K) <= 8;

  static KeyPrint of(const K& key) {
    if constexpr (kIsKey)
      return {static_cast<std::uint64_t>(key)};
    else
      return {hash_key(key)};
  }

  std::uint64_t hash() const { return kIsKey ? hash_word(bits) : bits; }
  bool is_whole_key() const { return kIsKey; }
  bool operator==(const KeyPrint&) const = default;

  std::uint64_t bits;
};

template <class K>
  requires(shape_of<K> == Shape::text)
struct KeyPrint<K> {
  static constexpr std::uint64_t kLong = ~std::uint64_t{0};

  static KeyPrint of(const K& key) {
    if (key.size() > ShortText::kMaxSize) return {{checksum(key), kLong}};
    return {std::same_as<K, std::string_view> ? ShortText::from_padded(key) : ShortText::from(key)};
  }

  std::uint64_t hash() const { return is_whole_key() ? text.hash() : text.low; }
  bool is_whole_key() const { return text.high != kLong; }
  bool operator==(const KeyPrint& other) const {
    return ((text.low ^ other.text.low) | (text.high ^ other.text.high)) == 0;
  }

  ShortText text;
};

template <class K>
class KeyTable {
 public:
  // Each key counts for `extra_bytes` more, which is what its owner keeps beside it.
  explicit KeyTable(std::size_t extra_bytes = 0)
      : bytes_per_key_{sizeof(Print) + kSparseness * sizeof(KeyId) + extra_bytes} {
    prints_.emplace();
  }

  // Fills in `matches`. A new key is admitted while the table is below `byte_limit`.
  void look_up(Keys<K> keys, Matches& matches, std::size_t byte_limit);

  std::size_t size() const { return keys_.size(); }
  K& key(KeyId id) const { return keys_[id]; }
  std::uint64_t hash(KeyId id) const { return prints_[id + 1].hash(); }

  void clear();

 private:
  using Print = KeyPrint<K>;
  static constexpr std::size_t kSparseness = 4;
  static constexpr std::size_t kFirstSlots = 64;
  static constexpr std::size_t kNearestSlots = 8 << 10;  // They fit the first cache, and need no prefetching.
  static constexpr std::size_t kCachedSlots = 32 << 10;

  [[gnu::always_inline]] KeyId probe(const K& key, Print print, std::uint64_t hash, std::size_t byte_limit) {
    const std::size_t mask = index_.size() - 1;
    std::size_t at = hash & mask;
    for (KeyId slot = 0; (slot = index_[at]) != 0; at = (at + 1) & mask) {
      if (prints_[slot] == print && (print.is_whole_key() || key_equal(keys_[slot - 1], key)))
        return slot - 1;
    }
    if (bytes_ >= byte_limit) return kAbsent;
    keep_views(keys_.emplace(key), arena_);
    prints_.emplace(print);
    bytes_ += bytes_per_key_ + footprint(key);
    index_[at] = static_cast<KeyId>(size());
    if (slots_for(size()) > index_.size()) [[unlikely]]
      grow();
    return static_cast<KeyId>(size() - 1);
  }

  // A small table can afford to be sparser, so that fewer keys are pushed out of their home slots.
  static std::size_t slots_for(std::size_t keys) {
    return std::max(keys * kSparseness, std::min(keys * 4 * kSparseness, kCachedSlots));
  }
  void grow();

  std::vector<KeyId> index_ = std::vector<KeyId>(kFirstSlots);  // A key's id plus one, or zero.
  Records<Print> prints_;                                       // By slot value, so the first is unused.
  Records<K> keys_;
  Arena arena_;
  std::size_t bytes_per_key_;
  std::size_t bytes_ = 0;
};

template <class K>
void KeyTable<K>::look_up(Keys<K> keys, Matches& matches, std::size_t byte_limit) {
  const KeyId* index = index_.data();
  const Print* known = prints_.begin();
  const std::size_t mask = index_.size() - 1;
  const std::size_t count = keys.size();
  Print prints[kBatchRecords];
  Flags settled;
  // Once the table is full, an empty home slot settles the matter too.
  const auto try_home = [&, full = bytes_ >= byte_limit](std::size_t i, Print print, KeyId slot) {
    bool hit = (slot != 0) & (known[slot] == print);
    if (!print.is_whole_key() && hit) hit = key_equal(keys_[slot - 1], keys[i]);
    matches.ids[i] = slot - 1;
    settled[i] = hit | (matches.is_absent[i] = full & (slot == 0));
  };
  if (index_.size() <= kNearestSlots) {
    for (std::size_t i = 0; i < count; ++i) {
      keys.prefetch_after(i);
      const Print print = prints[i] = Print::of(keys[i]);
      try_home(i, print, index[(matches.hashes[i] = print.hash()) & mask]);
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      keys.prefetch_after(i);
      prints[i] = Print::of(keys[i]);
      __builtin_prefetch(&index[(matches.hashes[i] = prints[i].hash()) & mask]);
    }
    for (std::size_t i = 0; i < count; ++i)
      __builtin_prefetch(&known[matches.ids[i] = index[matches.hashes[i] & mask]]);
    for (std::size_t i = 0; i < count; ++i) try_home(i, prints[i], matches.ids[i]);
  }

  const std::size_t old_size = size();
  for (const std::uint16_t i : select(settled, count, false, matches.lists[0])) {
    matches.admitted[size() - old_size] = i;
    matches.is_absent[i] =
        (matches.ids[i] = probe(keys[i], prints[i], matches.hashes[i], byte_limit)) == kAbsent;
  }
  matches.any_absent = bytes_ >= byte_limit && std::memchr(matches.is_absent, 1, count) != nullptr;
}

template <class K>
void KeyTable<K>::clear() {
  // The next slice is likely to be like this one.
  index_.assign(std::max(kFirstSlots, std::bit_ceil(slots_for(size()))), 0);
  prints_.clear();
  prints_.emplace();
  keys_.clear();
  arena_.clear();
  bytes_ = 0;
}

template <class K>
[[gnu::noinline]] void KeyTable<K>::grow() {
  index_.assign(index_.size() * 2, 0);
  const std::size_t mask = index_.size() - 1;
  for (KeyId id = 0; id < size(); ++id) {
    std::size_t at = hash(id) & mask;
    while (index_[at] != 0) at = (at + 1) & mask;
    index_[at] = id + 1;
  }
}

// The commonest keys are compiled once, optimised, in the library.
extern template class KeyTable<int>;
extern template class KeyTable<long>;
extern template class KeyTable<unsigned long>;
extern template class KeyTable<std::string>;
extern template class KeyTable<std::string_view>;

}  // namespace troupe::detail
