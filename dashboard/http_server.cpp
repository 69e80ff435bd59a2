#include <fcntl.h>
#include <fmt/format.h>

#include <troupe/dashboard/http_server.hpp>
#include <troupe/messages/error.hpp>

#include <utility>  // Asio 1.81 uses std::exchange without including it.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <thread>

namespace troupe::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::use_awaitable;
using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr int kMostConnections = 64;
constexpr std::uint64_t kMostBodyBytes = 1024;  // Beast itself limits the header to 8 KiB.
constexpr auto kPatience = 30s;

// Or a program that the host starts would keep the port open.
void close_on_exec(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

HttpRequest from_beast(const http::request<http::string_body>& request) {
  const std::string_view target = request.target();
  const std::size_t mark = target.find('?');
  HttpRequest plain;
  plain.method = request.method_string();
  plain.path = target.substr(0, mark);
  if (mark != std::string_view::npos) plain.query = target.substr(mark + 1);
  plain.host = request[http::field::host];
  if (request.count(http::field::origin) > 0) plain.origin = request[http::field::origin];
  plain.authorization = request[http::field::authorization];
  plain.body = request.body();
  return plain;
}

http::response<http::string_body> to_beast(HttpResponse plain, bool keep_alive) {
  http::response<http::string_body> response;
  response.result(plain.status);
  response.set(http::field::content_type, plain.type);
  response.set(http::field::cache_control, "no-store");
  response.set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'");
  response.set("Referrer-Policy", "same-origin");
  response.set("X-Content-Type-Options", "nosniff");
  response.keep_alive(keep_alive);
  response.body() = std::move(plain.body);
  response.prepare_payload();
  return response;
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(int port, Handler handler) : handler_{std::move(handler)} {
    if (!std::in_range<std::uint16_t>(port))
      throw ConfigError{fmt::format("ui: {} is not a port; give 1 to 65535, or 0 to have one picked", port)};
    try {
      acceptor_ = tcp::acceptor{io_, {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)}};
    } catch (const boost::system::system_error& error) {
      throw ConfigError{fmt::format("ui: cannot listen on 127.0.0.1:{}: {}; give another port, or 0 for any",
                                    port, error.code().message())};
    }
    close_on_exec(acceptor_.native_handle());
    port_ = acceptor_.local_endpoint().port();
    asio::co_spawn(io_, accept(), [](const std::exception_ptr&) {});
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      const std::stop_callback on_stop{stop, [this] { io_.stop(); }};
      io_.run();
    }};
  }

  int port() const { return port_; }

 private:
  asio::awaitable<void> accept() {
    for (;;) {
      boost::system::error_code error;
      tcp::socket socket = co_await acceptor_.async_accept(asio::redirect_error(use_awaitable, error));
      if (error) {
        co_await sleep(100ms);  // Out of descriptors, most likely.
      } else if (connections_ < kMostConnections) {
        close_on_exec(socket.native_handle());
        ++connections_;
        // A client that hangs up or stalls ends its conversation with an exception.
        asio::co_spawn(io_, converse(boost::beast::tcp_stream{std::move(socket)}),
                       [this](const std::exception_ptr&) { --connections_; });
      }
    }
  }

  asio::awaitable<void> converse(boost::beast::tcp_stream stream) {
    boost::beast::flat_buffer buffer;
    for (bool keep_alive = true; keep_alive;) {
      http::request_parser<http::string_body> parser;
      parser.body_limit(kMostBodyBytes);
      boost::system::error_code error;
      stream.expires_after(kPatience);
      co_await http::async_read(stream, buffer, parser, asio::redirect_error(use_awaitable, error));
      if (error && !parser.got_some()) co_return;

      HttpResponse answer;
      if (error) {
        answer.status = error == http::error::body_limit ? 413 : 400;
        answer.body = error.message();
      } else {
        std::future<HttpResponse> pending = handler_(from_beast(parser.get()));
        while (pending.wait_for(0s) != std::future_status::ready) co_await sleep(5ms);
        answer = pending.get();
      }
      keep_alive = !error && parser.keep_alive();
      auto response = to_beast(std::move(answer), keep_alive);
      stream.expires_after(kPatience);
      co_await http::async_write(stream, response, use_awaitable);
    }
    // Closing on unread bytes would reset the connection, and the client might never see its answer.
    stream.socket().shutdown(tcp::socket::shutdown_send);
    for (std::array<char, 4096> ignored{};;)
      co_await stream.async_read_some(asio::buffer(ignored), use_awaitable);
  }

  asio::awaitable<void> sleep(std::chrono::milliseconds duration) {
    asio::steady_timer timer{io_, duration};
    co_await timer.async_wait(use_awaitable);
  }

  Handler handler_;
  int connections_ = 0;
  int port_ = 0;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  std::jthread thread_;
};

HttpServer::HttpServer(int port, Handler handler) : impl_{std::make_unique<Impl>(port, std::move(handler))} {}
HttpServer::~HttpServer() = default;
int HttpServer::port() const { return impl_->port(); }

}  // namespace troupe::detail
