// One simulated process: the Runtime that its actors see. Each actor has a mailbox and gets its turn after a
// random delay, as it would on a busy pool of threads. A task actor's calls run on a fiber, so they may wait.
#pragma once

#include "network.hpp"

#include <variant>

namespace troupe::simulator {

class Process final : public Runtime, public Endpoint {
 public:
  Process(World& world, Network& network, NodeId id, Duration jitter);

  NodeId node() const override { return id_; }
  Time now() const override { return world_.now(); }
  // Waiting outside a task is for the driver's program, and runs the world meanwhile.
  std::unique_ptr<Signal> make_signal() override;
  void spawn(const Address& address, std::unique_ptr<Actor> actor) override;
  void stop(const Address& address) override;
  void send(const Address& to, Message message) override;
  void send_after(Duration delay, const Address& to, Message message) override;
  void watch(const Address& watcher, NodeId node) override;
  void disconnect(NodeId node) override;

  void deliver(const Address& to, Message message) override;
  void report_lost(NodeId peer) override;
  bool is_frozen() const override { return frozen_; }

  void freeze();
  void thaw();
  // Its tasks still run to their end, unheard, so that they free what they hold.
  void kill();
  bool is_alive() const { return alive_; }

  // The actors that an idle process should not have.
  std::vector<std::string> passing_actors() const;

  // These two are for a function that runs in a task.
  static Process& current();
  void sleep(Duration duration);

 private:
  struct Cell;
  class Wakeup;
  struct Start {};
  using Mail = std::variant<Start, Message, NodeId>;

  void post(const std::shared_ptr<Cell>& cell, Mail mail);
  void schedule(const std::shared_ptr<Cell>& cell, Duration delay);
  void take_turn(const std::shared_ptr<Cell>& cell);
  void call(Cell& cell, const Mail& mail);

  static inline std::shared_ptr<Cell> on_fiber_;

  World& world_;
  Network& network_;
  const NodeId id_;
  const Duration jitter_;
  bool alive_ = true;
  bool frozen_ = false;
  std::map<Address, std::shared_ptr<Cell>> cells_;
  std::vector<std::shared_ptr<Cell>> waiting_for_thaw_;
};

}  // namespace troupe::simulator
