#include "cluster.hpp"

#include <fmt/format.h>

#include <csignal>

namespace troupe::simulator {

Shape Shape::draw(Dice& dice) {
  static constexpr std::size_t kBudgets[] = {16 * kMiB, 32 * kMiB, 64 * kMiB, 1024 * kMiB};
  static constexpr Duration kDelays[] = {100us, 1ms, 10ms, 100ms};
  Shape shape;
  const int workers = dice.below(5);
  shape.remote_workers = dice.one_in(3) ? dice.between(0, workers) : 0;
  shape.config.workers = workers - shape.remote_workers;
  if (shape.remote_workers > 0) shape.config.listen = "simulated";
  shape.config.threads = dice.between(1, 3);
  shape.config.memory = dice.pick(kBudgets);
  shape.config.force_spill = dice.one_in(3);
  if (dice.one_in(4)) shape.config.chaos = dice.next();
  shape.latency = dice.pick(kDelays);
  shape.jitter = dice.pick(kDelays) / 4;
  return shape;
}

std::string Shape::describe() const {
  return fmt::format("{} local and {} remote workers, {} threads, {} MiB{}{}", config.workers, remote_workers,
                     config.threads, config.memory / kMiB, config.force_spill ? ", force-spill" : "",
                     config.chaos ? ", chaos" : "");
}

Cluster::Cluster(World& world, Shape shape)
    : world_{world}, shape_{std::move(shape)}, network_{world, shape_.latency, shape_.config.worker_timeout} {
  shape_.config.max_result = 1024 * kMiB;
  shape_.config.log = [this](LogLevel /*level*/, std::string_view text) { world_.trace(std::string{text}); };
  const std::shared_ptr<Supervisor> unowned{std::shared_ptr<void>{}, static_cast<Supervisor*>(this)};
  engine_ = std::make_shared<Engine>(add_machine(false).node, unowned, ProcessHooks{"driver", 0, {}, {}},
                                     [this] { machine(kDriver).process->kill(); });
  context_.emplace(engine_);
  for (int i = 0; i < shape_.config.workers; ++i) add_worker(false);
  world_.run_until([this] { return std::ssize(engine_->members().workers()) == shape_.config.workers; });
  for (int i = 0; i < shape_.remote_workers; ++i) add_worker(true);
}

Cluster::~Cluster() {
  context_.reset();
  world_.run_until_idle();
  if (!live_workers().empty()) fail("a worker has outlived its driver");
}

Machine& Cluster::add_machine(bool is_remote) {
  const auto process = std::make_shared<Process>(world_, network_, machines_.size(), shape_.jitter);
  const auto disk = std::make_shared<FaultyDisk>();
  return machines_.emplace_back(
      Machine{process, disk, std::make_shared<Node>(shape_.config, process, disk), is_remote});
}

NodeId Cluster::add_worker(bool is_remote) {
  const Machine& worker = add_machine(is_remote);
  const NodeId id = worker.process->node();
  start_worker_actors(
      worker.node, {"host", static_cast<int>(id), [this, id](bool) { kill(id); }, [this, id] { kill(id); }});
  return id;
}

void Cluster::kill(NodeId worker) {
  if (!machine(worker).process->is_alive()) return;
  world_.trace(fmt::format("process {} ends", worker));
  machine(worker).process->kill();
  if (machine(worker).is_remote && engine_->is_open())
    world_.after(world_.dice.up_to(10s), [this] { add_worker(true); });
}

std::vector<NodeId> Cluster::live_workers() const {
  std::vector<NodeId> ids;
  for (NodeId id = 1; id < machines_.size(); ++id) {
    if (machines_[id].process->is_alive()) ids.push_back(id);
  }
  return ids;
}

void Cluster::signal(int pid, int signal) {
  if (signal == SIGKILL) return kill(pid);
  signal == SIGSTOP ? machine(pid).process->freeze() : machine(pid).process->thaw();
}

std::string Cluster::end(int pid) {
  kill(pid);
  return "SIGKILL";
}

std::optional<std::string> Cluster::ended_early(int pid, Duration /*patience*/) {
  return machine(pid).process->is_alive() ? std::nullopt : std::optional{end(pid)};
}

void Cluster::check_for_leftovers() const {
  for (const Machine& machine : machines_) {
    if (!machine.process->is_alive()) continue;
    const std::vector<std::string> actors = machine.process->passing_actors();
    const std::size_t blocks = machine.node->blocks.size();
    const std::size_t bytes = machine.node->storage->pool->used();
    if (actors.empty() && blocks == 0 && bytes == 0 && machine.disk->files() == 0) continue;
    fail(fmt::format("process {} is left with {} blocks, {} bytes of its pool, {} files and the actors [{}]",
                     machine.process->node(), blocks, bytes, machine.disk->files(), fmt::join(actors, ", ")));
  }
  if (engine_->members().workers().size() != live_workers().size())
    fail("the driver's list of workers is not the list of those that live");
}

}  // namespace troupe::simulator
