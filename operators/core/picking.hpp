// A map that only picks and rearranges the parts of each record, as keys() does. It moves them out of a batch
// that it may consume, and lends those of a cached one.
#pragma once

#include <troupe/operators/core/cursors.hpp>
#include <troupe/shuffle/stand_in.hpp>

namespace troupe::detail {

// Pick{}(record) forwards a part of the record, or makes a pair of such a reference and a plain value.
template <class T, class U, class Pick>
class PickCursor final : public Cursor<U> {
 public:
  explicit PickCursor(CursorPtr<T> input) : input_{std::move(input)} {}

  Batch<U> next(std::size_t wanted) override {
    const Batch<T> in = input_->next(wanted);
    out_.reset(in.size);
    if constexpr (HasStandIn<U> && !std::is_trivially_destructible_v<U>) {
      if (!in.owned) {
        U* const places = out_.begin();
        for (std::size_t i = 0; i < in.size; ++i) make_stand_in(places[i], Pick{}(std::as_const(in[i])));
        return {places, in.size, false};
      }
    }
    with_passing(in, [&](auto pass) {
      typename Records<U>::Appender out{out_};
      for (T& record : in) out.add([&]() -> decltype(auto) { return Pick{}(pass(record)); });
    });
    return out_.batch();
  }

 private:
  CursorPtr<T> input_;
  Records<U> out_;
};

template <class U, class T, class Pick>
CursorPtr<U> pick_cursor(CursorPtr<T> input, Pick /*pick*/) {
  return CursorPtr<U>{new PickCursor<T, U, Pick>{std::move(input)}};
}

struct PickKey {
  template <class Pair>
  auto&& operator()(Pair&& pair) const {
    return std::forward<Pair>(pair).first;
  }
};

struct PickValue {
  template <class Pair>
  auto&& operator()(Pair&& pair) const {
    return std::forward<Pair>(pair).second;
  }
};

// Makes what `Pick` picks a key, with a constant for its value.
template <class Pick, auto kValue>
struct PickAsKey {
  template <class R>
  auto operator()(R&& record) const {
    using Key = decltype(Pick{}(std::forward<R>(record)));
    return std::pair<Key, std::remove_const_t<decltype(kValue)>>{Pick{}(std::forward<R>(record)), kValue};
  }
};

}  // namespace troupe::detail
