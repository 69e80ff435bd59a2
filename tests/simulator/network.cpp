#include "network.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::simulator {

Network::End* Network::end_at(NodeId owner, NodeId peer) {
  if (const auto known = ends_.find({owner, peer}); known != ends_.end()) return known->second.get();
  if (std::min(owner, peer) == kDriver && parted_from_driver_.contains(std::max(owner, peer))) {
    endpoints_.at(owner)->report_lost(peer);
    return nullptr;
  }
  disconnect(peer, owner);  // A new connection tells the peer that its old one is dead.
  const auto end = ends_[{owner, peer}] = std::make_shared<End>(End{owner, peer});
  if (endpoints_.contains(peer)) {
    end->other = ends_[{peer, owner}] = std::make_shared<End>(End{peer, owner, end});
  } else {
    post(end, {}, std::nullopt);
  }
  return end.get();
}

void Network::send(NodeId from, const Address& to, Message message) {
  const End* end = end_at(from, to.node);
  if (end == nullptr || end->other.expired()) return;
  message.attachment = nullptr;
  if (!message.body.empty()) message.body = Block::copy_of(message.body.view());
  post(end->other.lock(), to, std::move(message));
}

void Network::post(const std::shared_ptr<End>& end, const Address& to, std::optional<Message> message) {
  const Duration delay = world_.dice.up_to(latency_);
  end->incoming.push_back({world_.now() + delay, to, std::move(message)});
  world_.after(delay, [this, weak = std::weak_ptr{end}] {
    if (const auto alive = weak.lock()) deliver_due(alive);
  });
}

bool Network::is_open(const End& end) const {
  const auto known = ends_.find({end.owner, end.peer});
  return known != ends_.end() && known->second.get() == &end;
}

void Network::deliver_due(const std::shared_ptr<End>& end) {
  if (!is_open(*end) || is_cut(*end) || is_frozen(end->owner)) return;
  for (; !end->incoming.empty() && end->incoming.front().due <= world_.now(); end->incoming.pop_front()) {
    Packet& packet = end->incoming.front();
    if (!packet.message) return disconnect(end->owner, end->peer);
    endpoints_.at(end->owner)->deliver(packet.to, std::move(*packet.message));
  }
}

void Network::disconnect(NodeId from, NodeId to) {
  const auto entry = ends_.extract({from, to});
  if (!entry) return;
  if (world_.is_traced) world_.trace(fmt::format("process {} drops its link to {}", from, to));
  if (std::min(from, to) == kDriver) parted_from_driver_.insert(std::max(from, to));
  if (const auto other = entry.mapped()->other.lock()) {
    other->other.reset();
    // The last messages may never have left.
    while (!other->incoming.empty() && world_.dice.one_in(2)) other->incoming.pop_back();
    post(other, {}, std::nullopt);
  }
  endpoints_.at(from)->report_lost(to);
}

void Network::detach(NodeId node) {
  for (const auto& end : all_ends()) {
    if (end->owner == node) disconnect(node, end->peer);
  }
  endpoints_.erase(node);
}

void Network::cut(NodeId one, NodeId other) {
  cuts_.insert(std::minmax(one, other));
  reconsider();
}

void Network::heal(NodeId one, NodeId other) {
  cuts_.erase(cuts_.find(std::minmax(one, other)));
  reconsider();
}

void Network::reconsider() {
  for (const auto& end : all_ends()) deliver_due(end);
  if (!std::exchange(listening_, true)) listen_for_heartbeats();
}

// Runs only while something is cut or frozen, so that a healthy cluster comes to rest.
void Network::listen_for_heartbeats() {
  const Duration period = timeout_ / 4;
  listening_ = !cuts_.empty() ||
               std::ranges::any_of(endpoints_, [](const auto& entry) { return entry.second->is_frozen(); });
  for (const auto& end : all_ends()) {
    if (is_frozen(end->owner)) continue;
    end->silence = is_cut(*end) || is_frozen(end->peer) ? end->silence + period : Duration{};
    if (end->silence > timeout_) disconnect(end->owner, end->peer);
  }
  if (listening_) world_.after(period, [this] { listen_for_heartbeats(); });
}

std::vector<std::shared_ptr<Network::End>> Network::all_ends() const {
  std::vector<std::shared_ptr<End>> ends;
  for (const auto& entry : ends_) ends.push_back(entry.second);
  return ends;
}

}  // namespace troupe::simulator
