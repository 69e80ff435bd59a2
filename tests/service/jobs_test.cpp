// Jobs that run side by side, and what their handles can do.
#include <future>

#include "harness.hpp"

namespace troupe::test {
namespace {

TEST_SUITE_BEGIN("jobs");

// The order in which one slot runs the tasks of jobs a and b, when both are waiting for it.
std::string order_of_tasks(int priority_of_b) {
  const Context ctx{{.threads = 1}};
  const Journal<char> order;
  ctx.faults().pause();
  const Count a = count(visiting(ctx, 4, [order](std::int64_t) { order('a'); }));
  wait_until([&] { return a.progress().total_tasks == 4; });
  const Count b = count(visiting(ctx, 4, [order](std::int64_t) { order('b'); }), {.priority = priority_of_b});
  wait_until([&] { return b.progress().total_tasks == 4; });
  ctx.faults().resume();
  CHECK(a.get() + b.get() == 8);
  const std::vector<char> letters = order.entries();
  return {letters.begin(), letters.end()};
}

TEST_CASE("jobs of one priority take turns") { CHECK(order_of_tasks(0) == "abababab"); }

TEST_CASE("a free slot goes to the highest priority") {
  CHECK(order_of_tasks(1) == "bbbbaaaa");
  CHECK(order_of_tasks(-1) == "aaaabbbb");
}

TEST_CASE("concurrent jobs compute a shared stage or cache once") {
  const Context ctx{{.threads = 4}};
  const Gate gate;
  const Journal<std::int64_t> computed;
  Numbers shared = visiting(ctx, 3, [=](std::int64_t number) {
    computed(number);
    gate(number);
  });
  SUBCASE("a shuffle") { shared = shuffled(shared); }
  SUBCASE("a cache") { shared.cache(); }

  const std::vector jobs{count(shared), count(shared), count(shared)};
  gate.await_tasks(2);
  for (const Count& job : jobs) wait_until([&] { return job.progress().total_tasks > 0; });
  gate.open();
  for (const Count& job : jobs) CHECK(job.get() == 3);
  CHECK(computed.entries().size() == 3);
}

TEST_CASE("cancelling a job does not harm one that shares its work") {
  const Context ctx{{.threads = 2}};
  const Gate gate;
  Numbers shared = visiting(ctx, 3, gate);
  SUBCASE("a shuffle") { shared = shuffled(shared); }
  SUBCASE("a cache") { shared.cache(); }

  const Count first = count(shared);
  gate.await_tasks(2);
  const Count second = count(shared);
  wait_until([&] { return second.progress().total_tasks > 0; });
  first.cancel();
  CHECK_CANCELLED(first, "was cancelled");
  gate.open();
  CHECK(second.get() == 3);
}

TEST_CASE("a source that is slow to list its input holds up no other job") {
  const Context ctx{{.threads = 1}};
  const Gate gate;
  const Numbers slow{detail::Lineage::make_source(ctx.engine(), {"slow", {}}, {}, [gate] {
    gate(0);
    return detail::fixed_partitions(0);
  })};
  const std::vector listing{count(slow), count(slow)};
  gate.await_tasks(2);
  CHECK(count(ctx.range(0, 5)).get() == 5);
  gate.open();
  for (const Count& job : listing) CHECK(job.get() == 0);
}

TEST_CASE("a job that is stopped frees its slots") {
  Config config{.threads = 1,
                .worker_timeout = 10min};  // No spare slot or new worker can come to the rescue.
  SUBCASE("on threads") {}
  SUBCASE("on a worker") { config.workers = 1; }
  const Context ctx{config};
  const auto running = [&] {
    Count job = count(endless(ctx, 2), {.name = "the census"});
    wait_until([&] { return job.progress().running_tasks == 1; });
    return job;
  };

  const Count cancelled = running();
  CHECK_FALSE(cancelled.ready());
  CHECK_FALSE(cancelled.wait_for(1ms));
  cancelled.cancel();
  CHECK_CANCELLED(cancelled, "the census was cancelled");

  const std::vector all{running(), count(endless(ctx)), count(shuffled(endless(ctx)))};
  ctx.cancel_all();
  for (const Count& job : all) CHECK_CANCELLED(job, "was cancelled");

  for (const auto timeout : {-1ms, 0ms, 20ms, 400ms})
    CHECK_CANCELLED(count(endless(ctx), {.timeout = timeout}), "timed out");

  const Count finished = count(ctx.range(0, 5), {.timeout = std::chrono::nanoseconds::max()});
  CHECK(finished.wait_for(std::chrono::hours::max()));
  finished.cancel();
  CHECK(finished.get() == 5);
}

TEST_CASE("a function can see that its task was cancelled") {
  const Context ctx{{.threads = 1}};
  std::promise<void> started;
  std::promise<void> noticed;
  const Count job = count(visiting(ctx, 1, [&](std::int64_t) {
    started.set_value();
    while (!this_task().cancelled()) std::this_thread::yield();
    noticed.set_value();
  }));
  started.get_future().wait();
  job.cancel();
  CHECK(noticed.get_future().wait_for(60s) == std::future_status::ready);
  CHECK(count(ctx.range(0, 5)).get() == 5);
}

TEST_CASE("on_done is called once, however the job ends and whenever it is asked for") {
  const Context ctx{{.threads = 2}};
  const Journal<std::string> outcomes;
  const auto note = [outcomes](const Count& job) {
    try {
      outcomes(std::to_string(job.get()));
    } catch (const Cancelled&) {
      outcomes("cancelled");
    } catch (const JobError&) {
      outcomes("failed");
    }
  };
  const auto await_outcomes = [&](std::size_t n) {
    wait_until([&] { return outcomes.entries().size() >= n; });
  };

  const Gate gate;
  count(visiting(ctx, 2, gate))
      .on_done([](const Count&) { throw std::logic_error{"dropped"}; })
      .on_done(note);
  gate.open();  // The job's last handle has gone, and it runs on.
  await_outcomes(1);
  count(endless(ctx)).on_done(note).cancel();
  await_outcomes(2);
  const Count failed = count(failing(ctx));
  failed.wait_for(60s);
  failed.on_done(note);
  CHECK(outcomes.entries() == std::vector<std::string>{"2", "cancelled", "failed"});
}

TEST_CASE("on_done can start the next job, or end the context") {
  auto ctx = std::make_unique<Context>(Config{.threads = 1});
  const Numbers numbers = ctx->range(0, 7);
  const Journal<std::int64_t> results;
  ctx->faults().pause();
  count(numbers).on_done([&, results](const Count&) {
    count(numbers).on_done([&, results](const Count& second) {
      ctx.reset();
      results(second.get());
    });
  });
  const Faults faults = ctx->faults();
  try {
    faults.resume();
  } catch (const Error& error) {  // The end of the context overtook the answer.
    MESSAGE(error.what());
  }
  wait_until([&] { return !results.entries().empty(); });
  CHECK(results.entries() == std::vector<std::int64_t>{7});
}

TEST_CASE("progress and report follow the tasks") {
  const Context ctx{{.threads = 2}};
  const Gate gate;
  ctx.faults().fail_next_tasks(1);
  const Count job = count(shuffled(visiting(ctx, 5, gate)), {.name = "stocktaking"});
  gate.await_tasks(2);
  const auto progress = [&] {
    const JobProgress now = job.progress();
    return std::array{now.finished_tasks, now.running_tasks, now.total_tasks};
  };
  CHECK(progress() == std::array<std::int64_t, 3>{0, 2, 7});
  gate.open();
  CHECK(job.get() == 5);
  CHECK(progress() == std::array<std::int64_t, 3>{7, 0, 7});

  const JobReport report = job.report();
  CHECK(report.to_string().starts_with("stocktaking: "));
  REQUIRE(report.stages.size() == 2);
  CHECK(report.stages[0].name.starts_with("repartition at "));
  CHECK(report.stages[0].tasks == 5);
  CHECK(report.stages[0].failed_attempts == 1);
  CHECK(report.stages[0].totals.shuffle_write_bytes > 0);
  CHECK(report.stages[1].tasks == 2);
  CHECK(report.stages[1].totals.shuffle_read_bytes == report.stages[0].totals.shuffle_write_bytes);
}

TEST_CASE("per_thread builds a value once for each slot, and lends it to one task at a time") {
  struct Connection {  // It can be neither sent nor moved.
    std::string address;
    std::atomic<std::int64_t> uses = 0;
  };
  Config config{.threads = 2};
  SUBCASE("on threads") {}
  SUBCASE("on workers") { config = {.threads = 1, .workers = 2}; }
  const Context ctx{config};

  const auto connect = [](const std::string& address) { return Connection{address}; };
  const auto use = [](std::int64_t, Connection& connection) -> std::int64_t {
    if (connection.address != "db") throw Fatal{"the wrong address"};
    return ++connection.uses;
  };
  const Numbers uses = ctx.range(0, 40, 1, 40).map(with(use, per_thread(connect, "db")));
  const auto first_uses = std::ranges::count(uses.collect(), 1) + std::ranges::count(uses.collect(), 1);
  CHECK(first_uses >= 1);
  CHECK(first_uses <= 2);
}

TEST_CASE("run_partition_here runs the last stage on the calling thread") {
  Config config{.threads = 1};
  SUBCASE("on threads") {}
  SUBCASE("with a worker") { config.workers = 1; }
  const Context ctx{config};

  const Journal<std::thread::id> threads;
  const Numbers noted = visiting(ctx, 3, [threads](std::int64_t) { threads(std::this_thread::get_id()); });
  CHECK(noted.run_partition_here(2) == std::vector<std::int64_t>{2});
  CHECK(threads.entries() == std::vector{std::this_thread::get_id()});
  CHECK_THROWS_WITH_AS(noted.run_partition_here(3), doctest::Contains("no partition 3"), PlanError);
  CHECK_THROWS_WITH_AS(failing(ctx).run_partition_here(0), doctest::Contains("out of ink"), JobError);

  const Numbers mixed = shuffled(ctx.range(0, 10, 1, 3));
  std::vector<std::int64_t> halves = mixed.run_partition_here(0);
  for (const std::int64_t number : mixed.run_partition_here(1)) halves.push_back(number);
  CHECK(halves == mixed.collect());
}

TEST_CASE("contexts coexist, and many threads may use each") {
  const Context on_threads{{.threads = 2}};
  const Context on_workers{{.threads = 1, .workers = 2}};
  std::optional<Context> fleeting{Config{.threads = 1, .workers = 1}};
  const Count doomed = count(endless(*fleeting));

  std::vector<std::future<std::int64_t>> totals;
  for (const Context* ctx : {&on_threads, &on_workers, &on_threads, &on_workers}) {
    totals.push_back(std::async(std::launch::async, [ctx] {
      std::int64_t total = 0;
      for (int n = 1; n <= 20; ++n) total += shuffled(ctx->range(0, n)).count();
      return total;
    }));
  }
  fleeting->cancel_all();
  fleeting.reset();
  CHECK_CANCELLED(doomed, "cancelled");
  for (auto& total : totals) CHECK(total.get() == 210);
  CHECK_THROWS_AS(on_threads.range(0, 1).union_with(on_workers.range(0, 1)), PlanError);
}

TEST_SUITE_END();

}  // namespace
}  // namespace troupe::test
