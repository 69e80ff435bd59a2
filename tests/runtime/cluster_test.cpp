// A driver and real worker processes, over Unix sockets and loopback TCP.
#include "toys.hpp"

#include <troupe/actors/network/sockets.hpp>
#include <troupe/actors/network/switchboard.hpp>
#include <troupe/actors/process/code_address.hpp>
#include <troupe/actors/process/credentials.hpp>
#include <troupe/messages/error.hpp>

#include <doctest/doctest.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <thread>

namespace troupe::detail::toys {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

constexpr auto kShortTimeout = 3s;

Block pattern(std::size_t size) {
  const Buffer buffer{size};
  for (std::size_t i = 0; i < size; i += 61)
    std::fill_n(buffer.data() + i, std::min<std::size_t>(61, size - i), static_cast<char>(i % 251));
  return buffer.share();
}

std::string read_file(const std::string& path) {
  std::string text;
  std::getline(std::ifstream{path}, text, '\0');
  return text;
}

int count_tcp_sockets(int pid) {
  const std::string table = read_file("/proc/net/tcp") + read_file("/proc/net/tcp6");
  int count = 0;
  for (const auto& entry : fs::directory_iterator{fmt::format("/proc/{}/fd", pid)}) {
    std::error_code closed_meanwhile;
    const std::string target = fs::read_symlink(entry, closed_meanwhile);
    if (target.starts_with("socket:[") &&
        table.find(' ' + target.substr(8, target.size() - 9) + ' ') != table.npos)
      ++count;
  }
  return count;
}

struct Credentials {
  Credentials() { make_credentials(dir); }
  ScratchFolder folder{""};
  std::string dir = folder.path() + "/keys";
};

Config listening(const std::string& credentials) {
  return {.listen = "127.0.0.1:0", .credentials = credentials};
}

void join_here(const Driver& driver, const std::string& credentials) {
  CafRuntime::start_worker({.join = driver.runtime->listen_address(), .credentials = credentials}, "", 1);
}

// Sends bodies of awkward sizes by way of both workers, in both directions at once.
void check_round_trips(Driver& driver, const Worker& first, const Worker& second) {
  const Block all = pattern(9 << 20);
  const std::vector<std::size_t> sizes{0, 1, all.size(), 15, Link::kFragmentBytes - 16, Link::kFragmentBytes,
                                       3};
  for (const std::size_t size : sizes) {
    driver.tell(first, fmt::format("relay {} {}", second.node, size), all.slice(0, size));
    driver.tell(second, fmt::format("relay {} {}", first.node, size), all.slice(0, size));
  }
  std::map<NodeId, std::size_t> arrived;
  for (std::size_t i = 0; i < 2 * sizes.size(); ++i) {
    const Message echo = driver.heard.next();
    REQUIRE(echo.from.node + echo.from.id == first.node + second.node);
    const std::size_t size = sizes.at(arrived[echo.from.node]++);
    CHECK(echo.head.view() == fmt::format("{} {}", echo.from.node, size));
    CHECK(bool{echo.body.view() == all.view().substr(0, size)});
    CHECK(reinterpret_cast<std::uintptr_t>(echo.head.data()) % 16 == 0);
    CHECK(reinterpret_cast<std::uintptr_t>(echo.body.data()) % 16 == 0);
  }
}

void check_alive(Driver& driver, const Worker& worker) {
  driver.tell(worker, "echo alive");
  CHECK(driver.heard.next_words() == "alive");
}

TEST_CASE("local workers talk over Unix sockets alone, however long the path") {
  const ScratchFolder parent{""};
  Driver driver{{.spill_dir = parent.path() + "/a \"long\" name " + std::string(120, 'x')}};
  const Worker first = driver.add_local_worker();
  const Worker second = driver.add_local_worker();
  CHECK(first.node == 1);
  CHECK(second.node == 2);
  check_round_trips(driver, first, second);
  for (const int pid : {::getpid(), first.pid, second.pid}) CHECK(count_tcp_sockets(pid) == 0);
  CHECK(driver.logged.empty());
}

TEST_CASE("workers talk over TCP, to each other and to local ones") {
  const Credentials credentials;
  for (const std::string& setting : {credentials.dir, std::string{kNoCredentials}}) {
    CAPTURE(setting);
    Driver driver{listening(setting)};
    const Worker remote = driver.add_tcp_worker();
    check_round_trips(driver, remote, driver.add_tcp_worker("localhost"));
    check_round_trips(driver, remote, driver.add_local_worker());
    CHECK(count_tcp_sockets(remote.pid) > 0);
    CHECK(driver.logged.empty());
  }
}

TEST_CASE("the host's signal handlers stay as they were, and its children inherit nothing") {
  const Credentials credentials;
  const auto handlers = [] {
    const std::string status = read_file("/proc/self/status");
    return status.substr(status.find("SigIgn"), status.find("CapInh") - status.find("SigIgn"));
  };
  const auto inheritable = [] {
    return std::ranges::count_if(fs::directory_iterator{"/proc/self/fd"}, [](const auto& entry) {
      return ::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0;
    });
  };
  std::thread{[] {}}.join();  // The C library installs a handler of its own with the first thread.
  const auto before = std::pair{handlers(), inheritable()};
  Driver driver{listening(credentials.dir)};
  driver.add_tcp_worker();
  CHECK(handlers() == before.first);
  CHECK(inheritable() == before.second);
}

TEST_CASE("a killed worker is lost to the driver and to its peers, and its number is not used again") {
  Driver driver;
  const Worker survivor = driver.add_local_worker();
  const Worker victim = driver.add_local_worker();
  driver.tell(survivor, "watch 2");
  driver.tell(survivor, "relay 2 connected");
  driver.heard.await("connected");
  driver.tell(victim, "echo", pattern(32 << 20));
  CHECK(driver.processes.back().end(victim.pid) == "SIGKILL");
  CHECK_FALSE(driver.processes.back().owns(victim.pid));
  for (int losses = 0; losses < 2; ++losses) driver.heard.await("lost 2");

  driver.runtime->watch(kProbe, victim.node);
  CHECK(driver.heard.next_words() == "lost 2");
  driver.tell(survivor, "watch 99");
  CHECK(driver.heard.next_words() == "peer lost 99");
  CHECK(driver.add_local_worker().node == 3);
}

TEST_CASE("a frozen worker is found and never heard again, while a busy one stays") {
  Driver driver{{.worker_timeout = kShortTimeout}};
  const Worker busy = driver.add_local_worker();
  driver.tell(busy, "block");
  const Worker frozen = driver.add_local_worker();
  WorkerProcesses& processes = driver.processes.back();
  processes.signal(frozen.pid, SIGSTOP);
  driver.tell(frozen, "echo too late", pattern(8 << 20));
  CHECK(driver.heard.next_words() == "lost 2");
  CHECK(driver.logged.next_words() == "dropped the link to worker 2: it was silent for 3000 ms");

  processes.signal(frozen.pid, SIGCONT);
  REQUIRE(eventually([&] { return processes.ended_early(frozen.pid).has_value(); }));
  CHECK(processes.end(frozen.pid) == "exit status 0");
  driver.processes.front().signal(busy.pid, SIGTERM);
  CHECK(driver.heard.next_words() == "asked to end");
}

TEST_CASE(
    "a process that was itself stopped blames nobody, and holds one window for a peer that takes nothing") {
  struct Sink final : Wire {
    std::vector<char>& output() override { return bytes; }
    void flush() override {}
    std::vector<char> bytes;
  };
  std::vector<NodeId> lost;
  Switchboard board{{}, {.deliver = {}, .lost = [&](NodeId node, const auto&) { lost.push_back(node); }}, {}};
  auto wire = std::make_unique<Sink>();
  const std::vector<char>& written = wire->bytes;
  std::vector<char> join;
  append_frame(join, [](auto frame) { frame.initJoin().setBuild(build_id()); });
  const LinkId link = board.accepted(std::move(wire), "a test", true);
  for (const char& byte : join) board.received(link, {&byte, 1});

  board.send({1, Role::executor}, words("large", pattern(4 * Link::kWindowBytes)));
  CHECK(written.size() / Link::kFragmentBytes == Link::kWindowBytes / Link::kFragmentBytes);
  board.tick(1h);
  CHECK(lost.empty());
  for (int i = 0; i < 10; ++i) board.tick(board.tick_interval());
  CHECK(lost == std::vector<NodeId>{1});
}

TEST_CASE("a link between workers is made again by the next send") {
  Driver driver;
  const Worker first = driver.add_local_worker();
  const Worker second = driver.add_local_worker();
  driver.tell(first, "watch 2");
  driver.tell(second, "watch 1");
  check_round_trips(driver, first, second);
  driver.tell(first, "disconnect 2");
  for (int losses = 0; losses < 2; ++losses) CHECK(driver.heard.next_words().starts_with("peer lost"));
  driver.tell(second, "relay 1 again");
  CHECK(driver.heard.next_words() == "1 again");
}

TEST_CASE("shutdown does not wait for a frozen worker, which is then killed") {
  int pid = 0;
  {
    Driver driver{{.worker_timeout = 1h}};
    const Worker worker = driver.add_local_worker();
    pid = worker.pid;
    driver.processes.back().signal(pid, SIGSTOP);
    driver.tell(worker, "echo", pattern(8 << 20));
    driver.runtime->shutdown(1h);
  }
  CHECK_FALSE(is_running(pid));
}

TEST_CASE("what a worker sends before it shuts down arrives") {
  Driver driver;
  const Worker worker = driver.add_local_worker();
  driver.tell(worker, "leave", pattern(8 << 20));
  CHECK(driver.heard.next().body.size() == 8 << 20);
  CHECK(driver.heard.next_words() == "lost 1");
  CHECK(driver.processes.back().ended_early(worker.pid, kPatience) == "exit status 3");
}

TEST_CASE("a worker outlives the thread that started it") {
  Driver driver;
  const Worker worker = std::async(std::launch::async, [&] { return driver.add_local_worker(); }).get();
  check_alive(driver, worker);
}

TEST_CASE("a process whose message makes an actor throw is disconnected") {
  Driver driver;
  driver.tell(driver.add_local_worker(), "nonsense");
  CHECK(driver.heard.next_words() == "lost 1");
}

TEST_CASE("a crash is reported with its task and backtrace, and then ends the worker") {
  for (const auto& [how, signal, function] : {std::tuple{"fault", "SIGSEGV", "crash_on_purpose"},
                                              {"abort", "SIGABRT", "crash_on_purpose"},
                                              {"overflow", "SIGSEGV", "descend"}}) {
    Driver driver;
    const Worker worker = driver.add_local_worker();
    driver.tell(worker, fmt::format("crash {}", how));
    const Message report = driver.heard.next();
    CHECK(report.head.view() == fmt::format("{} in task 42", signal));
    CHECK(doctest::String{std::string{report.body.view()}.c_str()} == Contains(function));
    driver.processes.back().signal(worker.pid, SIGTERM);
    CHECK(driver.processes.back().ended_early(worker.pid, kPatience) == signal);
  }
}

TEST_CASE("a killed driver takes even a frozen worker with it, and the next start removes its files") {
  Driver driver;
  const int nested_driver = driver.start_child({"drive"});
  const int frozen_worker = std::stoi(driver.heard.next_words());
  const std::string spill_dir = driver.scratch.path() + "/nested";
  REQUIRE(is_running(frozen_worker));
  driver.processes.back().end(nested_driver);
  CHECK(eventually([&] { return !is_running(frozen_worker); }));
  CHECK_FALSE(fs::is_empty(spill_dir));
  {
    const ScratchFolder next{spill_dir};
  }
  CHECK(fs::is_empty(spill_dir));
}

TEST_CASE("other credentials are refused, both sides say why, and members are unaffected") {
  const Credentials ours;
  const Credentials other;
  Driver secured{listening(ours.dir)};
  const Worker member = secured.add_tcp_worker();
  CHECK_THROWS_WITH_AS(join_here(secured, other.dir), Contains("same credentials"), Error);
  CHECK(secured.logged.next_words().find("same credentials") != std::string::npos);
  CHECK_THROWS_WITH_AS(join_here(secured, "none"), Contains("requires credentials"), Error);
  secured.logged.await("does not use TLS");
  check_alive(secured, member);

  Driver open{listening("none")};
  CHECK_THROWS_WITH_AS(join_here(open, ours.dir), Contains("does not use TLS"), Error);
  CHECK(open.logged.next_words().find("credentials") != std::string::npos);
}

// A peer that writes its own frames.
class HandMadePeer {
 public:
  HandMadePeer(const Driver& driver, const std::string& build)
      : socket_{connect_to(driver.runtime->listen_address(), kPatience)} {
    ::fcntl(socket_.get(), F_SETFL, 0);
    append_frame(bytes, [&](auto frame) { frame.initJoin().setBuild(build); });
  }

  std::string send_and_read_to_end() {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    std::string answer;
    for (char byte = 0; ::recv(socket_.get(), &byte, 1, 0) == 1; ::shutdown(socket_.get(), SHUT_WR))
      answer += byte;
    return answer;
  }

  std::vector<char> bytes;

 private:
  OwnedFd socket_;
};

TEST_CASE("another build is refused with both ids") {
  Driver driver{listening("none")};
  const std::string answer = HandMadePeer{driver, "0123-4567"}.send_and_read_to_end();
  for (const std::string& text : {answer, driver.logged.next_words()})
    CHECK(text.find("the worker is build 0123-4567 but the driver is build " + build_id()) !=
          std::string::npos);
}

TEST_CASE("a malformed frame drops that peer alone") {
  Driver driver{listening("none")};
  const Worker member = driver.add_local_worker();
  const auto envelope = [](std::uint64_t size) {
    return [size](auto frame) { frame.initEnvelope().setBodySize(size); };
  };
  const std::array<std::string_view, 1> payload{"payload"};
  const auto check_dropped = [&](const FrameWriter& write, std::string_view why, char flip = 0) {
    HandMadePeer peer{driver, build_id()};
    append_frame(peer.bytes, write, payload);
    peer.bytes.back() ^= flip;
    peer.send_and_read_to_end();
    CHECK(driver.logged.next_words().ends_with(why));
  };
  check_dropped(envelope(7), "a wrong checksum", 1);
  check_dropped(envelope(3), "an overlong fragment");
  check_dropped(envelope(UINT64_MAX), "a message over 1 TiB");
  check_dropped([](auto frame) { frame.setFragment(); }, "fragments out of order");
  check_dropped([](auto frame) { frame.setHeartbeat(); }, "a stray fragment");
  check_alive(driver, member);
}

TEST_CASE("connections that say nothing are accepted only up to a limit, and hold up no member") {
  constexpr int kLimit = Switchboard::kMostStrangers;
  constexpr int kIdle = kLimit + 100;
  Driver driver{{.listen = "127.0.0.1:0", .credentials = "none", .worker_timeout = 1h}};
  const Worker member = driver.add_tcp_worker();
  const int before = count_tcp_sockets(::getpid());
  const auto accepted = [&] { return count_tcp_sockets(::getpid()) - before - kIdle; };

  std::vector<OwnedFd> idle(kIdle);
  for (OwnedFd& socket : idle) socket = connect_to(driver.runtime->listen_address(), kPatience);
  REQUIRE(eventually([&] { return accepted() >= kLimit; }));
  // Each round trip gives the driver a turn to accept another.
  for (int turn = 0; turn < 100; ++turn) check_alive(driver, member);
  CHECK(accepted() < kLimit + 10);  // A few may have been on their way in.
  check_alive(driver, driver.add_local_worker());

  idle.clear();
  check_alive(driver, driver.add_tcp_worker());
}

TEST_CASE("joining waits for a late driver, and gives up on a silent or absent one") {
  OwnedFd silent = listen_at("127.0.0.1:0");
  const std::string address = local_address(silent.get()).text();
  const Credentials credentials;
  const auto join = [&](std::chrono::milliseconds timeout) {
    return CafRuntime::start_worker(
               {.join = address, .credentials = credentials.dir, .join_timeout = timeout}, "", 1)
        ->node();
  };
  CHECK_THROWS_WITH_AS(join(100ms), Contains("join-timeout"), Error);
  CHECK_THROWS_WITH_AS(Driver({.listen = address, .credentials = "none"}), Contains("cannot listen"),
                       ConfigError);

  // The first attempt is cut off, so the worker gets in only by trying again.
  silent = OwnedFd{};
  silent = listen_at(address);
  auto node = std::async(std::launch::async, join, kPatience);
  REQUIRE(eventually([&] { return bool{OwnedFd{::accept(silent.get(), nullptr, nullptr)}}; }));
  silent = OwnedFd{};
  const Driver late{{.listen = address, .credentials = credentials.dir}};
  CHECK(node.get() == 1);
}

}  // namespace
}  // namespace troupe::detail::toys
