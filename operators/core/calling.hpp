// How records and states are handed to the user's functions, whichever way those take their arguments.
#pragma once

#include <troupe/shuffle/batch.hpp>

#include <concepts>

namespace troupe::detail {

// Asking about an rvalue first keeps `[](auto& x) { change(x); }` from being compiled for a const record.
template <class F, class T>
concept TakesConst = std::invocable<F&, T&&> && std::invocable<F&, const T&>;

// Calls fn with a record that it may consume.
template <class F, class T>
  requires(!std::is_reference_v<T>)
decltype(auto) call(F& fn, T&& record) {
  if constexpr (std::invocable<F&, T&&>)
    return fn(std::forward<T>(record));
  else
    return fn(record);
}

template <class T, class Text>
struct Storable {
  using Type = T;
};
template <class Text>
struct Storable<const char*, Text> {
  using Type = Text;
};
template <template <class...> class Tuple, class... Fields, class Text>
  requires StdTuple<Tuple<Fields...>>
struct Storable<Tuple<Fields...>, Text> {
  using Type = Tuple<typename Storable<std::decay_t<Fields>, Text>::Type...>;
};

// The record type that a value gives. A string literal becomes `Text`, and the fields of a pair or tuple
// become plain values, so that std::tie(a, b) and a map's entries are records like any other.
template <class T, class Text = std::string_view>
using RecordOf = typename Storable<std::decay_t<T>, Text>::Type;

// What fn makes of a copy of the record. It may refer to the copy, so it becomes a plain value, whose views
// are valid until the next such call on this thread.
template <class F, class T>
auto call_with_copy(F& fn, T copy) {
  using Result = RecordOf<decltype(call(fn, std::move(copy)))>;
  if constexpr (std::is_void_v<Result>) {
    call(fn, std::move(copy));
  } else {
    auto result = static_cast<Result>(call(fn, std::move(copy)));
    if constexpr (has_view<Result>) {
      thread_local Arena texts;
      texts.clear();
      keep_views(result, texts);
    }
    return result;
  }
}

// Calls fn with a record that must stay as it is, or with a copy if fn will not take that.
template <class F, class T>
decltype(auto) call(F& fn, const T& record) {
  if constexpr (TakesConst<F, T>)
    return fn(record);
  else if constexpr (!Lendable<T> && std::invocable<F&, T&>)  // It may have no copy, but is never shared.
    return fn(const_cast<T&>(record));
  else
    return call_with_copy(fn, record);
}

template <class F, class T>
using CallResult = decltype(call(std::declval<F&>(), std::declval<T>()));
template <class F, class T>
using ResultOf = RecordOf<CallResult<F, T>>;

// Calls loop(pass), where pass(record) gives an rvalue if the batch's records may be consumed and that is
// worth anything, and else a const reference.
template <class T, class Loop>
void with_passing(const Batch<T>& batch, Loop&& loop) {
  const auto consume = [](T& record) -> T&& { return std::move(record); };
  const auto lend = [](T& record) -> const T& { return record; };
  if constexpr (!Lendable<T>)
    loop(consume);
  else if constexpr (std::is_trivially_destructible_v<T>)
    loop(lend);
  else if (batch.owned)
    loop(consume);
  else
    loop(lend);
}

// One step of a fold, for a function that is `State(State, Value)` or `void(State&, Value)`. The state is
// moved, never copied. It owns its text, so a view that the function returns is copied before it is stored.
template <class F, class State, class Value>
void fold_step(F& fn, State& state, Value&& value) {
  if constexpr (!std::invocable<F&, State&&, Value> && !std::invocable<F&, State&, Value>) {
    if constexpr (std::is_same_v<Value, Owned<std::remove_cvref_t<Value>>&>) {
      static_assert(std::invocable<F&, State&&, Value>, "require_step should have refused this function");
    } else {  // It wants a string for a view, or a value that it can change.
      auto own = to_owned(std::forward<Value>(value));
      if constexpr (std::invocable<F&, State&&, decltype(own)>)
        fold_step(fn, state, std::move(own));
      else
        fold_step(fn, state, own);
    }
  } else {
    using Passed = std::conditional_t<std::invocable<F&, State&&, Value>, State&&, State&>;
    using Returned = std::invoke_result_t<F&, Passed, Value>;
    if constexpr (std::is_void_v<Returned>) {
      fn(state, std::forward<Value>(value));
    } else if constexpr (std::is_reference_v<Returned> &&
                         std::same_as<std::remove_cvref_t<Returned>, State>) {
      Returned result = fn(static_cast<Passed>(state), std::forward<Value>(value));
      if (&result != &state) state = std::forward<Returned>(result);
    } else {
      state = convert<State>(fn(static_cast<Passed>(state), std::forward<Value>(value)));
    }
  }
}

template <class Zero, class Add, class Value>
struct Accumulating {
  using Type = Owned<RecordOf<Zero>>;
};
template <class Zero, class Add, class Value>
  requires std::is_arithmetic_v<Zero> && std::is_arithmetic_v<std::invoke_result_t<Add&, Zero, const Value&>>
struct Accumulating<Zero, Add, Value> {
  using Type = std::common_type_t<Zero, std::invoke_result_t<Add&, Zero, const Value&>>;
};

// The state of a fold from `Zero`. A number widens to what the step returns, so that a plain 0 loses nothing.
template <class Zero, class Add, class Value>
using StateOf = typename Accumulating<Zero, Add, Value>::Type;

}  // namespace troupe::detail
