// What the operators ask of the user's functions.
//
// An operator calls one of the require_ checks first, and goes no further if that gives false. A mistake is
// then one sentence beside the user's own line, and not pages from inside a kernel. A check may instantiate a
// generic lambda, so it tries only arguments that the kernel would pass too.
#pragma once

#include <troupe/operators/core/lazy_range.hpp>

namespace troupe::detail {

// As std::invocable, but an error inside a generic lambda is reported with no library frames above it.
template <class F, class... Args>
concept Takes = requires(F& fn, Args&&... args) { fn(std::forward<Args>(args)...); } ||
                (std::is_member_pointer_v<F> && std::invocable<F&, Args...>);

// What an operator does with a function's result.
enum class Use : std::uint8_t { nothing, record, test, range, partition };

template <Use kUse, class Returned>
consteval bool require_result() {
  constexpr bool is_value = kUse != Use::record || !std::is_void_v<Returned>;
  static_assert(is_value, "troupe: this function must return a value. For side effects alone, use for_each.");
  constexpr bool is_bool = kUse != Use::test || std::is_constructible_v<bool, Returned>;
  static_assert(is_bool, "troupe: this function must return a bool.");
  constexpr bool is_range = kUse != Use::range || is_instance<std::remove_cvref_t<Returned>, std::optional> ||
                            requires(Returned& range) { std::ranges::begin(range); };
  static_assert(
      is_range,
      "troupe: this function must return a range, such as a vector, a view or a troupe::Generator.");
  using Plain = std::remove_cvref_t<Returned>;
  constexpr bool is_index = kUse != Use::partition || std::integral<Plain> || std::is_enum_v<Plain>;
  static_assert(is_index, "troupe: a partition function must return an integer.");
  return is_value && is_bool && is_range && is_index;
}

template <class F, class T>
using RawResult = std::invoke_result_t<F&, std::conditional_t<Takes<F, T>, T, T&>>;
// The record that F makes of a T.
template <class F, class T>
using MadeBy = RecordOf<RawResult<F, T>>;

// For fn(record), where the record may also be a pair's key or value.
template <Use kUse, class F, class T>
consteval bool require_record_function() {
  constexpr bool takes_it = Takes<F, T> || Takes<F, T&>;
  if constexpr (takes_it) {
    return require_result<kUse, RawResult<F, T>>();
  } else if constexpr (has_view<T>) {
    static_assert(takes_it,
                  "troupe: this function must take one T (named above), whose text is a std::string_view and "
                  "not a std::string, and then a const& for each value of troupe::with.");
  } else {
    static_assert(takes_it,
                  "troupe: this function must take one T (named above; a pair is one parameter), and then a "
                  "const& for each value of troupe::with.");
  }
  return false;
}

// The records of a partition or a group, as a function is handed them.
template <class T>
using RangeOf = LazyRange<Owned<T>>&;

// For a function of whole partitions or groups.
template <Use kUse, class F, class... Args>
consteval bool require_range_function() {
  constexpr bool takes_them = Takes<F, Args...>;
  static_assert(takes_them,
                "troupe: this function must take the Args named above. A LazyRange is no container, so take "
                "it as `auto`.");
  if constexpr (takes_them) return require_result<kUse, std::invoke_result_t<F&, Args...>>();
  return false;
}

// For the order of top, take_ordered, min and max.
template <class F, class T>
consteval bool require_ranking() {
  if constexpr (!require_codec<T>()) {
    return false;
  } else if constexpr (Takes<F, T> || Takes<F, T&>) {
    if constexpr (require_record_function<Use::record, F, T>()) return require_order<MadeBy<F, T>>();
    return false;
  } else {
    constexpr bool compares = Takes<F, const T&, const T&> || Takes<F, const Owned<T>&, const Owned<T>&>;
    static_assert(
        compares,
        "troupe: this function must take one record and return its key, or take two and compare them.");
    return compares;
  }
}

template <class F, class State, class Value>
concept Steps = Takes<F, State, Value> || Takes<F, State&, Value>;

// For one step of a fold, as fold_step makes it.
template <class F, class State, class Value>
consteval bool require_step() {
  if constexpr (Steps<F, State, Value>) {
    using Result = std::invoke_result_t<F&, std::conditional_t<Takes<F, State, Value>, State, State&>, Value>;
    // Braces fit a parameter that is a copy or const, and neither a State& nor an `auto`.
    constexpr bool changes_a_copy = requires(F& fn, State&& state, Value&& value) {
      requires std::is_void_v<Result>;
      fn({std::move(state)}, std::forward<Value>(value));
    };
    constexpr bool gives_state = std::is_void_v<Result> ? !changes_a_copy : Converts<State, Result>;
    static_assert(
        gives_state,
        "troupe: this function must return the new State (named above), or take a State& and change it.");
    return gives_state;
  } else if constexpr (Steps<F, State, Value&>) {
    return require_step<F, State, Value&>();
  } else if constexpr (has_view<Value> && Ownable<Value>) {
    return require_step<F, State, Owned<Value>>();
  } else {
    constexpr bool takes_them = Steps<F, State, Value>;
    static_assert(takes_them, "troupe: this function must take a State and then a Value, as named above.");
    return false;
  }
}

// For a fold whose one function serves both to add a record and to merge.
template <class F, class T>
consteval bool require_reducer() {
  if constexpr (require_codec<T>()) return require_step<F, Owned<T>, Owned<T>>();
  return false;
}

// For a fold with a function to add a Value, and another to merge.
template <class Add, class Merge, class State, class Value>
consteval bool require_steps() {
  if constexpr (require_codec<State>())
    return require_step<Add, State, Value>() && require_step<Merge, State, State>();
  return false;
}

// For the keys of two RDDs that are matched. One side may have strings where the other has views.
template <class Left, class Right>
consteval bool require_same_keys() {
  if constexpr (std::same_as<Left, Right>) {
    return true;
  } else {
    constexpr bool same = std::same_as<Owned<Left>, Owned<Right>>;
    static_assert(same, "troupe: both sides must have keys of the same type.");
    return same;
  }
}

}  // namespace troupe::detail
