// What a gateway and the rest of its process tell each other about the cluster.
#pragma once

#include <troupe/actors/runtime.hpp>

#include <functional>
#include <string>

namespace troupe::detail {

// Called on the gateway's thread, in the order in which things happen. Neither may block.
struct PeerEvents {
  std::function<void(const Address& to, Message message)> deliver;
  std::function<void(NodeId node, const std::string& why)> lost;  // As for Actor::lost.
};

// Where other workers reach a worker. Either may be empty.
struct Endpoints {
  std::string unix_socket;
  std::string tcp;
};

struct JoinOutcome {
  enum class Kind : std::uint8_t { admitted, refused, unanswered };

  Kind kind = Kind::unanswered;
  NodeId node = kDriver;
  std::string reason{};
};

}  // namespace troupe::detail
