// Total sorts. They are stable, work at any size, and give exactly the partition count asked for.
// Before the first job that reads one, a pass over its input samples the keys, to find even ranges.
#pragma once

#include <troupe/operators/core/exchange.hpp>
#include <troupe/shuffle/range_bounds.hpp>

namespace troupe::detail {

// Samples the pairs that a placer's only input makes, then stores the bounds in the placer.
template <class K, class V>
class BoundsSampling {
 public:
  BoundsSampling(Call call, Partitions partitions, SortOrder order)
      : call_{call}, partitions_{partitions}, order_{order} {}

  void operator()(Action& action, const LineagePtr& placer, std::function<void()> done) const {
    const LineagePtr input = placer->inputs[0];
    const std::size_t count = input->partitions();
    const auto partitions = static_cast<PartitionIndex>(partitions_.value_or(count));
    const std::size_t wanted = std::clamp<std::size_t>(kKeysPerPartition * partitions, kLeastKeys, kMostKeys);
    const std::size_t each = std::max(kLeastKeysEach, 2 * wanted / std::max<std::size_t>(count, 1));

    const auto conclude = [placer, partitions, order = order_,
                           done = std::move(done)](const Samples& samples) {
      placer->cut({placer->step.code.op, {}}, {}, {},
                  to_block(choose_bounds(samples, std::max(partitions, 1U), order)));
      done();
    };
    action.run({root(input, each), {}, false}, [=, &action, *this](std::vector<Block>& results) {
      Samples samples;
      for (const Block& result : results) samples.push_back(from_block<KeySample<Owned<K>>>(result));
      const std::vector<PartitionIndex> heavy = undersampled(samples, partitions, each);
      if (heavy.empty()) return conclude(samples);
      action.run({root(input, 2 * wanted / heavy.size() + each), heavy, false},
                 [=](std::vector<Block>& better) mutable {
                   for (std::size_t i = 0; i < heavy.size(); ++i)
                     samples[heavy[i]] = from_block<KeySample<Owned<K>>>(better[i]);
                   conclude(samples);
                 });
    });
  }

 private:
  using Samples = std::vector<KeySample<Owned<K>>>;
  static constexpr std::size_t kKeysPerPartition = 64;
  static constexpr std::size_t kLeastKeys = 12'000;
  static constexpr std::size_t kMostKeys = 1'000'000;
  static constexpr std::size_t kLeastKeysEach = 32;

  LineagePtr root(const LineagePtr& input, std::size_t most_keys) const {
    const auto kernel = [](Opening at, std::size_t most) {
      return sample_keys(*at.input<std::pair<K, V>>(), most, at.partition);
    };
    return make_result(input, call_, kernel, most_keys);
  }

  // Partitions so much larger than the rest that one sampled key stands for a good part of a range.
  static std::vector<PartitionIndex> undersampled(const Samples& samples, PartitionIndex partitions,
                                                  std::size_t each) {
    std::uint64_t total = 0;
    for (const auto& sample : samples) total += sample.records;
    std::vector<PartitionIndex> heavy;
    for (PartitionIndex i = 0; i < samples.size(); ++i) {
      if (samples[i].records > each &&
          samples[i].records / each * partitions * (kKeysPerPartition / 4) > total)
        heavy.push_back(i);
    }
    return heavy;
  }

  Call call_;
  Partitions partitions_;
  SortOrder order_;
};

template <Pair R>
CursorPtr<R> open_sorted(Opening at, bool ascending) {
  return std::make_unique<SortCursor<R>>(open_slices<R>(at), SortOrder{ascending}, at.task);
}

template <class K, class V>
Rdd<std::pair<K, V>> sort_by_key(const Rdd<std::pair<K, V>>& input, Call call, bool ascending,
                                 Partitions partitions) {
  using R = std::pair<K, V>;
  static_cast<void>(require_codec<R>());
  const auto place = [](const Block& bounds) {
    return std::make_unique<RangePlacer<K>>(from_block<RangeBounds<K>>(bounds));
  };
  const LineagePtr placer = Lineage::make(input.node()->engine(), call, make_code(place), {input.node()},
                                          nullptr, StepKind::placer);
  placer->preparations.emplace_back(BoundsSampling<K, V>{call, partitions, SortOrder{ascending}});

  const auto write = [](Opening at) {
    ExchangeWriter writer{at};
    const auto ranges = writer.placer<RangePlacer<K>>();
    drain(*at.input<R>(), [&](Batch<R> batch) { ranges->write(writer.runs(), batch); });
    return writer.finish();
  };
  const auto read = [](Opening at, bool rising) { return open_sorted<R>(at, rising); };
  return derive(make_exchange(call, make_code(write), input.node()), call,
                exchanged({Arrangement::by_range, partitions, placer}, call.name), read, ascending);
}

template <class T>
class SortingOperators : public Transformations<T, SortingOperators<T>> {
 public:
  Rdd<T> sort_by_key(bool ascending = true, Partitions partitions = {}, Site site = {}) const
    requires Pair<T>
  {
    return detail::sort_by_key(this->self(), {"sort_by_key", site}, ascending, partitions);
  }

  // Sorts by fn(record). With std::identity, the record is its own key and is not shuffled twice over.
  template <std::move_constructible F>
  auto sort_by(F fn, bool ascending = true, Partitions partitions = {}, Site site = {}) const {
    const Call call{"sort_by", site};
    if constexpr (std::same_as<F, std::identity>) {
      return detail::sort_by_key(as_keys(this->self(), call), call, ascending, partitions).keys(site);
    } else if constexpr (require_record_function<Use::record, F, T>()) {
      return detail::sort_by_key(this->self().key_by(std::move(fn), site), call, ascending, partitions)
          .values(site);
    }
  }
};

}  // namespace troupe::detail
