// A driver and its workers, each with the engine's real actors, and the world that they live in.
#pragma once

#include "disk.hpp"
#include "process.hpp"

#include <troupe/actors/engine.hpp>
#include <troupe/operators/context.hpp>

namespace troupe::simulator {

// The default is the calm cluster: one thread, ample memory, and no delays.
struct Shape {
  static Shape draw(Dice& dice);
  std::string describe() const;

  Config config{.threads = 1, .worker_timeout = 1s, .memory = 1024 * kMiB};
  int remote_workers = 0;  // Something other than the driver starts these, and starts them again.
  Duration latency{};
  Duration jitter{};
};

struct Machine {
  std::shared_ptr<Process> process;
  std::shared_ptr<FaultyDisk> disk;
  std::shared_ptr<Node> node;
  bool is_remote;
};

class Cluster final : Supervisor {
 public:
  // Returns once the driver's own workers have joined.
  Cluster(World& world, Shape shape);
  ~Cluster() override;

  const Context& context() const { return *context_; }
  Network& network() { return network_; }
  const Shape& shape() const { return shape_; }
  Machine& machine(NodeId id) { return machines_.at(id); }
  std::vector<NodeId> live_workers() const;

  NodeId add_worker(bool is_remote);
  void kill(NodeId worker);

  // Fails if an idle cluster, with no handle left, holds anything.
  void check_for_leftovers() const;

 private:
  // A worker's pid is its id.
  int start() override { return static_cast<int>(add_worker(false)); }
  bool owns(const std::string& /*host*/, int pid) override { return !machine(pid).is_remote; }
  void signal(int pid, int signal) override;
  std::string end(int pid) override;
  std::optional<std::string> ended_early(int pid, Duration patience) override;

  Machine& add_machine(bool is_remote);

  World& world_;
  Shape shape_;
  Network network_;
  std::deque<Machine> machines_;
  std::shared_ptr<Engine> engine_;
  std::optional<Context> context_;
};

}  // namespace troupe::simulator
