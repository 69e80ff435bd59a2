// Actions that read only as much as they need: a few partitions at first, and those only in part.
#pragma once

#include <troupe/operators/collecting.hpp>

namespace troupe::detail {

// Makes the root of a round in which each partition gives a RecordBlock of at most `most` records.
using HeadRoot = LineagePtr (*)(const LineagePtr& input, Call call, std::uint64_t most);

// Reads partitions from the first on, in Spark's growing rounds, until they have given `wanted` records or
// there are no more. The last block may hold more than was still needed.
void scan_heads(Action& action, const LineagePtr& input, Call call, std::int64_t wanted, HeadRoot make_root,
                Action::Then then);

template <class T>
LineagePtr head_root(const LineagePtr& input, Call call, std::uint64_t most) {
  const auto kernel = [](Opening at, std::uint64_t most) {
    const CursorPtr<T> input = at.input<T>();
    RecordBlock<T> block;
    while (const std::uint64_t left = most - block.count()) {
      Batch<T> batch = input->next(std::min<std::uint64_t>(left, kBatchRecords));
      if (batch.empty()) break;
      block.add(batch.take_front(left));
      at.task.check_result_size(block.bytes());
    }
    return block.finish();
  };
  return make_result(input, call, kernel, most);
}

template <class T, class Self>
class TakingActions : public Actions<T, Self, TakingActions<T, Self>> {
 public:
  // The first `count` records, or all if there are fewer.
  auto take(std::int64_t count, Site site = {}) const {
    return scan({"take", site}, count, head_root<T>, [count](std::vector<Block>& blocks) {
      auto records = RecordBlock<T>::decode_all(blocks);
      while (!records.empty() && std::ssize(records) > count) records.pop_back();
      return records;
    });
  }

  // An empty RDD is an error.
  auto first(Site site = {}) const {
    const Call call{"first", site};
    return scan(call, 1, head_root<T>, [call](std::vector<Block>& blocks) -> Owned<T> {
      if (blocks.empty()) refuse_empty(call);
      return from_block<Owned<T>>(blocks.front());
    });
  }

  // Brings back no record, so the records need no codec.
  auto is_empty(Site site = {}) const {
    const HeadRoot root = [](const LineagePtr& input, Call call, std::uint64_t /*most*/) {
      return make_result(input, call,
                         [](Opening at) -> std::uint64_t { return !at.input<T>()->next(1).empty(); });
    };
    return scan({"is_empty", site}, 1, root, [](std::vector<Block>& blocks) { return blocks.empty(); });
  }

 private:
  // conclude() gets the blocks that hold records.
  template <class Conclude>
  auto scan(Call call, std::int64_t wanted, HeadRoot root, Conclude conclude) const {
    using R = std::invoke_result_t<Conclude, std::vector<Block>&>;
    return this->template launch<R>(call, [=, input = this->lineage()](Action& action) {
      scan_heads(action, input, call, wanted, root,
                 [&action, conclude](std::vector<Block>& blocks) { finish(action, conclude(blocks)); });
    });
  }
};

}  // namespace troupe::detail
