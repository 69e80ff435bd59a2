// Reads a web server's log in the Common or Combined Log Format:
//
//   192.0.2.7 - - [10/Oct/2026:13:55:36 +0200] "GET /docs HTTP/1.1" 200 2326
#pragma once

#include <troupe/troupe.hpp>

#include <ctime>

#include "parse.hpp"

struct Hit {
  std::string visitor;
  std::int64_t time;  // Seconds since 1970, UTC.
  std::string path;   // "-" if the request was not HTTP.
};

// A blank line has no hit.
inline std::optional<Hit> parse_hit(std::string_view line) {
  const auto words = troupe::split(line);
  if (words.begin() == words.end()) return std::nullopt;

  const std::string from_time{line.substr(std::min(line.find('['), line.size()))};
  std::tm time{};
  const char* after_time = strptime(from_time.c_str(), "[%d/%b/%Y:%T %z] \"", &time);
  if (after_time == nullptr) refuse("a line of the Common Log Format", line);
  const std::int64_t zone = time.tm_gmtoff;  // timegm() clears it.

  const std::string_view rest = after_time;
  const auto request = troupe::split(rest.substr(0, rest.find('"')));
  const auto path = std::ranges::next(request.begin(), 1, request.end());
  return Hit{std::string{*words.begin()}, timegm(&time) - zone,
             std::string{path == request.end() ? "-" : *path}};
}

inline troupe::Rdd<Hit> read_access_log(const troupe::Context& ctx, const std::string& path) {
  return ctx.text_file(path, ctx.default_parallelism()).flat_map(parse_hit);
}
