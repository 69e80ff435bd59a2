#include <troupe/actors/monitor.hpp>

#include <troupe/actors/node_actor.hpp>

namespace troupe::detail {
namespace {

constexpr Duration kBatchPeriod = std::chrono::milliseconds{40};

class MonitorActor final : public NodeActor {
 public:
  MonitorActor(std::shared_ptr<Node> node, const Address& self, std::shared_ptr<EventStream> events)
      : NodeActor{std::move(node), self}, events_{std::move(events)} {}

 private:
  void handle(Incoming /*in*/, const Message& /*message*/) override { events_->flush(); }

  std::shared_ptr<EventStream> events_;
};

}  // namespace

std::shared_ptr<EventStream> EventStream::start(const std::shared_ptr<Node>& node) {
  auto events = std::make_shared<EventStream>(node);
  spawn<MonitorActor>(node, node->address(Role::monitor), events);
  return events;
}

void EventStream::observe(std::shared_ptr<Observer> observer) {
  flush();
  const std::lock_guard delivery{delivering_};
  std::vector<Event> workers;
  {
    const std::lock_guard lock{mutex_};
    for (const auto& worker : live_workers_) workers.push_back(worker.second);
    observed_ = true;
  }
  if (!workers.empty()) observer->observe(workers);
  observers_.push_back(std::move(observer));
}

void EventStream::append(Event event) {
  const auto* joined = std::get_if<event::WorkerJoined>(&event.what);
  const auto* lost = std::get_if<event::WorkerLost>(&event.what);
  if (joined == nullptr && lost == nullptr && !is_observed()) return;
  const std::lock_guard lock{mutex_};
  if (joined != nullptr) live_workers_.emplace(joined->worker, event);
  if (lost != nullptr) live_workers_.erase(lost->worker);
  if (!is_observed()) return;
  pending_.push_back(std::move(event));
  if (pending_.size() > 1) return;
  const Address monitor = node_->address(Role::monitor);
  node_->runtime->send_after(kBatchPeriod, monitor,
                             {monitor, make_head([](Outgoing out) { out.setTick(); }), {}, nullptr});
}

void EventStream::flush() {
  const std::lock_guard delivery{delivering_};
  std::vector<Event> events;
  {
    const std::lock_guard lock{mutex_};
    events.swap(pending_);
  }
  if (events.empty()) return;
  for (const auto& observer : observers_) observer->observe(events);
}

void EventStream::close() {
  flush();
  const std::lock_guard delivery{delivering_};
  observed_ = false;
  observers_.clear();
}

}  // namespace troupe::detail
