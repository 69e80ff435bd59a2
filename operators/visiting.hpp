// Actions that call a function for its side effects. A task that fails is run again, and repeats its calls.
#pragma once

#include <troupe/operators/core/dataset.hpp>

namespace troupe::detail {

template <class T, class Self>
class VisitingActions : public Actions<T, Self, VisitingActions<T, Self>> {
 public:
  // Calls fn(record) for each record, where its partition is computed.
  template <std::move_constructible F>
  auto for_each(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, auto fn, SideEffects) {
      drain_paced<T>(at, [&fn](Batch<T> batch) {
        with_passing(batch, [&](auto pass) {
          for (T& record : batch) static_cast<void>(call(fn, pass(record)));
        });
      });
      return Block{};
    };
    if constexpr (require_record_function<Use::nothing, F, T>()) {
      return visit({"for_each", site}, kernel, portable(std::move(fn)));
    }
  }

  // Calls fn(LazyRange) for each partition, empty ones too.
  template <std::move_constructible F>
  auto for_each_partition(F fn, Site site = {}) const {
    const auto kernel = [](Opening at, auto fn, SideEffects) {
      PartitionRange<T> records{at.input<T>()};
      static_cast<void>(fn(records.get()));
      return Block{};
    };
    if constexpr (require_range_function<Use::nothing, F, RangeOf<T>>()) {
      return visit({"for_each_partition", site}, kernel, portable(std::move(fn)));
    }
  }

 private:
  template <class Kernel, class F>
  auto visit(Call call, Kernel kernel, F fn) const {
    return this->gather(call, make_result(this->lineage(), call, kernel, std::move(fn), SideEffects{}),
                        [](std::vector<Block>&) {});
  }
};

}  // namespace troupe::detail
