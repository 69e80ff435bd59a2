#include <troupe/actors/network/sockets.hpp>
#include <troupe/actors/network/switchboard.hpp>
#include <troupe/actors/process/code_address.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <random>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;
using Frame = wire::LinkFrame;

// While a process leaves, a peer that takes nothing for this long is not waited for.
constexpr Duration kLeavingPatience = 500ms;

// A peer's words end up in logs and errors, so they are kept to one short, printable line.
std::string printable(capnp::Text::Reader text) {
  std::string line{text.cStr(), std::min<std::size_t>(text.size(), 400)};
  std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
  return line;
}

std::string node_name(NodeId node) { return node == kDriver ? "the driver" : fmt::format("worker {}", node); }

}  // namespace

Switchboard::Switchboard(const Config& config, PeerEvents events, Dial dial)
    : is_driver_{config.join.empty()},
      driver_endpoint_{config.join},
      log_{config.log},
      events_{std::move(events)},
      dial_{std::move(dial)},
      timeout_{config.worker_timeout} {
  std::random_device entropy;
  if (is_driver_) cluster_ = std::uniform_int_distribution<std::uint64_t>{1}(entropy);
}

LinkId Switchboard::join(std::unique_ptr<Wire> wire, Endpoints own, std::function<void(JoinOutcome)> done) {
  join_done_ = std::move(done);
  const auto line = add_line(Stage::joining, std::move(wire));
  line->local = is_unix(driver_endpoint_);
  line->link.send_control([&](Frame::Builder frame) {
    auto join = frame.initJoin();
    join.setBuild(build_id());
    join.setUnixEndpoint(own.unix_socket);
    join.setTcpEndpoint(own.tcp);
  });
  return line->id;
}

void Switchboard::send(const Address& to, Message message) {
  if (Line* line = line_to(to.node)) line->link.send({to, std::move(message)});
}

void Switchboard::reach(NodeId node) { line_to(node); }

void Switchboard::disconnect(NodeId node) { lose(node, "it was disconnected"); }

void Switchboard::leave() {
  leaving_ = true;
  timeout_ = std::min(timeout_, kLeavingPatience);
  for (const auto& [id, line] : std::map{lines_}) {
    line->silence = {};
    const auto peer = line->node ? peers_.find(*line->node) : peers_.end();
    if (peer == peers_.end() || !peer->second.out) {
      drop(*line, {});
    } else if (peer->second.out == line) {
      line->link.say_goodbye();
    }
  }
}

LinkId Switchboard::accepted(std::unique_ptr<Wire> wire, std::string origin, bool local) {
  const auto line = add_line(Stage::accepted, std::move(wire));
  line->origin = std::move(origin);
  line->local = local;
  if (!local) strangers_.insert(line->id);
  return line->id;
}

void Switchboard::dialled(LinkId id, std::unique_ptr<Wire> wire) {
  const auto found = lines_.find(id);
  if (found == lines_.end()) return;
  Line& line = *found->second;
  line.link.attach(std::move(wire));
  line.link.send_control([&](Frame::Builder frame) {
    auto hello = frame.initHello();
    hello.setCluster(cluster_);
    hello.setFrom(self_);
    hello.setTo(line.node.value());
  });
}

void Switchboard::unreachable(LinkId id, const std::string& why) {
  const auto found = lines_.find(id);
  if (found == lines_.end()) return;
  const Line& line = *found->second;
  // A worker on this machine that takes no connection has ended, and the driver reports that.
  drop(line, is_unix(line.origin) ? "" : fmt::format("cannot connect to {}: {}", line.origin, why));
}

void Switchboard::received(LinkId id, std::string_view bytes) {
  const auto found = lines_.find(id);
  if (found == lines_.end() || found->second->stage == Stage::refused) return;
  const std::shared_ptr<Line> line = found->second;  // A frame may end the line that it arrives on.
  // Any byte is a sign of life, so a slow link is not taken for a dead one. A handshake gets no extension.
  if (line->stage == Stage::open) line->silence = {};

  const auto control = [&](Frame::Reader frame) {
    handle(line, frame);
    return lines_.contains(id) && line->stage != Stage::refused;
  };
  const auto deliver = [&](Envelope envelope) {
    envelope.to.node = self_;
    envelope.message.from.node = line->node.value();
    events_.deliver(envelope.to, std::move(envelope.message));
    return true;
  };
  std::string fault;
  try {
    return line->link.receive(bytes, {std::ref(control), std::ref(deliver)});
  } catch (const DamagedData& error) {
    fault = error.what();
  } catch (const std::bad_alloc&) {
    fault = "a message too large for this process's memory";
  } catch (const std::exception&) {
    fault = "a frame that does not decode";
  }
  if (line->stage != Stage::accepted) return drop(*line, "it sent " + fault);
  refuse(*line, fmt::format("it sent {}; is it a Troupe worker with the same credentials setting?", fault));
}

void Switchboard::closed(LinkId id, const std::string& tls_failure) {
  const auto found = lines_.find(id);
  if (found == lines_.end()) return;
  const std::shared_ptr<Line> line = found->second;
  if (tls_failure.empty()) return drop(*line, {});
  if (line->stage == Stage::open) return drop(*line, "TLS failed: " + tls_failure);
  const std::string reason = fmt::format(
      "the TLS handshake failed ({}); every member needs a copy of the same credentials", tls_failure);
  if (line->stage == Stage::joining) return fail_join(*line, {JoinOutcome::Kind::refused, kDriver, reason});
  drop(*line, reason);
}

void Switchboard::tick(Duration elapsed) {
  // A late tick means that this process was not running, which is no fault of its peers.
  elapsed = std::min(elapsed, 2 * tick_interval());
  for (const auto& [id, line] : std::map{lines_}) {
    if (!lines_.contains(id)) continue;
    // A local driver's death closes the socket. One that is silent may only be in a debugger.
    const bool waits_forever = !is_driver_ && line->local && line->node.value_or(kDriver) == kDriver &&
                               line->stage != Stage::accepted && !leaving_;
    if (!waits_forever) line->silence += elapsed;
    if (line->silence >= timeout_) {
      const bool expected = leaving_ || line->stage == Stage::refused;
      drop(*line, expected ? "" : fmt::format("it was silent for {} ms", timeout_ / 1ms));
    } else if (line->stage == Stage::open) {
      line->link.send_control([](Frame::Builder frame) { frame.setHeartbeat(); });
    }
  }
}

std::shared_ptr<Switchboard::Line> Switchboard::add_line(Stage stage, std::unique_ptr<Wire> wire) {
  auto line = std::make_shared<Line>();
  line->id = ++last_link_;
  line->stage = stage;
  line->link.attach(std::move(wire));
  lines_.emplace(line->id, line);
  return line;
}

// The line on which to send, which may have yet to connect. Where there can be none, the node is lost.
Switchboard::Line* Switchboard::line_to(NodeId node) {
  if (const auto peer = peers_.find(node); peer != peers_.end() && peer->second.out)
    return peer->second.out.get();
  const auto driver = peers_.find(kDriver);
  if (driver == peers_.end() || gone_.contains(node) || leaving_) {
    lose(node);
    return nullptr;
  }
  driver->second.out->link.send_control([node](Frame::Builder frame) { frame.setLocate(node); });
  const auto line = add_line(Stage::dialling, nullptr);
  line->node = node;
  peers_[node].out = line;
  return line.get();
}

// An empty `why` is an ordinary hang-up, which is not worth a line in the log.
void Switchboard::drop(const Line& line, const std::string& why) {
  if (line.stage == Stage::joining)
    return fail_join(line, {.reason = why.empty() ? "it closed the connection" : why});
  if (!why.empty())
    log(line.node ? fmt::format("dropped the link to {}: {}", node_name(*line.node), why)
                  : fmt::format("refused {}: {}", line.origin, why));
  if (line.node) return lose(*line.node, why);
  strangers_.erase(line.id);
  lines_.erase(LinkId{line.id});
}

void Switchboard::lose(NodeId node, const std::string& why) {
  if (const auto peer = peers_.extract(node)) {
    for (const auto& line : {peer.mapped().out, peer.mapped().in})
      if (line) lines_.erase(line->id);
    if (is_driver_ && !leaving_)
      for (const auto& [other, worker] : peers_)
        worker.out->link.send_control([node](Frame::Builder frame) { frame.setGone(node); });
  }
  events_.lost(node, why);
}

void Switchboard::log(const std::string& text) const {
  if (log_) log_(LogLevel::warning, text);
}

void Switchboard::handle(const std::shared_ptr<Line>& line, Frame::Reader frame) {
  const Stage stage = line->stage;
  if (stage == Stage::open) return handle_open(*line, frame);
  if (stage == Stage::accepted && frame.isJoin()) return admit_worker(line, frame.getJoin());
  if (stage == Stage::accepted && frame.isHello()) return admit_peer(line, frame.getHello());
  if (stage == Stage::joining && frame.isWelcome()) return enter_cluster(line, frame.getWelcome());
  if (stage == Stage::joining && frame.isRefusal())
    return fail_join(*line, {JoinOutcome::Kind::refused, kDriver, printable(frame.getRefusal())});
  if (stage == Stage::dialling && frame.isRefusal()) return drop(*line, printable(frame.getRefusal()));
  if (stage != Stage::dialling || !frame.isWelcome()) throw DamagedData{"a frame out of turn"};
  line->stage = Stage::open;
  line->link.open();
}

void Switchboard::admit(Line& line, NodeId node) {
  line.node = node;
  line.stage = Stage::open;
  line.silence = {};
  strangers_.erase(line.id);
}

void Switchboard::admit_worker(const std::shared_ptr<Line>& line, wire::LinkJoin::Reader join) {
  if (!is_driver_) return refuse(*line, "this address is a worker's, not a driver's");
  if (const std::string build = printable(join.getBuild()); build != build_id())
    return refuse(*line, fmt::format("the worker is build {} but the driver is build {}; run the same "
                                     "executable and Troupe library on every host",
                                     build, build_id()));
  Endpoints endpoints{.unix_socket = line->local ? join.getUnixEndpoint().cStr() : "", .tcp = {}};
  if (join.getTcpEndpoint().size() > 0) {
    HostPort address = HostPort::parse(printable(join.getTcpEndpoint()));
    if (line->local) address.host.clear();  // Each remote worker has its own name for this host.
    endpoints.tcp = address.text();
  }
  const NodeId node = ++last_node_;
  admit(*line, node);
  peers_[node] = {.out = line, .in = nullptr, .endpoints = std::move(endpoints)};
  line->link.send_control([&](Frame::Builder frame) {
    auto welcome = frame.initWelcome();
    welcome.setCluster(cluster_);
    welcome.setNode(node);
    welcome.setWorkerTimeoutMs(timeout_ / 1ms);
  });
  line->link.open();
}

void Switchboard::admit_peer(const std::shared_ptr<Line>& line, wire::LinkHello::Reader hello) {
  const NodeId node = hello.getFrom();
  if (is_driver_ || hello.getCluster() != cluster_ || hello.getTo() != self_ || node == kDriver ||
      node == self_)
    return refuse(*line, "the worker that was dialled is no longer at this address");
  if (gone_.contains(node)) return drop(*line, {});  // The driver has reported it.
  // A peer dials again only after it has given up on its earlier links.
  if (const auto peer = peers_.find(node); peer != peers_.end() && peer->second.in) lose(node);
  admit(*line, node);
  peers_[node].in = line;
  line->link.send_control([](Frame::Builder frame) { frame.initWelcome(); });
  line->link.open();
}

void Switchboard::enter_cluster(const std::shared_ptr<Line>& line, wire::LinkWelcome::Reader welcome) {
  const std::uint64_t timeout_ms = welcome.getWorkerTimeoutMs();
  if (welcome.getNode() == kDriver || timeout_ms == 0 || timeout_ms > std::uint64_t{1} << 40)
    throw DamagedData{"a welcome that makes no sense"};
  cluster_ = welcome.getCluster();
  self_ = welcome.getNode();
  timeout_ = std::chrono::milliseconds{timeout_ms};
  admit(*line, kDriver);
  peers_[kDriver].out = line;
  line->link.open();
  join_done_({.kind = JoinOutcome::Kind::admitted, .node = self_});
}

// The line stays until the peer has read the reason and hung up, or the handshake's time is over.
void Switchboard::refuse(Line& line, const std::string& reason) {
  log(fmt::format("refused {}: {}", line.origin, reason));
  line.stage = Stage::refused;
  line.link.send_control([&](Frame::Builder frame) { frame.setRefusal(reason); });
}

void Switchboard::fail_join(const Line& line, JoinOutcome outcome) {
  lines_.erase(LinkId{line.id});
  join_done_(std::move(outcome));
}

void Switchboard::handle_open(Line& line, Frame::Reader frame) {
  const bool from_driver = line.node == kDriver;
  if (frame.isHeartbeat()) return;
  if (frame.isGoodbye()) return drop(line, {});
  if (frame.isLocate() && is_driver_) return tell_location(line, frame.getLocate());
  if (frame.isLocation() && from_driver) return dial_location(frame.getLocation());
  if (!frame.isGone() || !from_driver) throw DamagedData{"a frame out of turn"};
  gone_.insert(frame.getGone());
  lose(frame.getGone());
}

void Switchboard::tell_location(Line& asker, NodeId node) {
  asker.link.send_control([&](Frame::Builder frame) {
    auto location = frame.initLocation();
    location.setNode(node);
    const auto peer = peers_.find(node);
    if (peer == peers_.end()) return;
    const Endpoints& endpoints = peer->second.endpoints;
    location.setEndpoint(asker.local && peer->second.out->local ? endpoints.unix_socket : endpoints.tcp);
  });
}

void Switchboard::dial_location(wire::LinkLocation::Reader location) {
  const auto peer = peers_.find(location.getNode());
  if (peer == peers_.end() || !peer->second.out) return;
  Line& line = *peer->second.out;
  if (line.stage != Stage::dialling || !line.origin.empty()) return;  // The answer to an earlier question.
  line.origin = location.getEndpoint().cStr();
  if (line.origin.empty()) return lose(location.getNode());
  if (line.origin.starts_with(':')) line.origin.insert(0, driver_endpoint_, 0, driver_endpoint_.rfind(':'));
  dial_(line.id, line.origin, timeout_);
}

}  // namespace troupe::detail
