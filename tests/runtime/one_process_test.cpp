// Settings, scratch folders, code addresses, credentials, and actors within one process.
#include "toys.hpp"

#include <troupe/actors/process/code_address.hpp>
#include <troupe/actors/process/credentials.hpp>
#include <troupe/actors/process/machine.hpp>
#include <troupe/actors/settings.hpp>
#include <troupe/messages/error.hpp>

#include <doctest/doctest.h>

#include <atomic>
#include <bit>
#include <filesystem>
#include <fstream>
#include <latch>

namespace troupe::detail::toys {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

constexpr Address kToy{kDriver, Role::task, 1};

Config from_flags(std::vector<std::string> flags) {
  flags.insert(flags.begin(), "program");
  std::vector<char*> argv;
  for (std::string& flag : flags) argv.push_back(flag.data());
  int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);
  return resolve_settings(read_settings(argc, argv.data(), {.threads = 7, .parallelism = 9}));
}

void write_file(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  std::ofstream{path} << text;
}

std::ptrdiff_t count_entries(const fs::path& folder) {
  return std::distance(fs::directory_iterator{folder}, fs::directory_iterator{});
}

TEST_CASE("a flag beats a variable, which beats the code") {
  ::setenv("TROUPE_THREADS", "5", 1);
  ::setenv("TROUPE_PORT", "tcp://10.0.0.1:80", 1);
  CHECK(from_flags({}).threads == 5);
  CHECK(from_flags({"--troupe.threads=3"}).threads == 3);
  CHECK(from_flags({}).parallelism == 9);
  ::setenv("TROUPE_THREADS", "many", 1);
  CHECK_THROWS_WITH_AS(from_flags({}), Contains("TROUPE_THREADS"), ConfigError);
  ::unsetenv("TROUPE_THREADS");
  ::unsetenv("TROUPE_PORT");
}

TEST_CASE("the strongest layer decides between driver and worker") {
  const std::string open = "--troupe.credentials=none";
  ::setenv("TROUPE_JOIN", "127.0.0.1:7077", 1);
  CHECK(from_flags({open, "--troupe.listen=127.0.0.1:7077"}).join.empty());
  ::unsetenv("TROUPE_JOIN");
  ::setenv("TROUPE_WORKERS", "2", 1);
  CHECK(from_flags({open, "--troupe.join=127.0.0.1:7077"}).workers == 0);
  ::unsetenv("TROUPE_WORKERS");
  CHECK_THROWS_AS(from_flags({open, "--troupe.join=127.0.0.1:1", "--troupe.listen=127.0.0.1:2"}),
                  ConfigError);
}

TEST_CASE("the program keeps its own arguments") {
  std::string words[] = {"program", "--troupe.ui=0", "-x", "--", "--troupe.file"};
  char* argv[] = {words[0].data(), words[1].data(), words[2].data(),
                  words[3].data(), words[4].data(), nullptr};
  int argc = 5;
  CHECK(read_settings(argc, argv, {}).ui == 0);
  CHECK(std::vector<std::string>(argv + 1, argv + argc) ==
        std::vector<std::string>{"-x", "--", "--troupe.file"});
  CHECK(argv[argc] == nullptr);
}

TEST_CASE("sizes, durations, switches and text are read") {
  const Config config =
      from_flags({"--troupe.memory=1.5G", "--troupe.max-result=256MiB", "--troupe.force-spill",
                  "--troupe.worker-timeout=2.5s", "--troupe.join-timeout=500ms", "--troupe.progress=false",
                  "--troupe.chaos=18446744073709551615", "--troupe.spill-dir=[a, b]=c"});
  CHECK(config.memory == std::size_t{3} << 29);
  CHECK(config.max_result == 256 << 20);
  CHECK(config.worker_timeout == 2500ms);
  CHECK(config.join_timeout == 500ms);
  CHECK(config.force_spill);
  CHECK(config.progress == false);
  CHECK(config.chaos == UINT64_MAX);
  CHECK(config.spill_dir == "[a, b]=c");
}

TEST_CASE("a bad setting is an error that names it") {
  for (const std::string flag : {"thread=2",
                                 "threads",
                                 "threads=",
                                 "threads=2x",
                                 "threads=-1",
                                 "threads=99999999999",
                                 "threads=4097",
                                 "workers=1025",
                                 "parallelism=1000001",
                                 "min-workers=100001",
                                 "worker-timeout=49ms",
                                 "worker-timeout=721h",
                                 "join-timeout=0ms",
                                 "join-timeout=721h",
                                 "memory=1M",
                                 "memory=-1G",
                                 "memory=nan",
                                 "memory=4X",
                                 "memory=99999999T",
                                 "worker-timeout=10",
                                 "worker-timeout=0s",
                                 "ui=70000",
                                 "chaos=-1",
                                 "progress=perhaps",
                                 "listen=7077",
                                 "listen=host:port",
                                 "join=localhost:0",
                                 "listen=127.0.0.1:0",
                                 "join=127.0.0.1:1",
                                 "credentials=/no/such/folder"}) {
    CAPTURE(flag);
    const std::string name = flag.substr(0, flag.find('='));
    CHECK_THROWS_WITH_AS(from_flags({"--troupe." + flag}), Contains(name.c_str()), ConfigError);
  }
}

TEST_CASE("the defaults are shared among local workers") {
  const Config alone = resolve_settings({});
  const Config shared = resolve_settings({.workers = 3});
  CHECK(alone.threads == usable_cores());
  CHECK(shared.threads == std::max(alone.threads / 3, 1));
  CHECK(shared.memory == alone.memory / 4);
  CHECK(alone.parallelism == 0);
}

TEST_CASE("the tightest cgroup limit counts") {
  const ScratchFolder root{""};
  write_file(root.path() + "/proc/self/cgroup", "0::/pod/container\n");
  write_file(root.path() + "/sys/fs/cgroup/pod/container/memory.max", "max\n");
  write_file(root.path() + "/sys/fs/cgroup/pod/container/cpu.max", "max 100000\n");
  write_file(root.path() + "/sys/fs/cgroup/pod/memory.max", "67108864\n");
  write_file(root.path() + "/sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  CHECK(usable_memory(root.path()) == 64 << 20);
  CHECK(usable_cores(root.path()) == 1);
}

TEST_CASE("a scratch folder is private, and removes only itself") {
  const ScratchFolder parent{""};
  const ScratchFolder live{parent.path()};
  const std::string lookalike = live.path() + "x";
  write_file(lookalike + "/data", "a user's own");
  std::string path;
  {
    const ScratchFolder folder{parent.path()};
    path = folder.path();
    write_file(path + "/deep/block", "bytes");
    CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  }
  CHECK_FALSE(fs::exists(path));
  CHECK(fs::exists(live.path()));
  CHECK(fs::exists(lookalike + "/data"));
  CHECK_THROWS_WITH_AS(ScratchFolder{lookalike + "/data"}, Contains("spill-dir"), ConfigError);
}

TEST_CASE("code addresses come back, and nothing else passes for one") {
  for (const void* code :
       {reinterpret_cast<const void*>(&from_flags), reinterpret_cast<const void*>(&checksum)})
    CHECK(decode_code_address(encode_code_address(code)) == code);
  std::string encoded = encode_code_address(reinterpret_cast<const void*>(&from_flags));
  CHECK_THROWS_AS(encode_code_address(&encoded), Error);
  CHECK_THROWS_AS(decode_code_address("short"), Error);
  CHECK_THROWS_WITH_AS(decode_code_address(encoded + "00"), Contains("has not loaded"), Error);
  encoded[5] = 1;
  CHECK_THROWS_WITH_AS(decode_code_address(encoded), Contains("not in the code"), Error);
}

TEST_CASE("pointers are told from numbers") {
  const auto heap = std::make_unique<int>();
  CHECK(points_into_process(std::bit_cast<std::uintptr_t>(heap.get())));
  CHECK(points_into_process(std::bit_cast<std::uintptr_t>(&heap)));
  for (const std::uintptr_t number :
       {0UL, 4'200'000UL, 1'700'000'000'000UL, ~0UL, std::bit_cast<std::uintptr_t>(0.5)})
    CHECK_FALSE(points_into_process(number));
}

TEST_CASE("credentials are private, never overwritten, and checked") {
  const ScratchFolder folder{""};
  const std::string ours = folder.path() + "/ours";
  const std::string other = folder.path() + "/other";
  make_credentials(ours);
  make_credentials(other, -1);
  check_credentials(ours);
  CHECK(fs::status(ours).permissions() == fs::perms::owner_all);
  CHECK(fs::status(CredentialFiles{ours}.key).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  CHECK_THROWS_WITH_AS(make_credentials(ours), Contains("already exists"), Error);
  CHECK_THROWS_WITH_AS(check_credentials(other), Contains("expired"), ConfigError);

  fs::rename(CredentialFiles{other}.authority, CredentialFiles{ours}.authority);
  CHECK_THROWS_WITH_AS(check_credentials(ours), Contains("does not verify"), ConfigError);
  fs::rename(CredentialFiles{other}.key, CredentialFiles{ours}.key);
  CHECK_THROWS_WITH_AS(check_credentials(ours), Contains("is not the key of"), ConfigError);
}

TEST_CASE("local messages keep their order, their bytes and their attachment") {
  Driver driver;
  const Block body = Block::copy_of("body");
  driver.runtime->spawn(kToy, actor([&](const Message& message) { driver.runtime->send(kProbe, message); }));
  for (int i = 0; i < 1000; ++i) driver.runtime->send(kToy, {kProbe, {}, body, std::make_shared<int>(i)});
  for (int i = 0; i < 1000; ++i) {
    const Message message = driver.heard.next();
    REQUIRE(*static_cast<int*>(message.attachment.get()) == i);
    REQUIRE(message.body.data() == body.data());
  }
}

TEST_CASE("a stopped actor gets no further call, is destroyed, and frees its address at once") {
  Driver driver;
  std::latch queued{1};
  auto possession = std::make_shared<int>();
  const std::weak_ptr<int> alive = possession;
  driver.runtime->spawn(kToy, actor([&, possession = std::move(possession)](const Message& message) {
                          queued.wait();
                          driver.runtime->stop(kToy);
                          driver.runtime->spawn(
                              kToy, actor([&](const Message&) { driver.heard.add(words("successor")); }));
                          driver.heard.add(message);
                        }));
  driver.runtime->send(kToy, words("first"));
  driver.runtime->send(kToy, words("second"));
  queued.count_down();
  CHECK(driver.heard.next_words() == "first");
  CHECK(eventually([&] { return alive.expired(); }));
  driver.runtime->send(kToy, words("third"));
  CHECK(driver.heard.next_words() == "successor");
}

TEST_CASE("an actor that stops itself during a shutdown gets no further call") {
  constexpr std::uint64_t kActors = 20'000;
  for (int round = 0; round < 5; ++round) {
    std::latch queued{1};
    std::atomic<int> late_calls = 0;
    const auto runtime = CafRuntime::start_driver({}, "", 2);
    for (std::uint64_t id = 1; id <= kActors; ++id) {
      const Address self{kDriver, Role::task, id};
      runtime->spawn(self, actor([&, self, stopped = false](const Message&) mutable {
                       queued.wait();
                       late_calls += static_cast<int>(std::exchange(stopped, true));
                       runtime->stop(self);
                     }));
      runtime->send(self, words("first"));
      runtime->send(self, words("second"));
    }
    queued.count_down();
    runtime->shutdown(kPatience);
    CHECK(late_calls == 0);
  }
}

TEST_CASE("every thread of the pool can be blocked at once") {
  Driver driver;
  for (std::uint64_t round = 0; round < 200; ++round) {
    const auto all_running = std::make_shared<std::latch>(3);
    for (std::uint64_t id = 3 * round; id < 3 * round + 3; ++id) {
      driver.runtime->spawn({kDriver, Role::task, id}, actor([&, all_running](const Message& message) {
                              all_running->arrive_and_wait();
                              driver.heard.add(message);
                            }));
      driver.runtime->send({kDriver, Role::task, id}, words("met"));
    }
    for (int i = 0; i < 3; ++i) REQUIRE(driver.heard.next_words() == "met");
  }
}

TEST_CASE("timers fire in order, and a signal keeps an early notification") {
  Driver driver;
  const Time before = driver.runtime->now();
  driver.runtime->send_after(Duration::max(), kProbe, words("never"));
  driver.runtime->send_after(1ms, kProbe, words("sooner"));
  driver.runtime->send_after(20ms, kProbe, words("later"));
  CHECK(driver.heard.next_words() == "sooner");
  CHECK(driver.heard.next_words() == "later");
  CHECK(driver.runtime->now() - before >= 20ms);
  const auto signal = driver.runtime->make_signal();
  signal->notify();
  signal->wait();
}

TEST_CASE("an actor that throws is logged and carries on") {
  Driver driver;
  driver.runtime->spawn(kToy,
                        actor([](const Message& message) { throw Error{std::string{message.head.view()}}; }));
  for (const char* text : {"once", "twice"}) {
    driver.runtime->send(kToy, words(text));
    CHECK(driver.logged.next_words().ends_with(text));
  }
}

TEST_CASE("shutdown leaves a stuck actor behind, which may still use the runtime") {
  const auto threads = count_entries("/proc/self/task");
  const auto steps = std::make_shared<Transcript>();
  const auto release = std::make_shared<std::latch>(1);
  auto runtime = CafRuntime::start_driver({}, "", 2);
  runtime->spawn(kToy, actor([steps, release, &raw = *runtime](const Message&) {
                   steps->add(words("stuck"));
                   release->wait();
                   raw.send(kToy, words("again"));
                   steps->add(words("freed"));
                 }));
  runtime->send(kToy, words("go"));
  CHECK(steps->next_words() == "stuck");
  runtime->shutdown(10ms);
  runtime.reset();
  release->count_down();
  CHECK(steps->next_words() == "freed");
  CHECK(eventually([&] { return count_entries("/proc/self/task") <= threads; }));
  CHECK(steps->empty());
}

TEST_CASE("runtimes come and go without leaving a thread or a descriptor") {
  const auto threads = count_entries("/proc/self/task");
  const auto descriptors = count_entries("/proc/self/fd");
  const ScratchFolder scratch{""};
  for (int round = 0; round < 1000; ++round) {
    const auto runtime = CafRuntime::start_driver({}, scratch.path(), 2);
    if (round == 0) CHECK(count_entries("/proc/self/fd") <= descriptors + 1);  // The scratch folder's lock.
    if (round % 4 == 1) runtime->local_endpoint();
    runtime->spawn(kToy, actor([&raw = *runtime](const Message&) { raw.shutdown(kPatience); }));
    runtime->send_after(1h, kToy, words("never"));
    if (round % 3 == 0) runtime->send(kToy, words("shut down from inside"));
  }
  CHECK(eventually([&] { return count_entries("/proc/self/task") <= threads; }));
  CHECK(eventually([&] { return count_entries("/proc/self/fd") <= descriptors + 1; }));
}

}  // namespace
}  // namespace troupe::detail::toys
