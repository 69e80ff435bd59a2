// `troupe demo`: paced jobs on four worker processes, steered from the page and from the terminal.
#pragma once

#include <string>
#include <vector>

namespace demo {

struct Options {
  std::string program = "wordcount";
  double pace = 1;
  bool paused = false;
  int port = 0;
};

std::vector<std::string> program_names();

// Returns when "quit" is typed. If standard input ends first, the page goes on until a signal ends it.
void run(const Options& options);

}  // namespace demo
