// Hash tables: one for keys that fit in the cache, and one for keys that do not.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "floor/memory.hpp"

namespace bench::floor {

inline u64 hash(u64 x) {
  const auto product = static_cast<unsigned __int128>(x ^ 0x2D358DCCAA6C78A5) * 0x9E3779B97F4A7C15;
  return (u64(product) ^ u64(product >> 64)) * 0xBF58476D1CE4E5B9;
}

// Numbers keys 0, 1, 2... in order of first appearance. The sparse index keeps probes short.
class Dictionary {
 public:
  u32 id(u64 key) {
    u32& slot = find(key);
    if (slot) return slot - 1;
    keys_.push_back(key);
    slot = keys_.size();
    if (keys_.size() * 8 > index_.size()) grow();
    return keys_.size() - 1;
  }
  u32 id_or(u64 key, u32 missing) {
    const u32 slot = find(key);
    return slot ? slot - 1 : missing;
  }
  const std::vector<u64>& keys() const { return keys_; }
  void clear() {
    keys_.clear();
    std::ranges::fill(index_, 0);
  }

 private:
  u32& find(u64 key) {
    const u64 mask = index_.size() - 1;
    u64 i = hash(key) >> 24 & mask;
    while (index_[i] && keys_[index_[i] - 1] != key) i = (i + 1) & mask;
    return index_[i];
  }
  [[gnu::noinline]] void grow() {
    index_.assign(index_.size() * 2, 0);
    for (u64 i = 0; i < keys_.size(); ++i) find(keys_[i]) = i + 1;
  }

  std::vector<u32> index_ = std::vector<u32>(1024);
  std::vector<u64> keys_;
};

// A linear-probing table too large for the cache: callers prefetch. Key{} marks an empty slot.
template <class Key>
class BigTable {
 public:
  struct Slot {
    Key key;
    u64 value;
  };

  void prefetch(u64 h) const {
    const Slot* home = &slots_[h >> shift_];
    __builtin_prefetch(home);
    __builtin_prefetch(&home[1].value);
  }
  u64& at(Key key, u64 h) {
    Slot* slot = find(key, h);
    if (slot->key == key) [[likely]]
      return slot->value;
    if (++size_ * 2 > capacity()) grow(), slot = find(key, h);
    slot->key = key;
    return slot->value;
  }
  u64 get(Key key) const { return find(key, hash(key))->value; }
  template <class F>
  void for_each(F f) const {
    for (const Slot& slot : std::span(slots_.get(), capacity()))
      if (slot.key != Key{}) f(slot.key, slot.value);
  }

 private:
  u64 capacity() const { return u64{1} << (64 - shift_); }
  Slot* find(Key key, u64 h) const {
    u64 i = h >> shift_;
    while (slots_[i].key != key && slots_[i].key != Key{}) i = (i + 1) & (capacity() - 1);
    return &slots_[i];
  }
  [[gnu::noinline]] void grow() {
    const u64 old_capacity = capacity();
    const auto old = std::exchange(slots_, allocate<Slot>(old_capacity * 4));
    shift_ -= 2;
    for (const Slot& slot : std::span(old.get(), old_capacity))
      if (slot.key != Key{}) *find(slot.key, hash(slot.key)) = slot;
  }

  int shift_ = 64 - 15;
  u64 size_ = 0;
  Mapping<Slot> slots_ = allocate<Slot>(capacity());
};

}  // namespace bench::floor
