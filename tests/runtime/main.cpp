// Runs the tests or, in a child that they start, a toy worker.
#define DOCTEST_CONFIG_IMPLEMENT
#include "toys.hpp"

#include <troupe/actors/process/worker_signals.hpp>
#include <troupe/actors/settings.hpp>
#include <troupe/messages/error.hpp>

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>
#include <sstream>
#include <thread>

namespace troupe::detail::toys {

Message words(std::string_view head, Block body, Address from) {
  return {from, Block::copy_of(head), std::move(body), nullptr};
}

void Transcript::add(Message message) {
  const std::scoped_lock lock{mutex_};
  messages_.push_back(std::move(message));
  changed_.notify_one();
}

Message Transcript::next() {
  std::unique_lock lock{mutex_};
  if (!changed_.wait_for(lock, kPatience, [this] { return !messages_.empty(); })) throw Error{"nothing came"};
  Message message = std::move(messages_.front());
  messages_.pop_front();
  return message;
}

std::string Transcript::await(std::string_view part) {
  while (true)
    if (std::string text = next_words(); text.find(part) != std::string::npos) return text;
}

bool Transcript::empty() {
  const std::scoped_lock lock{mutex_};
  return messages_.empty();
}

std::unique_ptr<Actor> actor(std::function<void(const Message&)> receive) {
  struct Toy final : Actor {
    void receive(const Message& message) override { take(message); }
    void lost(NodeId node, std::string_view /*why*/) override { take(words("lost " + std::to_string(node))); }
    std::function<void(const Message&)> take;
  };
  auto toy = std::make_unique<Toy>();
  toy->take = std::move(receive);
  return toy;
}

Driver::Driver(Config settings) : config{resolve_settings(std::move(settings))}, scratch{config.spill_dir} {
  config.log = [this](LogLevel, std::string_view text) { logged.add(words(text)); };
  runtime = CafRuntime::start_driver(config, scratch.path(), 3);
  runtime->spawn(kProbe, actor([this](const Message& message) { heard.add(message); }));
}

int Driver::start_child(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "runtime_tests");
  return processes.emplace_back(std::move(arguments), config, runtime->local_endpoint(), scratch.path())
      .start();
}

Worker Driver::add_local_worker() { return await_worker(start_child({})); }

Worker Driver::add_tcp_worker(const std::string& advertise) {
  std::vector<std::string> flags{"--troupe.join=" + runtime->listen_address()};
  if (!advertise.empty()) flags.push_back("--troupe.advertise=" + advertise);
  return await_worker(start_child(flags));
}

Worker Driver::await_worker(int pid) {
  const Message hello = heard.next();
  REQUIRE(hello.head.view() == "hello " + std::to_string(pid));
  runtime->watch(kProbe, hello.from.node);
  return {hello.from.node, pid};
}

void Driver::tell(const Worker& worker, std::string_view command, Block body) const {
  runtime->send({worker.node, Role::executor}, words(command, std::move(body)));
}

namespace {

[[gnu::noinline]] int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }

[[gnu::noinline]] void crash_on_purpose(const std::string& how) {
  const CrashScope scope{42};
  if (how == "abort") std::abort();
  if (how == "overflow") descend(0);
  std::raise(SIGSEGV);
}

void obey(Runtime& runtime, const Message& message) {
  const Address self{runtime.node(), Role::executor};
  std::istringstream text{std::string{message.head.view()}};
  std::string command;
  std::string rest;
  std::getline(text >> command >> std::ws, rest);
  const auto peer = [&] { return Address{static_cast<NodeId>(std::stoul(rest)), Role::executor}; };
  if (command == "echo") {
    // The sender's node is wrong on purpose: the link must put it right.
    runtime.send(kProbe, words(rest, message.body, {77, Role::executor, message.from.node}));
  } else if (command == "relay") {
    runtime.send(peer(), words("echo " + rest, message.body, self));
  } else if (command == "watch") {
    runtime.watch(self, peer().node);
  } else if (command == "disconnect") {
    runtime.disconnect(peer().node);
  } else if (command == "lost") {
    if (peer().node != kDriver) return runtime.send(kProbe, words("peer lost " + rest, {}, self));
    finish_crash();
    std::_Exit(0);
  } else if (command == "block") {
    while (true) std::this_thread::sleep_for(1h);
  } else if (command == "crash") {
    crash_on_purpose(rest);
  } else if (command == "leave") {
    runtime.send(kProbe, words("last words", message.body, self));
    static_cast<CafRuntime&>(runtime).shutdown(kPatience);
    std::_Exit(3);
  } else {
    throw Error{"no such command"};
  }
}

[[noreturn]] void serve(const Config& config) {
  const rlimit no_core_file{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
  const ScratchFolder scratch{config.spill_dir};
  const auto runtime = CafRuntime::start_worker(config, scratch.path(), 1);
  const Address self{runtime->node(), Role::executor};
  on_terminate([&] {
    finish_crash();
    runtime->send(kProbe, words("asked to end", {}, self));
  });
  on_crash([&](TaskId task, const std::string& signal, const std::string& backtrace) {
    runtime->send(kProbe,
                  words(signal + " in task " + std::to_string(task), Block::copy_of(backtrace), self));
  });
  runtime->spawn(self, actor([&](const Message& message) { obey(*runtime, message); }));
  runtime->watch(self, kDriver);
  runtime->send(kProbe, words("hello " + std::to_string(::getpid()), {}, self));
  while (true) ::pause();
}

// A driver in a process of its own, to be killed. It reports its frozen worker's pid to the test's driver.
[[noreturn]] void drive_until_killed(const Config& config) {
  Driver driver{{.spill_dir = config.spill_dir + "/nested"}};
  const int pid = driver.start_child({});
  driver.heard.await("hello");
  driver.processes.back().signal(pid, SIGSTOP);
  const auto runtime = CafRuntime::start_worker(config, driver.scratch.path(), 1);
  runtime->send(kProbe, words(std::to_string(pid)));
  while (true) ::pause();
}

}  // namespace
}  // namespace troupe::detail::toys

int main(int argc, char** argv) {
  using namespace troupe::detail;
  try {
    const auto config =
        resolve_settings(read_settings(argc, argv, inherited_worker_settings().value_or(troupe::Config{})));
    if (config.join.empty()) return doctest::Context{argc, argv}.run();
    if (argc > 1) toys::drive_until_killed(config);
    toys::serve(config);
  } catch (const troupe::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
