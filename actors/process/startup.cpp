#include <troupe/actors/process/startup.hpp>

#include <troupe/actors/caf/caf_runtime.hpp>
#include <troupe/actors/network/sockets.hpp>
#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/process/scratch_folder.hpp>
#include <troupe/actors/process/worker_processes.hpp>
#include <troupe/actors/process/worker_signals.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/shuffle/disk.hpp>

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <future>

namespace troupe::detail {
namespace {

constexpr Duration kShutdownLimit = std::chrono::seconds{2};

// Tasks hold their threads, so there are more: for control actors, and for slots that get stuck.
int pool_threads_for(const Config& resolved) {
  constexpr int kControlThreads = 3;
  const int slots = Node::slots_for(resolved);
  return slots + kSpareSlots + kControlThreads + slots / 4;
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

// Opens the private socket only when the first worker is wanted.
class LocalSupervisor final : public Supervisor {
 public:
  explicit LocalSupervisor(std::function<std::unique_ptr<WorkerProcesses>()> make) : make_{std::move(make)} {}

  int start() override {
    const std::lock_guard lock{mutex_};
    if (!make_) throw Error{"the context has ended"};
    if (!processes_) processes_ = make_();
    return processes_->start();
  }
  bool owns(const std::string& host, int pid) override {
    const auto all = processes();
    return all && all->owns(pid) && host == host_name();
  }
  void signal(int pid, int signal) override {
    if (const auto all = processes()) all->signal(pid, signal);
  }
  std::string end(int pid) override {
    const auto all = processes();
    return all ? all->end(pid) : "its context";
  }
  std::optional<std::string> ended_early(int pid, Duration patience) override {
    const auto all = processes();
    return all ? all->ended_early(pid, patience) : "its context";
  }

  void close() {
    const std::lock_guard lock{mutex_};
    make_ = nullptr;
    processes_.reset();
  }

 private:
  std::shared_ptr<WorkerProcesses> processes() {
    const std::lock_guard lock{mutex_};
    return processes_;
  }

  std::mutex mutex_;
  std::function<std::unique_ptr<WorkerProcesses>()> make_;
  std::shared_ptr<WorkerProcesses> processes_;
};

}  // namespace

std::shared_ptr<Engine> start_driver(const Config& resolved, std::vector<std::string> arguments) {
  auto scratch = std::make_shared<ScratchFolder>(resolved.spill_dir);
  const auto runtime = CafRuntime::start_driver(resolved, scratch->path(), pool_threads_for(resolved));
  const auto supervisor =
      std::make_shared<LocalSupervisor>([=, folder = scratch->path(), arguments = std::move(arguments)] {
        if (arguments.empty()) {
          throw ConfigError{
              "worker processes need Context{argc, argv}, or troupe::serve_if_worker(argc, argv) as the "
              "first line of main"};
        }
        return std::make_unique<WorkerProcesses>(arguments, resolved, runtime->local_endpoint(), folder);
      });
  auto node = std::make_shared<Node>(resolved, runtime, make_folder_disk(scratch->path()));
  auto engine =
      std::make_shared<Engine>(std::move(node), supervisor, ProcessHooks{host_name(), getpid(), {}, {}},
                               [runtime, supervisor, scratch] {
                                 runtime->shutdown(kShutdownLimit);
                                 supervisor->close();
                               });
  engine->listen_address = runtime->listen_address();
  return engine;
}

void gather_workers(Engine& engine) {
  const Config& config = engine.node().config;
  engine.members().start_local_workers(config.workers, config.join_timeout);
  if (!config.listen.empty()) {
    engine.node().log(LogLevel::info, "listening for workers at " + engine.listen_address);
    engine.members().wait_for_workers(config.min_workers, config.join_timeout);
  }
  int threads = 0;
  for (const auto& worker : engine.members().workers()) threads += worker.second.threads;
  if (config.parallelism == 0 && threads > 0) engine.set_parallelism(threads);
}

void serve_as_worker(const Config& resolved) {
  auto scratch = std::make_unique<ScratchFolder>(resolved.spill_dir);
  const auto runtime = CafRuntime::start_worker(resolved, scratch->path(), pool_threads_for(resolved));
  const auto node = std::make_shared<Node>(resolved, runtime, make_folder_disk(scratch->path()));

  std::promise<bool> dismissed;
  std::once_flag leaving;
  on_terminate([node] { tell(*node, kScheduler, [](Outgoing out) { out.setLeaving(); }); });
  on_crash([node](TaskId task, const std::string& signal, const std::string& backtrace) {
    tell(*node, kScheduler, [&](Outgoing out) {
      auto crashed = out.initCrashed();
      crashed.setTask(task);
      crashed.setSignal(to_text(signal));
      crashed.setBacktrace(to_text(backtrace));
    });
  });
  const auto leave = [&](bool was_dismissed) {
    std::call_once(leaving, [&] { dismissed.set_value(was_dismissed); });
  };
  start_worker_actors(node, {host_name(), getpid(), leave, [] { raise(SIGKILL); }});

  const bool was_dismissed = dismissed.get_future().get();
  scratch.reset();
  finish_crash();
  // A local worker shares the output of its driver, which says itself why it dropped one.
  if (!was_dismissed && !is_unix(resolved.join))
    node->log(LogLevel::warning, "this worker has lost its driver, and ends");
  // A function may be stuck, so nothing is waited for and no destructor is run.
  std::fflush(nullptr);
  _exit(was_dismissed ? 0 : 1);
}

}  // namespace troupe::detail
