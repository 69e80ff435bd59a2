// A Plan is lineage as the scheduler and the tasks see it: an immutable list of untyped steps, taken when a
// round of a job starts. Threads share it without locking, and a worker gets a copy.
#pragma once

#include <troupe/messages/bytes.hpp>
#include <troupe/shuffle/batch.hpp>
#include <troupe/shuffle/slicing.hpp>

#include <functional>
#include <string>

namespace troupe {

// A level that ends in _2 keeps a replica on a second worker, when there is one.
enum class StorageLevel : std::uint8_t {
  none,
  disk_only,
  memory_only,
  memory_only_ser,
  memory_and_disk,
  memory_and_disk_ser,
  disk_only_2,
  memory_only_2,
  memory_only_ser_2,
  memory_and_disk_2,
  memory_and_disk_ser_2,
  off_heap,
};

// Where in the user's source an operator was called. Leave this argument out.
struct Site {
  struct Here {};
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Site(Here /*tag*/ = {}, const char* file_name = __builtin_FILE(),
                 int line_number = __builtin_LINE())
      : file{file_name}, line{line_number} {}
  const char* file;
  int line;
};

namespace detail {

inline constexpr PartitionIndex kMostPartitions = 1 << 22;
// Each operator within a stage takes a few stack frames.
inline constexpr std::uint32_t kDeepestStage = 5000;

struct StorageTraits {
  const char* name;
  bool objects;  // Held decoded while in memory.
  Residence residence;
  bool replicated;
};
const StorageTraits& traits_of(StorageLevel level);

// What an operator's functions demand of the stage that they are in.
struct Needs {
  bool driver = false;    // It cannot leave the driver's process.
  bool one_copy = false;  // It may have side effects, so it is never run speculatively.

  constexpr Needs operator|(Needs other) const {
    return {driver || other.driver, one_copy || other.one_copy};
  }
};

class Task;
struct Step;

// The typed code of a step, with the user's functions. Immutable.
class Operator {
 public:
  using Factory = std::shared_ptr<const Operator> (*)(Reader&);

  virtual ~Operator() = default;
  // Runs again if its output is lost, and must then make the same.
  virtual std::unique_ptr<Product> open(const Step& step, PartitionIndex partition, Task& task) const = 0;
  // Only for a placer, which needs no task, so that the driver can ask it where a key lies.
  virtual std::unique_ptr<Product> make_placer(const Block& /*prepared*/) const { return nullptr; }
  // Writes the operator's values, and returns the function that reads them back in another process.
  virtual Factory encode(Writer& out) const = 0;
};

enum class StepKind : std::uint8_t {
  records,     // Makes a cursor.
  shuffle,     // Makes a MapOutput for each partition of its input, in a stage of its own.
  local_sort,  // An exchange whose input is already partitioned: its reader makes the MapOutput itself.
  in_order,    // An exchange whose input is in slice order as well, and is read as it is.
  placer,      // Makes a KeyPlacer.
  result,      // Makes a Result for the driver.
};

// Which partitions of its inputs one of a step's partitions reads.
enum class Mapping : std::uint8_t {
  same,          // The one with its own index, of each input that has any.
  concatenated,  // One, counting through all the inputs in turn.
  product,       // One of each of two inputs, the first changing slowest.
  neighbours,    // A stretch of the only input.
};

// The parts of a step that may be large. They reach a worker once, and stay there as long as the RDD lives.
struct StepCode {
  std::shared_ptr<const Operator> op;      // Null for a local checkpoint, which cannot be computed again.
  std::shared_ptr<const Operator> keeper;  // Stands in front of `op` while the step is persisted.
  Block prepared;                          // What planning found out: file splits, range bounds, offsets.
  std::uint32_t revision = 0;
};

struct Step {
  DataId id = 0;
  std::string name;
  std::string label;
  std::string file;
  int line = 0;

  StepKind kind = StepKind::records;
  Mapping mapping = Mapping::same;
  PartitionIndex partitions = 0;  // For an exchange, those of its input.
  Slicing slicing;                // Only for an exchange.
  StorageLevel level = StorageLevel::none;
  bool irreplaceable = false;  // Its blocks are a local checkpoint.
  bool checkpointed = false;
  bool held = true;  // A handle or another job may reach it, and not only the steps of its plan.
  Needs needs;
  StepCode code;
  std::vector<const Step*> inputs;  // An exchange's second input, if any, is its placer.

  bool persisted() const { return level != StorageLevel::none; }
  std::string describe() const;  // "map at main.cpp:12"
};

struct Source {
  const Step* step;
  PartitionIndex partition;
};
std::vector<Source> sources_of(const Step& step, PartitionIndex partition);

// Where stretch `index` starts, when `total` things are cut into `count` stretches.
inline std::uint64_t stretch_start(std::uint64_t total, std::uint64_t index, std::uint64_t count) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(total) * index / count);
}

struct Plan {
  std::uint64_t id = 0;
  std::vector<Step> steps;  // Inputs before their readers. The last makes the results.
  // If set, it is given each result task to run, and returns when that is done.
  std::function<void(const std::function<void()>&)> host;
};

std::string result_too_large(std::size_t max_result_bytes);

struct MapOutput final : Product {
  MapOutput(Runs written, std::uint64_t written_digest) : runs{std::move(written)}, digest{written_digest} {}
  Runs runs;
  std::uint64_t digest;
};

struct Result final : Product {
  explicit Result(Block encoded) : bytes{std::move(encoded)} {}
  Block bytes;
};

template <class To>
std::unique_ptr<To> product_as(std::unique_ptr<Product> product) {
  return std::unique_ptr<To>{static_cast<To*>(product.release())};
}

}  // namespace detail
}  // namespace troupe
