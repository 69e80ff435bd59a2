// What an actor sees of the world: addresses, messages, a clock and a way to wait.
//
// Actors are plain classes over this interface. In a program, CafRuntime runs each as a CAF actor; in the
// simulator, a whole cluster runs on one thread in virtual time.
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/messages/ids.hpp>

#include <chrono>
#include <compare>
#include <memory>

namespace troupe::detail {

using Duration = std::chrono::microseconds;
using Time = std::chrono::microseconds;  // Since the runtime started.

enum class Role : std::uint8_t {
  scheduler,
  executor,
  block_manager,
  monitor,
  job,
  task,
  shuffle_map,
  reducer,
  copier,
  broadcast_holder,
  accumulator,
  membership,
  caller,  // Stands in for a thread that waits for an answer.
};

struct Address {
  NodeId node = kDriver;
  Role role = Role::scheduler;
  std::uint64_t id = 0;  // Zero where a process has only one actor in the role.

  auto operator<=>(const Address&) const = default;
};

struct Message {
  Address from;
  Block head;                        // A Cap'n Proto struct, 8-byte aligned.
  Block body;                        // Bulk bytes of any size. A local send does not copy them.
  std::shared_ptr<void> attachment;  // Reaches only an actor in the same process.
};

// The runtime calls one member at a time, and start() first. A member may block, as a task's does.
// If receive() throws on a message from another process, that process is disconnected.
class Actor {
 public:
  virtual ~Actor() = default;
  virtual void start() {}
  virtual void receive(const Message& message) = 0;
  // See Runtime::watch. `why` is empty if the other side hung up, as it does when its process ends.
  virtual void lost(NodeId /*node*/, std::string_view /*why*/) {}
  // Whether its next start(), receive() or destruction will end within microseconds. This only steers
  // threads.
  virtual bool is_brief() const { return false; }
};

// Lets one task sleep. A notify() that comes before wait() is kept, and several count as one.
class Signal {
 public:
  virtual ~Signal() = default;
  virtual void wait() = 0;
  virtual void notify() = 0;
};

// Every member is thread-safe, returns at once, and does nothing after the runtime has shut down.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual NodeId node() const = 0;
  virtual Time now() const = 0;
  virtual std::unique_ptr<Signal> make_signal() = 0;

  // Starts an actor at an address of this process. It gets whatever is sent after this returns.
  virtual void spawn(const Address& address, std::unique_ptr<Actor> actor) = 0;
  // Ends an actor of this process, which may be the caller. It gets no further call, the address is free at
  // once, and the actor is destroyed when any call in progress has returned.
  virtual void stop(const Address& address) = 0;

  // Messages from one process to another, or within one, arrive in the order of the calls, each at most
  // once. One for an address with no actor is dropped. The first for a new peer connects to it directly.
  virtual void send(const Address& to, Message message) = 0;
  // For an actor of this process. A pending message does not delay shutdown.
  virtual void send_after(Duration delay, const Address& to, Message message) = 0;

  // Calls lost() on `watcher` once, if that process dies, stays silent for the worker timeout, is
  // disconnected or cannot be reached. Only then can a message have gone missing. A link to the driver is
  // never made again; one between workers is tried again by the next send. A watch ends with its actor.
  virtual void watch(const Address& watcher, NodeId node) = 0;
  // Drops the link, and refuses whatever else arrives on it.
  virtual void disconnect(NodeId node) = 0;
};

}  // namespace troupe::detail
