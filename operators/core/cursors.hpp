// The three loops that nearly every narrow operator is made of: map, filter and flat_map.
#pragma once

#include <troupe/operators/core/calling.hpp>
#include <troupe/operators/core/input.hpp>
#include <troupe/operators/generator.hpp>

#include <iterator>

namespace troupe::detail {

// Whether a view lies in one of the record's own. Views inside containers are not searched.
template <class T>
bool lies_within(std::string_view view, const T& record) {
  if constexpr (std::same_as<T, std::string_view>) {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(view.data()) - reinterpret_cast<std::uintptr_t>(record.data());
    return offset <= record.size() && view.size() <= record.size() - offset;
  } else if constexpr (has_view<T> && shape_of<T> == Shape::product) {
    bool found = false;
    for_each_field(record, [&](const auto& field) { found = found || lies_within(view, field); });
    return found;
  } else {
    return false;
  }
}

// The batch that a cursor is making.
template <class U>
class Output {
 public:
  void reset(std::size_t room) {
    records_.reset(room);
    arena_.clear();
    heap_bytes_ = 0;
  }
  Records<U>& records() { return records_; }

  // Keeps the views of a new record that do not lie in its input. Says whether the batch is now too heavy.
  template <class T>
  bool settle(U& made, const T& input) {
    bool heavy = false;
    for_each_view(made, [&](const std::string_view& view) {
      if (lies_within(view, input)) [[likely]]
        return;
      const_cast<std::string_view&>(view) = arena_.copy(view);
      heavy = arena_.bytes() >= kBatchBytes;
    });
    if constexpr (!std::is_trivially_destructible_v<U>)
      heavy |= (heap_bytes_ += heap_bytes(made)) >= kBatchBytes;
    return heavy;
  }

 private:
  Records<U> records_;
  Arena arena_;
  std::size_t heap_bytes_ = 0;
};

template <class T, class F>
class MapCursor final : public Cursor<ResultOf<F, T>> {
 public:
  using U = ResultOf<F, T>;
  MapCursor(CursorPtr<T> input, F fn) : input_{std::move(input)}, fn_{std::move(fn)} {}

  Batch<U> next(std::size_t wanted) override {
    out_.reset(0);
    const Batch<T> in = input_.take(std::min(wanted, batch_capacity<U>));
    out_.reset(in.size);
    with_passing(in, [&](auto pass) {
      typename Records<U>::Appender out{out_.records()};
      for (T& record : in) {
        if (out_.settle(out.add([&]() -> decltype(auto) { return call(fn_, pass(record)); }), record))
            [[unlikely]]
          break;
      }
    });
    input_.put_back(in.size - out_.records().size());
    return out_.records().batch();
  }

 private:
  Input<T> input_;
  F fn_;
  Output<U> out_;
};

template <class T, class F>
class FilterCursor final : public Cursor<T> {
 public:
  FilterCursor(CursorPtr<T> input, F fn) : input_{std::move(input)}, fn_{std::move(fn)} {}

  Batch<T> next(std::size_t wanted) override {
    out_.clear();
    for (Batch<T> in; out_.empty() && !(in = input_.take_growing(wanted)).empty();) {
      out_.make_room(in.size);
      typename Records<T>::Appender out{out_};
      for (T& record : in) {
        const bool keep = static_cast<bool>(call(fn_, std::as_const(record)));
        if constexpr (std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 64)
          out.add_if(keep, record);
        else if (keep)
          out.add([&] { return extract(record, in.owned); });
      }
    }
    return out_.batch();
  }

 private:
  Input<T> input_;
  F fn_;
  Records<T> out_;
};

// Whatever a flat_map function returned, with a position in it.
template <class Returned>
class Walk {
 public:
  static constexpr bool kIsOptional = is_instance<std::remove_cvref_t<Returned>, std::optional>;

  template <class Make>
  explicit Walk(Make&& make) : range_(make()) {}
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

 private:
  static auto begin_of(std::remove_reference_t<Returned>& range) {
    if constexpr (kIsOptional)
      return range ? &*range : nullptr;
    else
      return std::ranges::begin(range);
  }
  static auto end_of(std::remove_reference_t<Returned>& range) {
    if constexpr (kIsOptional)
      return range ? &*range + 1 : nullptr;
    else
      return std::ranges::end(range);
  }

  Returned range_;

 public:
  using Iterator = decltype(begin_of(std::declval<Returned&>()));
  using Value = RecordOf<std::iter_value_t<Iterator>>;

  // A container that was returned by value is nobody else's, so its elements are moved out.
  static decltype(auto) element(Iterator& at) {
    constexpr bool is_ours =
        !std::is_reference_v<Returned> &&
        (kIsOptional || Container<Returned> || is_std_array<Returned> || is_instance<Returned, Generator>);
    if constexpr (is_ours || !std::is_copy_constructible_v<Value>)
      return std::ranges::iter_move(at);
    else
      return *at;
  }

  Iterator at = begin_of(range_);
  decltype(end_of(std::declval<Returned&>())) end = end_of(range_);
};

// A range may refer to its record, so a function that wants one to change gets a copy that lasts.
template <class F, class T>
concept BorrowsRecords = Lendable<T> && TakesConst<F, T>;

template <class F, class T>
using WalkOf = Walk<CallResult<F, std::conditional_t<BorrowsRecords<F, T>, const T&, T>>>;

// What becomes of each element of a record's range: flat_map passes it on, and flat_map_values adds the key.
struct AsItIs {
  template <class T, class Value>
  using Record = Value;
  template <class U, class T, class Element>
  static decltype(auto) make(const T& /*record*/, Element&& element) {
    return std::forward<Element>(element);
  }
};
struct WithItsKey {
  template <class T, class Value>
  using Record = std::pair<typename T::first_type, Value>;
  template <class U, class T, class Element>
  static U make(const T& pair, Element&& element) {
    return U(pair.first, std::forward<Element>(element));
  }
};

template <class T, class F, class Making>
using FlatMapped = typename Making::template Record<T, typename WalkOf<F, T>::Value>;

// A range is walked a batch at a time, so it may be of any length.
template <class T, class F, class Making>
class FlatMapCursor final : public Cursor<FlatMapped<T, F, Making>> {
 public:
  using Range = WalkOf<F, T>;
  using U = FlatMapped<T, F, Making>;
  FlatMapCursor(CursorPtr<T> input, F fn) : input_{std::move(input)}, fn_{std::move(fn)} {}

  Batch<U> next(std::size_t wanted) override {
    wanted = std::min(wanted, batch_capacity<U>);
    out_.reset(wanted);
    // The output's views point into the input, so more is taken only while there is no output.
    while (out_.records().empty() && (!in_.empty() || take(wanted))) fill(wanted);
    return out_.records().batch();
  }

 private:
  static constexpr bool kLends = BorrowsRecords<F, T>;

  bool take(std::size_t wanted) {
    in_ = input_.take_growing(wanted == batch_capacity<U> ? kBatchRecords : 1);
    if constexpr (Lendable<T> && !kLends) {
      if (!in_.owned) {
        copies_.reset(in_.size);
        for (const T& record : in_) copies_.emplace(record);
        in_ = copies_.batch();
      }
    }
    return !in_.empty();
  }

  void fill(std::size_t wanted) {
    typename Records<U>::Appender out{out_.records()};
    const U* const full = out.position() + wanted;
    if (range_) ++range_->at;  // Put off until now, since it may be costly and the element may not be wanted.
    for (; !in_.empty(); in_.take_front(1), range_.reset()) {
      T& record = in_[0];
      if (!range_) {
        range_.emplace([&]() -> decltype(auto) {
          if constexpr (kLends)
            return fn_(std::as_const(record));
          else
            return call(fn_, std::move(record));
        });
      }
      for (auto at = std::move(range_->at); at != range_->end; ++at) {
        const bool heavy = [&](auto&& element) {  // A temporary element lives until its views have been kept.
          const auto make = [&]() -> decltype(auto) {
            return Making::template make<U>(record, std::forward<decltype(element)>(element));
          };
          return out_.settle(out.add(make), record);
        }(Range::element(at));
        if (heavy || out.position() == full) [[unlikely]] {
          range_->at = std::move(at);
          return;
        }
      }
    }
  }

  Input<T> input_;
  F fn_;
  Batch<T> in_;
  Records<T> copies_;
  std::optional<Range> range_;
  Output<U> out_;
};

// Gives one record. A flat_map over it is how a function is run once for a whole partition.
template <class T>
class OneRecord final : public Cursor<T> {
 public:
  template <class... Args>
  explicit OneRecord(Args&&... args) : record_(std::forward<Args>(args)...) {}
  Batch<T> next(std::size_t /*wanted*/) override { return {&record_, std::exchange(left_, 0), true}; }

 private:
  T record_;
  std::size_t left_ = 1;
};

template <class T, class F>
auto map_cursor(CursorPtr<T> input, F fn) {
  return CursorPtr<ResultOf<F, T>>{new MapCursor<T, F>{std::move(input), std::move(fn)}};
}
template <class T, class F>
CursorPtr<T> filter_cursor(CursorPtr<T> input, F fn) {
  return CursorPtr<T>{new FilterCursor<T, F>{std::move(input), std::move(fn)}};
}
template <class T, class F, class Making = AsItIs>
auto flat_map_cursor(CursorPtr<T> input, F fn, Making /*making*/ = {}) {
  return CursorPtr<FlatMapped<T, F, Making>>{
      new FlatMapCursor<T, F, Making>{std::move(input), std::move(fn)}};
}

}  // namespace troupe::detail
