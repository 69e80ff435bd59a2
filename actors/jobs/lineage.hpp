// Lineage: the driver's graph of recipes, behind every Rdd handle. A node is made without doing any work.
// Its shape is resolved when first needed, its preparations run before the first job that reads it, and its
// blocks are freed with it. No walk over the graph recurses, so it may be of any depth.
//
// Once a node is shared, it is read and changed only under lock().
#pragma once

#include <troupe/actors/plan.hpp>

#include <map>
#include <mutex>
#include <optional>

namespace troupe::detail {

class Action;
class Engine;
class Lineage;
using LineagePtr = std::shared_ptr<Lineage>;

// An operator as the user called it.
struct Call {
  const char* name;
  Site site;
};

// An operator, with what its functions demand.
struct Code {
  std::shared_ptr<const Operator> op;
  Needs needs;
};

// How keys are spread over partitions.
struct Partitioner {
  PartitionIndex partitions = 0;
  LineagePtr placer;  // Null for the hash partitioner.
  // Two placers are equal if they run one function with the same values. Requires the lineage's lock.
  bool operator==(const Partitioner& other) const;
};

// Sets a node's step.partitions, and whatever else follows from its inputs, which are resolved by then. It
// runs under lock(). If it throws, it runs again next time.
using Resolver = std::function<void(Lineage&)>;

// A source's slow look at the outside world, such as a listing of files. It runs without the lock, perhaps on
// several threads at once, and the resolver that is returned first counts.
using Survey = std::function<Resolver()>;

// Rounds that must run once before a node can be read. It calls `done` when it has changed the node.
using Preparation = std::function<void(Action&, const LineagePtr& node, std::function<void()> done)>;

class Lineage : public std::enable_shared_from_this<Lineage> {
 public:
  // Throws Error if the context has ended, or if the inputs belong to another one.
  static LineagePtr make(std::shared_ptr<Engine> engine, Call call, Code code, std::vector<LineagePtr> inputs,
                         Resolver resolver, StepKind kind = StepKind::records);
  static LineagePtr make_source(std::shared_ptr<Engine> engine, Call call, Code code, Survey survey);
  explicit Lineage(std::shared_ptr<Engine> engine) : engine_{std::move(engine)} {}
  Lineage(const Lineage&) = delete;
  Lineage& operator=(const Lineage&) = delete;
  ~Lineage();

  const std::shared_ptr<Engine>& engine() const { return engine_; }
  // Throws Error if the context has ended.
  [[nodiscard]] std::unique_lock<std::mutex> lock() const;
  // The same, once every source that this node reaches has been surveyed.
  [[nodiscard]] std::unique_lock<std::mutex> lock_surveyed();

  // These take the lock themselves.
  PartitionIndex partitions();
  std::optional<Partitioner> resolved_partitioner();
  void set_prepared(Block prepared);
  // Gives the node new code and inputs for the same records. A checkpoint cuts the lineage with it.
  void cut(Code code, std::vector<LineagePtr> new_inputs, std::optional<std::string> folder,
           Block prepared = {});

  Step step;  // Without its inputs.
  std::vector<LineagePtr> inputs;
  std::optional<Partitioner> partitioner;
  bool in_slice_order = false;    // Within each partition, as keyed operators leave it.
  bool sliced_by_placer = false;  // An exchange whose slice count leads what its placer prepares.
  bool in_driver = false;         // Its records were given by the driver, and lie in its block store.
  bool has_blocks = false;        // Some may have been stored under its id.
  bool was_planned = false;
  std::optional<std::string> checkpoint_folder;
  bool wants_checkpoint = false;

  std::vector<Preparation> preparations;
  JobId preparing_job = 0;
  std::vector<JobId> waiting_jobs;
  // For each partition, whether the accumulator updates behind its block have been counted.
  std::vector<bool> counted;
  // The updates of map tasks that ran again, and whose jobs ended before that of their first run.
  std::multimap<PartitionIndex, Block> early_reruns;

 private:
  friend std::vector<LineagePtr> resolve(const LineagePtr& root);
  static std::vector<LineagePtr> walk(const LineagePtr& root);
  std::vector<LineagePtr> unsurveyed_sources();
  void resolve_inputs();
  void resolve_alone();

  std::shared_ptr<Engine> engine_;
  Survey survey_;
  Resolver resolver_;
  bool resolved_ = false;
};

// Under root->lock_surveyed(): resolves all that `root` reaches, and lists it with inputs before their
// readers.
std::vector<LineagePtr> resolve(const LineagePtr& root);

// Under lock(): freezes what resolve() listed.
std::shared_ptr<Plan> make_plan(const std::vector<LineagePtr>& nodes);

// One line for each node, readers first.
std::string describe_lineage(const LineagePtr& root);

}  // namespace troupe::detail
