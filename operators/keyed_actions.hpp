// Actions that count, gather or find records by key. Those that return a map need it to fit the driver.
#pragma once

#include <troupe/operators/collecting.hpp>
#include <troupe/operators/combining.hpp>
#include <troupe/operators/core/distinct_sketch.hpp>
#include <troupe/operators/result_map.hpp>
#include <troupe/shuffle/sorter.hpp>

namespace troupe::detail {

// Finds the one partition of `input` that can hold a key, or none if any can, and passes it to `then`.
// place() is given the product of the input's placer, if it has one.
void locate_key(Action& action, const LineagePtr& input, std::uint64_t hash,
                std::function<PartitionIndex(Product& placer)> place,
                std::function<void(std::optional<std::vector<PartitionIndex>>)> then);

template <class T, class Self>
class KeyedActions : public Actions<T, Self, KeyedActions<T, Self>> {
 public:
  // A map from each record to how often it occurs.
  auto count_by_value(Site site = {}) const {
    if constexpr (require_codec<T>()) {
      return count_by<T>({"count_by_value", site}, std::identity{});
    }
  }

  // A map from each key to its number of pairs.
  auto count_by_key(Site site = {}) const
    requires Pair<T>
  {
    return count_by<typename T::first_type>({"count_by_key", site}, PickKey{});
  }

  // A map from each key to its last value.
  auto collect_as_map(Site site = {}) const
    requires Pair<T>
  {
    const Call call{"collect_as_map", site};
    using V = Owned<typename T::second_type>;
    if constexpr (Lendable<V>)
      return to_map(call, detail::reduce_by_key(this->rdd(), call, {},
                                                portable([](V& kept, V later) { kept = std::move(later); })));
    else
      return to_map(call, this->rdd());
  }

  // The result of reduce_by_key, as a map.
  template <std::move_constructible F>
    requires Pair<T>
  auto reduce_by_key_locally(F fn, Site site = {}) const {
    const Call call{"reduce_by_key_locally", site};
    if constexpr (require_reducer<F, typename T::second_type>()) {
      return to_map(call, detail::reduce_by_key(this->rdd(), call, {}, portable(std::move(fn))));
    }
  }

  // The values of one key, in order. With a partitioner, it reads only one partition.
  template <Pair P = T, class Key = Owned<typename P::first_type>>
  auto lookup(const Key& key, Site site = {}) const {
    using K = Owned<typename T::first_type>;
    constexpr bool is_key = Converts<K, const Key&>;
    static_assert(is_key, "troupe: lookup takes a key of the type that the pairs have.");
    if constexpr (is_key) return values_of({"lookup", site}, convert<K>(key));
  }

  // About how many distinct records there are, in one pass and with no shuffle.
  auto count_approx_distinct(double relative_error = 0.05, Site site = {}) const {
    const Call call{"count_approx_distinct", site};
    const int precision = DistinctSketch::precision_for(relative_error);
    const auto kernel = [](Opening at, int precision) {
      DistinctSketch sketch{precision};
      drain(*at.input<T>(), [&sketch](Batch<T> batch) {
        std::uint64_t hashes[kBatchRecords];
        for (std::size_t i = 0; i < batch.size; ++i) hashes[i] = hash_batch_key(batch[i]);
        sketch.add({hashes, batch.size});
      });
      return sketch.to_block();
    };
    return this->gather(call, make_result(this->lineage(), call, kernel, precision),
                        [precision](std::vector<Block>& sketches) {
                          DistinctSketch total{precision};
                          for (const Block& sketch : sketches) total.merge(sketch);
                          return total.estimate();
                        });
  }

 private:
  template <class Key>
  auto values_of(Call call, const Key& wanted) const {
    using K = typename T::first_type;
    using V = typename T::second_type;
    const auto kernel = [](Opening at, const Key& wanted) {
      RecordBlock<V> block;
      drain(*at.input<T>(), [&](Batch<T> batch) {
        for (T& pair : batch) {
          if (key_equal(pair.first, wanted)) block.add({&pair.second, 1});
        }
        at.task.check_result_size(block.bytes());
      });
      return block.finish();
    };
    const auto place = [wanted](Product& placer) {
      return static_cast<KeyPlacer<K>&>(placer).partition_of(convert<K>(wanted));
    };
    return this->template launch<std::vector<Owned<V>>>(call, [=, input = this->lineage()](Action& action) {
      locate_key(action, input, hash_key(wanted), place, [=, &action](auto partitions) {
        action.run(
            {make_result(input, call, kernel, wanted), std::move(partitions)},
            [&action](std::vector<Block>& blocks) { finish(action, RecordBlock<V>::decode_all(blocks)); });
      });
    });
  }

  template <class K, class KeyOf>
  auto count_by(Call call, KeyOf /*key_of*/) const {
    const auto ones = derive(this->lineage(), call, like_input, [](Opening at) {
      return pick_cursor<std::pair<K, std::int64_t>>(at.input<T>(), PickAsKey<KeyOf, std::int64_t{1}>{});
    });
    return to_map(call, detail::reduce_by_key(ones, call, {}, portable(std::plus{})));
  }

  // Each task sorts its pairs, since a map is many times quicker to fill in order.
  template <class K, class V>
  auto to_map(Call call, const Rdd<std::pair<K, V>>& pairs) const {
    const auto kernel = [](Opening at) {
      Sorter<std::pair<K, V>> sorter{SortOrder{}, at.task};
      drain(*at.input<std::pair<K, V>>(), [&sorter](auto batch) { sorter.add(batch); });
      sorter.sort();
      return to_record_block(sorter, at.task);
    };
    return this->gather(call, make_result(pairs.node(), call, kernel), [call](std::vector<Block>& blocks) {
      ResultMap<Owned<K>, Owned<V>> map;
      for (Block& block : blocks) insert_all(call, std::exchange(block, {}), map);
      return map;
    });
  }

  template <class Map>
  static void insert_all(Call call, const Block& sorted, Map& map) {
    using Entry = std::pair<typename Map::key_type, typename Map::mapped_type>;
    constexpr int kMostSteps = 4;
    auto next = map.begin();
    RecordBlock<Entry>::read(sorted, [&](Entry&& entry) {
      for (int i = 0; i < kMostSteps && next != map.end() && map.key_comp()(next->first, entry.first); ++i)
        ++next;
      const std::size_t size_before = map.size();
      const auto found = map.insert_or_assign(next, entry.first, std::move(entry.second));
      if (map.size() == size_before && !key_equal(found->first, entry.first))
        throw JobError{call.name + std::string{": the key's operator< cannot tell two different keys apart"}};
      if (next != map.end()) next = std::next(found);
    });
  }
};

}  // namespace troupe::detail
