// Transformations that change which partition a record is in, and nothing else.
#pragma once

#include <troupe/operators/sorting.hpp>

namespace troupe::detail {

// Reads the partitions that a step's mapping names, one after another.
template <class T>
class ChainCursor final : public Cursor<T> {
 public:
  explicit ChainCursor(Opening at) : task_{at.task}, sources_{sources_of(at.step, at.partition)} {}

  Batch<T> next(std::size_t wanted) override {
    for (; done_ < sources_.size(); ++done_, current_.reset()) {
      if (!current_) current_ = task_.open<T>(*sources_[done_].step, sources_[done_].partition);
      if (const Batch<T> batch = current_->next(wanted); !batch.empty()) return batch;
    }
    return {};
  }

 private:
  Task& task_;
  std::vector<Source> sources_;
  std::size_t done_ = 0;
  CursorPtr<T> current_;
};

template <class T>
Rdd<T> chain(std::shared_ptr<Engine> engine, Call call, std::vector<LineagePtr> inputs, Resolver resolver) {
  return make_rdd(std::move(engine), call, std::move(inputs), std::move(resolver),
                  [](Opening at) { return CursorPtr<T>{new ChainCursor<T>{at}}; });
}

// Inputs that all have one partitioner are merged partition by partition, and keep it.
void united(Lineage& node);
Resolver coalesced(PartitionIndex most);
// The partition that gets the first record that an input partition deals.
PartitionIndex first_dealt(const Step& exchange, PartitionIndex partition);

template <class T>
Rdd<T> unite(std::shared_ptr<Engine> engine, Call call, std::vector<LineagePtr> inputs) {
  return chain<T>(std::move(engine), call, std::move(inputs), united);
}

template <class K, class F>
class FunctionPlacer final : public KeyPlacer<K> {
 public:
  FunctionPlacer(F fn, PartitionIndex partitions) : fn_{std::move(fn)}, partitions_{partitions} {}

  PartitionIndex partition_of(const K& key) override {
    using Index = ResultOf<F, const K&>;
    using Wide = std::conditional_t<std::is_unsigned_v<Index>, std::uint64_t, std::int64_t>;
    const Wide remainder = static_cast<Wide>(call(fn_, key)) % Wide{partitions_};
    return static_cast<PartitionIndex>(std::cmp_less(remainder, 0) ? remainder + partitions_ : remainder);
  }

 private:
  F fn_;
  PartitionIndex partitions_;
};

// Stands for "no partition function".
struct ByHash {};

template <class T>
class PartitioningOperators : public Transformations<T, PartitioningOperators<T>> {
 public:
  // The partitions of both, duplicates and all. Equal partitioners merge partition by partition instead.
  Rdd<T> union_with(const Rdd<T>& other, Site site = {}) const {
    return unite<T>(this->lineage()->engine(), {"union_with", site}, {this->lineage(), other.node()});
  }

  // Joins neighbouring partitions, to leave at most this many. With `shuffle`, it is repartition.
  Rdd<T> coalesce(std::int64_t partitions, bool shuffle = false, Site site = {}) const {
    const Call call{"coalesce", site};
    const PartitionIndex most = checked_partitions(partitions, call.name);
    if (!shuffle) return chain<T>(this->lineage()->engine(), call, {this->lineage()}, coalesced(most));
    if constexpr (Encodable<T>)
      return deal(call, partitions);
    else
      throw PlanError{"coalesce: a shuffle needs records that have a codec"};
  }

  // Each partition deals its records to the new ones in turn.
  Rdd<T> repartition(std::int64_t partitions, Site site = {}) const {
    return deal({"repartition", site}, partitions);
  }

  // Puts each pair where its key's hash says, or fn(key) modulo the count. Pairs keep their input order.
  template <std::move_constructible F = ByHash>
    requires Pair<T>
  Rdd<T> partition_by(std::int64_t partitions, F fn = {}, Site site = {}) const {
    return place({"partition_by", site}, partitions, std::move(fn),
                 [](Opening at) { return open_as_sent<T>(at); });
  }

  // The same, and sorts each partition stably by key.
  template <std::move_constructible F = ByHash>
    requires Pair<T>
  Rdd<T> repartition_and_sort_within_partitions(std::int64_t partitions, F fn = {}, Site site = {}) const {
    return place({"repartition_and_sort_within_partitions", site}, partitions, std::move(fn),
                 [](Opening at) { return open_sorted<T>(at, true); });
  }

 private:
  Rdd<T> deal(Call call, std::int64_t partitions) const {
    return redistribute<T>(this->lineage(), call, partitions, [](Opening at) {
      ExchangeWriter writer{at};
      const Bucket count = at.step.slicing.partitions;
      Bucket turn = first_dealt(at.step, at.partition);
      drain(*at.input<T>(), [&](Batch<T> batch) {
        writer.runs().add(
            batch.size, [batch](std::size_t i) -> const T& { return batch[i]; },
            [&](std::size_t) { return std::exchange(turn, turn + 1 == count ? 0 : turn + 1); });
      });
      return writer.finish();
    });
  }

  template <class F, class Read>
  Rdd<T> place(Call call, std::int64_t partitions, [[maybe_unused]] F fn, Read read) const {
    LineagePtr placer;
    if constexpr (!std::same_as<F, ByHash>) {
      static_cast<void>(require_record_function<Use::partition, F, typename T::first_type>());
      const auto kernel = []<class Fn>(const Block& /*prepared*/, const Fn& fn, PartitionIndex count) {
        return std::make_unique<FunctionPlacer<typename T::first_type, Fn>>(fn, count);
      };
      Code code = make_code(kernel, portable(std::move(fn)), checked_partitions(partitions, call.name));
      placer = Lineage::make(this->lineage()->engine(), call, std::move(code), {}, nullptr, StepKind::placer);
    }
    return derive(keyed_exchange<T>(this->lineage(), call), call,
                  exchanged({Arrangement::as_sent, partitions, placer}, call.name), read);
  }
};

}  // namespace troupe::detail
