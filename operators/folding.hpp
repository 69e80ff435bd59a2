// Actions that fold all the records into one value. Each partition is folded in order, and then the
// partitions' results are, so a function must be associative but need not commute.
//
// A step may be `State(State, const T&)` or `void(State&, const T&)`. States hold strings in the place of
// views.
#pragma once

#include <troupe/operators/core/exchange.hpp>

namespace troupe::detail {

template <class State, class T>
concept StateIsRecord = Ownable<T> && std::same_as<State, Owned<T>>;

// What a step is given for a record. One that takes two states gets strings in the place of views.
template <class State, class T>
using Folded = OwnedIf<StateIsRecord<State, T>, T>;

// Folds a kernel's input onto `state`. With no state, it starts from the first record.
template <class T, class State, class F>
std::optional<State> fold_input(Opening at, std::optional<State> state, F fn) {
  drain_paced<T>(at, [&](Batch<T> batch) {
    if constexpr (StateIsRecord<State, T>) {
      if (!state) state.emplace(to_owned(extract(batch.take_front(1)[0], batch.owned)));
    }
    State running = std::move(*state);  // A local one can stay in registers.
    with_passing(batch, [&](auto pass) {
      for (T& record : batch) {
        if constexpr (!std::same_as<Folded<State, T>, T>)
          fold_step(fn, running, to_owned(pass(record)));
        else
          fold_step(fn, running, pass(record));
      }
    });
    state.emplace(std::move(running));
  });
  return state;
}

// The state that a fold starts from, if any. It may be large, so only a fold that starts makes a copy.
template <class State>
using Start = SharedArgument<std::optional<State>>;

// The root of a round that gives each partition's fold, as an optional.
template <class T, class State, class F>
LineagePtr fold_root(const LineagePtr& input, Call call, Start<State> zero, F fn) {
  const auto kernel = [](Opening at, const Start<State>& zero, const F& fn) {
    return fold_input<T>(at, zero.get(), fn);
  };
  return make_result(input, call, kernel, std::move(zero), std::move(fn));
}

template <class State, class F>
State merge_folds(Call call, std::vector<Block>& results, std::optional<State> total, F merge) {
  for (Block& result : results) {
    auto part = from_block<std::optional<State>>(std::exchange(result, {}));
    if (part && total)
      fold_step(merge, *total, std::move(*part));
    else if (part)
      total.emplace(std::move(*part));
  }
  if (!total) refuse_empty(call);
  return std::move(*total);
}

// Replaces each partition with its fold, if it has one.
template <class T, class State, class F>
LineagePtr fold_partitions(const LineagePtr& input, Call call, Start<State> zero, F fn) {
  const auto kernel = [](Opening at, const Start<State>& zero, const F& fn) {
    return range_cursor([at, &zero, &fn] { return fold_input<T>(at, zero.get(), fn); });
  };
  return derive(input, call, like_input, kernel, std::move(zero), std::move(fn)).node();
}

// Shuffles stretches of neighbouring partitions into one each.
template <class State>
LineagePtr gather_neighbours(const LineagePtr& input, Call call, PartitionIndex partitions) {
  const auto write = [](Opening at) {
    ExchangeWriter writer{at};
    const auto bucket =
        static_cast<Bucket>(stretch_start(at.step.slicing.partitions, at.partition, at.step.partitions));
    drain(*at.input<State>(), [&](Batch<State> batch) { writer.runs().add(batch, bucket); });
    return writer.finish();
  };
  return redistribute<State>(input, call, partitions, write).node();
}

// The partition count of each level of Spark's tree, below the driver and above the input.
std::vector<PartitionIndex> tree_levels(Call call, PartitionIndex partitions, int depth);

template <class T, class Self>
class FoldingActions : public Actions<T, Self, FoldingActions<T, Self>> {
 public:
  // Folds the records from the first one on. An empty RDD is an error.
  template <std::move_constructible F>
  auto reduce(F fn, Site site = {}) const {
    const auto step = portable(std::move(fn));
    if constexpr (require_reducer<F, T>()) {
      return fold_flat<Owned<T>>({"reduce", site}, std::nullopt, step, step);
    }
  }

  // Folds each partition onto a copy of `zero`, and their results onto one more.
  template <class Zero = T, std::move_constructible F>
  auto fold(Zero zero, F fn, Site site = {}) const {
    const auto step = portable(std::move(fn));
    if constexpr (require_reducer<F, T>()) {
      return fold_flat<Owned<T>>({"fold", site}, convert<Owned<T>>(std::move(zero)), step, step);
    }
  }

  // The same, for a state of another type than the records: add(state, record), and merge(state, state).
  template <class Zero, std::move_constructible Add, std::move_constructible Merge>
  auto aggregate(Zero zero, Add add, Merge merge, Site site = {}) const {
    using State = StateOf<Zero, Add, T>;
    if constexpr (require_steps<Add, Merge, State, Folded<State, T>>()) {
      return fold_flat<State>({"aggregate", site}, convert<State>(std::move(zero)), portable(std::move(add)),
                              portable(std::move(merge)));
    }
  }

  // As reduce, but tasks merge most of the partitions' results, in a tree of about `depth` levels.
  template <std::move_constructible F>
  auto tree_reduce(F fn, int depth = 2, Site site = {}) const {
    const auto step = portable(std::move(fn));
    if constexpr (require_reducer<F, T>()) {
      return fold_tree<Owned<T>>({"tree_reduce", site}, depth, std::nullopt, step, step);
    }
  }

  // As aggregate, in such a tree. How often `zero` counts depends on the tree, so pass a neutral one.
  template <class Zero, std::move_constructible Add, std::move_constructible Merge>
  auto tree_aggregate(Zero zero, Add add, Merge merge, int depth = 2, Site site = {}) const {
    using State = StateOf<Zero, Add, T>;
    if constexpr (require_steps<Add, Merge, State, Folded<State, T>>()) {
      return fold_tree<State>({"tree_aggregate", site}, depth, convert<State>(std::move(zero)),
                              portable(std::move(add)), portable(std::move(merge)));
    }
  }

 private:
  template <class State, class Add, class Merge>
  auto fold_flat(Call call, std::optional<State> first, Add add, Merge merge) const {
    const Start<State> zero{std::move(first)};
    return this->gather(
        call, fold_root<T>(this->lineage(), call, zero, std::move(add)),
        [=](std::vector<Block>& results) { return merge_folds(call, results, zero.get(), merge); });
  }

  template <class State, class Add, class Merge>
  auto fold_tree(Call call, int depth, std::optional<State> first, Add add, Merge merge) const {
    const Start<State> zero{std::move(first)};
    return this->template launch<State>(call, [=, input = this->lineage()](Action& action) {
      LineagePtr level = fold_partitions<T>(input, call, zero, add);
      for (const PartitionIndex partitions : tree_levels(call, input->partitions(), depth)) {
        level = gather_neighbours<State>(fold_partitions<State>(level, call, zero, merge), call, partitions);
        level = fold_partitions<State>(level, call, Start<State>{std::nullopt}, merge);
      }
      action.run({fold_root<State>(level, call, zero, merge)}, [=, &action](std::vector<Block>& results) {
        finish(action, merge_folds(call, results, zero.get(), merge));
      });
    });
  }
};

}  // namespace troupe::detail
