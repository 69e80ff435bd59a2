// The actors of one process, by address. Each runs inside its own CAF actor, on a fixed pool of threads.
// The members are thread-safe, and behave as Runtime's of the same names do.
#pragma once

#include <troupe/actors/runtime.hpp>

#include <functional>
#include <string_view>

namespace troupe::detail {

class ActorPool {
 public:
  // Told of an exception that left an actor. `cause` is the message that it was handling, if any.
  using OnFailure = std::function<void(const Address& actor, const Message* cause, std::string_view what)>;

  ActorPool(int threads, OnFailure on_failure);
  ActorPool(const ActorPool&) = delete;
  ActorPool& operator=(const ActorPool&) = delete;
  ~ActorPool();

  void spawn(const Address& address, std::unique_ptr<Actor> actor);
  void stop(const Address& address);
  void send(const Address& to, Message message);
  void send_after(Duration delay, const Address& to, Message message);
  void watch(const Address& watcher, NodeId node);
  void report_lost(NodeId node, const std::string& why);  // To its watchers.

  // Stops every actor, and makes the members above do nothing.
  void close();
  // After close(): waits, however long, for calls in progress, and ends the threads. Not for one of those.
  void join();
  bool runs_this_thread() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace troupe::detail
