// Groups one side's records by key, in parts that fit in memory, beside another side that only streams past.
// Grouping and every join are built on it.
//
// A part is normally one slice. A slice that is too large is split again, with its commonest key on its own;
// if that key alone is still too large, it is a hot key, whose values are streamed from their runs.
#pragma once

#include <troupe/shuffle/key_table.hpp>
#include <troupe/shuffle/routing.hpp>

namespace troupe::detail {

// Keys in order of first appearance, each with its values in input order.
template <class K, class V>
class GroupTable {
 public:
  // Says whether it is still within its limit.
  bool add(Batch<std::pair<K, V>> batch, Matches& matches) {
    KeyId next_key = keys_.size();
    keys_.look_up(Keys<K>{batch}, matches, std::numeric_limits<std::size_t>::max());
    ids_.insert(ids_.end(), matches.ids, matches.ids + batch.size);
    values_.make_room(batch.size);
    typename Records<V>::Appender out{values_};
    std::size_t bytes = bytes_;
    std::size_t within_limit = within_limit_;
    std::size_t heaviest = heaviest_;
    for (const KeyId* id = matches.ids; auto& record : batch) {
      const bool is_new = *id++ == next_key;
      next_key += is_new;
      within_limit += bytes <= kTableBytes;
      const std::size_t key_bytes = footprint(record.first);
      const std::size_t value_bytes = footprint(record.second);
      heaviest = std::max(heaviest, key_bytes + value_bytes);
      bytes += is_new * key_bytes + value_bytes + kOverheadBytes;
      keep_views(out.add([&] { return extract(record.second, batch.owned); }), arena_);
    }
    bytes_ = bytes;
    within_limit_ = within_limit;
    heaviest_ = heaviest;
    return bytes <= kTableBytes;
  }

  // Brings each key's values together, with one counting sort.
  void seal() {
    if (keys_are_unique()) return;
    ends_.assign(keys_.size() + 1, 0);
    for (const KeyId id : ids_) ++ends_[id + 1];
    for (std::size_t id = 1; id < ends_.size(); ++id) ends_[id] += ends_[id - 1];
    sorted_.reset(values_.size());
    for (std::size_t i = 0; i < ids_.size(); ++i)
      std::construct_at(&sorted_[ends_[ids_[i]]++], std::move(values_[i]));
    sorted_.adopt(ids_.size());
    std::swap(values_, sorted_);
  }

  KeyTable<K>& keys() { return keys_; }
  bool keys_are_unique() const { return keys_.size() == values_.size(); }
  std::size_t heaviest_record() const { return heaviest_; }
  Batch<V> values() const { return values_.batch(); }
  Batch<V> values_of(KeyId id) const {
    if (keys_are_unique()) return {&values_[id], 1, true};
    const std::uint32_t begin = id == 0 ? 0 : ends_[id - 1];
    return {&values_[begin], ends_[id] - begin, true};
  }

  // Before seal(): the records as they came, and the commonest key among those that were within the limit.
  std::size_t size() const { return ids_.size(); }
  KeyId id_at(std::size_t i) const { return ids_[i]; }
  std::pair<const K&, const V&> record_at(std::size_t i) const { return {keys_.key(ids_[i]), values_[i]}; }
  KeyId commonest_key() const {
    std::vector<std::uint32_t> counts(keys_.size());
    for (std::size_t i = 0; i < within_limit_; ++i) ++counts[ids_[i]];
    return static_cast<KeyId>(std::max_element(counts.begin(), counts.end()) - counts.begin());
  }

  void clear() {
    keys_.clear();
    ids_.clear();
    values_.clear();
    sorted_.clear();
    arena_.clear();
    bytes_ = within_limit_ = heaviest_ = 0;
  }

 private:
  static constexpr std::size_t kOverheadBytes = 16;

  KeyTable<K> keys_;
  std::vector<KeyId> ids_;
  std::vector<std::uint32_t> ends_;
  Records<V> values_;
  Records<V> sorted_;
  Arena arena_;
  std::size_t bytes_ = 0;
  std::size_t within_limit_ = 0;
  std::size_t heaviest_ = 0;
};

// `V` is the grouped side's value, and `W` the streamed side's.
template <class K, class V, class W>
class KeyedParts {
 public:
  // There need not be a streamed side.
  KeyedParts(SlicesPtr<std::pair<K, V>> grouped, SlicesPtr<std::pair<K, W>> streamed,
             const Workspace& workspace)
      : workspace_{workspace} {
    levels_.push_back({std::move(grouped), std::move(streamed), {}});
  }

  // Moves to the next part, once the streamed side of this one has been read. False at the end.
  bool advance() {
    while (!levels_.empty()) {
      Level& level = levels_.back();
      slice_ = std::min(level.grouped->peek(), level.streamed ? level.streamed->peek() : kNoBucket);
      if (slice_ == kNoBucket) {
        levels_.pop_back();
      } else if (load(level)) {
        return true;
      } else {
        split(level);
      }
    }
    return false;
  }

  // A hot part's table has one key, whose values are to be read with open_hot() instead.
  bool hot() const { return hot_; }
  auto open_hot() const {
    return std::make_unique<Decoder<std::pair<K, V>>>(levels_.back().runs, workspace_, kLoneKey);
  }
  StoredSize measure_hot() const { return measure_runs(levels_.back().runs, kLoneKey); }
  GroupTable<K, V>& table() { return table_; }
  Matches& matches() { return *matches_; }

  // The streamed side of this part. Empty at its end.
  Batch<std::pair<K, W>> read_streamed() {
    const auto& streamed = levels_.back().streamed;
    return streamed && streamed->peek() == slice_ ? streamed->read() : Batch<std::pair<K, W>>{};
  }

 private:
  static constexpr BucketRange kLoneKey{0, 1};

  struct Level {
    SlicesPtr<std::pair<K, V>> grouped;
    SlicesPtr<std::pair<K, W>> streamed;
    Runs runs;  // The grouped side's, below the first level.
  };

  bool load(Level& level) {
    table_.clear();
    bool fits = true;
    while (fits && level.grouped->peek() == slice_) fits = table_.add(level.grouped->read(), *matches_);
    hot_ = !fits && levels_.size() > 1 && slice_ == kLoneKey.begin;
    if (hot_)
      level.grouped =
          std::make_unique<Decoder<std::pair<K, V>>>(level.runs, workspace_, BucketRange{kLoneKey.end});
    if (fits) table_.seal();
    return fits || hot_;
  }

  [[gnu::noinline]] void split(Level& level) {
    const KeyId lone = table_.commonest_key();
    const std::uint64_t lone_hash = table_.keys().hash(lone);
    const auto bucket_of = [&](const K& key, std::uint64_t hash) {
      const bool is_lone = hash == lone_hash && key_equal(key, table_.keys().key(lone));
      return is_lone ? kLoneKey.begin : kLoneKey.end + sub_slice_of(hash, levels_.size());
    };
    RunWriter writer{workspace_.storage(), 1 + kSubSlices};
    const auto move_rest = [&]<class R>(Slices<R>& from) {
      while (from.peek() == slice_) {
        const Batch<R> batch = from.read();
        writer.add(
            batch.size, [batch](std::size_t i) -> const R& { return batch[i]; },
            [&](std::size_t i) { return bucket_of(batch[i].first, hash_batch_key(batch[i].first)); });
      }
      return writer.finish();
    };

    writer.add(
        table_.size(), [&](std::size_t i) { return table_.record_at(i); },
        [&](std::size_t i) {
          return bucket_of(table_.record_at(i).first, table_.keys().hash(table_.id_at(i)));
        });
    Level finer;
    finer.runs = move_rest(*level.grouped);
    finer.grouped = std::make_unique<Decoder<std::pair<K, V>>>(finer.runs, workspace_);
    if (level.streamed)
      finer.streamed = std::make_unique<Decoder<std::pair<K, W>>>(move_rest(*level.streamed), workspace_);
    levels_.push_back(std::move(finer));
  }

  const Workspace& workspace_;
  std::vector<Level> levels_;
  Bucket slice_ = 0;
  bool hot_ = false;
  GroupTable<K, V> table_;
  std::unique_ptr<Matches> matches_ = std::make_unique_for_overwrite<Matches>();
};

}  // namespace troupe::detail
