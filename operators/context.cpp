#include <troupe/operators/context.hpp>

#include <troupe/actors/process/startup.hpp>
#include <troupe/actors/process/worker_processes.hpp>
#include <troupe/actors/settings.hpp>
#include <troupe/dashboard/observers.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace troupe {
namespace {

using namespace detail;

// What the program has told Troupe about itself, by handing over its arguments.
struct Program {
  std::mutex mutex;
  std::vector<std::string> arguments;
  std::atomic<bool> flags_apply_to_all = false;
  std::weak_ptr<Engine> main_engine;
  std::terminate_handler earlier_handler = nullptr;
};

Program& program() {
  static auto* const instance = new Program;  // Never destroyed, since a static Context may outlive it.
  return *instance;
}

std::vector<std::string> program_arguments() {
  const std::lock_guard lock{program().mutex};
  return program().arguments;
}

void print(LogLevel /*level*/, std::string_view text) {
  std::fputs(fmt::format("troupe: {}\n", text).c_str(), stderr);
}

[[noreturn]] void end_with_error(const Error& error) {
  print(LogLevel::error, error.what());
  if (const auto engine = program().main_engine.lock()) engine->close();
  std::fflush(nullptr);
  _exit(1);
}

void report_uncaught_errors() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    program().earlier_handler = std::set_terminate([] {
      try {
        if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
      } catch (const Error& error) {
        end_with_error(error);
      } catch (...) {
        program().earlier_handler();
      }
      program().earlier_handler();
    });
  });
}

[[noreturn]] void serve(const std::function<Config()>& settings) {
  try {
    serve_as_worker(settings());
  } catch (const Error& error) {
    end_with_error(error);
  }
}

// Returns only in a driver.
Config read_or_serve(int& argc, char** argv, Config config) {
  const auto with_log = [log = config.log ? config.log : print](Config settings) {
    settings.log = log;
    return settings;
  };
  if (std::optional<Config> inherited = inherited_worker_settings())
    serve([&] { return with_log(std::move(*inherited)); });
  if (const std::lock_guard lock{program().mutex}; program().arguments.empty())
    program().arguments.assign(argv, argv + argc);
  config = read_settings(argc, argv, std::move(config));
  if (!config.join.empty()) serve([&] { return resolve_settings(with_log(config)); });
  return config;
}

// The flags that serve_if_worker took, and the variables, apply to every context of that program.
Config with_program_settings(Config config) {
  std::vector<std::string> arguments = program_arguments();
  if (arguments.empty()) return config;
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);
  return read_settings(argc, argv.data(), std::move(config));
}

std::shared_ptr<Engine> start_engine(Config config) {
  config = resolve_settings(std::move(config));
  if (!config.join.empty())
    throw ConfigError{
        "join needs Context{argc, argv}, or troupe::serve_if_worker(argc, argv) as the first line of main"};
  std::shared_ptr<Engine> engine = start_driver(config, program_arguments());
  try {
    Observers observers = make_observers(config, [weak = std::weak_ptr{engine}] {
      if (auto alive = weak.lock()) return Faults{std::move(alive)};
      throw Error{"the context has ended"};
    });
    engine->ui_url = std::move(observers.ui_url);
    for (auto& observer : observers.list) engine->events().observe(std::move(observer));
    gather_workers(*engine);
  } catch (...) {
    engine->close();
    throw;
  }
  return engine;
}

}  // namespace

void serve_if_worker(int& argc, char** argv) {
  read_or_serve(argc, argv, {});
  program().flags_apply_to_all = true;
}

Context::Context(Config config)
    : engine_{start_engine(program().flags_apply_to_all ? with_program_settings(std::move(config))
                                                        : std::move(config))} {}

Context::Context(int& argc, char** argv, Config config) {
  report_uncaught_errors();
  if (program().flags_apply_to_all) config = with_program_settings(std::move(config));
  config = read_or_serve(argc, argv, std::move(config));
  if (!config.log) config.log = print;
  if (!config.progress) config.progress = isatty(STDERR_FILENO) != 0;
  engine_ = start_engine(std::move(config));
  const std::lock_guard lock{program().mutex};
  program().main_engine = engine_;
}

Context::~Context() {
  if (engine_) engine_->close();
}

void Context::set_checkpoint_dir(const std::string& path) const {
  engine_->set_checkpoint_folder(make_checkpoint_folder(path));
}

int Context::default_parallelism() const { return engine_->parallelism(); }
void Context::cancel_all() const { engine_->cancel_all(); }

std::vector<WorkerInfo> Context::workers() const {
  std::vector<WorkerInfo> workers;
  for (const auto& [id, member] : engine_->members().workers())
    workers.push_back({static_cast<int>(id), member.host, member.pid});
  return workers;
}

std::string Context::listen_address() const { return engine_->listen_address; }
std::string Context::ui_url() const { return engine_->ui_url; }
void Context::observe(std::shared_ptr<Observer> observer) const {
  engine_->events().observe(std::move(observer));
}

}  // namespace troupe
