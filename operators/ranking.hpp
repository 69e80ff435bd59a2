// Actions that find the least or greatest records without sorting: each partition keeps a bounded heap.
// The order is that of keys (NaN last), of a key function's results, or of a two-argument comparator that
// says "less". Of records that tie, the earlier comes first.
#pragma once

#include <troupe/operators/collecting.hpp>

namespace troupe::detail {

template <class T, class F>
struct OrderByKey {
  using Key = Owned<ResultOf<F, const T&>>;

  decltype(auto) key_of(const T& record) { return call(fn, record); }
  template <class A, class B>
  static bool less(const A& a, const B& b) {
    return key_less<RecordOf<A>, RecordOf<B>>(a, b);
  }

  F fn;
};

template <class T, class F>
struct OrderByComparator {
  using Key = Owned<T>;

  static const T& key_of(const T& record) { return record; }
  template <class A, class B>
  bool less(const A& a, const B& b) {
    return static_cast<bool>(fn(as_argument(a), as_argument(b)));
  }

  // The heap holds strings where the records hold views, and the comparator may want either.
  template <class A>
  static decltype(auto) as_argument(const A& record) {
    using Wanted = std::conditional_t<std::invocable<F&, const T&, const T&>, T, Key>;
    if constexpr (std::same_as<A, Wanted>)
      return record;
    else
      return static_cast<const Wanted>(convert<Wanted>(record));
  }

  F fn;
};

// Keeps the `most` records that lead all that it was offered. Requires most > 0.
template <class T, class F, bool kGreatest>
class Leaders {
 public:
  Leaders(std::uint64_t most, F fn) : most_{most}, order_{std::move(fn)} {}

  void offer(Batch<T> batch) {
    while (heap_.size() < most_ && !batch.empty()) {
      const T& record = batch.take_front(1)[0];
      admit(order_.key_of(record), record);
    }
    if (batch.empty()) return;
    if constexpr (kRecordIsKey) {
      if (most_ == 1) batch = {leader_of(batch), 1};  // Rising records would otherwise each be copied.
    }
    const Key& bound = heap_.front().key;  // The heap is full, so it no longer moves.
    for (const T& record : batch) {
      if (const auto& key = order_.key_of(record); leads(key, bound)) [[unlikely]]
        admit(key, record);
    }
  }

  // Calls fn(record) on each, the leader first.
  template <class Each>
  void finish(Each fn) {
    if constexpr (std::same_as<Order, OrderByKey<T, F>>)
      std::sort(heap_.begin(), heap_.end(), entry_order());
    else  // A heap sort, which stays in bounds even if a NaN confuses the user's comparator.
      std::partial_sort(heap_.begin(), heap_.end(), heap_.end(), entry_order());
    for (Entry& entry : heap_) fn(entry.record);
  }

 private:
  using Order = std::conditional_t<std::invocable<F&, T&&> || std::invocable<F&, T&>, OrderByKey<T, F>,
                                   OrderByComparator<T, F>>;
  using Key = typename Order::Key;
  static constexpr bool kRecordIsKey =
      std::same_as<F, Plain<std::identity>> && !std::is_trivially_destructible_v<Owned<T>>;
  struct Entry {
    Key key;
    std::uint64_t arrival;
    Owned<T> record;
  };

  template <class A, class B>
  bool leads(const A& a, const B& b) {
    if constexpr (kGreatest)
      return order_.less(b, a);
    else
      return order_.less(a, b);
  }
  T* leader_of(Batch<T> batch) {
    return std::min_element(batch.begin(), batch.end(),
                            [this](const T& a, const T& b) { return leads(a, b); });
  }
  auto entry_order() {
    return [this](const Entry& a, const Entry& b) {
      return a.arrival < b.arrival ? !leads(b.key, a.key) : leads(a.key, b.key);
    };
  }

  template <class K>
  [[gnu::noinline]] void admit(const K& key, const T& record) {
    if (heap_.size() < most_) {
      reserve_more(heap_, 1);
      heap_.push_back({convert<Key>(key), arrivals_++, to_owned(record)});
      if (heap_.size() == most_) std::make_heap(heap_.begin(), heap_.end(), entry_order());
      return;
    }
    std::pop_heap(heap_.begin(), heap_.end(), entry_order());
    heap_.back() = {convert<Key>(key), arrivals_++, to_owned(record)};
    std::push_heap(heap_.begin(), heap_.end(), entry_order());
  }

  std::uint64_t most_;
  Order order_;
  std::vector<Entry> heap_;  // Once it is full, the one that trails is at the front.
  std::uint64_t arrivals_ = 0;
};

template <class T, class Self>
class RankingActions : public Actions<T, Self, RankingActions<T, Self>> {
 public:
  // The `count` greatest records, the greatest first.
  template <std::move_constructible F = std::identity>
  auto top(std::int64_t count, F order = {}, Site site = {}) const {
    if constexpr (require_ranking<F, T>()) {
      return leading<true>({"top", site}, count, portable(std::move(order)), std::identity{});
    }
  }

  // The `count` least records, the least first.
  template <std::move_constructible F = std::identity>
  auto take_ordered(std::int64_t count, F order = {}, Site site = {}) const {
    if constexpr (require_ranking<F, T>()) {
      return leading<false>({"take_ordered", site}, count, portable(std::move(order)), std::identity{});
    }
  }

  // An empty RDD is an error for both.
  template <std::move_constructible F = std::identity>
  auto max(F order = {}, Site site = {}) const {
    if constexpr (require_ranking<F, T>()) {
      return leader<true>({"max", site}, portable(std::move(order)));
    }
  }
  template <std::move_constructible F = std::identity>
  auto min(F order = {}, Site site = {}) const {
    if constexpr (require_ranking<F, T>()) {
      return leader<false>({"min", site}, portable(std::move(order)));
    }
  }

 private:
  template <bool kGreatest, class F>
  auto leader(Call call, F order) const {
    return leading<kGreatest>(call, 1, std::move(order), [call](auto&& records) -> Owned<T> {
      if (records.empty()) refuse_empty(call);
      return std::move(records.front());
    });
  }

  template <bool kGreatest, class F, class Conclude>
  auto leading(Call call, std::int64_t count, F order, Conclude conclude) const {
    using R = std::remove_cvref_t<std::invoke_result_t<Conclude, std::vector<Owned<T>>>>;
    const auto most = static_cast<std::uint64_t>(std::max<std::int64_t>(count, 0));
    Round round{leaders_root<kGreatest>(this->lineage(), call, most, order)};
    if (most == 0) round.partitions.emplace();
    return this->template launch<R>(call, [=](Action& action) {
      action.run(round, [=, &action](std::vector<Block>& blocks) {
        finish<R>(action, conclude(merge_leaders<kGreatest>(blocks, most, order)));
      });
    });
  }

  template <bool kGreatest, class F>
  static LineagePtr leaders_root(const LineagePtr& input, Call call, std::uint64_t most, const F& order) {
    const auto kernel = [](Opening at, std::uint64_t most, const F& order) {
      Leaders<T, F, kGreatest> leaders{most, order};
      drain_paced<T>(at, [&leaders](Batch<T> batch) { leaders.offer(batch); });
      RecordBlock<Owned<T>> block;
      leaders.finish([&block](Owned<T>& record) { block.add({&record, 1}); });
      return block.finish();
    };
    return make_result(input, call, kernel, most, order);
  }

  template <bool kGreatest, class F>
  static auto merge_leaders(const std::vector<Block>& blocks, std::uint64_t most, const F& order) {
    Leaders<T, F, kGreatest> leaders{most, order};
    for (const Block& block : blocks)
      RecordBlock<T>::read(block, [&](T record) { leaders.offer({&record, 1}); });
    std::vector<Owned<T>> records;
    leaders.finish([&records](Owned<T>& record) { records.push_back(std::move(record)); });
    return records;
  }
};

}  // namespace troupe::detail
