// The records of a partition or a group, as the user's function sees them.
#pragma once

#include <troupe/operators/core/cursors.hpp>

namespace troupe {
namespace detail {

// Where a LazyRange stands. It reads only when a record is asked for.
template <class Element>
class RangeState {
 public:
  RangeState() = default;
  RangeState(const RangeState&) = delete;
  RangeState& operator=(const RangeState&) = delete;
  virtual ~RangeState() = default;

  bool done() { return at == end && !refill(); }

  Element* at = nullptr;
  Element* end = nullptr;

 private:
  virtual bool refill() = 0;
};

}  // namespace detail

// An input range that can be read once. It is a cheap handle, valid as long as the call that it was given to,
// or the range that this returned. A record is valid until the next is asked for.
template <class Element>
class LazyRange : public std::ranges::view_base {
 public:
  // Records that may lie in the cache are read-only. Others can be moved from.
  using Pointee = std::conditional_t<detail::Lendable<Element>, const Element, Element>;
  using value_type = Element;

  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Element;
    using difference_type = std::ptrdiff_t;
    using reference = Pointee&;
    using pointer = Pointee*;

    Iterator() = default;
    explicit Iterator(detail::RangeState<Element>* state) : state_{state} {}

    reference operator*() const { return *operator->(); }
    pointer operator->() const { return state_->done() ? nullptr : state_->at; }
    Iterator& operator++() {
      operator++(0);
      return *this;
    }
    pointer operator++(int) { return state_->done() ? nullptr : state_->at++; }
    bool operator==(const Iterator& other) const { return done() == other.done(); }

   private:
    bool done() const { return state_ == nullptr || state_->done(); }
    detail::RangeState<Element>* state_ = nullptr;
  };

  explicit LazyRange(detail::RangeState<Element>& state) : state_{&state} {}
  Iterator begin() const { return Iterator{state_}; }
  Iterator end() const { return {}; }
  bool empty() const { return state_->done(); }

 private:
  detail::RangeState<Element>* state_;
};

namespace detail {

// Feeds a LazyRange from records at hand or from a cursor, with strings in the place of views.
template <class T>
class RangeSource final : public RangeState<Owned<T>> {
 public:
  RangeSource() = default;
  explicit RangeSource(CursorPtr<T> cursor)
      : owned_cursor_{std::move(cursor)}, cursor_{owned_cursor_.get()} {}

  void start_over(Batch<T> records, Cursor<T>* then) {
    this->at = this->end = nullptr;
    at_hand_ = records;
    cursor_ = then;
  }
  LazyRange<Owned<T>> range() { return LazyRange<Owned<T>>{*this}; }

 private:
  bool refill() override {
    // It asks for no more than it has already had, so it reads at most twice what is needed.
    if (at_hand_.empty() && cursor_ != nullptr)
      at_hand_ = cursor_->next(std::clamp<std::size_t>(taken_, 1, kBatchRecords));
    if (at_hand_.empty()) cursor_ = nullptr;
    const Batch<T> batch = at_hand_.take_front(kBatchRecords);
    taken_ += batch.size;
    if constexpr (has_view<T>) {
      copies_.reset(batch.size);
      for (const T& record : batch) copies_.emplace(to_owned(record));
      this->at = copies_.begin();
    } else {
      this->at = batch.data;
    }
    this->end = this->at + batch.size;
    return !batch.empty();
  }

  CursorPtr<T> owned_cursor_;
  Cursor<T>* cursor_ = nullptr;
  Batch<T> at_hand_;
  std::size_t taken_ = 0;
  Records<Owned<T>> copies_;
};

// The records of the range that make() returns. It is called once, when the first record is wanted, and
// lives as long as the cursor.
template <class Make>
auto range_cursor(Make make) {
  return flat_map_cursor(CursorPtr<bool>{new OneRecord<bool>{true}},
                         [make = std::move(make)](bool) mutable -> decltype(auto) { return make(); });
}

// Lends a function the records of a cursor, as an lvalue that outlasts whatever the function returns.
template <class T>
class PartitionRange {
 public:
  explicit PartitionRange(CursorPtr<T> cursor)
      : source_{std::make_unique<RangeSource<T>>(std::move(cursor))}, range_{source_->range()} {}
  LazyRange<Owned<T>>& get() { return range_; }

 private:
  std::unique_ptr<RangeSource<T>> source_;
  LazyRange<Owned<T>> range_;
};

}  // namespace detail
}  // namespace troupe
