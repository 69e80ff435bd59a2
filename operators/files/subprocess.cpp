#include <troupe/operators/files/subprocess.hpp>

#include <troupe/messages/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

namespace troupe::detail {
namespace {

constexpr std::chrono::milliseconds kCancelCheckInterval{50};
constexpr int kLifelineFd = STDERR_FILENO + 1;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_os_error("create", "a pipe");
    read_end = OwnedFd{ends[0]};
    write_end = OwnedFd{ends[1]};
  }

  OwnedFd read_end;
  OwnedFd write_end;
};

// The program leads a process group, so that it can be killed with its children. It inherits neither the
// host's signal settings nor any descriptor but standard error and its lifeline.
pid_t spawn(std::vector<std::string>& argv, int input, int output, int lifeline) {
  std::vector<char*> arguments(argv.size() + 1);
  std::ranges::transform(argv, arguments.begin(), [](std::string& argument) { return argument.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, lifeline, kLifelineFd);
  posix_spawn_file_actions_addclosefrom_np(&actions, kLifelineFd + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int code = ::posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw_os_error("run", argv[0], code);
  return pid;
}

// Has the kernel kill a process group when the other end of a pipe that it holds closes, as that does however
// this process ends.
void kill_on_hangup(int read_end, pid_t group) {
  ::fcntl(read_end, F_SETOWN, -group);
  ::fcntl(read_end, F_SETSIG, SIGKILL);
  ::fcntl(read_end, F_SETFL, O_ASYNC);
}

// Like write(), but a closed pipe raises no SIGPIPE, whose handling is the host program's to choose.
ssize_t write_quietly(int pipe, std::string_view bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t count = ::write(pipe, bytes.data(), bytes.size());
  const int code = errno;
  if (const timespec at_once{}; count != std::ssize(bytes)) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = code;
  return count;
}

class Filter final : public ByteSource {
 public:
  Filter(std::vector<std::string> argv, FilterHooks hooks) : program_{argv.at(0)}, hooks_{std::move(hooks)} {
    Pipe input;
    Pipe output;
    Pipe lifeline;
    pid_ = spawn(argv, input.read_end.get(), output.write_end.get(), lifeline.read_end.get());
    kill_on_hangup(lifeline.read_end.get(), pid_);
    lifeline_ = std::move(lifeline.write_end);
    input_ = std::move(input.write_end);
    output_ = std::move(output.read_end);
    ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  }
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;

  ~Filter() override {
    if (pid_ == 0) return;
    ::kill(-pid_, SIGKILL);
    ::kill(pid_, SIGKILL);  // It may have left its group.
    TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  }

 private:
  std::size_t read_some(std::span<char> room) override {
    while (input_ || output_) {
      hooks_.check_cancelled();
      std::array<pollfd, 2> pipes{{{input_.get(), POLLOUT, 0}, {output_.get(), POLLIN, 0}}};
      if (::poll(pipes.data(), pipes.size(), kCancelCheckInterval.count()) < 0 && errno != EINTR)
        throw_os_error("wait for", program_);
      if (pipes[0].revents != 0) send();
      if (pipes[1].revents == 0) continue;
      const ssize_t count = TEMP_FAILURE_RETRY(::read(output_.get(), room.data(), room.size()));
      if (count < 0) throw_os_error("read from", program_);
      if (count > 0) return static_cast<std::size_t>(count);
      output_ = {};
    }
    if (pid_ != 0) check_status(wait_for_exit());
    return 0;
  }

  void send() {
    if (unsent_.empty()) {
      fed_.clear();
      if (!hooks_.feed(fed_)) {
        input_ = {};
        return;
      }
      unsent_ = fed_;
    }
    if (const ssize_t count = write_quietly(input_.get(), unsent_); count >= 0) {
      unsent_.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      input_ = {};
    } else if (errno != EAGAIN && errno != EINTR) {
      throw_os_error("write to", program_);
    }
  }

  // A program that has closed its pipes is nearly always about to exit, so the first pauses are short.
  int wait_for_exit() {
    for (std::chrono::microseconds pause{20};;
         pause = std::min<decltype(pause)>(2 * pause, kCancelCheckInterval)) {
      int status = 0;
      if (const pid_t ended = ::waitpid(pid_, &status, WNOHANG); ended != 0) {
        pid_ = 0;
        if (ended < 0) throw_os_error("learn the exit status (is SIGCHLD ignored?) of", program_);
        return status;
      }
      hooks_.check_cancelled();
      std::this_thread::sleep_for(pause);
    }
  }

  void check_status(int status) const {
    if (WIFSIGNALED(status))
      throw Error{fmt::format("{} was ended by signal {}", program_, WTERMSIG(status))};
    if (WEXITSTATUS(status) != 0)
      throw Error{fmt::format("{} exited with status {}", program_, WEXITSTATUS(status))};
  }

  std::string program_;
  FilterHooks hooks_;
  pid_t pid_ = 0;  // Zero once it has been waited for.
  OwnedFd lifeline_;
  OwnedFd input_;
  OwnedFd output_;
  std::string fed_;
  std::string_view unsent_;
};

}  // namespace

std::unique_ptr<ByteSource> start_filter(std::vector<std::string> argv, FilterHooks hooks) {
  return std::make_unique<Filter>(std::move(argv), std::move(hooks));
}

}  // namespace troupe::detail
