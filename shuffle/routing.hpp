// Which bucket a keyed record goes to.
#pragma once

#include <troupe/messages/hash.hpp>
#include <troupe/shuffle/piece_reader.hpp>
#include <troupe/shuffle/run_writer.hpp>
#include <troupe/shuffle/slicing.hpp>

namespace troupe::detail {

// Places keys other than by hash: by range, or by the user's function.
template <class K>
class KeyPlacer : public Product {
 public:
  virtual PartitionIndex partition_of(const K& key) = 0;
};

// A slice that is too large is split again, by other bits at each level.
inline constexpr Bucket kSubSlices = 64;
inline Bucket sub_slice_of(std::uint64_t hash, std::size_t level) {
  return static_cast<Bucket>(hash_word(hash + level) % kSubSlices);
}

template <class K>
class Router {
 public:
  // With no placer, keys are placed by hash.
  explicit Router(Slicing slicing, std::unique_ptr<KeyPlacer<K>> placer = nullptr)
      : slicing_{slicing}, placer_{std::move(placer)} {}

  // Writes record_at(i), whose key has the hash hash_at(i), for each i below `count`.
  template <class RecordAt, class HashAt>
  void write(RunWriter& writer, std::size_t count, RecordAt record_at, HashAt hash_at) {
    const Slicing slicing = slicing_;
    const auto by_hash = [=](std::size_t i) {
      const std::uint64_t hash = hash_at(i);
      return slicing.partition_of(hash) * slicing.slices + slicing.slice_of(hash);
    };
    if constexpr (is_packed<std::remove_cvref_t<decltype(record_at(0))>>) {
      if (!placer_) return writer.add(count, record_at, by_hash);
    }
    Bucket buckets[kBatchRecords];
    for (std::size_t i = 0; i < count; ++i) {
      buckets[i] =
          placer_ ? placer_->partition_of(record_at(i).first) * slicing.slices + slicing.slice_of(hash_at(i))
                  : by_hash(i);
    }
    writer.add(count, record_at, [&buckets](std::size_t i) { return buckets[i]; });
  }

  template <class V>
  void write(RunWriter& writer, Batch<std::pair<K, V>> batch) {
    write(
        writer, batch.size, [batch](std::size_t i) -> const auto& { return batch[i]; },
        [batch](std::size_t i) { return hash_batch_key(batch[i].first); });
  }

 private:
  Slicing slicing_;
  std::unique_ptr<KeyPlacer<K>> placer_;
};

// Finds the slices in records that are already in slice order, as a keyed operator's output is.
template <class R>
class OrderedSlices final : public Slices<R> {
 public:
  OrderedSlices(CursorPtr<R> input, Slicing slicing) : input_{std::move(input)}, slicing_{slicing} {}

  Bucket peek() override {
    if (rest_.empty() && input_ && (rest_ = input_->next(kBatchRecords)).empty()) input_.reset();
    return rest_.empty() ? kNoBucket : slice_of(rest_[0]);
  }
  Batch<R> read() override {
    const Bucket slice = slice_of(rest_[0]);
    const R* end = std::partition_point(rest_.begin(), rest_.end(),
                                        [&](const R& record) { return slice_of(record) == slice; });
    return rest_.take_front(end - rest_.begin());
  }

 private:
  Bucket slice_of(const R& record) const { return slicing_.slice_of(hash_batch_key(record.first)); }

  CursorPtr<R> input_;
  Slicing slicing_;
  Batch<R> rest_;
};

}  // namespace troupe::detail
