// Transformations that pair records by position, with those of another RDD or with numbers. None shuffles.
#pragma once

#include <troupe/operators/collecting.hpp>
#include <troupe/operators/core/cartesian.hpp>

namespace troupe::detail {

// Both throw PlanError: for unequal partition counts, and for more partitions than an RDD can have.
void side_by_side(Lineage& node);
void every_pair(Lineage& node);

// Counts the records of a node's input, and prepares the node with the index at which each partition starts.
Preparation find_first_indices(Call call, LineagePtr (*count_root)(const LineagePtr&, Call));
std::int64_t first_index(Opening at);

template <class T, class U>
class ZipCursor final : public Cursor<std::pair<T, U>> {
 public:
  using Both = std::pair<T, U>;
  explicit ZipCursor(Opening at) : lefts_{at.input<T>(0)}, rights_{at.input<U>(1)} {}

  Batch<Both> next(std::size_t wanted) override {
    const Batch<T> left = lefts_.take(std::min(wanted, batch_capacity<Both>));
    const Batch<U> right = rights_.take(std::max<std::size_t>(left.size, 1));
    if (left.empty() != right.empty()) {
      throw Fatal{std::string{"this partition has fewer records on the "} +
                  (left.empty() ? "left" : "right") +
                  " side; derive both sides from one RDD with map, or use join"};
    }
    lefts_.put_back(left.size - right.size);
    out_.reset(right.size);
    {
      typename Records<Both>::Appender out{out_};
      for (std::size_t i = 0; i < right.size; ++i)
        out.add([&] { return Both{extract(left[i], left.owned), extract(right[i], right.owned)}; });
    }
    return out_.batch();
  }

 private:
  Input<T> lefts_;
  Input<U> rights_;
  Records<Both> out_;
};

// Pairs each record with a number, from `first` on in steps of `stride`.
template <class T>
auto number_records(Opening at, std::int64_t first, std::int64_t stride) {
  return map_cursor(at.input<T>(), [next = first, stride]<class R>(R&& record) mutable {
    return std::pair<T, std::int64_t>{std::forward<R>(record), std::exchange(next, next + stride)};
  });
}

template <class T>
class ZippingOperators : public Transformations<T, ZippingOperators<T>> {
 public:
  // Pairs the records in step. Both RDDs must have as many partitions, with as many records in each.
  template <class U>
  auto zip(const Rdd<U>& other, Site site = {}) const {
    return with_other(other, {"zip", site}, side_by_side,
                      [](Opening at) { return CursorPtr<std::pair<T, U>>{new ZipCursor<T, U>{at}}; });
  }

  // The elements of the range that fn(LazyRange, LazyRange) returns for each two partitions of one index.
  template <class U, std::move_constructible F>
  auto zip_partitions(const Rdd<U>& other, F fn, Site site = {}) const {
    const auto kernel = [](Opening at, const auto& fn) {
      return range_cursor([fn = fn, left = PartitionRange<T>{at.input<T>(0)},
                           right = PartitionRange<U>{at.input<U>(1)}]() mutable -> decltype(auto) {
        return fn(left.get(), right.get());
      });
    };
    if constexpr (require_range_function<Use::range, F, RangeOf<T>, RangeOf<U>>()) {
      return with_other(other, {"zip_partitions", site}, side_by_side, kernel, portable(std::move(fn)));
    }
  }

  // Every record paired with every one of `other`, in one partition for each pair of partitions.
  template <class U>
  auto cartesian(const Rdd<U>& other, Site site = {}) const {
    return with_other(other, {"cartesian", site}, every_pair, [](Opening at) {
      const std::vector<Source> sides = sources_of(at.step, at.partition);
      return CursorPtr<std::pair<T, U>>{
          new CartesianCursor<T, U>{at.task.open<T>(*sides[0].step, sides[0].partition),
                                    at.task.open<U>(*sides[1].step, sides[1].partition), at.task}};
    });
  }

  // (record, its index from 0). Before the first job that reads it, one pass counts the records.
  auto zip_with_index(Site site = {}) const {
    const Call call{"zip_with_index", site};
    auto numbered = derive(this->lineage(), call, like_input,
                           [](Opening at) { return number_records<T>(at, first_index(at), 1); });
    numbered.node()->preparations.push_back(find_first_indices(call, count_root<T>));
    return numbered;
  }

  // (record, id) with no such pass: of n partitions, record i of partition p gets i × n + p.
  auto zip_with_unique_id(Site site = {}) const {
    return derive(this->lineage(), {"zip_with_unique_id", site}, like_input,
                  [](Opening at) { return number_records<T>(at, at.partition, at.step.partitions); });
  }

 private:
  template <class U, class Kernel, class... Values>
  auto with_other(const Rdd<U>& other, Call call, Resolver resolver, Kernel kernel, Values... values) const {
    return make_rdd(this->lineage()->engine(), call, {this->lineage(), other.node()}, std::move(resolver),
                    kernel, std::move(values)...);
  }
};

}  // namespace troupe::detail
