// The worker processes that a driver starts on its own machine: copies of the running executable.
// Every member is thread-safe. No signal handler is installed, and only these children are ever reaped.
#pragma once

#include <troupe/actors/config.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace troupe::detail {

class WorkerProcesses {
 public:
  // `argv` is the program's original arguments, and `endpoint` is CafRuntime::local_endpoint().
  WorkerProcesses(std::vector<std::string> argv, const Config& resolved, std::string endpoint,
                  std::string scratch);
  WorkerProcesses(const WorkerProcesses&) = delete;
  WorkerProcesses& operator=(const WorkerProcesses&) = delete;
  // Gives workers that are exiting a moment, then kills and reaps them all.
  ~WorkerProcesses();

  // Returns the new worker's pid. It has no stdin, and the working folder that the constructor saw.
  int start();
  // True from start() until end().
  bool owns(int pid) const;
  // Does nothing unless the process is one of these and has not been reaped. Waits for a SIGSTOP to take
  // effect.
  void signal(int pid, int signal);
  // Kills the worker if it is still alive, and says how it ended: "exit status 3", "SIGSEGV".
  std::string end(int pid);
  // How the worker ended, if it has or does so within `patience`. A frozen one is not waited for.
  std::optional<std::string> ended_early(int pid, std::chrono::microseconds patience = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// In a process that WorkerProcesses started, the resolved settings of a worker that joins the parent. The
// variable that carried them is then unset, so that this process's own children do not take it up.
std::optional<Config> inherited_worker_settings();

}  // namespace troupe::detail
