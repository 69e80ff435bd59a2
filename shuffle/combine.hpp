// Combining values by key: the map side's combiner, and the reducer that carries on its folds.
//
// A Fold gives `State create(const V&)`, `add(State&, const V&)` and `merge(State&, State&&)`. For each key,
// the values of one map partition are folded in input order, starting with one create(), and the partitions'
// states are merged in partition order. That holds wherever the folding happens.
#pragma once

#include <troupe/shuffle/key_table.hpp>
#include <troupe/shuffle/routing.hpp>

#include <ranges>
#include <span>

namespace troupe::detail {

// States that own heap memory are measured this often, in records.
template <class State>
inline constexpr std::size_t fold_stride = std::is_trivially_destructible_v<State> ? kBatchRecords : 16;

// Combines what it can in a bounded table. Keys that find the table full travel raw, and if too few records
// find their key, it stops looking. Each decision falls at a fixed record, whatever the batches.
template <class K, class V, class Fold>
class Combiner {
 public:
  using State = typename Fold::State;

  Combiner(Fold& fold, Router<K>& router, RunWriter& writer, PartitionIndex origin)
      : fold_{fold}, router_{router}, writer_{writer}, origin_{origin} {
    writer_.set_tag({origin_, false});
  }

  void add(Batch<std::pair<K, V>> batch) {
    while (active_ && !batch.empty()) {
      const auto part = batch.take_front(fold_stride<State> - seen_ % fold_stride<State>);
      combine(part);
      seen_ += part.size;
      if (seen_ % fold_stride<State> == 0 && (outgrown() || unprofitable())) finish();
    }
    if (!batch.empty()) router_.write(writer_, batch);
  }

  // Writes out the states. Whatever follows travels raw.
  [[gnu::noinline]] void finish() {
    if (!std::exchange(active_, false)) return;
    writer_.set_tag({origin_, true});
    for (KeyId first = 0; first < states_.size(); first += kBatchRecords) {
      router_.write(
          writer_, std::min(kBatchRecords, states_.size() - first),
          [&](std::size_t i) {
            return std::pair<const K&, const State&>{table_.key(first + i), states_[first + i]};
          },
          [&](std::size_t i) { return table_.hash(first + i); });
    }
    writer_.set_tag({origin_, false});
    table_ = KeyTable<K>{};
    states_ = Records<State>{};
  }

 private:
  static constexpr std::size_t kWindow = 32 * kBatchRecords;

  void combine(Batch<std::pair<K, V>> part) {
    Matches& matches = *matches_;
    const std::size_t keys_before = table_.size();
    table_.look_up(Keys<K>{part}, matches, kTableBytes);
    misses_ += table_.size() - keys_before;
    if (!matches.any_absent) return fold_all(part, std::views::iota(std::size_t{0}, part.size));
    fold_all(part, matches.found(part.size));
    const auto raw = matches.absent(part.size);
    misses_ += raw.size();
    router_.write(
        writer_, raw.size(), [=](std::size_t i) -> const auto& { return part[raw[i]]; },
        [&](std::size_t i) { return matches.hashes[raw[i]]; });
  }

  template <class Places>
  void fold_all(Batch<std::pair<K, V>> part, Places places) {
    const KeyId* ids = matches_->ids;
    if (std::is_trivially_destructible_v<State> && states_.size() == table_.size()) {
      for (State* states = states_.begin(); const std::size_t i : places)
        fold_.add(states[ids[i]], part[i].second);
    } else {
      for (const std::size_t i : places) fold(ids[i], part[i].second);
    }
  }

  void fold(KeyId id, const V& value) {
    const bool is_new = id == states_.size();
    if (is_new) {
      states_.emplace(fold_.create(value));
    } else {
      fold_.add(states_[id], value);
    }
    if constexpr (!std::is_trivially_destructible_v<State>)
      growth_ += is_new ? heap_bytes(states_[id]) : footprint(value);
  }

  // States may grow with their input. Walking them all is put off until they could have grown by much.
  bool outgrown() {
    if (growth_ < kTableBytes / 2) return false;
    growth_ = 0;
    std::size_t bytes = 0;
    for (const State& state : states_) bytes += heap_bytes(state);
    return bytes > kTableBytes / 2;
  }

  // In the first window most keys are new even when there are few, so it needs stronger evidence.
  bool unprofitable() {
    if (seen_ % kWindow != 0) return false;
    return std::exchange(misses_, 0) * 100 > kWindow * (seen_ == kWindow ? 80 : 55);
  }

  Fold& fold_;
  Router<K>& router_;
  RunWriter& writer_;
  PartitionIndex origin_;
  KeyTable<K> table_{sizeof(State)};
  Records<State> states_;
  std::unique_ptr<Matches> matches_ = std::make_unique_for_overwrite<Matches>();
  bool active_ = true;
  std::size_t seen_ = 0;
  std::size_t misses_ = 0;
  std::size_t growth_ = 0;
};

// The positions in a batch whose keys were already in the table, by what their values are to do.
struct Turns {
  std::span<const std::uint16_t> starting;  // The first of its map partition for that key.
  std::span<const std::uint16_t> continuing;
};
// Keys from `old_keys` on were admitted by this batch. With no `origins`, partitions are not told apart.
Turns sort_turns(Matches& matches, std::size_t count, std::size_t old_keys, std::size_t keys,
                 std::vector<PartitionIndex>* origins, PartitionIndex origin);

// The reduce side: one record for each key, slice by slice, in order of first appearance. Keys that find the
// table full are set aside in finer slices, and come after the rest of their slice. `C` is State, with views.
template <class K, class V, class C, class Fold>
class CombineCursor final : public Cursor<std::pair<K, C>> {
 public:
  using State = typename Fold::State;

  CombineCursor(PieceReader pieces, Fold fold, const Workspace& workspace)
      : fold_{std::move(fold)}, workspace_{workspace} {
    levels_.push_back(std::move(pieces));
  }

  Batch<std::pair<K, C>> next(std::size_t /*wanted*/) override {
    out_.clear();
    arena_.clear();
    if (emitted_ == states_.size() && !fold_next_slice()) return {};
    const std::size_t end = std::min(states_.size(), emitted_ + batch_capacity<std::pair<K, C>>);
    out_.make_room(end - emitted_);
    {
      typename Records<std::pair<K, C>>::Appender out{out_};
      for (std::size_t id = std::exchange(emitted_, end); id < end; ++id) {
        auto& record = out.add([&] {
          return std::pair<K, C>{K(std::move(table_.key(id))), convert<C>(std::move(result_of(id)))};
        });
        keep_views(record.second, arena_);
      }
    }
    return out_.batch();
  }

 private:
  // A string is made once for each key, not for each record.
  using Key = std::conditional_t<std::same_as<K, std::string>, std::string_view, K>;
  // Where merging is exact and is the same as adding, one running state gives the same answer.
  static constexpr bool kOneState = Fold::kExactlyAssociative;

  bool fold_next_slice() {
    while (!levels_.empty() && levels_.back().peek() == kNoBucket) levels_.pop_back();
    if (levels_.empty()) return false;
    table_.clear();
    states_.clear();
    earlier_.clear();
    emitted_ = state_bytes_ = 0;

    PieceReader& pieces = levels_.back();
    for (const Bucket slice = pieces.peek(); pieces.peek() == slice;) {
      if (pieces.tag().combined) {
        fold_batch<true>(pieces.read(combined_), pieces.tag());
      } else {
        fold_batch<false>(pieces.read(raw_), pieces.tag());
      }
    }
    if (overflow_) {
      levels_.emplace_back(read_runs(overflow_->finish()), workspace_);
      overflow_.reset();
    }
    return true;
  }

  template <bool kCombined, class Value>
  void fold_batch(Batch<std::pair<Key, Value>> batch, RunTag tag) {
    while (!batch.empty()) {
      const auto part = batch.take_front(fold_stride<State>);
      table_.look_up(Keys<Key>{part}, *matches_, kTableBytes - std::min(state_bytes_, kTableBytes));
      fold_part<kCombined>(part, tag.origin);
      if (matches_->any_absent) [[unlikely]]
        set_aside(part, tag);
    }
  }

  // Whether a value starts a fold or carries one on is as good as random, so the two kinds get a loop each.
  template <bool kCombined, class Value>
  void fold_part(Batch<std::pair<Key, Value>> part, PartitionIndex origin) {
    // A combined value is either flat or freshly decoded, so it may be moved from.
    const auto start = [&](std::size_t i) -> State {
      if constexpr (kCombined)
        return std::move(part[i].second);
      else
        return fold_.create(part[i].second);
    };
    const KeyId* ids = matches_->ids;
    const std::size_t old_keys = states_.size();
    for (std::size_t id = old_keys; id < table_.size(); ++id) {
      state_bytes_ += heap_bytes(states_.emplace(start(matches_->admitted[id - old_keys])));
    }
    const Turns turns =
        sort_turns(*matches_, part.size, old_keys, table_.size(), kOneState ? nullptr : &origins_, origin);

    State* states = states_.begin();
    if constexpr (!kOneState) {
      while (earlier_.size() < states_.size()) earlier_.emplace();
      for (const std::size_t i : turns.starting) {
        close_partition(ids[i]);
        states[ids[i]] = start(i);
      }
    }
    for (const std::size_t i : turns.continuing) {
      if constexpr (kCombined)
        fold_.merge(states[ids[i]], start(i));
      else
        fold_.add(states[ids[i]], part[i].second);
    }
  }

  void close_partition(std::size_t id) {
    if (earlier_[id]) {
      fold_.merge(*earlier_[id], std::move(states_[id]));
    } else {
      earlier_[id].emplace(std::move(states_[id]));
    }
  }

  State& result_of(std::size_t id) {
    if constexpr (!kOneState) {
      if (earlier_[id]) return close_partition(id), *earlier_[id];
    }
    return states_[id];
  }

  template <class R>
  [[gnu::noinline]] void set_aside(Batch<R> part, RunTag tag) {
    Matches& matches = *matches_;
    const auto aside = matches.absent(part.size);
    if (!overflow_) overflow_.emplace(workspace_.storage(), kSubSlices);
    overflow_->set_tag(tag);
    overflow_->add(
        aside.size(), [&](std::size_t i) -> const R& { return part[aside[i]]; },
        [&](std::size_t i) { return sub_slice_of(matches.hashes[aside[i]], levels_.size()); });
  }

  Fold fold_;
  const Workspace& workspace_;
  std::vector<PieceReader> levels_;
  std::optional<RunWriter> overflow_;
  Records<std::pair<Key, V>> raw_;
  Records<std::pair<Key, State>> combined_;
  std::unique_ptr<Matches> matches_ = std::make_unique_for_overwrite<Matches>();

  KeyTable<Key> table_{(kOneState ? 1 : 2) * sizeof(State)};
  Records<State> states_;                  // The fold of each key's latest map partition,
  std::vector<PartitionIndex> origins_;    // which one that is,
  Records<std::optional<State>> earlier_;  // and those before it, merged.
  std::size_t state_bytes_ = 0;
  std::size_t emitted_ = 0;
  Records<std::pair<K, C>> out_;
  Arena arena_;
};

}  // namespace troupe::detail
