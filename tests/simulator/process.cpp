#include "process.hpp"

#include "fiber.hpp"

#include <troupe/messages/protocol.hpp>

#include <fmt/core.h>

namespace troupe::simulator {
namespace {

std::string describe(const Address& address) {
  static constexpr const char* kRoles[] = {
      "scheduler", "executor", "block_manager",    "monitor",     "job",        "task",  "shuffle_map",
      "reducer",   "copier",   "broadcast_holder", "accumulator", "membership", "caller"};
  return fmt::format("{}/{}{}", address.node, kRoles[static_cast<int>(address.role)],
                     address.id == 0 ? "" : fmt::format("#{}", address.id));
}

}  // namespace

struct Process::Cell {
  Process& process;
  Address address;
  std::unique_ptr<Actor> actor;
  std::deque<Mail> mailbox{};
  std::set<NodeId> watched{};
  std::unique_ptr<Fiber> fiber{};  // While a call is in progress.
  bool busy = false;               // It has a turn coming, or is in one.
  bool stopped = false;
};

class Process::Wakeup final : public Signal {
 public:
  explicit Wakeup(Process& process) : process_{process} {}

  void wait() override {
    if (!on_fiber_) {
      process_.world_.run_until([this] { return notified_; });
    } else if (!notified_) {
      sleeper_ = on_fiber_;
      sleeper_->fiber->yield();
    }
    notified_ = false;
  }
  void notify() override {
    notified_ = true;
    if (sleeper_) process_.schedule(std::exchange(sleeper_, nullptr), {});
  }

 private:
  Process& process_;
  std::shared_ptr<Cell> sleeper_;
  bool notified_ = false;
};

Process::Process(World& world, Network& network, NodeId id, Duration jitter)
    : world_{world}, network_{network}, id_{id}, jitter_{jitter} {
  network_.attach(id_, *this);
}

std::unique_ptr<Signal> Process::make_signal() { return std::make_unique<Wakeup>(*this); }

Process& Process::current() { return on_fiber_->process; }

void Process::sleep(Duration duration) {
  schedule(on_fiber_, duration);
  on_fiber_->fiber->yield();
}

void Process::spawn(const Address& address, std::unique_ptr<Actor> actor) {
  if (!alive_) return;
  const auto cell = std::make_shared<Cell>(Cell{*this, address, std::move(actor)});
  if (!cells_.emplace(address, cell).second) fail("two actors have the address " + describe(address));
  post(cell, Start{});
}

void Process::stop(const Address& address) {
  if (const auto entry = cells_.extract(address)) entry.mapped()->stopped = true;
}

void Process::send(const Address& to, Message message) {
  if (!alive_) return;
  to.node == id_ ? deliver(to, std::move(message)) : network_.send(id_, to, std::move(message));
}

void Process::send_after(Duration delay, const Address& to, Message message) {
  world_.after(delay, [this, to, message = std::move(message)] { deliver(to, message); });
}

void Process::deliver(const Address& to, Message message) {
  if (const auto cell = cells_.find(to); cell != cells_.end()) post(cell->second, std::move(message));
}

void Process::watch(const Address& watcher, NodeId node) {
  const auto cell = cells_.find(watcher);
  if (cell == cells_.end() || node == id_) return;
  cell->second->watched.insert(node);
  network_.reach(id_, node);
}

void Process::disconnect(NodeId node) {
  if (alive_) network_.disconnect(id_, node);
}

void Process::report_lost(NodeId peer) {
  for (const auto& [address, cell] : cells_) {
    if (cell->watched.erase(peer) != 0) post(cell, peer);
  }
}

void Process::post(const std::shared_ptr<Cell>& cell, Mail mail) {
  cell->mailbox.push_back(std::move(mail));
  if (!std::exchange(cell->busy, true)) schedule(cell, {});
}

void Process::schedule(const std::shared_ptr<Cell>& cell, Duration delay) {
  world_.after(delay + world_.dice.up_to(jitter_), [this, cell] { take_turn(cell); });
}

void Process::take_turn(const std::shared_ptr<Cell>& cell) {
  if (frozen_) return waiting_for_thaw_.push_back(cell);
  if (!cell->fiber) {
    if (cell->stopped) return;
    Mail mail = std::move(cell->mailbox.front());
    cell->mailbox.pop_front();
    if (cell->address.role == Role::task) {
      cell->fiber =
          std::make_unique<Fiber>([this, &own = *cell, mail = std::move(mail)] { call(own, mail); });
    } else {
      call(*cell, mail);
    }
  }
  if (cell->fiber) {
    on_fiber_ = cell;
    const bool ended = cell->fiber->resume();
    on_fiber_ = nullptr;
    if (!ended) return;
    cell->fiber.reset();
  }
  cell->busy = !cell->mailbox.empty();
  if (cell->busy) schedule(cell, {});
}

void Process::call(Cell& cell, const Mail& mail) try {
  world_.note((std::uint64_t{id_} << 16) + (static_cast<std::uint64_t>(cell.address.role) << 8) +
              mail.index());
  if (const auto* message = std::get_if<Message>(&mail)) {
    if (world_.is_traced && !Head{message->head}.get().isTick()) {
      world_.trace(fmt::format("{} <- {} {}", describe(cell.address), describe(message->from),
                               Head{message->head}.get().toString().flatten().cStr()));
    }
    cell.actor->receive(*message);
  } else if (const auto* peer = std::get_if<NodeId>(&mail)) {
    world_.trace(fmt::format("{} hears that {} is lost", describe(cell.address), *peer));
    cell.actor->lost(*peer, {});
  } else {
    cell.actor->start();
  }
} catch (const std::exception& error) {  // No peer here sends anything malformed.
  fail(fmt::format("{} threw: {}", describe(cell.address), error.what()));
}

void Process::freeze() {
  frozen_ = alive_;
  network_.reconsider();
}

void Process::thaw() {
  if (!std::exchange(frozen_, false)) return;
  for (const auto& cell : std::exchange(waiting_for_thaw_, {})) schedule(cell, {});
  network_.reconsider();
}

void Process::kill() {
  if (!std::exchange(alive_, false)) return;
  for (const auto& entry : std::exchange(cells_, {})) entry.second->stopped = true;
  network_.detach(id_);
  thaw();
}

std::vector<std::string> Process::passing_actors() const {
  std::vector<std::string> names;
  for (const auto& entry : cells_) {
    if (entry.first.id != 0) names.push_back(describe(entry.first));
  }
  return names;
}

}  // namespace troupe::simulator
