#include <troupe/actors/caf/actor_pool.hpp>
#include <troupe/actors/caf/pool_policy.hpp>
#include <troupe/actors/caf/system.hpp>
#include <troupe/messages/error.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <caf/send.hpp>

#include <variant>

namespace troupe::detail {
namespace {

struct Start {};
struct Stop {};
struct Lost {
  NodeId node;
  std::string why;
};
using Call = std::variant<Message, Start, Stop, Lost>;

// The one type that these actors exchange. It never leaves the process, so CAF need not serialise it.
struct Mail {
  Call call;
  Address to{};  // Only for a delayed message.
};

}  // namespace
}  // namespace troupe::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::detail::Mail)

namespace troupe::detail {
namespace {

thread_local const void* current_pool = nullptr;

// Counts what still needs the actor system.
class Users {
 public:
  struct Release {
    void operator()(Users* users) const {
      if (--users->count_ == 0) users->count_.notify_all();
    }
  };
  using Ticket = std::unique_ptr<Users, Release>;

  Ticket enter() {
    ++count_;
    return Ticket{this};
  }

  void await_none() const {
    for (int count = count_; count != 0; count = count_) count_.wait(count);
  }

 private:
  std::atomic<int> count_ = 0;
};

// The CAF actor around one Actor.
class Host final : public caf::event_based_actor {
 public:
  Host(caf::actor_config& config, const Address& address, const ActorPool::OnFailure* on_failure)
      : event_based_actor{config}, address_{address}, on_failure_{on_failure} {}

  static Host& of(const caf::actor& handle) {
    return static_cast<Host&>(*caf::actor_cast<caf::abstract_actor*>(handle));
  }

  void adopt(std::unique_ptr<Actor> actor, Users::Ticket ticket) {
    actor_ = std::move(actor);
    ticket_ = std::move(ticket);
  }

  // Takes effect at once, ahead of whatever is in the mailbox.
  void mute() { muted_ = true; }

  caf::behavior make_behavior() override {
    return {[this](Mail& mail) { handle(std::move(mail.call)); }};
  }

 private:
  void handle(Call call) {
    current_pool = &system();
    PoolPolicy::begin_call(actor_ && !std::holds_alternative<Lost>(call) && actor_->is_brief());
    if (std::holds_alternative<Stop>(call)) {
      actor_.reset();
      quit();
      return ticket_.reset();
    }
    if (muted_) return;
    const Message* message = std::get_if<Message>(&call);
    try {
      if (!std::exchange(started_, true)) actor_->start();
      if (muted_) return;
      if (message != nullptr) actor_->receive(*message);
      if (const Lost* lost = std::get_if<Lost>(&call)) actor_->lost(lost->node, lost->why);
    } catch (const std::exception& error) {
      (*on_failure_)(address_, message, error.what());
    } catch (...) {
      if (!std::current_exception()) throw;  // The thread is being cancelled.
      (*on_failure_)(address_, message, "an exception that is not a std::exception");
    }
  }

  const Address address_;
  const ActorPool::OnFailure* on_failure_;
  std::unique_ptr<Actor> actor_;
  Users::Ticket ticket_;
  bool started_ = false;
  std::atomic<bool> muted_ = false;
};

// Receives each delayed message when it is due, and only then looks its address up.
class Alarm final : public caf::event_based_actor {
 public:
  Alarm(caf::actor_config& config, ActorPool* pool) : event_based_actor{config}, pool_{pool} {}

  caf::behavior make_behavior() override {
    return {[this](Mail& mail) {
      current_pool = &system();
      if (auto* message = std::get_if<Message>(&mail.call)) return pool_->send(mail.to, std::move(*message));
      quit();
    }};
  }

 private:
  ActorPool* pool_;
};

struct PoolConfig : caf::actor_system_config {
  explicit PoolConfig(int threads) {
    set("scheduler.max-threads", threads);
    set("scheduler.max-throughput",
        64);  // Brief calls in a row, before the work that they queued gets a turn.
    module_factories.emplace_back(
        [](caf::actor_system& system) { return new caf::scheduler::coordinator<PoolPolicy>{system}; });
  }
};

struct AddressHash {
  std::size_t operator()(const Address& address) const {
    return (address.id << 4U) ^ static_cast<std::size_t>(address.role);
  }
};

// Hidden actors skip CAF's registry, and lazy ones are not scheduled until their first message.
constexpr auto kSpawnOptions = caf::hidden + caf::lazy_init;

}  // namespace

// Nothing is sent or destroyed under the mutex: waking a thread is slow, and a destructor may call back.
class ActorPool::State {
 public:
  struct Entry {
    caf::actor host;
    std::vector<NodeId> watched{};
  };
  using Table = boost::unordered_flat_map<Address, Entry, AddressHash>;

  State(int threads, OnFailure failure) : on_failure{std::move(failure)}, config{threads} {}

  // Runs `look` under the mutex, unless the pool is closed. The ticket keeps the actor system alive.
  template <class Look>
  Users::Ticket enter(const Look& look) {
    const std::scoped_lock lock{mutex};
    if (closed) return nullptr;
    look();
    return users.enter();
  }

  // An actor is muted under the mutex, as it leaves the table: one that stops itself and finds that it has
  // already left must get no further call either.
  static void end(const caf::actor& muted) { caf::anon_send(muted, Mail{Stop{}}); }

  const OnFailure on_failure;
  Users users;
  PoolConfig config;
  std::optional<System> system{std::in_place, config};
  const void* const identity = &system->get();
  caf::actor alarm;

  std::mutex mutex;
  Table actors;
  bool closed = false;
};

ActorPool::ActorPool(int threads, OnFailure on_failure)
    : state_{std::make_unique<State>(threads, std::move(on_failure))} {
  state_->alarm = state_->system->spawn<Alarm, kSpawnOptions>(nullptr, this);
}

ActorPool::~ActorPool() {
  close();
  join();
}

void ActorPool::spawn(const Address& address, std::unique_ptr<Actor> actor) {
  const auto ticket = state_->enter([] {});
  if (!ticket) return;
  const caf::actor host = state_->system->spawn<Host, kSpawnOptions>(nullptr, address, &state_->on_failure);
  Host::of(host).adopt(std::move(actor), state_->users.enter());
  bool added = false;
  const auto open =
      state_->enter([&] { added = state_->actors.try_emplace(address, State::Entry{host}).second; });
  if (added) return caf::anon_send(host, Mail{Start{}});
  Host::of(host).mute();
  State::end(host);
  if (open) throw Error{"internal error: two actors at one address"};
}

void ActorPool::stop(const Address& address) {
  Users::Ticket ticket;
  caf::actor host;
  ticket = state_->enter([&] {
    const auto found = state_->actors.find(address);
    if (found == state_->actors.end()) return;
    host = std::move(found->second.host);
    Host::of(host).mute();
    state_->actors.erase(found);
  });
  if (host) State::end(host);
}

void ActorPool::send(const Address& to, Message message) {
  Users::Ticket ticket;
  caf::actor host;
  ticket = state_->enter([&] {
    if (const auto found = state_->actors.find(to); found != state_->actors.end()) host = found->second.host;
  });
  if (host) caf::anon_send(host, Mail{std::move(message)});
}

void ActorPool::send_after(Duration delay, const Address& to, Message message) {
  constexpr Duration kLongest = std::chrono::years{100};  // CAF's clock counts nanoseconds in 64 bits.
  if (const auto ticket = state_->enter([] {}))
    caf::delayed_anon_send(state_->alarm, std::clamp(delay, Duration{}, kLongest),
                           Mail{std::move(message), to});
}

void ActorPool::watch(const Address& watcher, NodeId node) {
  state_->enter([&] {
    const auto found = state_->actors.find(watcher);
    if (found != state_->actors.end() && std::ranges::count(found->second.watched, node) == 0)
      found->second.watched.push_back(node);
  });
}

void ActorPool::report_lost(NodeId node, const std::string& why) {
  Users::Ticket ticket;
  std::vector<caf::actor> watchers;
  ticket = state_->enter([&] {
    for (auto& [address, entry] : state_->actors)
      if (std::erase(entry.watched, node) > 0) watchers.push_back(entry.host);
  });
  for (const caf::actor& host : watchers) caf::anon_send(host, Mail{Lost{node, why}});
}

void ActorPool::close() {
  Users::Ticket ticket;
  State::Table actors;
  ticket = state_->enter([&] {
    state_->closed = true;
    actors.swap(state_->actors);
    for (const auto& [address, entry] : actors) Host::of(entry.host).mute();
  });
  for (const auto& [address, entry] : actors) State::end(entry.host);
}

void ActorPool::join() {
  if (!state_->system) return;
  state_->users.await_none();
  // The alarm is awaited too: CAF leaks an actor that its clock wakes while the scheduler is stopping.
  state_->alarm->attach_functor([ticket = state_->users.enter()]() mutable { ticket.reset(); });
  caf::anon_send(std::exchange(state_->alarm, nullptr), Mail{Stop{}});
  state_->users.await_none();
  state_->system.reset();
}

bool ActorPool::runs_this_thread() const { return current_pool == state_->identity; }

}  // namespace troupe::detail
