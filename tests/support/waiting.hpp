// Waiting on conditions, for the tests that run other threads and processes.
#pragma once

#include <chrono>
#include <fstream>
#include <functional>
#include <string>
#include <thread>

namespace troupe::test {

// Only a failing test waits this long.
inline constexpr std::chrono::seconds kPatience{120};

// Polls until the condition holds. False if it never does.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

// False once the process has ended, even if nobody has reaped it.
inline bool is_running(int pid) {
  std::string status;
  std::getline(std::ifstream{"/proc/" + std::to_string(pid) + "/stat"}, status);
  return !status.empty() && status.find(") Z") == std::string::npos;
}

}  // namespace troupe::test
