// An operator's input, handed out in portions.
#pragma once

#include <troupe/shuffle/batch.hpp>

#include <chrono>

namespace troupe::detail {

// Sizes portions so that each takes a few milliseconds, however slow the user's function is. A task notices
// that it was cancelled between portions.
class Pace {
 public:
  std::size_t next_portion();

 private:
  std::size_t portion_ = 4;
  int unwatched_ = 0;
  std::chrono::steady_clock::time_point last_{};
};

template <class T>
class Input {
 public:
  explicit Input(CursorPtr<T> cursor) : cursor_{std::move(cursor)} {}

  // Up to `wanted` records, or none at the end. They stay valid until the next call.
  Batch<T> take(std::size_t wanted) {
    if (rest_.empty() && cursor_ && (rest_ = cursor_->next(wanted)).empty()) cursor_.reset();
    // The clock has no say in a small request, so that take() reads the same records in every run.
    const Batch<T> portion = rest_.take_front(wanted < kBatchRecords ? wanted : pace_.next_portion());
    taken_ += portion.size;
    return portion;
  }
  // For a reader that cannot tell how many it needs. It never asks for more than it has already had, unless
  // it is sure to need `at_least`, so it reads at most twice what it needs.
  Batch<T> take_growing(std::size_t at_least) { return take(std::clamp(taken_, at_least, kBatchRecords)); }
  // Returns the last `count` records of the latest portion.
  void put_back(std::size_t count) {
    rest_.data -= count;
    rest_.size += count;
  }

 private:
  CursorPtr<T> cursor_;
  Batch<T> rest_;
  std::size_t taken_ = 0;
  Pace pace_;
};

}  // namespace troupe::detail
