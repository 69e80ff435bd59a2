// The flags that the service and its client share. CAF reads them, and answers --help.
#pragma once

#include <troupe/messages/error.hpp>

#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>

struct Options : caf::actor_system_config {
  Options() {
    load<caf::io::middleman>();
    set("scheduler.policy", caf::atom("sharing"));  // CAF's default polls while it is idle.
    // With its decoding workers, CAF 0.17 loses about one request in a thousand from short-lived clients.
    set("middleman.workers", std::size_t{0});
    opt_group{custom_options_, "global"}
        .add(host, "host", "the service's address; 127.0.0.1 by default")
        .add(port, "port", "its port; 4242 by default, and 0 has the service pick one")
        .add(timeout, "timeout", "the longest that a query may take, such as 500ms; 10s by default");
  }

  // False if only the help was wanted. What is not a flag goes to `remainder`.
  bool read(int argc, char** argv) {
    // CAF looks for flags only up to the first other word.
    string_list flags;
    string_list words;
    for (int i = 1; i < argc; ++i) (argv[i][0] == '-' ? flags : words).emplace_back(argv[i]);
    flags.insert(flags.end(), words.begin(), words.end());
    if (const caf::error error = parse(std::move(flags)))
      throw troupe::ConfigError{"bad flag: " + to_string(error.context()) + "; try --help"};
    return !cli_helptext_printed;
  }

  std::string host = "127.0.0.1";
  std::uint16_t port = 4242;
  caf::timespan timeout = std::chrono::seconds{10};
};
