// The executor actor: a process's end of the scheduler's orders. It holds the plans and shuffle locations
// that it was sent, and starts a task actor for each launch.
#pragma once

#include <troupe/actors/node.hpp>

namespace troupe::detail {

// How the actors of a process reach the process itself. The simulator has its own.
struct ProcessHooks {
  std::string host;
  int pid = 0;
  std::function<void(bool dismissed)> leave;  // A worker's driver has dismissed it, or is gone.
  std::function<void()> die;                  // An injected fault: end at once.
};

// Starts the executor and the block manager, and introduces the process to the scheduler.
void start_worker_actors(const std::shared_ptr<Node>& node, ProcessHooks hooks);

}  // namespace troupe::detail
