// A process's door to the others: one CAF broker, in an actor system of its own, so that it is answering
// heartbeats whatever the pool's threads are doing. Switchboard makes its decisions. Thread-safe.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/network/peer_events.hpp>
#include <troupe/messages/owned_fd.hpp>

#include <future>

namespace troupe::detail {

class Gateway {
 public:
  Gateway(const Config& config, PeerEvents events);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  ~Gateway();

  // Admits peers at a listening socket. Over TCP they must show the credentials; otherwise, be this user.
  void serve(OwnedFd listener, bool local);
  // Asks the driver at the other end of `socket` to admit this process.
  std::future<JoinOutcome> join(OwnedFd socket, Endpoints own);

  void send(const Address& to, Message message);
  void reach(NodeId node);
  void disconnect(NodeId node);

  // Spends up to `patience` on delivering what was sent, then hangs up. The members above then do nothing.
  void close(Duration patience);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace troupe::detail
