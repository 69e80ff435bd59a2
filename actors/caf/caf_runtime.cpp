#include <troupe/actors/caf/actor_pool.hpp>
#include <troupe/actors/caf/caf_runtime.hpp>
#include <troupe/actors/caf/gateway.hpp>
#include <troupe/actors/caf/pool_policy.hpp>
#include <troupe/actors/network/sockets.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kDestructorLimit = 2s;

class ThreadSignal final : public Signal {
 public:
  void wait() override {
    PoolPolicy::begin_call(false);  // Even a brief actor may call a user's function that asks another actor.
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return std::exchange(notified_, false); });
  }

  void notify() override {
    const std::scoped_lock lock{mutex_};  // Held throughout, since the waiter may destroy this signal.
    notified_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool notified_ = false;
};

// The runtime's threads have nobody to pass an exception on to.
Config with_safe_log(Config config) {
  config.log = [log = std::move(config.log)](LogLevel level, std::string_view text) {
    try {
      if (log) log(level, text);
    } catch (const std::exception&) {
      return;
    }
  };
  return config;
}

class ProcessRuntime final : public CafRuntime, public std::enable_shared_from_this<ProcessRuntime> {
 public:
  ProcessRuntime(const Config& config, std::string scratch, int pool_threads)
      : config_{with_safe_log(config)},
        scratch_{std::move(scratch)},
        pool_{pool_threads, std::bind_front(&ProcessRuntime::actor_failed, this)} {}

  // The caller's handle shuts the runtime down. The object lives on for as long as a stuck actor may use it.
  std::shared_ptr<CafRuntime> handle() {
    return {this, [self = shared_from_this()](CafRuntime*) mutable {
              std::exchange(self, nullptr)->shutdown(kDestructorLimit);
            }};
  }

  NodeId node() const override { return node_; }
  Time now() const override { return std::chrono::duration_cast<Time>(Clock::now() - started_); }
  std::unique_ptr<Signal> make_signal() override { return std::make_unique<ThreadSignal>(); }

  void spawn(const Address& address, std::unique_ptr<Actor> actor) override {
    pool_.spawn(address, std::move(actor));
  }
  void stop(const Address& address) override { pool_.stop(address); }

  void send(const Address& to, Message message) override {
    if (to.node == node_) return pool_.send(to, std::move(message));
    if (Gateway* gateway = gateway_) gateway->send(to, std::move(message));
  }

  void send_after(Duration delay, const Address& to, Message message) override {
    pool_.send_after(delay, to, std::move(message));
  }

  void watch(const Address& watcher, NodeId node) override {
    if (node == node_) return;
    pool_.watch(watcher, node);
    if (Gateway* gateway = gateway_) return gateway->reach(node);
    pool_.report_lost(node, "this process has no links");
  }

  void disconnect(NodeId node) override {
    if (Gateway* gateway = gateway_; gateway != nullptr && node != node_) gateway->disconnect(node);
  }

  std::string listen_address() const override { return listen_address_; }

  std::string local_endpoint() override {
    static std::atomic<int> sockets_made = 0;
    const std::scoped_lock lock{mutex_};
    if (!local_endpoint_.empty() || closing_) return local_endpoint_;
    const std::string endpoint =
        fmt::format("{}{}/link-{}-{}", kUnixScheme, scratch_, ::getpid(), ++sockets_made);
    gateway().serve(open_listener(endpoint), true);
    return local_endpoint_ = endpoint;
  }

  // A thread of its own does the waiting, so that the caller can walk away from it.
  void shutdown(Duration limit) override {
    limit = std::min<Duration>(limit, 24h);
    const auto deadline = Clock::now() + limit;
    if (const std::scoped_lock lock{mutex_}; std::exchange(closing_, true)) return;
    Gateway* gateway = gateway_.exchange(nullptr);
    pool_.close();

    std::promise<void> hung_up;
    std::promise<void> ended;
    const bool from_actor = pool_.runs_this_thread();
    const auto awaited = from_actor ? hung_up.get_future() : ended.get_future();
    std::thread closer{[self = shared_from_this(), gateway, limit, hung_up = std::move(hung_up),
                        ended = std::move(ended)]() mutable {
      if (gateway != nullptr) gateway->close(limit * 3 / 4);
      hung_up.set_value();
      self->pool_.join();
      ended.set_value();
    }};
    if (awaited.wait_until(deadline) == std::future_status::ready && !from_actor) return closer.join();
    closer.detach();
  }

  void listen() {
    OwnedFd listener = open_listener(config_.listen);
    listen_address_ =
        HostPort{HostPort::parse(config_.listen).host, local_address(listener.get()).port}.text();
    gateway().serve(std::move(listener), false);
  }

  void join_driver() {
    const auto deadline = Clock::now() + config_.join_timeout;
    for (auto pause = 10ms;; pause = std::min(2 * pause, 500ms)) {
      const JoinOutcome outcome = try_to_join(deadline);
      if (outcome.kind == JoinOutcome::Kind::admitted) {
        node_ = outcome.node;
        return;
      }
      // A local driver was listening before it started this worker, so it will not turn up later.
      if (outcome.kind == JoinOutcome::Kind::refused || is_unix(config_.join))
        throw Error{fmt::format("cannot join the driver at {}: {}", config_.join, outcome.reason)};
      std::this_thread::sleep_until(std::min(Clock::now() + pause, deadline));
      if (Clock::now() >= deadline)
        throw Error{fmt::format("cannot join the driver at {} within {} ms (join-timeout): {}", config_.join,
                                config_.join_timeout.count(), outcome.reason)};
    }
  }

 private:
  // Requires the mutex, or that no other thread has the runtime yet.
  Gateway& gateway() {
    if (!gateway_owner_) {
      gateway_ = &gateway_owner_.emplace(
          config_, PeerEvents{.deliver = std::bind_front(&ActorPool::send, &pool_),
                              .lost = std::bind_front(&ActorPool::report_lost, &pool_)});
    }
    return *gateway_owner_;
  }

  static OwnedFd open_listener(const std::string& endpoint) {
    try {
      return listen_at(endpoint);
    } catch (const Error& error) {
      throw ConfigError{fmt::format("cannot listen at {}: {}", endpoint, error.what())};
    }
  }

  JoinOutcome try_to_join(Clock::time_point deadline) {
    OwnedFd socket;
    try {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      socket = connect_to(config_.join, std::clamp<std::chrono::milliseconds>(left, 1ms, 10s));
    } catch (const Error& error) {
      return {.reason = error.what()};
    }
    if (!endpoints_) endpoints_ = listen_for_peers(socket.get());
    auto outcome = gateway().join(std::move(socket), *endpoints_);
    if (outcome.wait_until(deadline) != std::future_status::ready) return {.reason = "it does not answer"};
    return outcome.get();
  }

  // A local worker opens a port only when its driver has one, which `advertise` then says.
  Endpoints listen_for_peers(int driver_socket) {
    Endpoints own;
    const bool local = is_unix(config_.join);
    if (local) own.unix_socket = local_endpoint();
    if (local && config_.advertise.empty()) return own;

    HostPort advertised = config_.advertise.empty() ? HostPort{local_address(driver_socket).host, 0}
                                                    : HostPort::parse(config_.advertise, 0);
    OwnedFd listener;
    try {
      listener = open_listener(advertised.text());
    } catch (const ConfigError&) {
      if (local) throw;
      // Behind address translation, the advertised host is not one of this machine's.
      listener = open_listener(HostPort{local_address(driver_socket).host, advertised.port}.text());
    }
    advertised.port = local_address(listener.get()).port;
    own.tcp = advertised.text();
    gateway().serve(std::move(listener), false);
    return own;
  }

  void actor_failed(const Address& actor, const Message* cause, std::string_view what) {
    if (cause == nullptr || cause->from.node == node_)
      return config_.log(LogLevel::error, fmt::format("internal error in actor {}/{}: {}",
                                                      static_cast<int>(actor.role), actor.id, what));
    config_.log(LogLevel::warning, fmt::format("dropped the link to node {}: its message was refused: {}",
                                               cause->from.node, what));
    disconnect(cause->from.node);
  }

  const Config config_;
  const std::string scratch_;
  const Clock::time_point started_ = Clock::now();
  std::atomic<NodeId> node_ = kDriver;
  std::string listen_address_;
  std::optional<Endpoints> endpoints_;
  ActorPool pool_;

  std::mutex mutex_;
  bool closing_ = false;
  std::string local_endpoint_;
  std::optional<Gateway> gateway_owner_;
  std::atomic<Gateway*> gateway_ = nullptr;  // Null until the first socket opens, and after shutdown.
};

}  // namespace

std::shared_ptr<CafRuntime> CafRuntime::start_driver(const Config& resolved, const std::string& scratch,
                                                     int pool_threads) {
  const auto runtime = std::make_shared<ProcessRuntime>(resolved, scratch, pool_threads);
  auto handle = runtime->handle();
  if (!resolved.listen.empty()) runtime->listen();
  return handle;
}

std::shared_ptr<CafRuntime> CafRuntime::start_worker(const Config& resolved, const std::string& scratch,
                                                     int pool_threads) {
  const auto runtime = std::make_shared<ProcessRuntime>(resolved, scratch, pool_threads);
  auto handle = runtime->handle();
  runtime->join_driver();
  return handle;
}

}  // namespace troupe::detail
