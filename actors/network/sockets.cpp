#include <troupe/actors/network/sockets.hpp>
#include <troupe/messages/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <charconv>
#include <functional>
#include <memory>

namespace troupe::detail {
namespace {

using Clock = std::chrono::steady_clock;

// Binds or connects a fresh socket. Returns 0 or an errno value.
using Attempt = std::function<int(int socket, const sockaddr* address, socklen_t size)>;

OwnedFd try_address(const sockaddr* address, socklen_t size, const Attempt& attempt, int& error) {
  OwnedFd socket{::socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  error = socket ? attempt(socket.get(), address, size) : errno;
  return error == 0 ? std::move(socket) : OwnedFd{};
}

// A socket address holds only 108 bytes of path, so the folder is named through a descriptor.
OwnedFd open_unix(const std::string& path, const Attempt& attempt) {
  const std::size_t slash = path.rfind('/');
  const OwnedFd folder{::open(path.substr(0, slash).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) throw Error{describe_errno()};
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(),
                   path.substr(slash + 1));
  int error = 0;
  OwnedFd socket = try_address(reinterpret_cast<sockaddr*>(&address), sizeof address, attempt, error);
  if (!socket) throw Error{describe_errno(error)};
  return socket;
}

OwnedFd open_tcp(const HostPort& where, const Attempt& attempt) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(where.host.c_str(), std::to_string(where.port).c_str(), &hints, &found))
    throw Error{::gai_strerror(error)};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{found, ::freeaddrinfo};
  int error = 0;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next)
    if (OwnedFd socket = try_address(entry->ai_addr, entry->ai_addrlen, attempt, error)) return socket;
  throw Error{describe_errno(error)};
}

OwnedFd open_socket(const std::string& endpoint, const Attempt& attempt) {
  return is_unix(endpoint) ? open_unix(endpoint.substr(kUnixScheme.size()), attempt)
                           : open_tcp(HostPort::parse(endpoint), attempt);
}

int await_connection(int socket, Clock::time_point deadline) {
  pollfd request{.fd = socket, .events = POLLOUT, .revents = 0};
  while (request.revents == 0) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return ETIMEDOUT;
    ::poll(&request, 1, static_cast<int>(std::min<std::int64_t>(left, 60'000)));
  }
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

std::optional<HostPort> tcp_address(int socket, decltype(&::getsockname) query) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (query(socket, address, &size) != 0 || storage.ss_family == AF_UNIX ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return std::nullopt;
  return HostPort{host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

ucred peer_identity(int socket) {
  ucred identity{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = 0};
  socklen_t size = sizeof identity;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &identity, &size);
  return identity;
}

}  // namespace

HostPort HostPort::parse(std::string_view text, std::optional<std::uint16_t> default_port) {
  const auto malformed = [] { return Error{"expected HOST:PORT, such as 10.0.0.1:7077 or [::1]:7077"}; };
  std::string_view host = text;
  std::optional<std::uint16_t> port = default_port;
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port.emplace());
    if (error != std::errc{} || end != text.end()) throw malformed();
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() || host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos)
    throw malformed();
  return {std::string{host}, *port};
}

std::string HostPort::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

OwnedFd listen_at(const std::string& endpoint) {
  return open_socket(endpoint, [](int socket, const sockaddr* address, socklen_t size) {
    const int on = 1;  // A restarted driver takes its port back at once.
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return ::bind(socket, address, size) == 0 && ::listen(socket, SOMAXCONN) == 0 ? 0 : errno;
  });
}

OwnedFd connect_to(const std::string& endpoint, std::chrono::milliseconds timeout) {
  const auto deadline = Clock::now() + timeout;
  return open_socket(endpoint, [deadline](int socket, const sockaddr* address, socklen_t size) {
    if (::connect(socket, address, size) != 0)
      return errno == EINPROGRESS ? await_connection(socket, deadline) : errno;
    return address->sa_family != AF_UNIX || peer_is_same_user(socket) ? 0 : EACCES;
  });
}

HostPort local_address(int socket) {
  const auto address = tcp_address(socket, ::getsockname);
  if (!address) throw Error{"cannot read a socket's own address: " + describe_errno()};
  return *address;
}

std::string peer_name(int socket) {
  if (const auto address = tcp_address(socket, ::getpeername)) return address->text();
  const int pid = peer_identity(socket).pid;
  return pid > 0 ? fmt::format("process {}", pid) : "an unknown address";
}

bool peer_is_same_user(int socket) { return peer_identity(socket).uid == ::geteuid(); }

}  // namespace troupe::detail
