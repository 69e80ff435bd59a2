// Runs a program as a filter: bytes go to its standard input while its standard output is read.
#pragma once

#include <troupe/operators/files/byte_source.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace troupe::detail {

struct FilterHooks {
  // Appends more input for the program, or returns false if there is none.
  std::function<bool(std::string&)> feed;
  // Called several times a second while the program is waited for. It throws to give up.
  std::function<void()> check_cancelled;
};

// Starts argv[0], found through PATH and with no shell, and returns its output. Both pipes are served by the
// thread that reads, so neither can block the other. The program may stop reading early. Reaching the end of
// the output throws unless the program exited with status 0; dropping the source sooner kills it and its
// children.
std::unique_ptr<ByteSource> start_filter(std::vector<std::string> argv, FilterHooks hooks);

}  // namespace troupe::detail
