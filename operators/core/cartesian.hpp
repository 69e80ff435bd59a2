// Pairs every record of one partition with every record of another, the left changing slowest.
#pragma once

#include <troupe/operators/core/input.hpp>
#include <troupe/shuffle/piece_reader.hpp>
#include <troupe/shuffle/run_writer.hpp>

namespace troupe::detail {

// A partition that is computed once and read many times. Its head stays decoded, and the rest can spill.
template <class U>
class Rereadable {
 public:
  Rereadable(CursorPtr<U> input, const Workspace& workspace) : workspace_{workspace} {
    RunWriter tail{workspace.storage()};
    drain(*input, [&](Batch<U> batch) {
      if constexpr (Encodable<U>) {
        if (head_.bytes() >= kBatchBytes) return tail.add(batch);
      }
      head_.add(batch);
    });
    tail_ = tail.finish();
  }

  Batch<U> head() const { return head_.records().batch(); }
  bool has_tail() const { return !tail_.empty(); }
  // Gives an empty batch at the end, and then starts over.
  Batch<U> next_of_tail() {
    if constexpr (Encodable<U>) {
      if (!reader_) reader_ = std::make_unique<Decoder<U>>(tail_, workspace_);
      if (const Batch<U> batch = reader_->next(kBatchRecords); !batch.empty()) return batch;
      reader_.reset();
    }
    return {};
  }

 private:
  const Workspace& workspace_;
  KeptRecords<U> head_;
  Runs tail_;
  CursorPtr<U> reader_;
};

template <class T, class U>
class CartesianCursor final : public Cursor<std::pair<T, U>> {
 public:
  using Both = std::pair<T, U>;
  CartesianCursor(CursorPtr<T> lefts, CursorPtr<U> rights, const Workspace& workspace)
      : input_{std::move(lefts)}, partition_{std::move(rights), workspace}, rights_{partition_.head()} {}

  // The output's views point into both sides, so neither is read further while there is output.
  Batch<Both> next(std::size_t wanted) override {
    wanted = std::min(wanted, batch_capacity<Both>);
    out_.reset(wanted);
    while (out_.empty()) {
      if (lefts_.empty() &&
          (lefts_ = input_.take_growing(wanted == batch_capacity<Both> ? kBatchRecords : 1)).empty())
        break;
      if (rights_.empty() && partition_.has_tail() && (rights_ = partition_.next_of_tail()).empty()) {
        lefts_.take_front(1);
        rights_ = partition_.head();
      } else {
        fill(wanted);
      }
    }
    return out_.batch();
  }

 private:
  void fill(std::size_t room) {
    typename Records<Both>::Appender out{out_};
    const Batch<U> head = partition_.head();
    const bool has_tail = partition_.has_tail();
    Batch<T> lefts = lefts_;
    Batch<U> rights = rights_;
    for (std::size_t bytes = 0; room > 0 && bytes < kBatchBytes && !lefts.empty();) {
      if (!rights.empty()) {
        bytes += footprint(out.add([&] { return Both(std::as_const(lefts[0]), std::as_const(rights[0])); }));
        rights.take_front(1);
        --room;
      }
      if (!rights.empty()) continue;
      if (has_tail) break;
      lefts.take_front(1);
      rights = head;
    }
    lefts_ = lefts;
    rights_ = rights;
  }

  Input<T> input_;
  Rereadable<U> partition_;
  Batch<T> lefts_;
  Batch<U> rights_;  // Those that the first of lefts_ has yet to meet, of the ones at hand.
  Records<Both> out_;
};

}  // namespace troupe::detail
