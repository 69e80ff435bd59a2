// The Runtime of a real process. Each Actor runs inside a CAF actor on a pool of threads, and CAF carries
// messages to other processes. A driver with no workers opens no socket.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/runtime.hpp>

#include <memory>
#include <string>

namespace troupe::detail {

class CafRuntime : public Runtime {
 public:
  // `resolved` comes from resolve_settings. `scratch` is a private folder that outlives the runtime. An actor
  // that blocks holds one of the `pool_threads`. Throws ConfigError if `listen` cannot be opened.
  static std::shared_ptr<CafRuntime> start_driver(const Config& resolved, const std::string& scratch,
                                                  int pool_threads);
  // Returns once the driver at `join` has admitted this process. Throws Error if it refuses, or has not
  // answered within join_timeout.
  static std::shared_ptr<CafRuntime> start_worker(const Config& resolved, const std::string& scratch,
                                                  int pool_threads);

  // Delivers what was already sent to other processes, drops every link and ends every actor. Returns within
  // `limit`, leaving a stuck actor's thread behind. An actor may call it. The destructor calls it too.
  virtual void shutdown(Duration limit) = 0;

  // The HOST:PORT at which workers join, with the real port. Empty without `listen`.
  virtual std::string listen_address() const = 0;
  // The value of `join` for workers on this machine: a private Unix socket, opened by the first call.
  virtual std::string local_endpoint() = 0;
};

}  // namespace troupe::detail
