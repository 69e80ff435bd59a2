// A CAF service that keeps a web log in memory and answers queries about it:
//
//   query_service examples/data/access.log --troupe.workers=2
//
// A request is (command, path prefix, timeout), and its answer is a text. client.cpp lists the commands.
// Whoever reaches the port is trusted, so it is on loopback unless --host says otherwise.
#include <troupe/caf.hpp>

#include <caf/event_based_actor.hpp>
#include <caf/io/publish.hpp>
#include <caf/send.hpp>

#include <csignal>
#include <cstdio>

#include "../access_log.hpp"
#include "options.hpp"

namespace {

using Hits = troupe::Rdd<Hit>;

// With a second copy of each partition, a lost worker costs nothing, even once the file has been replaced.
Hits open_log(const troupe::Context& ctx, const std::string& path) {
  return read_access_log(ctx, path).persist(troupe::StorageLevel::memory_and_disk_2);
}

Hits under(const Hits& hits, const std::string& prefix) {
  return hits.filter(troupe::with(
      [](const Hit& hit, const std::string& start) { return hit.path.starts_with(start); }, prefix));
}

std::string as_table(const std::vector<std::pair<std::string, std::int64_t>>& rows) {
  std::string table;
  for (const auto& [path, hits] : rows) table += std::to_string(hits) + ' ' + path + '\n';
  return table;
}

// No handler waits for a job, so this one actor serves any number of clients at once.
class QueryService final : public caf::event_based_actor {
 public:
  QueryService(caf::actor_config& config, const troupe::Context* ctx, const Options* options, Hits hits)
      : event_based_actor{config}, ctx_{ctx}, options_{options}, hits_{std::move(hits)} {}

  caf::behavior make_behavior() override {
    set_error_handler([](caf::error&) {});  // By default, an error from any client would end the actor.
    return {[this](const std::string& command, const std::string& prefix, caf::timespan timeout) {
      caf::response_promise answer = make_response_promise();
      const troupe::JobOptions query{
          .name = command, .timeout = std::min(timeout, options_->timeout), .priority = 1};
      if (command == "count") {
        count(answer, prefix, query);
      } else if (command == "top") {
        top(answer, prefix, query);
      } else if (command == "refresh") {
        refresh(answer);
      } else {
        answer.deliver(make_error(caf::sec::invalid_argument, "the commands are count, top and refresh"));
      }
      return answer;
    }};
  }

 private:
  void count(const caf::response_promise& answer, const std::string& prefix,
             const troupe::JobOptions& query) {
    troupe::fulfil(this, answer, under(hits_, prefix).async(query).count(),
                   [](std::int64_t hits) { return std::to_string(hits) + '\n'; });
  }

  void top(const caf::response_promise& answer, const std::string& prefix, const troupe::JobOptions& query) {
    auto counts =
        under(hits_, prefix)
            .map([](const Hit& hit) { return std::pair{std::string_view{hit.path}, std::int64_t{1}}; })
            .reduce_by_key(std::plus{});
    troupe::fulfil(this, answer, counts.async(query).top(10, [](const auto& kv) { return kv.second; }),
                   as_table);
  }

  // Queries go first, and use the old data until the new is whole. The last of them frees it.
  void refresh(const caf::response_promise& answer) {
    const Hits fresh = open_log(*ctx_, options_->remainder[0]);
    troupe::fulfil(this, answer, fresh.async({.name = "refresh"}).count(),
                   [this, fresh, version = ++last_version_](std::int64_t hits) {
                     if (version > version_) std::tie(hits_, version_) = std::tie(fresh, version);
                     return "loaded " + std::to_string(hits) + " hits\n";
                   });
  }

  const troupe::Context* ctx_;
  const Options* options_;
  Hits hits_;
  int version_ = 0;  // Refreshes may overlap, and the one that began last wins.
  int last_version_ = 0;
};

// Blocks the signals in this thread and in all that it starts, so that sigwait() gets them.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void log(troupe::LogLevel /*level*/, std::string_view text) {
  std::fprintf(stderr, "query_service: %.*s\n", static_cast<int>(text.size()), text.data());
}

void serve(Options& options) {
  const sigset_t stop_signals = block_stop_signals();
  const troupe::Context ctx{troupe::Config{.log = log}};
  Hits hits = open_log(ctx, options.remainder[0]);
  const std::int64_t loaded = hits.count();

  caf::actor_system system{options};
  const caf::actor service = system.spawn<QueryService>(&ctx, &options, std::move(hits));
  const auto port = caf::io::publish(service, options.port, options.host.c_str(), true);
  if (port) {
    std::printf("serving %ld hits at %s:%d\n", loaded, options.host.c_str(), *port);
    std::fflush(stdout);
    int signal = 0;
    sigwait(&stop_signals, &signal);
  }
  caf::anon_send_exit(service, caf::exit_reason::user_shutdown);  // This cancels its jobs.
  if (!port)
    throw troupe::Error{"cannot listen at " + options.host + ':' + std::to_string(options.port) + ": " +
                        system.render(port.error())};
}

}  // namespace

int main(int argc, char** argv) try {
  troupe::serve_if_worker(argc, argv);
  Options options;
  if (!options.read(argc, argv)) return 0;
  if (options.remainder.size() != 1) throw troupe::Error{"usage: query_service LOG [--help] [--troupe.help]"};
  serve(options);
} catch (const troupe::Error& error) {
  log(troupe::LogLevel::error, error.what());
  return 1;
}
