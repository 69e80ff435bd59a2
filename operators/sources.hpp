// Sources that need no files: values from the driver, and ranges of numbers.
#pragma once

#include <troupe/operators/rdd.hpp>

#include <initializer_list>

namespace troupe::detail {

PartitionIndex partitions_or_default(const Engine& engine, Partitions partitions, const char* operator_name);
const std::shared_ptr<Storage>& storage_of(const Engine& engine);
// Keeps runs with a bucket for each partition, for tasks to read with read_stored(), as long as the node
// lives.
void store_in_driver(Lineage& node, Runs runs, PartitionIndex partitions);
PieceReader read_stored(Opening at);

// Encodes the values at once, so the RDD does not depend on them afterwards.
template <class Range>
auto parallelize(const std::shared_ptr<Engine>& engine, Range& values, Partitions partitions, Site site) {
  using Given = std::iter_value_t<decltype(std::ranges::begin(values))>;
  using T = RecordOf<Given, std::string>;
  if constexpr (!std::forward_iterator<decltype(std::ranges::begin(values))>) {
    std::vector<Owned<T>> counted;
    for (auto&& value : values) counted.push_back(convert<Owned<T>>(std::forward<decltype(value)>(value)));
    return parallelize(engine, counted, partitions, site);
  } else {
    static_cast<void>(require_codec<T>());
    const PartitionIndex count = partitions_or_default(*engine, partitions, "parallelize");
    const auto total = static_cast<std::uint64_t>(std::ranges::distance(values));
    RunWriter writer{storage_of(*engine), count};
    auto next = std::ranges::begin(values);
    for (PartitionIndex partition = 0; partition < count; ++partition) {
      const auto take_next = [&next](std::size_t) -> decltype(auto) {
        if constexpr (std::same_as<T, Given> && std::is_lvalue_reference_v<decltype(*next)>)
          return *next++;
        else
          return convert<T>(Given(*next++));
      };
      writer.add(stretch_start(total, partition + 1, count) - stretch_start(total, partition, count),
                 take_next, [partition](std::size_t) { return partition; });
    }
    const auto kernel = [](Opening at) -> CursorPtr<T> {
      return std::make_unique<Decoder<T>>(read_stored(at));
    };
    Rdd<T> rdd = make_rdd(engine, {"parallelize", site}, {}, fixed_partitions(count), kernel);
    store_in_driver(*rdd.node(), writer.finish(), count);
    return rdd;
  }
}

Rdd<std::int64_t> range(const std::shared_ptr<Engine>& engine, std::int64_t begin, std::int64_t end,
                        std::int64_t step, Partitions partitions, Site site);

}  // namespace troupe::detail
