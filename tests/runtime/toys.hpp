// Toy actors whose messages are words, and a driver that starts this test program as its workers.
#pragma once

#include "../support/waiting.hpp"

#include <troupe/actors/caf/caf_runtime.hpp>
#include <troupe/actors/process/scratch_folder.hpp>
#include <troupe/actors/process/worker_processes.hpp>

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

namespace troupe::detail::toys {

using namespace std::chrono_literals;
using test::eventually;
using test::is_running;
using test::kPatience;

inline constexpr Address kProbe{kDriver, Role::scheduler};

Message words(std::string_view head, Block body = {}, Address from = kProbe);

// Text that other threads add and the test's thread awaits.
class Transcript {
 public:
  void add(Message message);
  Message next();
  std::string next_words() { return std::string{next().head.view()}; }
  std::string await(std::string_view part);  // Skips ahead to the words that contain `part`.
  bool empty();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Message> messages_;
};

// An actor that hands its messages to a function. lost(3) comes as the words "lost 3".
std::unique_ptr<Actor> actor(std::function<void(const Message&)> receive);

struct Worker {
  NodeId node = 0;
  int pid = 0;
};

// What reaches kProbe is in `heard`, and the log is in `logged`.
class Driver {
 public:
  explicit Driver(Config settings = {});

  Worker add_local_worker();
  Worker add_tcp_worker(const std::string& advertise = {});
  int start_child(std::vector<std::string> arguments);
  // The commands are those of obey() in main.cpp.
  void tell(const Worker& worker, std::string_view command, Block body = {}) const;

  Transcript heard;
  Transcript logged;
  Config config;
  ScratchFolder scratch;
  std::list<WorkerProcesses> processes;
  std::shared_ptr<CafRuntime> runtime;

 private:
  Worker await_worker(int pid);
};

}  // namespace troupe::detail::toys
