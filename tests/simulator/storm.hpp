// The faults of one run. Each strikes at a random step, and heals some time later. The storm also keeps count
// of the harm that it may have done, and so knows which errors the engine is entitled to.
#pragma once

#include "cluster.hpp"

#include <troupe/actors/scheduler/orders.hpp>

namespace troupe::simulator {

class Storm {
 public:
  // Spreads a few faults over about that many steps.
  Storm(World& world, Cluster& cluster, std::uint64_t steps);
  Storm(const Storm&) = delete;
  Storm& operator=(const Storm&) = delete;
  ~Storm() { current_ = nullptr; }

  // The program's functions call this. In a storm they take time, and may throw or crash.
  static void meddle();
  // No new fault strikes.
  void pass();

  bool excuses(const std::string& error) const;

 private:
  void strike();
  void strike_worker(NodeId worker);
  void strike_storage(NodeId node);
  void strike_functions();
  void inject(const Fault& fault);
  void cut(NodeId one, NodeId other, Duration duration);
  void squeeze(NodeId node);
  void meddle_in_task();

  static inline Storm* current_ = nullptr;

  World& world_;
  Cluster& cluster_;
  Dice& dice_;
  const Duration function_time_;

  int calls_to_throw_ = 0;
  int calls_to_crash_ = 0;
  int calls_to_stall_ = 0;

  int task_failures_ = 0;
  int lost_copies_ = 0;  // The most copies of one block that can have been lost.
  bool harmed_originals_ = false;
};

}  // namespace troupe::simulator
