// Transformations that fold the values of each key into one. They combine before the shuffle where that pays.
//
// A step may be `State(State, const V&)` or `void(State&, const V&)`. States hold strings in the place of
// views.
#pragma once

#include <troupe/operators/core/exchange.hpp>
#include <troupe/shuffle/combine.hpp>

namespace troupe::detail {

// The fold of reduce_by_key. Its function is associative, which is exact unless it rounds.
template <class V, class F>
struct Reducing {
  using State = Owned<V>;
  static constexpr bool kExactlyAssociative = !has_float<V> && !holds_any<IsCustom, V>();

  State create(const V& value) { return to_owned(value); }
  void add(State& state, const V& value) {
    if constexpr (has_view<V>)
      fold_step(fn, state, to_owned(value));
    else
      fold_step(fn, state, value);
  }
  void merge(State& state, State&& other) { fold_step(fn, state, std::move(other)); }

  F fn;
};

// What a fold's `Add` is given for a V. One function for both steps takes two states.
template <class V, class Add, class Merge>
using Added = OwnedIf<std::same_as<Add, Merge>, V>;

// The fold of aggregate_by_key and fold_by_key.
template <class V, class Zero, class Add, class Merge>
struct Aggregating {
  using State = Zero;
  static constexpr bool kExactlyAssociative = false;

  State create(const V& value) {
    State state = zero;
    add(state, value);
    return state;
  }
  void add(State& state, const V& value) {
    if constexpr (!std::same_as<Added<V, Add, Merge>, V>)
      fold_step(add_fn, state, to_owned(value));
    else
      fold_step(add_fn, state, value);
  }
  void merge(State& state, State&& other) { fold_step(merge_fn, state, std::move(other)); }

  Zero zero;
  Add add_fn;
  Merge merge_fn;
};

template <class V, class Create, class Add, class Merge>
struct Combining {
  using State = Owned<ResultOf<Create, V>>;
  static constexpr bool kExactlyAssociative = false;

  State create(const V& value) { return convert<State>(call(create_fn, value)); }
  void add(State& state, const V& value) { fold_step(add_fn, state, value); }
  void merge(State& state, State&& other) { fold_step(merge_fn, state, std::move(other)); }

  Create create_fn;
  Add add_fn;
  Merge merge_fn;
};

// Gives pairs of K and `C`, by the fold that `parts` make up.
template <class C, class Fold, class K, class V, class... Parts>
Rdd<std::pair<K, C>> combine(const Rdd<std::pair<K, V>>& input, Call call, ExchangeRequest request,
                             Parts... parts) {
  static_cast<void>(require_codec<std::tuple<K, V, C>>());
  const auto write = [](Opening at, const Parts&... parts) {
    ExchangeWriter writer{at};
    Router<K> router = writer.router<K>();
    Fold fold{parts...};
    Combiner<K, V, Fold> combiner{fold, router, writer.runs(), at.partition};
    drain(*at.input<std::pair<K, V>>(), [&](auto batch) { combiner.add(batch); });
    combiner.finish();
    return writer.finish();
  };
  const auto read = [](Opening at, const Parts&... parts) -> CursorPtr<std::pair<K, C>> {
    return std::make_unique<CombineCursor<K, V, C, Fold>>(
        at.task.read_exchange(*at.step.inputs[0], at.partition), Fold{parts...}, at.task);
  };
  return derive(make_exchange(call, make_code(write, parts...), input.node()), call,
                exchanged(std::move(request), call.name), read, parts...);
}

template <class K, class V, class F>
Rdd<std::pair<K, V>> reduce_by_key(const Rdd<std::pair<K, V>>& input, Call call, Partitions partitions,
                                   F fn) {
  return combine<V, Reducing<V, F>>(input, call, {Arrangement::combined, partitions}, std::move(fn));
}

template <class T>
class CombiningOperators : public Transformations<T, CombiningOperators<T>> {
 public:
  // Folds each key's values with an associative function. A lone value never meets it.
  template <std::move_constructible F>
    requires Pair<T>
  Rdd<T> reduce_by_key(F fn, Partitions partitions = {}, Site site = {}) const {
    static_cast<void>(require_reducer<F, typename T::second_type>());
    return detail::reduce_by_key(this->self(), {"reduce_by_key", site}, partitions, portable(std::move(fn)));
  }

  // Folds each key's values onto a copy of `zero`, once for each input partition that has the key.
  template <class Zero, std::move_constructible F>
    requires Pair<T>
  Rdd<T> fold_by_key(Zero zero, F fn, Partitions partitions = {}, Site site = {}) const {
    using V = typename T::second_type;
    static_cast<void>(require_reducer<F, V>());
    const auto step = portable(std::move(fn));
    return from_zero<V>({"fold_by_key", site}, partitions, convert<Owned<V>>(std::move(zero)), step, step);
  }

  // The same, for a state of another type than the values: add(state, value), and merge(state, state).
  template <class Zero, std::move_constructible Add, std::move_constructible Merge>
    requires Pair<T>
  auto aggregate_by_key(Zero zero, Add add, Merge merge, Partitions partitions = {}, Site site = {}) const {
    using V = typename T::second_type;
    using C = StateOf<Zero, Add, V>;
    if constexpr (require_steps<Add, Merge, C, Added<V, Add, Merge>>()) {
      return from_zero<C>({"aggregate_by_key", site}, partitions, convert<C>(std::move(zero)),
                          portable(std::move(add)), portable(std::move(merge)));
    }
  }

  // The same, with create(value) making the state from a key's first value in each input partition.
  template <std::move_constructible Create, std::move_constructible Add, std::move_constructible Merge>
    requires Pair<T>
  auto combine_by_key(Create create, Add add, Merge merge, Partitions partitions = {}, Site site = {}) const {
    using V = typename T::second_type;
    if constexpr (require_record_function<Use::record, Create, V>()) {
      using C = Owned<MadeBy<Create, V>>;
      if constexpr (require_steps<Add, Merge, C, V>()) {
        return [&]<class... Parts>(Parts... parts) {
          return combine<C, Combining<V, Parts...>>(this->self(), {"combine_by_key", site},
                                                    {Arrangement::combined, partitions}, parts...);
        }(portable(std::move(create)), portable(std::move(add)), portable(std::move(merge)));
      }
    }
  }

 private:
  template <class C, class... Parts>
  auto from_zero(Call call, Partitions partitions, Parts... parts) const {
    return combine<C, Aggregating<typename T::second_type, Parts...>>(
        this->self(), call, {Arrangement::combined, partitions}, std::move(parts)...);
  }
};

}  // namespace troupe::detail
