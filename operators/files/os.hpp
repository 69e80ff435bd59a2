// The little that every file source and sink needs from the operating system.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace troupe::detail {

// Owns a file descriptor. A negative one stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_{number} {}
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  // False, with errno set, if the system reports a failed write only now.
  bool close();

 private:
  int number_ = -1;
};

// Throws an Error such as "cannot read /data/a: Permission denied".
[[noreturn]] void throw_os_error(std::string_view action, std::string_view subject, int code = errno);

// The absolute form of a path or file:// URL, with no "." step or trailing slash. Refuses other URLs by name.
std::string local_path(std::string_view path);

// Sixteen random hexadecimal digits, for a name that no other process picks.
std::string unique_token();

}  // namespace troupe::detail
