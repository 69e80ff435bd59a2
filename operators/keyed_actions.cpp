#include <troupe/operators/keyed_actions.hpp>

namespace troupe::detail {

void locate_key(Action& action, const LineagePtr& input, std::uint64_t hash,
                std::function<PartitionIndex(Product& placer)> place,
                std::function<void(std::optional<std::vector<PartitionIndex>>)> then) {
  const std::optional<Partitioner> partitioner = input->resolved_partitioner();
  if (!partitioner || partitioner->partitions == 0) return then(std::nullopt);
  if (!partitioner->placer) return then(std::vector{Slicing{partitioner->partitions}.partition_of(hash)});

  action.prepare(partitioner->placer,
                 [placer = partitioner->placer, place = std::move(place), then = std::move(then)] {
                   auto lock = placer->lock();
                   const StepCode code = placer->step.code;
                   lock.unlock();
                   then(std::vector{place(*code.op->make_placer(code.prepared))});
                 });
}

}  // namespace troupe::detail
