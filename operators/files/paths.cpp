#include <troupe/operators/files/paths.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <system_error>

namespace troupe::detail {

void throw_os_error(std::string_view action, std::string_view subject, int code) {
  throw Error{fmt::format("cannot {} {}: {}", action, subject, describe_errno(code))};
}

std::string local_path(std::string_view path) {
  if (path.empty()) throw Error{"a path is empty"};
  if (path.find('\0') != std::string_view::npos) throw Error{"a path holds a zero byte"};
  if (path.starts_with("file:///")) path.remove_prefix(std::string_view{"file://"}.size());
  if (const auto colon = path.find("://"); colon != std::string_view::npos && colon < path.find('/'))
    throw Error{fmt::format(
        "{} is a URL, and {}:// is not supported; mount the storage on every node and give its path", path,
        path.substr(0, colon))};

  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failure);
  if (failure) throw_os_error("resolve", path, failure.value());
  // ".." stays, since after a symbolic link it does not undo the step before.
  std::filesystem::path tidy;
  for (const auto& step : absolute)
    if (!step.empty() && step != ".") tidy /= step;
  return tidy;
}

std::string unique_token() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) throw_os_error("draw", "a random name");
  return fmt::format("{:016x}", bits);
}

}  // namespace troupe::detail
