// Transformations that gather the values of each key. A group's values keep their input order.
#pragma once

#include <troupe/operators/core/exchange.hpp>
#include <troupe/shuffle/groups.hpp>
#include <troupe/shuffle/sorter.hpp>

namespace troupe::detail {

template <class K, class V>
CursorPtr<Group<K, V>> open_groups(SlicesPtr<std::pair<K, V>> slices, const Task& task) {
  return std::make_unique<GroupCursor<K, V>>(std::move(slices), task);
}

// Brings a group's values into memory, even a hot key's, if the budget allows.
template <class V>
class WholeGroup {
 public:
  explicit WholeGroup(const Task& task) : task_{&task} {}

  // Calls add(batch) until it has had all the values. Their views stay valid until the next group.
  template <class K, class Add>
  void read(const Group<K, V>& group, Add add) {
    if (group.stream() == nullptr) [[likely]]
      return add(group.values());
    const StoredSize size = group.stream_size();
    task_->make_room_for_group(size.records * sizeof(V) + (is_packed<V> ? 0 : size.bytes));
    arena_.clear();
    drain(*group.stream(), [&](Batch<V> batch) {
      for (V& value : batch) keep_views(value, arena_);
      add(batch);
    });
  }

 private:
  const Task* task_;
  Arena arena_;
};

// Puts each group's values in the order of a key function, spilling if it must, and lends them as a range.
template <class V, class OrderFn>
class OrderedGroup {
 public:
  OrderedGroup(OrderFn order, const Task& task) : order_{std::move(order)}, sorter_{SortOrder{}, task} {}

  template <class K>
  LazyRange<Owned<V>>& range_of(const Group<K, V>& group) {
    sorter_.clear();
    for (Batch<V> rest = group.values(); !rest.empty();) add(rest.take_front(kBatchRecords));
    if (group.stream() != nullptr) drain(*group.stream(), [this](Batch<V> batch) { add(batch); });
    sorter_.sort();
    source_.start_over({}, &values_);
    return range_;
  }

 private:
  using Order = ResultOf<OrderFn, V>;

  void add(Batch<V> batch) {
    keyed_.reset(batch.size);
    arena_.clear();
    for (V& value : batch) {
      Order order = call(order_, std::as_const(value));
      keep_views(order, arena_);
      keyed_.emplace(std::move(order), std::move(value));
    }
    sorter_.add(keyed_.batch());
  }

  OrderFn order_;
  Records<std::pair<Order, V>> keyed_;
  Arena arena_;
  Sorter<std::pair<Order, V>> sorter_;
  ValuesCursor<Order, V> values_{sorter_};
  RangeSource<V> source_;
  LazyRange<Owned<V>> range_{source_};
};

// Makes an RDD with `kernel`, which reads its groups from an exchange of `input`.
template <class K, class V, class Kernel, class... Values>
auto grouped(const Rdd<std::pair<K, V>>& input, Call call, Partitions partitions, bool keeps_key,
             Kernel kernel, Values... values) {
  Resolver resolver = exchanged(
      {.arrangement = Arrangement::grouped, .partitions = partitions, .keeps_key = keeps_key}, call.name);
  return derive(keyed_exchange<std::pair<K, V>>(input.node(), call), call, std::move(resolver), kernel,
                std::move(values)...);
}

template <class K, class V>
Rdd<std::pair<K, std::vector<V>>> group_by_key(const Rdd<std::pair<K, V>>& input, Call call,
                                               Partitions partitions) {
  return grouped(input, call, partitions, true, [](Opening at) {
    return map_cursor(open_groups(open_slices<std::pair<K, V>>(at), at.task),
                      [whole = WholeGroup<V>{at.task}](const Group<K, V>& group) mutable {
                        std::pair<K, std::vector<V>> result{std::move(group.key()), {}};
                        result.second.reserve(group.size());
                        whole.read(group, [&](Batch<V> batch) {
                          if constexpr (std::is_trivially_copy_assignable_v<V>)
                            result.second.insert(result.second.end(), batch.begin(), batch.end());
                          else
                            for (V& value : batch) result.second.push_back(std::move(value));
                        });
                        return result;
                      });
  });
}

template <class T>
class GroupingOperators : public Transformations<T, GroupingOperators<T>> {
 public:
  // (key, vector of its values). A group must fit the memory budget; map_groups has no such limit.
  auto group_by_key(Partitions partitions = {}, Site site = {}) const
    requires Pair<T>
  {
    if constexpr (require_codec<T>())
      return detail::group_by_key(this->self(), {"group_by_key", site}, partitions);
  }

  // (fn(record), vector of the records that give it).
  template <std::move_constructible F>
  auto group_by(F fn, Partitions partitions = {}, Site site = {}) const {
    if constexpr (require_record_function<Use::record, F, T>()) {
      return detail::group_by_key(this->self().key_by(std::move(fn), site), {"group_by", site}, partitions);
    }
  }

  // (key, fn(key, LazyRange of its values)), for groups of any size.
  template <std::move_constructible F>
    requires Pair<T>
  auto map_groups(F fn, Partitions partitions = {}, Site site = {}) const {
    using K = typename T::first_type;
    using V = typename T::second_type;
    const auto kernel = [](Opening at, const auto& fn) {
      return map_cursor(
          open_groups(open_slices<T>(at), at.task),
          [fn = fn, source = std::make_unique<RangeSource<V>>()](const Group<K, V>& group) mutable {
            source->start_over(group.values(), group.stream());
            auto values = source->range();
            using Mapped = RecordOf<decltype(fn(std::as_const(group.key()), values))>;
            return std::pair<K, Mapped>(group.key(), fn(std::as_const(group.key()), values));
          });
    };
    if constexpr (require_range_function<Use::record, F, const K&, RangeOf<V>>()) {
      return grouped(this->self(), {"map_groups", site}, partitions, true, kernel, portable(std::move(fn)));
    }
  }

  // The elements of the range that fn(key, LazyRange) returns for each key, with the key's values coming in
  // the order of order(value), for groups of any size.
  template <std::move_constructible Order, std::move_constructible F>
    requires Pair<T>
  auto flat_map_groups(Order order, F fn, Partitions partitions = {}, Site site = {}) const {
    using K = typename T::first_type;
    using V = typename T::second_type;
    const auto kernel = []<class OrderFn>(Opening at, const OrderFn& order, const auto& fn) {
      return flat_map_cursor(open_groups(open_slices<T>(at), at.task),
                             [fn = fn, ordered = std::make_unique<OrderedGroup<V, OrderFn>>(order, at.task)](
                                 const Group<K, V>& group) mutable -> decltype(auto) {
                               return fn(std::as_const(group.key()), ordered->range_of(group));
                             });
    };
    if constexpr (require_record_function<Use::record, Order, V>() &&
                  require_range_function<Use::range, F, const K&, RangeOf<V>>()) {
      return grouped(this->self(), {"flat_map_groups", site}, partitions, false, kernel,
                     portable(std::move(order)), portable(std::move(fn)));
    }
  }
};

}  // namespace troupe::detail
