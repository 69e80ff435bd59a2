// Opens the sockets that CAF then drives. All are non-blocking and close on exec.
// An endpoint is "HOST:PORT", "[IPV6]:PORT" or "unix:PATH". Failures throw Error with the cause.
#pragma once

#include <troupe/messages/owned_fd.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::detail {

inline constexpr std::string_view kUnixScheme = "unix:";

inline bool is_unix(std::string_view endpoint) { return endpoint.starts_with(kUnixScheme); }

struct HostPort {
  // With a `default_port`, a host alone will do.
  static HostPort parse(std::string_view text, std::optional<std::uint16_t> default_port = {});
  std::string text() const;

  std::string host;
  std::uint16_t port = 0;
};

OwnedFd listen_at(const std::string& endpoint);

// Blocks for up to `timeout`, plus the time that it takes to look a name up.
OwnedFd connect_to(const std::string& endpoint, std::chrono::milliseconds timeout);

// This end of a TCP socket.
HostPort local_address(int socket);

// The other end of a socket, for messages.
std::string peer_name(int socket);

// Whether the other end of a Unix socket belongs to this user.
bool peer_is_same_user(int socket);

}  // namespace troupe::detail
