// Rdd<T>: a lazy, partitioned dataset. It is a cheap handle to a recipe, which any thread may copy and use.
// Its members are in the files included below, one for each family.
#pragma once

#include <troupe/operators/collecting.hpp>
#include <troupe/operators/combining.hpp>
#include <troupe/operators/files/piping.hpp>
#include <troupe/operators/files/saving.hpp>
#include <troupe/operators/folding.hpp>
#include <troupe/operators/grouping.hpp>
#include <troupe/operators/iterating.hpp>
#include <troupe/operators/joining.hpp>
#include <troupe/operators/keyed_actions.hpp>
#include <troupe/operators/mapping.hpp>
#include <troupe/operators/numeric.hpp>
#include <troupe/operators/partitioning.hpp>
#include <troupe/operators/ranking.hpp>
#include <troupe/operators/sampling.hpp>
#include <troupe/operators/sets.hpp>
#include <troupe/operators/sorting.hpp>
#include <troupe/operators/storing.hpp>
#include <troupe/operators/taking.hpp>
#include <troupe/operators/visiting.hpp>
#include <troupe/operators/zipping.hpp>

namespace troupe {
namespace detail {

template <class T, class Self>
class AllActions : public CollectingActions<T, Self>,
                   public FoldingActions<T, Self>,
                   public IteratingActions<T, Self>,
                   public KeyedActions<T, Self>,
                   public SamplingActions<T, Self>,
                   public NumericActions<T, Self>,
                   public RankingActions<T, Self>,
                   public TakingActions<T, Self>,
                   public VisitingActions<T, Self>,
                   public SavingActions<T, Self> {};

}  // namespace detail

// Has every action of Rdd<T>. Each returns a Job at once, where the Rdd's would wait for its result.
template <class T>
class AsyncRdd : public detail::AllActions<T, AsyncRdd<T>> {
 public:
  AsyncRdd(detail::LineagePtr node, JobOptions options)
      : node_{std::move(node)}, options_{std::move(options)} {}

  // For the families of operators.
  const detail::LineagePtr& node() const { return node_; }
  const JobOptions& job_options() const { return options_; }
  template <class R>
  static Job<R> deliver(std::shared_ptr<detail::JobState> job) {
    return Job<R>{std::move(job)};
  }

 private:
  detail::LineagePtr node_;
  JobOptions options_;
};

template <class T>
class Rdd : public detail::MappingOperators<T>,
            public detail::CombiningOperators<T>,
            public detail::GroupingOperators<T>,
            public detail::JoiningOperators<T>,
            public detail::PartitioningOperators<T>,
            public detail::SamplingOperators<T>,
            public detail::SetOperators<T>,
            public detail::ZippingOperators<T>,
            public detail::PipingOperators<T>,
            public detail::SortingOperators<T>,
            public detail::StoringOperators<T>,
            public detail::AllActions<T, Rdd<T>> {
 public:
  using value_type = T;
  explicit Rdd(detail::LineagePtr node) : node_{std::move(node)} {}

  AsyncRdd<T> async(JobOptions options = {}) const { return {node_, std::move(options)}; }

  // Lists input files if it has to, but runs no job.
  int num_partitions() const { return static_cast<int>(node_->partitions()); }
  // The name appears in errors, in debug_string() and on the dashboard.
  Rdd set_name(std::string name) const {
    const auto lock = node_->lock();
    node_->step.label = std::move(name);
    return *this;
  }
  std::string debug_string() const { return detail::describe_lineage(node_); }
  std::uint64_t id() const { return node_->step.id; }

  // Computes one partition on the calling thread, where a debugger can follow it. Earlier stages run as
  // usual.
  auto run_partition_here(std::int64_t partition, Site site = {}) const {
    const detail::Call call{"run_partition_here", site};
    const auto begin = [root = detail::collect_root<T>(node_, call), partition](detail::Action& action) {
      if (partition < 0 || partition >= root->partitions())
        throw PlanError{"run_partition_here: there is no partition " + std::to_string(partition)};
      action.run({root, std::vector{static_cast<detail::PartitionIndex>(partition)}},
                 [&action](std::vector<detail::Block>& blocks) {
                   detail::finish(action, detail::RecordBlock<T>::decode_all(blocks));
                 });
    };
    return deliver<std::vector<Owned<T>>>(detail::start_job(node_->engine(), call, {}, begin, true));
  }

  // For the families of operators.
  const detail::LineagePtr& node() const { return node_; }
  static JobOptions job_options() { return {}; }
  template <class R>
  static R deliver(const std::shared_ptr<detail::JobState>& job) {
    [[maybe_unused]] const std::shared_ptr<void>& value = job->get();
    if constexpr (!std::is_void_v<R>) return std::move(*static_cast<R*>(value.get()));
  }

 private:
  detail::LineagePtr node_;
};

}  // namespace troupe
