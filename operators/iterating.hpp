// Reading an RDD in the driver as a range, one partition at a time.
#pragma once

#include <troupe/operators/collecting.hpp>

namespace troupe {

// A LazyRange that keeps its own source alive. Copies share one position.
template <class Element>
class LocalRange : public LazyRange<Element> {
 public:
  explicit LocalRange(std::shared_ptr<detail::RangeState<Element>> state)
      : LazyRange<Element>{*state}, state_{std::move(state)} {}

 private:
  std::shared_ptr<detail::RangeState<Element>> state_;
};

namespace detail {

// Runs a job for one partition of a result step, and waits for it.
Block fetch_partition(const LineagePtr& root, Call call, const JobOptions& options, PartitionIndex partition);

template <class Element>
class PartitionFetcher final : public RangeState<Element> {
 public:
  PartitionFetcher(LineagePtr root, Call call, JobOptions options)
      : root_{std::move(root)}, call_{call}, options_{std::move(options)} {}

 private:
  bool refill() override {
    records_.clear();
    for (; unread_ == 0 && next_ < root_->partitions(); ++next_) {
      block_ = {};
      block_ = fetch_partition(root_, call_, options_, next_);
      bytes_ = Reader{block_.view()};
      unread_ = RecordBlock<Element>::count_in(block_);
    }
    const std::size_t count = std::min<std::uint64_t>(unread_, batch_capacity<Element>);
    decode_records(bytes_, count, records_, [](Reader& in) { return decode<Element>(in); });
    unread_ -= records_.size();
    this->at = records_.begin();
    this->end = records_.end();
    return !records_.empty();
  }

  LineagePtr root_;
  Call call_;
  JobOptions options_;
  PartitionIndex next_ = 0;
  Block block_;
  Reader bytes_;
  std::uint64_t unread_ = 0;
  Records<Element> records_;
};

template <class T, class Self>
class IteratingActions : public Actions<T, Self, IteratingActions<T, Self>> {
 public:
  // An input range of all the records. It runs a job for each partition when that is reached, and holds only
  // one.
  auto to_local_iterator(Site site = {}) const {
    using Range = LocalRange<Owned<T>>;
    const Call call{"to_local_iterator", site};
    Range range{std::make_shared<PartitionFetcher<Owned<T>>>(collect_root<T>(this->lineage(), call), call,
                                                             this->self().job_options())};
    if constexpr (std::same_as<Self, Rdd<T>>)
      return range;
    else
      return this->template launch<Range>(call, [range](Action& action) { finish(action, range); });
  }
};

}  // namespace detail
}  // namespace troupe
