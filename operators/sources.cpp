#include <troupe/operators/sources.hpp>

#include <troupe/actors/engine.hpp>
#include <troupe/shuffle/packed_run.hpp>

namespace troupe::detail {
namespace {

// Counts in unsigned numbers, which may wrap where the distance between two int64_t does not fit one.
class RangeCursor final : public Cursor<std::int64_t> {
 public:
  RangeCursor(std::uint64_t first, std::uint64_t step, std::uint64_t count)
      : next_{first}, step_{step}, left_{count} {}

  Batch<std::int64_t> next(std::size_t wanted) override {
    const std::size_t count = std::min<std::uint64_t>({wanted, left_, kBatchRecords});
    left_ -= count;
    const std::uint64_t step = step_;
    const std::uint64_t first = std::exchange(next_, next_ + count * step);
    // Whole groups, so that the loop is vectorised.
    constexpr std::size_t kGroup = 8;
    std::uint64_t group[kGroup];
    for (std::size_t i = 0; i < kGroup; ++i) group[i] = first + i * step;
    for (std::size_t at = 0; at < count; at += kGroup) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kGroup; ++i)
        values_[at + i] = static_cast<std::int64_t>(std::exchange(group[i], group[i] + kGroup * step));
    }
    return {values_, count, true};
  }

 private:
  std::uint64_t next_;
  std::uint64_t step_;
  std::uint64_t left_;
  std::int64_t values_[kBatchRecords];
};

}  // namespace

PartitionIndex partitions_or_default(const Engine& engine, Partitions partitions, const char* operator_name) {
  engine.check_open();
  return checked_partitions(partitions.value_or(engine.parallelism()), operator_name);
}

const std::shared_ptr<Storage>& storage_of(const Engine& engine) { return engine.node().storage; }

PieceReader read_stored(Opening at) {
  const Block& packed = at.step.code.prepared;
  if (packed.empty()) return at.task.read_from_driver(at.step, at.partition);
  return {read_packed(packed, at.partition, at.step.partitions), at.task};
}

// Tiny partitions travel with their step, since fetching one would take longer than its task.
void store_in_driver(Lineage& node, Runs runs, PartitionIndex partitions) {
  constexpr std::uint64_t kTinyBytes = 1 << 10;
  constexpr std::uint64_t kMostPackedBytes = 1 << 20;
  const std::uint64_t bytes = measure_runs(runs).bytes;
  if (runs.size() <= 1 && bytes <= partitions * kTinyBytes &&
      bytes + partitions * kPackedBucketBytes <= kMostPackedBytes) {
    node.step.code.prepared = pack_run(runs, partitions);
    return;
  }
  node.in_driver = true;
  node.engine()->store_original(node.step.id, {nullptr, std::move(runs)});
}

Rdd<std::int64_t> range(const std::shared_ptr<Engine>& engine, std::int64_t begin, std::int64_t end,
                        std::int64_t step, Partitions partitions, Site site) {
  if (step == 0) throw PlanError{"range: the step cannot be 0"};
  const __int128_t distance = step > 0 ? __int128_t{end} - begin : __int128_t{begin} - end;
  const __int128_t stride = step > 0 ? step : -__int128_t{step};
  const auto count = static_cast<std::uint64_t>(distance <= 0 ? 0 : (distance + stride - 1) / stride);

  const auto kernel = [](Opening at, std::uint64_t first, std::uint64_t stride,
                         std::uint64_t total) -> CursorPtr<std::int64_t> {
    const std::uint64_t from = stretch_start(total, at.partition, at.step.partitions);
    const std::uint64_t to = stretch_start(total, at.partition + 1, at.step.partitions);
    return std::make_unique<RangeCursor>(first + from * stride, stride, to - from);
  };
  return make_rdd(engine, {"range", site}, {},
                  fixed_partitions(partitions_or_default(*engine, partitions, "range")), kernel,
                  static_cast<std::uint64_t>(begin), static_cast<std::uint64_t>(step), count);
}

}  // namespace troupe::detail
