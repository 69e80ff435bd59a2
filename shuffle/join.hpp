// Joins two sides, slice by slice. The right is grouped and the left streams past it, so either may have a
// key larger than memory. Within a part, records come in the left's order, each with its matches in the
// right's order; the right's unmatched records follow.
#pragma once

#include <troupe/shuffle/group_table.hpp>
#include <troupe/shuffle/stand_in.hpp>

namespace troupe::detail {

// Which records a join gives: pairs that match, and records of either side that have no match.
struct JoinKind {
  bool matches = true;
  bool lone_left = false;
  bool lone_right = false;
};

template <bool kOptional, class T>
using OptionalIf = std::conditional_t<kOptional, std::optional<T>, T>;

template <JoinKind kKind, class K, class V, class W>
using Joined = std::pair<
    K, std::conditional_t<kKind.matches,
                          std::pair<OptionalIf<kKind.lone_right, V>, OptionalIf<kKind.lone_left, W>>, V>>;

template <JoinKind kKind, class K, class V, class W>
class JoinCursor final : public Cursor<Joined<kKind, K, V, W>> {
 public:
  using Out = Joined<kKind, K, V, W>;

  JoinCursor(SlicesPtr<std::pair<K, V>> left, SlicesPtr<std::pair<K, W>> right, const Workspace& workspace)
      : parts_{std::move(right), std::move(left), workspace} {}

  // The output's views point into the input, so no side is read further until the output has been used.
  Batch<Out> next(std::size_t /*wanted*/) override {
    out_.reset(kCapacity);
    out_bytes_ = 0;
    stand_ins_ = 0;
    while (out_.empty() && stand_ins_ == 0) {
      if (position_ < left_.size) {
        emit_left();
      } else if (phase_ == Phase::left) {
        read_left();
      } else if (phase_ == Phase::right) {
        emit_lone_right();
      } else if (!begin_part()) {
        break;
      }
    }
    return stand_ins_ == 0 ? out_.batch() : Batch<Out>{out_.begin(), stand_ins_, false};
  }

 private:
  enum class Phase : std::uint8_t { left, right, done };
  static constexpr std::size_t kCapacity = batch_capacity<Out>;

  // An optional on an outer side is a new object, so it can stand in only if it owns nothing.
  static constexpr bool kLends = HasStandIn<Out> &&
                                 (!kKind.lone_right || std::is_trivially_destructible_v<V>) &&
                                 (!kKind.lone_left || std::is_trivially_destructible_v<W>);

  bool full() const { return out_.size() + stand_ins_ == kCapacity || out_bytes_ >= kBatchBytes; }

  // A side that is missing is null. A stand-in weighs as much as a record, since its reader may copy it.
  void emit(const K& key, const V* left, const W* right) {
    if constexpr (kLends) {
      lend(out_[stand_ins_], key, left, right);
      out_bytes_ += footprint(out_[stand_ins_++]);
    } else {
      out_bytes_ += footprint(
          out_.emplace(std::piecewise_construct, std::tie(key),
                       std::forward_as_tuple(side<kKind.lone_right>(left), side<kKind.lone_left>(right))));
    }
  }
  // An optional on an outer side is built around the value, even one that is itself an optional.
  template <bool kOptional, class T>
  static decltype(auto) side(const T* value) {
    if constexpr (kOptional)
      return value == nullptr ? std::optional<T>{} : std::optional<T>{std::in_place, *value};
    else
      return *value;
  }

  static void lend(Out& place, const K& key, const V* left, const W* right) {
    make_stand_in(place.first, key);
    lend_side(place.second.first, left);
    lend_side(place.second.second, right);
  }
  template <class Place, class T>
  static void lend_side(Place& place, const T* value) {
    if constexpr (std::same_as<Place, T>)
      make_stand_in(place, *value);
    else if (value == nullptr)
      std::construct_at(&place);
    else
      std::construct_at(&place, std::in_place, *value);
  }

  bool begin_part() {
    if (!parts_.advance()) return false;
    phase_ = Phase::left;
    lone_ = 0;
    if constexpr (kKind.lone_right) matched_.assign(parts_.table().keys().size(), false);
    return true;
  }

  void read_left() {
    left_ = parts_.read_streamed();
    position_ = 0;
    if (left_.empty()) {
      phase_ = Phase::right;
    } else {
      parts_.table().keys().look_up(Keys<K>{left_}, parts_.matches(), 0);
    }
  }

  void emit_left() {
    if constexpr (!kKind.matches) {
      emit_unmatched();
    } else {
      if constexpr (kLends && kCapacity == kBatchRecords) {
        const GroupTable<K, W>& rights = parts_.table();
        if (!parts_.hot() && rights.keys_are_unique() &&
            rights.heaviest_record() <= kBatchBytes / kBatchRecords)
          return emit_unique_matches();
      }
      for (; position_ < left_.size && !full(); ++position_) {
        const auto& left = left_[position_];
        const auto emit_match = [&](const W& right) { emit(left.first, &left.second, &right); };
        if (const KeyId id = parts_.matches().ids[position_]; id != kAbsent) {
          if constexpr (kKind.lone_right) matched_[id] = true;
          if (!for_each_right(id, emit_match)) return;
        } else if constexpr (kKind.lone_left) {
          emit(left.first, &left.second, nullptr);
        }
      }
    }
  }

  void emit_unmatched() {
    position_ = left_.size;
    out_.make_room(left_.size);
    typename Records<Out>::Appender out{out_};
    for (const std::size_t at : parts_.matches().absent(left_.size))
      out.add([&] { return extract(left_[at], left_.owned); });
  }

  // The commonest join, in which each left record gives at most one, with no branch on whether it does.
  void emit_unique_matches() {
    const Batch<std::pair<K, V>> lefts = left_;
    const W* rights = parts_.table().values().data;
    const KeyId* ids = parts_.matches().ids;
    const auto found = parts_.matches().found(lefts.size);
    Out* out = out_.begin();
    if constexpr (kKind.lone_left) {
      for (std::size_t at = 0; at < lefts.size; ++at)
        lend(out[at], lefts[at].first, &lefts[at].second, nullptr);
      for (const std::size_t at : found) lend_side(out[at].second.second, &rights[ids[at]]);
    } else {
      for (const std::size_t at : found) lend(*out++, lefts[at].first, &lefts[at].second, &rights[ids[at]]);
    }
    if constexpr (kKind.lone_right) {
      for (std::uint8_t* matched = matched_.data(); const std::size_t at : found) matched[ids[at]] = true;
    }
    stand_ins_ = kKind.lone_left ? lefts.size : found.size();
    position_ = lefts.size;
  }

  void emit_lone_right() {
    if constexpr (kKind.lone_right) {
      for (; lone_ < matched_.size(); ++lone_) {
        const auto emit_alone = [&](const W& right) {
          emit(parts_.table().keys().key(lone_), nullptr, &right);
        };
        if (!matched_[lone_] && !for_each_right(lone_, emit_alone)) return;
      }
    }
    phase_ = Phase::done;
  }

  // Goes through a key's right values from where the last call left off. False if it had to stop early.
  template <class F>
  bool for_each_right(KeyId id, F fn) {
    if (!parts_.hot()) [[likely]] {
      const Batch<W> values = parts_.table().values_of(id);
      for (; right_position_ < values.size; ++right_position_) {
        if (full()) return false;
        fn(values[right_position_]);
      }
      right_position_ = 0;
      return true;
    }
    if (!hot_) hot_ = parts_.open_hot();
    if (hot_rest_.empty()) hot_rest_ = hot_->next(kBatchRecords);
    if (hot_rest_.empty()) {
      hot_.reset();
      return true;
    }
    while (!hot_rest_.empty() && !full()) fn(hot_rest_.take_front(1)[0].second);
    return false;
  }

  KeyedParts<K, W, V> parts_;
  Phase phase_ = Phase::done;
  Batch<std::pair<K, V>> left_;
  std::size_t position_ = 0;
  std::size_t right_position_ = 0;
  CursorPtr<std::pair<K, W>> hot_;
  Batch<std::pair<K, W>> hot_rest_;
  std::vector<std::uint8_t> matched_;
  KeyId lone_ = 0;
  Records<Out> out_;
  std::size_t out_bytes_ = 0;
  std::size_t stand_ins_ = 0;  // They lie in the room of out_, which is then empty.
};

}  // namespace troupe::detail
