// Asks a query_service one thing, and prints its answer:
//
//   query_client count [PREFIX]   the hits whose path starts with PREFIX
//   query_client top [PREFIX]     the ten commonest such paths
//   query_client refresh          has the service read its file again
#include <troupe/caf.hpp>

#include <caf/io/remote_actor.hpp>
#include <caf/scoped_actor.hpp>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "options.hpp"

namespace {

struct ClientOptions : Options {
  ClientOptions() {
    opt_group{custom_options_, "global"}.add(connect_timeout, "connect-timeout",
                                             "the longest to wait for a connection; 10s by default");
  }

  caf::timespan connect_timeout = std::chrono::seconds{10};
};

// CAF waits for ever on a port that stays silent, and so would the end of its system. Hence the _Exit.
caf::actor connect(caf::actor_system& system, const ClientOptions& options) {
  auto service = std::async(std::launch::async,
                            [&] { return caf::io::remote_actor(system, options.host, options.port); });
  if (service.wait_for(options.connect_timeout) == std::future_status::ready) {
    if (auto found = service.get()) return *found;
  }
  std::fprintf(stderr, "query_client: no service answers at %s:%d\n", options.host.c_str(), options.port);
  std::_Exit(1);
}

}  // namespace

int main(int argc, char** argv) try {
  ClientOptions options;
  if (!options.read(argc, argv)) return 0;
  std::vector<std::string> words = options.remainder;
  if (words.empty() || words.size() > 2)
    throw troupe::Error{"usage: query_client count|top|refresh [PREFIX] [--help]"};
  words.resize(2);

  caf::actor_system system{options};
  const caf::actor service = connect(system, options);

  // The service enforces the timeout. This later one is for a service that has died.
  const caf::timespan patience = options.timeout + std::chrono::seconds{10};
  int status = 0;
  const caf::scoped_actor self{system};
  self->request(service, patience, words[0], words[1], options.timeout)
      .receive([](const std::string& answer) { std::fwrite(answer.data(), 1, answer.size(), stdout); },
               [&](const caf::error& error) {
                 std::fprintf(stderr, "query_client: %s\n", troupe::error_text(system, error).c_str());
                 status = 1;
               });
  return status;
} catch (const troupe::Error& error) {
  std::fprintf(stderr, "query_client: %s\n", error.what());
  return 1;
}
