// The decisions of a process's gateway: who is admitted, which link a message takes, and when a peer is lost.
// It has no socket, thread or clock of its own, and one thread drives it.
//
// A worker and the driver share one link. Between workers each sends on the link that it dialled, so two that
// dial at once need not agree on anything. When either link fails, both go and the peer is lost.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/network/link.hpp>
#include <troupe/actors/network/peer_events.hpp>

#include <map>
#include <set>

namespace troupe::detail {

using LinkId = std::uint64_t;

class Switchboard {
 public:
  static constexpr std::size_t kMostStrangers = 128;

  // Starts to connect. The answer is a later call of dialled() or unreachable().
  using Dial = std::function<void(LinkId, const std::string& endpoint, Duration timeout)>;

  Switchboard(const Config& config, PeerEvents events, Dial dial);

  // What this process asks for.
  LinkId join(std::unique_ptr<Wire> wire, Endpoints own, std::function<void(JoinOutcome)> done);
  void send(const Address& to, Message message);
  void reach(NodeId node);  // Connects, or reports the node lost.
  void disconnect(NodeId node);
  void leave();  // Ends each link once its messages are delivered, or it stalls.
  bool has_left() const { return leaving_ && lines_.empty(); }

  // No further connection is to be accepted over TCP, until some have been admitted or dropped.
  bool is_crowded() const { return strangers_.size() >= kMostStrangers; }

  // What the connections report.
  LinkId accepted(std::unique_ptr<Wire> wire, std::string origin, bool local);
  void dialled(LinkId id, std::unique_ptr<Wire> wire);
  void unreachable(LinkId id, const std::string& why);
  void received(LinkId id, std::string_view bytes);
  void closed(LinkId id, const std::string& tls_failure);

  // Sends heartbeats and drops silent peers. To be called every tick_interval().
  void tick(Duration elapsed);
  Duration tick_interval() const { return timeout_ / 10; }

 private:
  enum class Stage : std::uint8_t { accepted, joining, dialling, refused, open };

  struct Line {
    LinkId id = 0;
    Stage stage = Stage::accepted;
    std::optional<NodeId> node{};  // Unset until the peer is known.
    std::string origin{};
    bool local = false;  // Over a Unix socket.
    Duration silence{};
    Link link{};
  };

  struct Peer {
    std::shared_ptr<Line> out;
    std::shared_ptr<Line> in;  // Only between workers.
    Endpoints endpoints;       // Only on the driver.
  };

  std::shared_ptr<Line> add_line(Stage stage, std::unique_ptr<Wire> wire);
  Line* line_to(NodeId node);
  void drop(const Line& line, const std::string& why);
  void lose(NodeId node, const std::string& why = {});
  void log(const std::string& text) const;

  void handle(const std::shared_ptr<Line>& line, wire::LinkFrame::Reader frame);
  void admit(Line& line, NodeId node);
  void admit_worker(const std::shared_ptr<Line>& line, wire::LinkJoin::Reader join);
  void admit_peer(const std::shared_ptr<Line>& line, wire::LinkHello::Reader hello);
  void enter_cluster(const std::shared_ptr<Line>& line, wire::LinkWelcome::Reader welcome);
  void refuse(Line& line, const std::string& reason);
  void fail_join(const Line& line, JoinOutcome outcome);
  void handle_open(Line& line, wire::LinkFrame::Reader frame);
  void tell_location(Line& asker, NodeId node);
  void dial_location(wire::LinkLocation::Reader location);

  const bool is_driver_;
  const std::string driver_endpoint_;
  const std::function<void(LogLevel, std::string_view)> log_;
  const PeerEvents events_;
  const Dial dial_;

  Duration timeout_;
  std::uint64_t cluster_ = 0;
  NodeId self_ = kDriver;
  NodeId last_node_ = kDriver;
  LinkId last_link_ = 0;
  bool leaving_ = false;
  std::function<void(JoinOutcome)> join_done_;

  std::map<LinkId, std::shared_ptr<Line>> lines_;
  std::set<LinkId> strangers_;  // Accepted over TCP, and not admitted.
  std::map<NodeId, Peer> peers_;
  std::set<NodeId> gone_;  // On a worker: those that the driver has given up on.
};

}  // namespace troupe::detail
