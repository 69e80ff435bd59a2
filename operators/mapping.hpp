// Transformations that call a function on each record or partition, and need no shuffle.
#pragma once

#include <troupe/operators/core/exchange.hpp>

namespace troupe::detail {

template <class T>
class MappingOperators : public Transformations<T, MappingOperators<T>> {
 public:
  // fn(record) for each record.
  template <std::move_constructible F>
  auto map(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, const auto& fn) { return map_cursor(at.input<T>(), fn); };
    if constexpr (require_record_function<Use::record, F, T>()) {
      return derive(this->lineage(), {"map", site}, like_input, kernel, portable(std::move(fn)));
    }
  }

  // The records for which fn(record) is true.
  template <std::move_constructible F>
  Rdd<T> filter(F fn, Site site = {}) const {
    static_cast<void>(require_record_function<Use::test, F, T>());
    const auto kernel = [](Opening at, const auto& fn) { return filter_cursor(at.input<T>(), fn); };
    return derive(this->lineage(), {"filter", site}, keeps_keys, kernel, portable(std::move(fn)));
  }

  // The elements of each range, or optional, that fn(record) returns.
  template <std::move_constructible F>
  auto flat_map(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, const auto& fn) { return flat_map_cursor(at.input<T>(), fn); };
    if constexpr (require_record_function<Use::range, F, T>()) {
      return derive(this->lineage(), {"flat_map", site}, like_input, kernel, portable(std::move(fn)));
    }
  }

  // The elements of the range that fn(LazyRange) returns for each partition, empty ones too.
  template <std::move_constructible F>
  auto map_partitions(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, const auto& fn) {
      return range_cursor([fn = fn, records = PartitionRange<T>{at.input<T>()}]() mutable -> decltype(auto) {
        return fn(records.get());
      });
    };
    if constexpr (require_range_function<Use::range, F, RangeOf<T>>()) {
      return derive(this->lineage(), {"map_partitions", site}, like_input, kernel, portable(std::move(fn)));
    }
  }

  // The same with fn(int index, LazyRange).
  template <std::move_constructible F>
  auto map_partitions_with_index(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, const auto& fn) {
      return range_cursor([fn = fn, index = static_cast<int>(at.partition),
                           records = PartitionRange<T>{at.input<T>()}]() mutable -> decltype(auto) {
        return fn(index, records.get());
      });
    };
    if constexpr (require_range_function<Use::range, F, int&, RangeOf<T>>()) {
      return derive(this->lineage(), {"map_partitions_with_index", site}, like_input, kernel,
                    portable(std::move(fn)));
    }
  }

  // One record for each partition: a vector of all its records.
  auto glom(Site site = {}) const {
    const auto kernel = [](Opening at) {
      return range_cursor([at, texts = Arena{}]() mutable {
        std::optional<std::vector<T>> all{std::in_place};
        drain(*at.input<T>(), [&](Batch<T> batch) {
          reserve_more(*all, batch.size);
          if constexpr (Flat<T> && std::is_copy_assignable_v<T>) {
            all->insert(all->end(), batch.begin(), batch.end());
            return;
          }
          for (T& record : batch) {
            T kept = extract(record, batch.owned);
            keep_views(kept, texts);
            all->push_back(std::move(kept));
          }
        });
        return all;
      });
    };
    return derive(this->lineage(), {"glom", site}, like_input, kernel);
  }

  // (fn(record), record) for each record.
  template <std::move_constructible F>
  auto key_by(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, const auto& fn) {
      return map_cursor(at.input<T>(), [fn = fn, kept = Arena{}]<class R>(R&& record) mutable {
        using K = RecordOf<decltype(call(fn, std::as_const(record)))>;
        K key = call(fn, std::as_const(record));
        // The key may point into what is about to move.
        if constexpr (!std::is_trivially_destructible_v<T>) {
          kept.clear();
          keep_views(key, kept);
        }
        return std::pair<K, T>{std::move(key), std::forward<R>(record)};
      });
    };
    if constexpr (require_record_function<Use::record, F, T>()) {
      return derive(this->lineage(), {"key_by", site}, like_input, kernel, portable(std::move(fn)));
    }
  }

  auto keys(Site site = {}) const
    requires Pair<T>
  {
    return keys_of(this->self(), {"keys", site});
  }

  auto values(Site site = {}) const
    requires Pair<T>
  {
    const auto kernel = [](Opening at) {
      return pick_cursor<typename T::second_type>(at.input<T>(), PickValue{});
    };
    return derive(this->lineage(), {"values", site}, like_input, kernel);
  }

  // (key, fn(value)) for each pair. Keeps the partitioner.
  template <std::move_constructible F>
    requires Pair<T>
  auto map_values(F fn, Site site = {}) const {
    const auto kernel = []<class Fn>(Opening at, const Fn& fn) {
      using Mapped = std::pair<typename T::first_type, ResultOf<Fn, typename T::second_type>>;
      return map_cursor(at.input<T>(), [fn = fn]<class R>(R&& pair) mutable {
        // NOLINTNEXTLINE(bugprone-use-after-move): each half is moved once.
        return Mapped(std::forward<R>(pair).first, call(fn, std::forward<R>(pair).second));
      });
    };
    if constexpr (require_record_function<Use::record, F, typename T::second_type>()) {
      return derive(this->lineage(), {"map_values", site}, keeps_keys, kernel, portable(std::move(fn)));
    }
  }

  // (key, element) for each element of the range, or optional, that fn(value) returns. Keeps the partitioner.
  template <std::move_constructible F>
    requires Pair<T>
  auto flat_map_values(F fn, Site site = {}) const {
    const auto kernel = []<class Fn>(Opening at, const Fn& fn) {
      using Passed = std::conditional_t<TakesConst<Fn, typename T::second_type>, const T, T>;
      auto of_value = [fn = fn](Passed& pair) mutable -> decltype(auto) {
        if constexpr (std::is_const_v<Passed>)
          return fn(pair.second);
        else
          return call(fn, std::move(pair.second));
      };
      return flat_map_cursor(at.input<T>(), std::move(of_value), WithItsKey{});
    };
    if constexpr (require_record_function<Use::range, F, typename T::second_type>()) {
      return derive(this->lineage(), {"flat_map_values", site}, keeps_keys, kernel, portable(std::move(fn)));
    }
  }
};

}  // namespace troupe::detail
