#include <troupe/actors/process/worker_signals.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/messages/owned_fd.hpp>

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fmt/core.h>
// The header-only form can name exported functions alone.
#define BOOST_STACKTRACE_DYN_LINK
#include <boost/stacktrace/frame.hpp>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstring>
#include <memory>
#include <span>
#include <thread>

namespace troupe::detail {
namespace {

// Naming the frames means reading the debug information, which takes seconds for a large program.
constexpr unsigned kReportSeconds = 15;
constexpr std::size_t kHandlerFrames = 2;  // The handler, and the kernel's way back from it.

// What a handler tells its thread, through a pipe.
struct Report {
  int signal = 0;
  TaskId task = 0;
  std::size_t depth = 0;
  std::array<void*, 40> frames{};
};
static_assert(sizeof(Report) <= PIPE_BUF, "reports of several threads must not interleave");

std::atomic<int> terminate_pipe = -1;
std::atomic<int> crash_pipe = -1;
std::atomic<int> crash_signal = 0;

// Any other model of thread-local storage may allocate on first use, which a handler must not.
[[gnu::tls_model("initial-exec")]] thread_local const CrashScope* current_scope = nullptr;

// Lets the handler run when the fault is a stack overflow.
class AlternateStack {
 public:
  AlternateStack() {
    const stack_t stack{.ss_sp = memory_->data(), .ss_flags = 0, .ss_size = memory_->size()};
    ::sigaltstack(&stack, &previous_);
  }
  AlternateStack(const AlternateStack&) = delete;
  AlternateStack& operator=(const AlternateStack&) = delete;
  ~AlternateStack() { ::sigaltstack(&previous_, nullptr); }

 private:
  using Memory = std::array<char, 128 << 10>;
  std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
  stack_t previous_{};
};

// Starts a thread that takes reports for as long as the process lives. Returns where to write them.
int start_listener(std::function<void(const Report&)> take) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error{"cannot make a pipe: " + describe_errno()};
  std::thread{[input = ends[0], take = std::move(take)] {
    for (Report report;;) {
      if (::read(input, &report, sizeof report) == sizeof report) {
        take(report);
      } else if (errno != EINTR) {
        return;
      }
    }
  }}.detach();
  return ends[1];
}

void install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART | SA_NODEFER;
  ::sigaction(signal, &action, nullptr);
}

bool post(int pipe, const Report& report) {
  const int saved = errno;
  const bool written = ::write(pipe, &report, sizeof report) == sizeof report;
  errno = saved;
  return written;
}

void die_of(int signal) {
  install(signal, SIG_DFL);
  ::kill(::getpid(), signal);
  while (true) ::pause();
}

void handle_crash(int signal) {
  // Taking the scope means that a second fault, in the unwinder, ends the process at once.
  if (const CrashScope* scope = std::exchange(current_scope, nullptr)) {
    crash_signal = signal;
    Report report{.signal = signal, .task = scope->task()};
    report.depth = static_cast<std::size_t>(::backtrace(report.frames.data(), report.frames.size()));
    if (post(crash_pipe, report))
      for (unsigned left = kReportSeconds; left > 0;) left = ::sleep(left);
  }
  install(signal, SIG_DFL);
  ::raise(signal);  // On this thread, so that a core dump points at the fault.
}

std::string describe_frame(const void* address) {
  constexpr std::size_t kLongestName = 200;
  const boost::stacktrace::frame frame{address};
  std::string text = frame.name();
  if (text.size() > kLongestName) text = text.substr(0, kLongestName) + "...";
  if (text.empty()) text = "?";
  if (const std::size_t line = frame.source_line())
    text += fmt::format(" at {}:{}", frame.source_file(), line);
  Dl_info module{};
  if (::dladdr(address, &module) == 0) return fmt::format("{} ({})", text, address);
  return fmt::format("{} ({}+{:#x})", text, ::basename(module.dli_fname),
                     static_cast<const char*>(address) - static_cast<const char*>(module.dli_fbase));
}

std::string describe_frames(const Report& report) {
  std::string text;
  for (std::size_t i = kHandlerFrames; i < report.depth; ++i) {
    // All but the first are return addresses, one byte past the call.
    const char* address = static_cast<const char*>(report.frames.at(i)) - (i > kHandlerFrames ? 1 : 0);
    text += fmt::format("{}  #{} {}", text.empty() ? "" : "\n", i - kHandlerFrames, describe_frame(address));
  }
  return text;
}

}  // namespace

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

void on_terminate(std::function<void()> callback) {
  terminate_pipe = start_listener([callback = std::move(callback)](const Report&) { callback(); });
  install(SIGTERM, [](int signal) { post(terminate_pipe, {.signal = signal}); });
}

void on_crash(std::function<void(TaskId, const std::string&, const std::string&)> callback) {
  void* frame = nullptr;
  ::backtrace(&frame, 1);  // The first call loads the unwinder, which a handler must not do.
  crash_pipe = start_listener([callback = std::move(callback)](const Report& report) {
    callback(report.task, signal_name(report.signal), describe_frames(report));
  });
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) install(signal, handle_crash);
}

void finish_crash() {
  if (const int signal = crash_signal) die_of(signal);
}

CrashScope::CrashScope(TaskId task) : task_{task}, outer_{std::exchange(current_scope, this)} {
  if (crash_pipe.load(std::memory_order_relaxed) >= 0) thread_local const AlternateStack stack;
}

CrashScope::~CrashScope() { current_scope = outer_; }

}  // namespace troupe::detail
