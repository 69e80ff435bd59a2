// The settings of a Context. docs/settings.md describes each, with its flag and variable.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

enum class LogLevel : std::uint8_t { info, warning, error };

// Every field has an initialiser, so that `Config{.threads = 2}` draws no warning.
struct Config {
  int threads = 0;      // Task slots per process. 0: the usable cores, shared among local workers.
  int parallelism = 0;  // The default partition count. 0: all threads when the constructor returns.
  int workers = 0;      // Worker processes to start on this machine.

  std::string listen{};  // HOST:PORT at which workers join.
  int min_workers = 1;   // With `listen`, how many the constructor waits for.
  std::string join{};    // A driver's HOST:PORT, which makes this process a worker.
  std::string advertise{};
  std::string credentials{};  // A folder made by `troupe keygen`, or "none".
  std::chrono::milliseconds worker_timeout{10'000};

  std::size_t memory = 0;  // Bytes per process. 0: a share of RAM or of the cgroup limit.
  std::string spill_dir{};

  std::optional<int> ui{};  // The dashboard's loopback port. 0 picks one.
  std::string event_log{};
  std::optional<std::uint64_t> chaos{};

  std::chrono::milliseconds join_timeout{60'000};  // How long a driver and its workers wait for each other.
  std::size_t max_result = 0;      // Encoded bytes that one action may bring back. 0: a quarter of RAM.
  bool force_spill = false;        // Sends every run and cached block to disk, to test a pipeline.
  bool ui_controls = false;        // Lets the dashboard inject faults.
  std::optional<bool> progress{};  // Unset: on for Context{argc, argv} when stderr is a terminal.

  // Called from any thread. Unset: stderr for Context{argc, argv}, and silence otherwise.
  std::function<void(LogLevel, std::string_view)> log{};
};

}  // namespace troupe
