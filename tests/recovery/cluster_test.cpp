// Workers that join a driver over TLS on loopback, and come and go as they please.
#include "harness.hpp"

#include <troupe/actors/network/sockets.hpp>

#include <csignal>
#include <list>

namespace troupe::test {
namespace {

struct Cluster : Scene {
  explicit Cluster(Config config = {}) : ctx{listening(std::move(config))} {}

  Config listening(Config config) const {
    config.listen = "127.0.0.1:0";
    config.min_workers = 0;
    config.credentials = keygen();
    return settings(std::move(config));
  }
  Child& add_worker() {
    Child& worker = workers.emplace_back(join_command(ctx->listen_address()));
    REQUIRE(eventually([&] { return worker_pids(*ctx).contains(worker.pid()); }));
    return worker;
  }

  std::list<Child> workers;
  std::optional<Context> ctx;
};

TEST_CASE_FIXTURE(Cluster, "a job waits for its first worker, and uses one that arrives half way") {
  const auto job = ctx->range(0, 8, 1, 8).map(held_at_zero).map(computed).repartition(3).async().collect();
  add_worker();
  await_note("held");
  const Child& late = add_worker();
  await_note("computed");
  CHECK(notes("computed").front() == late.pid());
  note("go");
  CHECK(sorted(job.get()) == first_numbers(8));

  ctx.reset();
  for (Child& worker : workers) CHECK(worker.wait() == 0);
  CHECK(folder.names("spill").empty());
}

TEST_CASE_FIXTURE(Cluster, "a worker that is asked to end finishes its task, and hands over its blocks") {
  Child& leaver = add_worker();
  const auto source = [&] { return ctx->range(0, 8, 1, 4).map(computed); };
  const std::array kept{source().cache(), source().persist(StorageLevel::disk_only), source().repartition(3),
                        source().local_checkpoint()};
  for (const auto& rdd : kept) CHECK(rdd.count() == 8);
  const auto running = source().map(held_at_zero).repartition(2).async().collect();
  await_note("held");

  bool has_heir = true;
  SUBCASE("to another worker") {}
  SUBCASE("to the driver, if it is the last") { has_heir = false; }
  ctx->faults().pause();
  if (has_heir) add_worker();
  leaver.signal(SIGTERM);
  note("go");
  CHECK(leaver.wait() == 0);
  if (!has_heir) add_worker();
  ctx->faults().resume();

  CHECK(sorted(running.get()) == first_numbers(8));
  for (const auto& rdd : kept) CHECK(sorted(rdd.collect()) == first_numbers(8));
  CHECK(notes("computed").size() == 5 * 8);
  CHECK_FALSE(logged("lost worker"));
}

TEST_CASE("with no worker left, a job fails after the join-timeout, and a new worker revives the context") {
  Cluster cluster{{.join_timeout = 300ms}};
  Child& only = cluster.add_worker();
  const auto numbers = cluster.ctx->range(0, 4, 1, 2).map(held_at_zero);
  const auto job = numbers.async().collect();
  await_note("held");
  cluster.ctx->faults().kill_worker(cluster.ctx->workers().front().id);
  CHECK(only.wait() == 128 + SIGKILL);
  CHECK_ERROR(job.get(), "no worker left, and none joined within the join-timeout of 300 ms");
  cluster.add_worker();
  CHECK(numbers.collect() == first_numbers(4));
}

TEST_CASE("a worker that wakes after it was given up is not listened to, and ends") {
  Cluster cluster{{.worker_timeout = kShortTimeout}};
  const Context& ctx = *cluster.ctx;
  Child& sleeper = cluster.add_worker();
  const auto total = ctx.accumulator(Number{0});
  const auto job = ctx.range(0, 8, 1, 2).map(Count{total}).map(held_at_zero).repartition(2).async().collect();
  await_note("held");
  sleeper.signal(SIGSTOP);
  note("go");
  REQUIRE(eventually([&] { return ctx.workers().empty(); }));
  sleeper.signal(SIGCONT);
  CHECK(sleeper.wait() == 1);
  CHECK(contains(sleeper.output(), "lost its driver"));
  CHECK(job.progress().finished_tasks == 0);

  cluster.add_worker();
  CHECK(sorted(job.get()) == first_numbers(8));
  CHECK(job.progress().finished_tasks == 4);
  CHECK(total.value() == 8);
}

TEST_CASE_FIXTURE(Cluster, "another executable or other credentials are refused, and both sides say why") {
  add_worker();
  keygen("other keys");
  Strings changed = join_command(ctx->listen_address());
  changed.front() = program("recovery_tests_changed");
  for (const auto& [command, why] :
       {std::pair{changed, "but the driver is build"},
        {join_command(ctx->listen_address(), "other keys"), "same credentials"}}) {
    Child stranger{command};
    CHECK(stranger.wait() == 1);
    CHECK_MESSAGE(contains(stranger.output(), why), stranger.output());
    CHECK(eventually([this, words = why] { return logged(words); }));
  }
  CHECK(ctx->workers().size() == 1);
  CHECK(ctx->range(0, 4).collect() == first_numbers(4));
}

TEST_CASE_FIXTURE(Scene, "neither side waits for ever, or starts without credentials") {
  const std::string keys = keygen();
  CHECK_ERROR(Context{settings({.listen = "127.0.0.1:0", .credentials = keys, .join_timeout = 50ms})},
              "only 0 of the 1 workers");
  CHECK_ERROR(Context{settings({.listen = "127.0.0.1:0"})}, "credentials");
  CHECK_ERROR(Context{settings({.listen = "127.0.0.1:0", .credentials = folder / "none"})}, folder / "none");

  const detail::OwnedFd silent = detail::listen_at("127.0.0.1:0");
  Strings command = join_command(detail::local_address(silent.get()).text());
  command.emplace_back("--troupe.join-timeout=200ms");
  Child worker{command};
  CHECK(worker.wait() == 1);
  CHECK_MESSAGE(contains(worker.output(), "join-timeout"), worker.output());
}

// The next test runs this one in a process of its own.
TEST_CASE("a driver that waits to be killed" * doctest::skip()) {
  const std::string scene = std::getenv("RECOVERY_SCENE");
  const Context ctx{{.threads = 1,
                     .workers = 2,
                     .listen = "127.0.0.1:0",
                     .credentials = scene + "/keys",
                     .spill_dir = scene + "/spill",
                     .force_spill = true}};
  std::ofstream{scene + "/address"} << ctx.listen_address();
  note("listening");
  REQUIRE(eventually([&] { return ctx.workers().size() == 3; }));
  ctx.range(0, 3, 1, 3).persist().for_each(Step{[](Number x) {
    note("working");
    await_note("go");
    return x;
  }});
}

TEST_CASE_FIXTURE(Scene, "workers end with a killed driver, and its files go at the next start") {
  keygen();
  const Child driver{{program(), "--no-skip", "--test-case=a driver that waits to be killed"}};
  await_note("listening");
  Child remote{join_command(folder.read("address"))};
  REQUIRE(eventually([] { return notes("working").size() == 3; }));
  CHECK_FALSE(spill_files().empty());

  driver.signal(SIGKILL);
  CHECK(remote.wait() == 1);
  CHECK(eventually([] { return std::ranges::none_of(notes("working"), is_running); }));
  CHECK(eventually([this] {
    static_cast<void>(Context{settings({})});
    return folder.names("spill").empty();
  }));
}

}  // namespace
}  // namespace troupe::test
