#include <troupe/actors/caf/gateway.hpp>
#include <troupe/actors/caf/pool_policy.hpp>
#include <troupe/actors/caf/system.hpp>
#include <troupe/actors/caf/tls_scribe.hpp>
#include <troupe/actors/network/sockets.hpp>
#include <troupe/actors/network/switchboard.hpp>
#include <troupe/actors/process/credentials.hpp>
#include <troupe/messages/error.hpp>

#include <sys/socket.h>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/send.hpp>

#include <list>
#include <shared_mutex>

namespace troupe::detail {
namespace {

class Broker;

// Work for the broker's thread. It never leaves the process, so CAF need not serialise it.
struct Errand {
  std::function<void(Broker&)> run;
};

}  // namespace
}  // namespace troupe::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::detail::Errand)

namespace troupe::detail {
namespace {

namespace net = caf::io::network;
using Clock = std::chrono::steady_clock;

// CAF clears this much before every read, so more would slow small messages down.
constexpr std::size_t kReadBytes = 128 << 10;

// The way to the broker from any thread, also one that outlives it.
class Inbox {
 public:
  void post(std::function<void(Broker&)> run) {
    const std::shared_lock lock{mutex_};
    if (broker_) caf::anon_send(broker_, Errand{std::move(run)});
  }

  caf::actor exchange(caf::actor broker) {
    const std::scoped_lock lock{mutex_};
    return std::exchange(broker_, std::move(broker));
  }

 private:
  std::shared_mutex mutex_;
  caf::actor broker_;
};

// An errand must be copyable, and a socket in one that never runs must still be closed.
std::shared_ptr<OwnedFd> shared(OwnedFd socket) { return std::make_shared<OwnedFd>(std::move(socket)); }

class ScribeWire final : public Wire {
 public:
  ScribeWire(caf::io::scribe_ptr scribe, int socket) : scribe_{std::move(scribe)}, socket_{socket} {}
  // CAF's own close waits for unsent bytes, which a frozen peer never takes. This makes it see a hang-up.
  ~ScribeWire() override { ::shutdown(socket_, SHUT_RDWR); }

  std::vector<char>& output() override { return scribe_->wr_buf(); }
  void flush() override { scribe_->flush(); }

 private:
  caf::io::scribe_ptr scribe_;  // Keeps the socket open.
  int socket_;
};

// Stands in for CAF's doorman, which aborts on a Unix socket.
class Listener final : public net::event_handler {
 public:
  Listener(net::default_multiplexer& multiplexer, OwnedFd socket, bool local,
           std::function<void(OwnedFd)> accept)
      : event_handler{multiplexer, socket.release()}, local_{local}, accept_{std::move(accept)} {}

  using event_handler::activate;
  bool is_local() const { return local_; }

  void handle_event(net::operation /*operation*/) override {
    OwnedFd socket{::accept4(fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (socket) return accept_(std::move(socket));
    if (errno == EMFILE || errno == ENFILE) passivate();  // Until the next tick, rather than spin.
  }
  void removed_from_loop(net::operation /*operation*/) override {}
  void graceful_shutdown() override { passivate(); }

 private:
  bool local_;
  std::function<void(OwnedFd)> accept_;
};

// What the broker shares with its owner, and what must outlive the multiplexer's loop.
struct Premises {
  std::shared_ptr<Inbox> inbox = std::make_shared<Inbox>();
  std::list<Listener> listeners;
  std::promise<void> left;
};

class Broker final : public caf::io::broker {
 public:
  Broker(caf::actor_config& actor_config, const Config& config, const PeerEvents& events, Premises* premises)
      : broker{actor_config},
        tls_{uses_tls(config.credentials)},
        joins_locally_{is_unix(config.join)},
        premises_{*premises},
        board_{std::in_place, config, events, std::bind_front(&Broker::dial, this)} {}

  caf::behavior make_behavior() override {
    schedule_tick();
    return {[this](Errand& errand) {
              errand.run(*this);
              settle();
            },
            [this](const caf::io::new_data_msg& data) {
              board().received(connections_.at(data.handle).link, {data.buf.data(), data.buf.size()});
              settle();
            },
            [this](const caf::io::connection_closed_msg& closed) {
              if (const auto entry = connections_.extract(closed.handle)) report_closed(entry.mapped());
              settle();
            }};
  }

  Switchboard& board() { return board_.value(); }

  void serve(OwnedFd listener, bool local) {
    const auto accept = [this, local](OwnedFd socket) {
      if (local && !peer_is_same_user(socket.get())) return;
      premises_.inbox->post([local, socket = shared(std::move(socket))](Broker& self) {
        if (self.leaving_) return;
        std::string origin = peer_name(socket->get());
        self.adopt(std::move(*socket), local, true, [&](auto wire) {
          return self.board().accepted(std::move(wire), std::move(origin), local);
        });
      });
    };
    premises_.listeners.emplace_back(multiplexer(), std::move(listener), local, accept);
    update_listeners();
  }

  void join(OwnedFd socket, const Endpoints& own, const std::function<void(JoinOutcome)>& done) {
    adopt(std::move(socket), joins_locally_, false,
          [&](auto wire) { return board().join(std::move(wire), own, done); });
  }

  void leave() {
    leaving_ = true;
    update_listeners();
    board().leave();
  }

  void hang_up() {
    board_.reset();
    connections_.clear();
    quit();
  }

 private:
  struct Connection {
    LinkId link = 0;
    int socket = -1;
    caf::intrusive_ptr<TlsScribe> tls;
  };

  net::default_multiplexer& multiplexer() { return static_cast<net::default_multiplexer&>(backend()); }

  // Hands a connected socket to CAF, and its wire to `give`, which says what link it became.
  void adopt(OwnedFd socket, bool local, bool accepted,
             const std::function<LinkId(std::unique_ptr<Wire>)>& give) {
    Connection connection{.socket = socket.release(), .tls = nullptr};
    if (tls_ && !local)
      connection.tls = caf::make_counted<TlsScribe>(multiplexer(), connection.socket, accepted);
    const caf::io::scribe_ptr scribe =
        connection.tls ? caf::io::scribe_ptr{connection.tls} : multiplexer().new_scribe(connection.socket);
    connection.link = give(std::make_unique<ScribeWire>(scribe, connection.socket));
    if (connection.tls && !connection.tls->usable()) return report_closed(connection);
    add_scribe(scribe);
    configure_read(scribe->hdl(), caf::io::receive_policy::at_most(kReadBytes));
    connections_[scribe->hdl()] = std::move(connection);
  }

  void report_closed(const Connection& connection) {
    if (connection.tls && connection.tls->peer_spoke_plainly()) {
      std::vector<char> refusal;
      append_frame(refusal,
                   [](auto frame) { frame.setRefusal("it requires credentials, and none were given"); });
      ::send(connection.socket, refusal.data(), refusal.size(), MSG_NOSIGNAL);
    }
    board().closed(connection.link, connection.tls ? connection.tls->failure() : "");
  }

  // Looking a name up and connecting may both block, so each dial has a short-lived thread.
  void dial(LinkId link, const std::string& endpoint, Duration timeout) const {
    std::thread{[inbox = premises_.inbox, link, endpoint, timeout] {
      try {
        auto socket = shared(connect_to(endpoint, std::chrono::ceil<std::chrono::milliseconds>(timeout)));
        inbox->post([=](Broker& self) {
          self.adopt(std::move(*socket), is_unix(endpoint), false, [&](auto wire) {
            self.board().dialled(link, std::move(wire));
            return link;
          });
        });
      } catch (const Error& error) {
        inbox->post(
            [link, why = std::string{error.what()}](Broker& self) { self.board().unreachable(link, why); });
      }
    }}.detach();
  }

  // A tick that is scheduled later supersedes this one. The member of the same name would make the broker the
  // sender, and a tick that was left in its mailbox would then keep it alive for good.
  void schedule_tick() {
    interval_ = board().tick_interval();
    caf::delayed_anon_send(caf::actor{this}, interval_,
                           Errand{[number = ++ticks_, since = Clock::now()](Broker& self) {
                             if (number == self.ticks_) self.tick(Clock::now() - since);
                           }});
  }

  void tick(Clock::duration elapsed) {
    board().tick(std::chrono::duration_cast<Duration>(elapsed));
    update_listeners();
    schedule_tick();
  }

  // A connection that is not accepted waits in the kernel's queue, where it costs this process nothing.
  void update_listeners() {
    crowded_ = board().is_crowded();
    for (Listener& listener : premises_.listeners)
      leaving_ || (crowded_ && !listener.is_local()) ? listener.passivate() : listener.activate();
  }

  // Follows every event.
  void settle() {
    if (!board_) return;
    if (board().is_crowded() != crowded_) update_listeners();
    if (board().tick_interval() != interval_) schedule_tick();
    if (board().has_left() && !std::exchange(left_, true)) premises_.left.set_value();
  }

  const bool tls_;
  const bool joins_locally_;
  Premises& premises_;
  std::optional<Switchboard> board_;
  std::unordered_map<caf::io::connection_handle, Connection> connections_;
  Duration interval_{};
  std::uint64_t ticks_ = 0;
  bool crowded_ = false;
  bool leaving_ = false;
  bool left_ = false;
};

struct NetworkConfig : caf::actor_system_config {
  explicit NetworkConfig(const Config& config) {
    load<caf::io::middleman>();
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", 1);
    set("scheduler.max-throughput", 256);  // Errands in a row, before the sockets get a turn.
    set("middleman.workers", 0);
    set("middleman.attach-utility-actors", true);
    set("middleman.max-consecutive-reads", 8);
    if (!uses_tls(config.credentials)) return;
    load<caf::openssl::manager>();
    const CredentialFiles files{config.credentials};
    openssl_cafile = files.authority;
    openssl_certificate = files.certificate;
    openssl_key = files.key;
  }
};

}  // namespace

class Gateway::State {
 public:
  explicit State(const Config& settings) : config{settings} {}

  Premises premises;
  NetworkConfig config;
  std::optional<System> system{std::in_place, config};
};

Gateway::Gateway(const Config& config, PeerEvents events) : state_{std::make_unique<State>(config)} {
  auto* multiplexer = &state_->system->get().middleman().backend();
  state_->premises.inbox->exchange(
      state_->system->spawn<Broker, caf::no_spawn_options>(multiplexer, config, events, &state_->premises));
}

Gateway::~Gateway() { close({}); }

void Gateway::serve(OwnedFd listener, bool local) {
  state_->premises.inbox->post([local, socket = shared(std::move(listener))](Broker& broker) {
    broker.serve(std::move(*socket), local);
  });
}

std::future<JoinOutcome> Gateway::join(OwnedFd socket, Endpoints own) {
  const auto outcome = std::make_shared<std::promise<JoinOutcome>>();
  auto future = outcome->get_future();
  state_->premises.inbox->post(
      [outcome, own = std::move(own), socket = shared(std::move(socket))](Broker& broker) {
        broker.join(std::move(*socket), own,
                    [outcome](JoinOutcome result) { outcome->set_value(std::move(result)); });
      });
  return future;
}

void Gateway::send(const Address& to, Message message) {
  message.attachment.reset();
  awaits_network = true;
  state_->premises.inbox->post([to, message = std::move(message)](Broker& broker) mutable {
    broker.board().send(to, std::move(message));
  });
}

void Gateway::reach(NodeId node) {
  state_->premises.inbox->post([node](Broker& broker) { broker.board().reach(node); });
}

void Gateway::disconnect(NodeId node) {
  state_->premises.inbox->post([node](Broker& broker) { broker.board().disconnect(node); });
}

void Gateway::close(Duration patience) {
  if (!state_->system) return;
  state_->premises.inbox->post(&Broker::leave);
  state_->premises.left.get_future().wait_for(patience);
  caf::anon_send(state_->premises.inbox->exchange(nullptr), Errand{&Broker::hang_up});
  state_->system.reset();
  state_->premises.listeners.clear();
}

}  // namespace troupe::detail
