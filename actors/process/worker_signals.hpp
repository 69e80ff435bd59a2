// Signal handling for worker processes. A driver may be a guest in someone's service, and installs none.
// Each callback is set once, and runs on an ordinary thread.
#pragma once

#include <troupe/messages/ids.hpp>

#include <functional>
#include <string>

namespace troupe::detail {

std::string signal_name(int signal);  // "SIGSEGV"

// Calls `callback` on SIGTERM, in place of ending the process.
void on_terminate(std::function<void()> callback);

// Calls `callback` when a thread inside a CrashScope gets SIGSEGV, SIGBUS, SIGFPE, SIGILL or SIGABRT. The
// process dies of that signal at finish_crash(), or else 15 seconds later.
void on_crash(
    std::function<void(TaskId task, const std::string& signal_name, const std::string& backtrace)> callback);

// If a crash is being reported, dies of its signal now. Otherwise returns.
void finish_crash();

// Marks the task that this thread is running.
class CrashScope {
 public:
  explicit CrashScope(TaskId task);
  CrashScope(const CrashScope&) = delete;
  CrashScope& operator=(const CrashScope&) = delete;
  ~CrashScope();

  TaskId task() const { return task_; }

 private:
  TaskId task_;
  const CrashScope* outer_;
};

}  // namespace troupe::detail
