// A small HTTP server on 127.0.0.1, with one thread. It keeps Boost.Beast out of every other file.
// Connections, request sizes and waiting times are all limited, so no client can make it grow.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

namespace troupe::detail {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string query;
  std::string host;
  std::optional<std::string> origin;
  std::string authorization;
  std::string body;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

class HttpServer {
 public:
  // Runs on the server's thread. Slow work belongs behind the future, whose destructor must not wait.
  using Handler = std::function<std::future<HttpResponse>(const HttpRequest&)>;

  // Port 0 picks one. Throws ConfigError if the port cannot be had.
  HttpServer(int port, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();  // Drops every connection.

  int port() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace troupe::detail
