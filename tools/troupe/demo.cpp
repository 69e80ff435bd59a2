#include "demo.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <troupe/dashboard/commands.hpp>
#include <troupe/dashboard/event_json.hpp>

#include <iostream>
#include <thread>

#include "programs.hpp"

namespace demo {
namespace {

using troupe::detail::Dashboard;
using troupe::detail::json_string;
using troupe::detail::Note;
using troupe::detail::Tone;

std::string choices_json(bool lessons) {
  std::vector<std::string> choices;
  for (const Program& program : programs())
    if (program.is_lesson == lessons)
      choices.push_back(fmt::format(R"({{"name":"{}","title":"{}"}})", program.name, program.title));
  return fmt::format("[{}]", fmt::join(choices, ","));
}

void print_help() {
  fmt::print("  {:22}{}\n", "run PROGRAM", fmt::join(program_names(), ", "));
  fmt::print("{}", troupe::detail::fault_command_help());
  fmt::print("  {:22}{}\n", "workers", "list the live workers");
  fmt::print("  {:22}{}\n", "help, quit", "show this list; end the demo");
}

// Owns the cluster, and runs one program on it at a time.
class Director : public std::enable_shared_from_this<Director> {
 public:
  explicit Director(Options options) : options_{std::move(options)} {}

  void open() {
    dashboard_ = std::make_shared<Dashboard>(
        troupe::detail::DashboardOptions{.port = options_.port,
                                         .command =
                                             [weak = weak_from_this()](std::string_view line) {
                                               if (const auto self = weak.lock()) self->obey(line);
                                             },
                                         .on_note = [](const Note& note) { fmt::print("{}\n", note.text); }});
    show_state("");
    context_.observe(dashboard_);
    fmt::print("Open {}\n\nClick a worker there, or type a command here:\n", dashboard_->url());
    print_help();
    fmt::print("\n");
    list_workers();
    if (options_.paused) context_.faults().pause();
    start(options_.program);
  }

  // Any thread may call this.
  void obey(std::string_view line) {
    const auto words = troupe::detail::command_words(line);
    if (words.empty()) return;
    if (words[0] == "run") return start(words.size() == 2 ? words[1] : "");
    if (words[0] == "workers") return list_workers();
    troupe::detail::run_fault_command(context_.faults(), line);
  }

 private:
  void list_workers() const {
    std::vector<std::string> names;
    for (const auto& worker : context_.workers())
      names.push_back(fmt::format("{} (pid {})", worker.id, worker.pid));
    dashboard_->say(Tone::info, fmt::format("The workers are {}.", fmt::join(names, ", ")));
  }

  void start(std::string_view name) {
    const auto program = std::ranges::find(programs(), name, &Program::name);
    if (program == programs().end())
      throw troupe::Error{fmt::format("run takes one of: {}", fmt::join(program_names(), ", "))};
    const std::scoped_lock lock{mutex_};
    performer_ = {};  // Cancels the last program, and waits for it.
    show_state(program->name);
    performer_ = std::jthread{[this, program, run = ++runs_](const std::stop_token& stop) {
      perform(*program, {.context = context_,
                         .audience = dashboard_.get(),
                         .pace = options_.pace,
                         .name = fmt::format("{}, run {}", program->title, run),
                         .stop = stop});
    }};
  }

  void perform(const Program& program, const Show& show) const try {
    const Result expected = program.run({.context = rehearsal_});
    dashboard_->say(Tone::info, fmt::format("Starting: {}.", show.name));
    const Result result = program.run(show);
    if (result.text == expected.text)
      conclude(true, fmt::format("The result matches the fault-free one bit for bit: all {} records.",
                                 result.records));
    else
      conclude(false, fmt::format("The result DIFFERS from the fault-free one: {} records against {}.",
                                  result.records, expected.records));
  } catch (const std::exception& error) {
    if (!show.stop.stop_requested()) conclude(false, fmt::format("There is no result: {}", error.what()));
  }

  void conclude(bool same, const std::string& text) const {
    show_state("", fmt::format(R"({{"same":{},"text":{}}})", same, json_string(text)));
    fmt::print("{}\n", text);
  }

  void show_state(std::string_view running, std::string_view verdict = "null") const {
    dashboard_->show_demo(fmt::format(R"({{"workloads":{},"lessons":{},"running":"{}","verdict":{}}})",
                                      choices_json(false), choices_json(true), running, verdict));
  }

  const Options options_;
  const troupe::Context rehearsal_{troupe::Config{.threads = 1}};
  const troupe::Context context_{
      troupe::Config{.threads = 1, .workers = 4, .worker_timeout = std::chrono::seconds{5}}};
  std::shared_ptr<Dashboard> dashboard_;
  std::mutex mutex_;
  int runs_ = 0;
  std::jthread performer_;
};

}  // namespace

std::vector<std::string> program_names() {
  std::vector<std::string> names;
  for (const Program& program : programs()) names.emplace_back(program.name);
  return names;
}

void run(const Options& options) {
  const auto director = std::make_shared<Director>(options);
  director->open();
  for (std::string line; std::getline(std::cin, line);) {
    const auto words = troupe::detail::command_words(line);
    if (words == std::vector<std::string>{"quit"}) return;
    try {
      if (words == std::vector<std::string>{"help"})
        print_help();
      else
        director->obey(line);
    } catch (const troupe::Error& error) {
      fmt::print("Not done: {}\n", error.what());
    }
  }
  for (;;) ::pause();
}

}  // namespace demo
