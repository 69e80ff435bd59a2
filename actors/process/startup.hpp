// Turns a real process into a driver or a worker.
#pragma once

#include <troupe/actors/engine.hpp>

namespace troupe::detail {

// `arguments` are what local workers are started with. Without any, the program cannot serve as one.
// No worker has been started yet when this returns.
std::shared_ptr<Engine> start_driver(const Config& resolved, std::vector<std::string> arguments);

// Starts the local workers, waits for those that are to join, and fixes the default parallelism.
void gather_workers(Engine& engine);

// Serves until the driver has gone or has dismissed it, and then ends the process.
[[noreturn]] void serve_as_worker(const Config& resolved);

}  // namespace troupe::detail
