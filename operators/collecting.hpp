// Actions that bring records to the driver.
#pragma once

#include <troupe/operators/core/dataset.hpp>

namespace troupe::detail {

// Records on their way to the driver: their encodings, one after another, and then their count.
template <class T>
class RecordBlock {
 public:
  void add(Batch<T> batch) {
    if constexpr (Flat<T>) {
      if (!batch.empty()) out_.write(batch.data, batch.size * sizeof(T));
    } else {
      for (const T& record : batch) encode(record, out_);
    }
    count_ += batch.size;
  }
  std::uint64_t count() const { return count_; }
  std::size_t bytes() const { return out_.size(); }
  Block finish() {
    encode(count_, out_);
    return out_.finish();
  }

  static std::uint64_t count_in(const Block& block) {
    return from_block<std::uint64_t>(
        block.slice(block.size() - sizeof(std::uint64_t), sizeof(std::uint64_t)));
  }
  // Calls fn(record) on each. Its views point into the block.
  template <class F>
  static void read(const Block& block, F fn) {
    Reader in{block.view()};
    for (std::uint64_t left = count_in(block); left > 0; --left) fn(decode<T>(in));
  }
  // Frees each block as it goes.
  static auto decode_all(std::vector<Block>& blocks) {
    std::vector<Owned<T>> records;
    std::size_t total = 0;
    for (const Block& block : blocks) total += count_in(block);
    reserve_more(records, total);
    for (Block& block : blocks) {
      if constexpr (Flat<T> && std::is_move_assignable_v<T> && alignof(T) <= alignof(std::uint64_t)) {
        const auto* first = reinterpret_cast<const T*>(block.data());
        records.insert(records.end(), first, first + count_in(block));
      } else {
        RecordBlock<Owned<T>>::read(block, [&](Owned<T>&& record) { records.push_back(std::move(record)); });
      }
      block = {};
    }
    return records;
  }

 private:
  Writer out_;
  std::uint64_t count_ = 0;
};

template <class T>
Block to_record_block(Cursor<T>& records, const Task& task) {
  RecordBlock<T> block;
  drain(records, [&](Batch<T> batch) {
    block.add(batch);
    task.check_result_size(block.bytes());
  });
  return block.finish();
}

// The root of a round that brings back whole partitions as RecordBlocks.
template <class T>
LineagePtr collect_root(const LineagePtr& input, Call call) {
  return make_result(input, call, [](Opening at) { return to_record_block(*at.input<T>(), at.task); });
}

// The root of a round that gives each partition's record count, as an int64_t.
template <class T>
LineagePtr count_root(const LineagePtr& input, Call call) {
  return make_result(input, call, [](Opening at) {
    std::int64_t count = 0;
    drain(*at.input<T>(), [&count](Batch<T> batch) { count += static_cast<std::int64_t>(batch.size); });
    return count;
  });
}

template <class T, class Self>
class CollectingActions : public Actions<T, Self, CollectingActions<T, Self>> {
 public:
  // All the records, in order, as a std::vector. They must fit the max-result setting.
  auto collect(Site site = {}) const {
    const Call call{"collect", site};
    return this->gather(call, collect_root<T>(this->lineage(), call), &RecordBlock<T>::decode_all);
  }

  auto count(Site site = {}) const {
    const Call call{"count", site};
    return this->gather(call, count_root<T>(this->lineage(), call), [](std::vector<Block>& counts) {
      std::int64_t total = 0;
      for (const Block& count : counts) total += from_block<std::int64_t>(count);
      return total;
    });
  }
};

}  // namespace troupe::detail
