#include <troupe/actors/network/sockets.hpp>
#include <troupe/actors/process/credentials.hpp>
#include <troupe/actors/process/machine.hpp>
#include <troupe/actors/settings.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxThreads = 4096;
constexpr int kMaxLocalWorkers = 1024;
constexpr int kMaxWorkers = 100'000;
constexpr int kMaxParallelism = 1'000'000;
constexpr int kMaxPort = 65'535;
constexpr std::size_t kMinMemory = 16 << 20;
constexpr std::chrono::milliseconds kMaxTimeout = 30 * 24h;

void require_range(std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most,
                   std::string_view unit = "") {
  if (value < least || value > most)
    throw ConfigError{
        fmt::format("{0} must be from {1}{4} to {2}{4}, not {3}{4}", name, least, most, value, unit)};
}

void check_limits(const Config& config) {
  require_range("threads", config.threads, 0, kMaxThreads);
  require_range("parallelism", config.parallelism, 0, kMaxParallelism);
  require_range("workers", config.workers, 0, kMaxLocalWorkers);
  require_range("min-workers", config.min_workers, 0, kMaxWorkers);
  require_range("ui", config.ui.value_or(0), 0, kMaxPort);
  require_range("worker-timeout", config.worker_timeout.count(), 50, kMaxTimeout.count(), "ms");
  require_range("join-timeout", config.join_timeout.count(), 1, kMaxTimeout.count(), "ms");
  if (config.memory != 0 && config.memory < kMinMemory)
    throw ConfigError{fmt::format("memory must be at least 16M, not {} bytes", config.memory)};
}

HostPort parse_address(std::string_view name, const std::string& text,
                       std::optional<std::uint16_t> default_port = {}) {
  try {
    return HostPort::parse(text, default_port);
  } catch (const Error& error) {
    throw ConfigError{fmt::format("{}: '{}' is not an address: {}", name, text, error.what())};
  }
}

void check_network(const Config& config) {
  const bool joins_over_tcp = !config.join.empty() && !is_unix(config.join);
  if (!config.join.empty() && (!config.listen.empty() || config.workers > 0))
    throw ConfigError{"join makes this process a worker, so it cannot be combined with listen or workers"};
  if (!config.listen.empty()) parse_address("listen", config.listen);
  if (joins_over_tcp && parse_address("join", config.join).port == 0)
    throw ConfigError{"join needs the driver's real port, not 0"};
  if (!config.advertise.empty()) parse_address("advertise", config.advertise, 0);

  if (config.credentials.empty() && (joins_over_tcp || !config.listen.empty()))
    throw ConfigError{fmt::format(
        "{} needs credentials: run `troupe keygen DIR` and pass --troupe.credentials=DIR, or pass "
        "--troupe.credentials=none to let anyone who can reach the port run code here",
        joins_over_tcp ? "join" : "listen")};
}

}  // namespace

Config resolve_settings(Config config) {
  check_limits(config);
  check_network(config);
  if (uses_tls(config.credentials)) {
    check_credentials(config.credentials);
    // They are read again for each connection, perhaps after the program has changed its folder.
    config.credentials = std::filesystem::absolute(config.credentials);
  }
  if (config.threads == 0)
    config.threads = std::clamp(usable_cores() / std::max(config.workers, 1), 1, kMaxThreads);
  const std::size_t ram = usable_memory();
  const auto processes = static_cast<std::size_t>(config.workers) + 1;
  if (config.memory == 0) config.memory = std::max(ram / 5 * 3 / processes, kMinMemory);
  if (config.max_result == 0) config.max_result = ram / 4;
  return config;
}

}  // namespace troupe::detail
