#include <troupe/actors/plan.hpp>

#include <fmt/core.h>

namespace troupe::detail {

const StorageTraits& traits_of(StorageLevel level) {
  using enum Residence;
  static constexpr StorageTraits kTraits[] = {
      {"none", false, memory, false},
      {"disk_only", false, disk, false},
      {"memory_only", true, memory, false},
      {"memory_only_ser", false, memory, false},
      {"memory_and_disk", true, memory_then_disk, false},
      {"memory_and_disk_ser", false, memory_then_disk, false},
      {"disk_only_2", false, disk, true},
      {"memory_only_2", true, memory, true},
      {"memory_only_ser_2", false, memory, true},
      {"memory_and_disk_2", true, memory_then_disk, true},
      {"memory_and_disk_ser_2", false, memory_then_disk, true},
      {"off_heap", false, memory_then_disk, false},
  };
  return kTraits[std::min(static_cast<std::size_t>(level), std::size(kTraits) - 1)];
}

std::string Step::describe() const {
  if (label.empty()) return fmt::format("{} at {}:{}", name, file, line);
  return fmt::format("{} \"{}\" at {}:{}", name, label, file, line);
}

std::string result_too_large(std::size_t max_result_bytes) {
  return fmt::format(
      "the result is larger than the max-result setting of {} bytes; save it, read it with "
      "to_local_iterator, or raise max-result",
      max_result_bytes);
}

std::vector<Source> sources_of(const Step& step, PartitionIndex partition) {
  std::vector<Source> sources;
  switch (step.mapping) {
    case Mapping::same:
      for (const Step* input : step.inputs) {
        if (input->kind != StepKind::records || input->partitions > 0) sources.push_back({input, partition});
      }
      break;
    case Mapping::concatenated:
      for (const Step* input : step.inputs) {
        if (partition < input->partitions) return {{input, partition}};
        partition -= input->partitions;
      }
      break;
    case Mapping::product:
      return {{step.inputs[0], partition / step.inputs[1]->partitions},
              {step.inputs[1], partition % step.inputs[1]->partitions}};
    case Mapping::neighbours:
      const auto start = [&](PartitionIndex index) {
        return static_cast<PartitionIndex>(stretch_start(step.inputs[0]->partitions, index, step.partitions));
      };
      for (PartitionIndex i = start(partition); i < start(partition + 1); ++i)
        sources.push_back({step.inputs[0], i});
      break;
  }
  return sources;
}

}  // namespace troupe::detail
