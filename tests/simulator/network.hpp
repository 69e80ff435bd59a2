// Links between processes, which behave as TCP with heartbeats does. A message is late but in order. Across a
// cut, or to a frozen process, it waits; and once a link has been silent for too long, each end drops it.
#pragma once

#include "world.hpp"

#include <deque>
#include <optional>
#include <set>

namespace troupe::simulator {

// A process, as the network sees it.
class Endpoint {
 public:
  virtual ~Endpoint() = default;
  virtual void deliver(const Address& to, Message message) = 0;
  virtual void report_lost(NodeId peer) = 0;
  virtual bool is_frozen() const = 0;
};

class Network {
 public:
  Network(World& world, Duration latency, Duration timeout)
      : world_{world}, latency_{latency}, timeout_{timeout} {}

  void attach(NodeId node, Endpoint& endpoint) { endpoints_[node] = &endpoint; }
  void detach(NodeId node);

  void reach(NodeId from, NodeId to) { end_at(from, to); }
  void send(NodeId from, const Address& to, Message message);
  void disconnect(NodeId from, NodeId to);

  void cut(NodeId one, NodeId other);
  void heal(NodeId one, NodeId other);
  // To be called when a process freezes or thaws.
  void reconsider();

 private:
  struct Packet {
    Time due;
    Address to;
    std::optional<Message> message;  // None: the other end has closed.
  };
  // One end of one connection.
  struct End {
    NodeId owner;
    NodeId peer;
    std::weak_ptr<End> other{};
    std::deque<Packet> incoming{};
    Duration silence{};
  };
  using Pair = std::pair<NodeId, NodeId>;

  End* end_at(NodeId owner, NodeId peer);
  void post(const std::shared_ptr<End>& end, const Address& to, std::optional<Message> message);
  void deliver_due(const std::shared_ptr<End>& end);
  void listen_for_heartbeats();
  std::vector<std::shared_ptr<End>> all_ends() const;
  bool is_frozen(NodeId node) const { return endpoints_.contains(node) && endpoints_.at(node)->is_frozen(); }
  bool is_cut(const End& end) const { return cuts_.contains(std::minmax(end.owner, end.peer)); }
  bool is_open(const End& end) const;

  World& world_;
  const Duration latency_;
  const Duration timeout_;
  std::map<NodeId, Endpoint*> endpoints_;
  std::map<Pair, std::shared_ptr<End>> ends_;
  std::multiset<Pair> cuts_;
  std::set<NodeId> parted_from_driver_;
  bool listening_ = false;
};

}  // namespace troupe::simulator
