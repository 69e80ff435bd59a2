#include <troupe/actors/network/sockets.hpp>
#include <troupe/actors/process/worker_processes.hpp>
#include <troupe/actors/process/worker_signals.hpp>
#include <troupe/messages/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <future>
#include <iomanip>
#include <map>
#include <sstream>
#include <thread>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;

constexpr const char* kSettingsVariable = "TROUPE_INHERITED_SETTINGS";
constexpr auto kExitGrace = 500ms;

// What a worker takes over from its driver, as text. `transfer` reads or writes each field in turn.
struct Inheritance {
  template <class Transfer>
  void each_field(const Transfer& transfer) {
    transfer(parent, config.threads, config.parallelism, config.memory, config.max_result, config.force_spill,
             join_timeout_ms, worker_timeout_ms);
    transfer(std::quoted(config.join), std::quoted(config.advertise), std::quoted(config.credentials),
             std::quoted(config.spill_dir));
  }

  int parent = 0;
  Config config;
  std::int64_t join_timeout_ms = 0;
  std::int64_t worker_timeout_ms = 0;
};

std::string bequeath(const Config& driver, std::string endpoint, std::string scratch) {
  Inheritance passed{::getpid(), driver, driver.join_timeout.count(), driver.worker_timeout.count()};
  passed.config.join = std::move(endpoint);
  passed.config.spill_dir = std::move(scratch);
  // Workers on other machines must reach the local ones too, wherever they reach the driver.
  passed.config.advertise =
      driver.listen.empty() ? "" : HostPort{HostPort::parse(driver.listen).host, 0}.text();
  if (driver.listen.empty()) passed.config.credentials.clear();
  std::ostringstream text;
  text.imbue(std::locale::classic());
  passed.each_field([&](const auto&... fields) { ((text << fields << ' '), ...); });
  return fmt::format("{}={}", kSettingsVariable, text.str());
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The child gets none of the host's descriptors beyond stdout and stderr, and no blocked signal.
int spawn_self(std::vector<std::string> argv, std::vector<std::string> environment, int folder) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  if (folder >= 0) ::posix_spawn_file_actions_addfchdir_np(&actions, folder);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, pointers_to(argv).data(),
                                  pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error{"cannot start a worker process: " + describe_errno(error)};
  return pid;
}

// How a child ended, if it has. `options` are waitid's, and here include WNOHANG or WNOWAIT.
std::optional<std::string> wait_for(int pid, int options) {
  siginfo_t info{};
  while (::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | options) != 0)
    if (errno != EINTR) return "an unknown status";  // The host reaps children itself, or ignores SIGCHLD.
  if (info.si_pid == 0) return std::nullopt;
  return info.si_code == CLD_EXITED ? fmt::format("exit status {}", info.si_status)
                                    : signal_name(info.si_status);
}

bool is_frozen(int pid) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid != 0;
}

// The kernel kills a worker when the *thread* that started it ends, so one lasting thread starts them all.
class Starter {
 public:
  int run(std::function<int()> start) {
    std::unique_lock lock{mutex_};
    auto pid = requests_.emplace_back(std::move(start)).get_future();
    lock.unlock();
    changed_.notify_one();
    return pid.get();
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (changed_.wait(lock, stop, [this] { return !requests_.empty(); })) {
      requests_.front()();
      requests_.pop_front();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::packaged_task<int()>> requests_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace

struct WorkerProcesses::State {
  // Whether `pid` is ours and still running, in which case the number cannot pass to another process.
  // Requires the mutex.
  bool alive(int pid) {
    const auto child = endings.find(pid);
    if (child == endings.end()) return false;
    if (!child->second) child->second = wait_for(pid, WNOHANG);
    return !child->second;
  }

  std::vector<std::string> argv;
  std::vector<std::string> environment;
  OwnedFd folder{::open(".", O_PATH | O_DIRECTORY | O_CLOEXEC)};
  Starter starter;
  std::mutex mutex;
  std::map<int, std::optional<std::string>> endings;  // Unset until the child is reaped.
};

WorkerProcesses::WorkerProcesses(std::vector<std::string> argv, const Config& resolved, std::string endpoint,
                                 std::string scratch)
    : state_{std::make_unique<State>()} {
  state_->argv = std::move(argv);
  if (state_->argv.empty()) state_->argv.emplace_back(program_invocation_name);
  state_->environment.push_back(bequeath(resolved, std::move(endpoint), std::move(scratch)));
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    state_->environment.emplace_back(*entry);
}

WorkerProcesses::~WorkerProcesses() {
  const auto deadline = std::chrono::steady_clock::now() + kExitGrace;
  while (!state_->endings.empty()) {
    const int pid = state_->endings.begin()->first;
    ended_early(pid,
                std::chrono::ceil<std::chrono::microseconds>(deadline - std::chrono::steady_clock::now()));
    end(pid);
  }
}

int WorkerProcesses::start() {
  return state_->starter.run([this] {
    const std::scoped_lock lock{state_->mutex};  // The child cannot introduce itself before owns() knows it.
    const int pid = spawn_self(state_->argv, state_->environment, state_->folder.get());
    state_->endings[pid].reset();
    return pid;
  });
}

bool WorkerProcesses::owns(int pid) const {
  const std::scoped_lock lock{state_->mutex};
  return state_->endings.contains(pid);
}

void WorkerProcesses::signal(int pid, int signal) {
  std::unique_lock lock{state_->mutex};
  if (!state_->alive(pid)) return;
  ::kill(pid, signal);
  lock.unlock();
  if (signal == SIGSTOP) wait_for(pid, WSTOPPED | WNOWAIT);
}

std::string WorkerProcesses::end(int pid) {
  std::unique_lock lock{state_->mutex};
  while (state_->alive(pid)) {
    ::kill(pid, SIGKILL);
    lock.unlock();
    wait_for(pid, WNOWAIT);
    lock.lock();
  }
  const auto child = state_->endings.extract(pid);
  return child ? child.mapped().value_or("") : "an unknown status";
}

std::optional<std::string> WorkerProcesses::ended_early(int pid, std::chrono::microseconds patience) {
  for (const auto deadline = std::chrono::steady_clock::now() + patience;;
       std::this_thread::sleep_for(500us)) {
    const std::scoped_lock lock{state_->mutex};
    if (!state_->alive(pid)) return state_->endings.contains(pid) ? state_->endings.at(pid) : std::nullopt;
    if (std::chrono::steady_clock::now() >= deadline || is_frozen(pid)) return std::nullopt;
  }
}

std::optional<Config> inherited_worker_settings() {
  const char* variable = std::getenv(kSettingsVariable);
  if (variable == nullptr) return std::nullopt;
  std::istringstream text{variable};
  text.imbue(std::locale::classic());
  ::unsetenv(kSettingsVariable);
  Inheritance passed;
  passed.each_field([&](auto&&... fields) { (text >> ... >> fields); });
  if (!text || !is_unix(passed.config.join))
    throw ConfigError{fmt::format("{} is for Troupe's own use; unset it", kSettingsVariable)};
  passed.config.join_timeout = std::chrono::milliseconds{passed.join_timeout_ms};
  passed.config.worker_timeout = std::chrono::milliseconds{passed.worker_timeout_ms};

  // Even a stopped worker then ends with its driver. If the driver is already gone, joining fails.
  if (::getppid() == passed.parent) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, program_invocation_short_name);  // Started as /proc/self/exe, it would show as "exe".
  return passed.config;
}

}  // namespace troupe::detail
