// The `troupe` command: the demo, the viewer of event logs, and the maker of credentials.
#include <fmt/format.h>
#include <unistd.h>

#include <troupe/actors/process/credentials.hpp>
#include <troupe/dashboard/dashboard.hpp>
#include <troupe/dashboard/event_log.hpp>
#include <troupe/operators/context.hpp>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "demo.hpp"

namespace {

using namespace troupe::detail;

[[noreturn]] void show_history(const std::string& path, std::optional<int> run, int port) {
  Dashboard dashboard{{.port = port, .recording = path.substr(path.rfind('/') + 1)}};
  const Replayed replayed = replay_event_log(path, run, dashboard);
  if (replayed.cut_short) fmt::print("The run ends in the middle of an event, which is left out.\n");
  fmt::print("Run {} of {} is at {}\nCtrl-C ends this.\n", replayed.run, replayed.runs, dashboard.url());
  for (;;) ::pause();
}

void make_keys(const std::string& dir) {
  make_credentials(dir);
  fmt::print("Copy {0} to each machine, keep it private, and pass --troupe.credentials={0}\n", dir);
}

void add_port(CLI::App& command, int& port) {
  command.add_option("--port", port, "The page's port on 127.0.0.1; by default a free one");
}

}  // namespace

int main(int argc, char** argv) try {
  troupe::serve_if_worker(argc, argv);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  CLI::App app{"Troupe: Spark Core for C++20, built from actors", "troupe"};
  app.set_version_flag("--version", TROUPE_VERSION);
  app.require_subcommand(1);
  app.failure_message(CLI::FailureMessage::help);

  demo::Options options;
  CLI::App& demo = *app.add_subcommand("demo", "Watch a job on four worker processes, and break it");
  demo.add_option("program", options.program, "What to run first")
      ->check(CLI::IsMember(demo::program_names()))
      ->capture_default_str();
  demo.add_option("--pace", options.pace, "How long tasks take: 2 is twice as long, 0 is full speed")
      ->check(CLI::Range(0.0, 100.0));
  demo.add_flag("--paused", options.paused, "Launch no task until told to step or resume");
  add_port(demo, options.port);
  demo.callback([&] { demo::run(options); });

  std::string path;
  std::optional<int> run;
  int port = 0;
  CLI::App& history = *app.add_subcommand("history", "Show an event log on the dashboard");
  history.add_option("file", path, "A file written by --troupe.event-log")->required();
  history.add_option("--run", run, "Which of the file's runs, from 1; by default the last");
  add_port(history, port);
  history.callback([&] { show_history(path, run, port); });

  CLI::App& keygen = *app.add_subcommand("keygen", "Make the credentials of a cluster");
  keygen.add_option("dir", path, "The folder to put them in")->required();
  keygen.callback([&] { make_keys(path); });

  CLI11_PARSE(app, argc, argv);
} catch (const std::exception& error) {
  fmt::print(stderr, "troupe: {}\n", error.what());
  return 1;
}
