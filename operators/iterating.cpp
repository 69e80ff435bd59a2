#include <troupe/operators/iterating.hpp>

namespace troupe::detail {

Block fetch_partition(const LineagePtr& root, Call call, const JobOptions& options,
                      PartitionIndex partition) {
  const auto job = start_job(root->engine(), call, options, [root, partition](Action& action) {
    action.run({root, std::vector{partition}},
               [&action](std::vector<Block>& results) { finish(action, std::move(results.front())); });
  });
  return *static_cast<const Block*>(job->get().get());
}

}  // namespace troupe::detail
