#include <troupe/operators/core/resolvers.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <span>

namespace troupe::detail {
namespace {

// As in Spark, an existing partitioner wins unless some input has ten times its partitions.
Partitioner default_partitioner(std::span<const LineagePtr> exchanges) {
  PartitionIndex widest = 0;
  Partitioner best;
  for (const LineagePtr& exchange : exchanges) {
    const Lineage& input = *exchange->inputs[0];
    widest = std::max(widest, input.step.partitions);
    if (input.partitioner && input.partitioner->partitions > best.partitions) best = *input.partitioner;
  }
  return widest < 10 * best.partitions ? best : Partitioner{widest, nullptr};
}

Partitioner choose_partitioner(const Lineage& node, const ExchangeRequest& request) {
  if (request.partitions) return {static_cast<PartitionIndex>(*request.partitions), request.placer};
  if (request.placer) return {node.inputs[0]->step.partitions, request.placer};
  return default_partitioner(std::span{node.inputs}.first(request.left_decides ? 1 : node.inputs.size()));
}

void settle_exchange(Lineage& exchange, const Partitioner& partitioner, const ExchangeRequest& request) {
  const Lineage& input = *exchange.inputs[0];
  const bool sliced =
      request.arrangement == Arrangement::combined || request.arrangement == Arrangement::grouped;
  Step& step = exchange.step;
  step.slicing = {partitioner.partitions, sliced ? Slicing::by_hash(partitioner.partitions).slices : 1};
  exchange.sliced_by_placer = request.arrangement == Arrangement::by_range;
  if (!request.by_key || input.partitioner != partitioner) {
    exchange.has_blocks = true;
    if (partitioner.placer) exchange.inputs.push_back(partitioner.placer);
    return;
  }
  const bool ready = !sliced || (input.in_slice_order && request.arrangement == Arrangement::grouped);
  step.kind = ready ? StepKind::in_order : StepKind::local_sort;
  step.slicing.partitions = 1;
}

}  // namespace

PartitionIndex checked_partitions(std::int64_t count, const char* operator_name) {
  if (count < 1 || count > kMostPartitions) {
    throw PlanError{fmt::format("{}: the partition count must be from 1 to {}, but is {}", operator_name,
                                kMostPartitions, count)};
  }
  return static_cast<PartitionIndex>(count);
}

void like_input(Lineage& node) { node.step.partitions = node.inputs[0]->step.partitions; }

void keeps_keys(Lineage& node) {
  like_input(node);
  node.partitioner = node.inputs[0]->partitioner;
  node.in_slice_order = node.inputs[0]->in_slice_order;
}

Resolver fixed_partitions(PartitionIndex count) {
  return [count](Lineage& node) { node.step.partitions = count; };
}

Resolver exchanged(ExchangeRequest request, const char* operator_name) {
  if (request.partitions) checked_partitions(*request.partitions, operator_name);
  return [request = std::move(request)](Lineage& node) {
    const Partitioner partitioner = choose_partitioner(node, request);
    for (const LineagePtr& exchange : node.inputs) settle_exchange(*exchange, partitioner, request);
    node.step.partitions = partitioner.partitions;
    if (!request.by_key || !request.keeps_key) return;
    node.partitioner = partitioner;
    node.in_slice_order =
        request.arrangement == Arrangement::combined || request.arrangement == Arrangement::grouped;
  };
}

LineagePtr make_exchange(Call call, Code code, const LineagePtr& input) {
  return Lineage::make(input->engine(), call, std::move(code), {input}, like_input, StepKind::shuffle);
}

}  // namespace troupe::detail
