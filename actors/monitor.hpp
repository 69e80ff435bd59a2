// The one stream of events. Anyone appends to it, and the monitor actor hands it to the observers in batches.
// While there is no observer, nothing is kept and the actor never wakes.
#pragma once

#include <troupe/actors/events.hpp>
#include <troupe/actors/node.hpp>

namespace troupe::detail {

class EventStream {
 public:
  // Starts the monitor actor.
  static std::shared_ptr<EventStream> start(const std::shared_ptr<Node>& node);
  explicit EventStream(std::shared_ptr<Node> node) : node_{std::move(node)} {}

  // The observer is first told of the workers that are alive.
  void observe(std::shared_ptr<Observer> observer);
  bool is_observed() const { return observed_.load(std::memory_order_relaxed); }
  void append(Event event);
  void flush();
  void close();  // Flushes, and lets go of the observers.

 private:
  const std::shared_ptr<Node> node_;
  std::atomic<bool> observed_ = false;
  std::mutex mutex_;
  std::vector<Event> pending_;
  std::map<NodeId, Event> live_workers_;
  std::mutex delivering_;
  std::vector<std::shared_ptr<Observer>> observers_;
};

}  // namespace troupe::detail
