// Paths, for every file source and sink: their plain form, fresh names, and errors about them.
#pragma once

#include <troupe/messages/owned_fd.hpp>

#include <cerrno>
#include <string>
#include <string_view>

namespace troupe::detail {

// Throws an Error such as "cannot read /data/a: Permission denied".
[[noreturn]] void throw_os_error(std::string_view action, std::string_view subject, int code = errno);

// The absolute form of a path or file:// URL, with no "." step or trailing slash. Refuses other URLs by name.
std::string local_path(std::string_view path);

// Sixteen random hexadecimal digits, for a name that no other process picks.
std::string unique_token();

}  // namespace troupe::detail
