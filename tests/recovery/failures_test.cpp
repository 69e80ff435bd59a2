// Workers that die, freeze, crash, hang and straggle in the middle of a job.
#include "harness.hpp"

#include <csignal>
#include <random>

namespace troupe::test {
namespace {

void check_replaced(const Context& ctx, const std::set<int>& old_pids) {
  CHECK(eventually([&] {
    const std::set<int> pids = worker_pids(ctx);
    return pids.size() >= old_pids.size() && std::ranges::none_of(old_pids, is_running);
  }));
}

TEST_CASE_FIXTURE(Scene, "records that were dealt out twice come once each, after a worker is lost") {
  const Context ctx{settings({.workers = 2})};
  const auto deal = [&] { return ctx.range(0, 100'000, 1, 4).repartition(7).repartition(5); };
  const Numbers calm = deal().collect();
  CHECK(bool{sorted(calm) == first_numbers(100'000)});
  await_free_slots(ctx);  // So that the workers take turns, and each has something to lose.

  ctx.faults().pause();
  const auto job = deal().async().collect();
  run_tasks(ctx, job, 4 + 7 + 1);
  const WorkerInfo victim = ctx.workers().front();
  ::kill(victim.pid, SIGKILL);
  ctx.faults().resume();
  CHECK(bool{job.get() == calm});
  CHECK(repeated_tasks(job.report()) > 0);
  CHECK(eventually([&] { return ctx.workers().size() == 2 && !worker_pids(ctx).contains(victim.pid); }));
  CHECK(logged("lost worker " + std::to_string(victim.id) + " on " + victim.host +
               ": its process ended with SIGKILL"));
}

TEST_CASE_FIXTURE(Scene, "tiny tasks that wait behind a long one move to another worker, and count once") {
  const Context ctx{settings({.workers = 2})};
  const auto total = ctx.accumulator(Number{0});
  const auto job = ctx.range(-1000, 1000, 1, 2000).map(held_at_zero).map(Count{total}).async().count();
  await_note("held");
  CHECK(eventually([&] { return job.progress().finished_tasks >= 1999; }));
  note("go");
  CHECK(job.get() == 2000);
  CHECK(total.value() == 2000);
}

TEST_CASE_FIXTURE(Scene,
                  "a map output that a second job remakes, and ends first, counts once beside a cache") {
  const Context ctx{settings({.threads = 2})};
  const auto total = ctx.accumulator(Number{0});
  const auto counted = ctx.range(0, 10, 1, 2).map(Count{total});
  SUBCASE("that the first job filled") { counted.cache(); }
  SUBCASE("that was asked for since") {}
  const auto dealt = counted.repartition(1);
  const auto first = dealt.map(held_at_zero).async().count();
  await_note("held");
  counted.cache();
  ctx.faults().pause();
  ctx.faults().drop_shuffle_output(0);
  const auto second = dealt.async({.priority = 1}).count();
  REQUIRE(eventually([&] { return !second.report().stages.empty(); }));
  ctx.faults().resume();
  CHECK(second.get() == 10);
  note("go");
  CHECK(first.get() == 10);
  ctx.faults().drop_cached(counted, 0);
  CHECK(counted.count() == 10);
  CHECK(total.value() == 10);
}

TEST_CASE_FIXTURE(Scene, "only what the lost worker held is computed again") {
  const Context ctx{settings({.workers = 3})};
  ctx.faults().pause();
  const auto job = ctx.range(0, 6, 1, 6).map(computed).repartition(2).async().collect();
  run_tasks(ctx, job, 6);
  const std::vector<int> makers = notes("computed");
  ctx.faults().kill_worker(worker_with_pid(ctx, makers[0]));
  ctx.faults().resume();
  CHECK(sorted(job.get()) == first_numbers(6));
  CHECK(job.report().stages.front().tasks == 6 + std::ranges::count(makers, makers[0]));
}

TEST_CASE_FIXTURE(Scene, "a map output that comes out differently the second time is caught") {
  const Context ctx{settings({.workers = 2})};
  const auto scattered = ctx.range(0, 1000, 1, 4)
                             .map(+[](Number x) { return NumberPair{std::random_device{}(), x}; })
                             .partition_by(4)
                             .values();
  const auto lose_outputs = [&] { ctx.faults().drop_shuffle_output(ctx.workers().front().id); };
  ctx.faults().pause();
  auto job = scattered.async().collect();

  bool was_read = true;
  SUBCASE("which does no harm before anything has read it") {
    run_tasks(ctx, job, 4);
    lose_outputs();
    was_read = false;
  }
  SUBCASE("after half the reducers") {
    run_tasks(ctx, job, 4 + 2);
    lose_outputs();
  }
  SUBCASE("in a later job") {
    run_tasks(ctx, job, 4 + 4);
    CHECK(sorted(job.get()) == first_numbers(1000));
    lose_outputs();
    job = scattered.async().collect();
  }
  ctx.faults().resume();
  if (was_read) {
    CHECK_ERROR(job.get(), "the stage that ends in partition_by at " __FILE__);
  } else {
    CHECK(sorted(job.get()) == first_numbers(1000));
  }
}

TEST_CASE_FIXTURE(Scene, "an accumulator counts each record once, whatever is computed again") {
  const Context ctx{settings({.workers = 2})};
  const auto total = ctx.accumulator(Number{0});
  const auto counted = ctx.range(0, 40, 1, 4).map(computed).map(Count{total}).cache();
  const auto shuffled = counted.repartition(3);
  ctx.faults().pause();
  const auto job = shuffled.async().collect();
  run_tasks(ctx, job, 4 + 1);
  ctx.faults().kill_worker(ctx.workers().front().id);
  ctx.faults().resume();
  CHECK(sorted(job.get()) == first_numbers(40));
  CHECK(total.value() == 40);

  const std::size_t calls = notes("computed").size();
  CHECK(calls > 40);
  ctx.faults().drop_cached(counted, 2);
  for (const WorkerInfo& worker : ctx.workers()) ctx.faults().drop_shuffle_output(worker.id);
  CHECK(shuffled.collect() == job.get());
  CHECK(notes("computed").size() >= calls + 10);
  CHECK(total.value() == 40);
}

TEST_CASE_FIXTURE(Scene, "a recomputation that fills a new cache adds nothing to an accumulator") {
  const Context ctx{settings({.threads = 2})};
  const auto total = ctx.accumulator(Number{0});
  const auto counted = ctx.range(0, 40, 1, 4).map(Count{total});
  const auto shuffled = counted.repartition(3);
  CHECK(shuffled.count() == 40);
  counted.cache();
  ctx.faults().drop_shuffle_output(0);
  CHECK(shuffled.count() == 40);
  CHECK(total.value() == 40);
}

TEST_CASE_FIXTURE(Scene, "a straggler is overtaken by a copy, and its own success is ignored") {
  const Context ctx{settings({.workers = 2})};
  const auto total = ctx.accumulator(Number{0});
  const auto shuffled = ctx.range(0, 40, 1, 4).map(Count{total}).map(held_at_zero).repartition(3);
  const auto job = shuffled.async().collect();
  CHECK(sorted(job.get()) == first_numbers(40));
  CHECK(job.report().stages.front().tasks == 4);
  CHECK(job.report().stages.front().repeated_tasks >= 1);

  note("go");
  const auto later = shuffled.async().collect();
  CHECK(later.get() == job.get());
  CHECK(later.report().stages.size() == 1);
  CHECK(total.value() == 40);
}

TEST_CASE_FIXTURE(Scene, "a stage that may have side effects gets no speculative copy") {
  const Context ctx{settings({.threads = 6, .workers = 2})};
  static constexpr Step kHeld = [](Number x) {
    if (x != 0) return x;
    note("started");
    await_note("go");
    return x;
  };
  const auto numbers = ctx.range(0, 4, 1, 4);
  const auto held = numbers.map(kHeld);
  const auto visited = numbers.async().for_each(kHeld);
  const std::vector others{
      held.pipe({"cat"}).async().count(), numbers.map(local(kHeld)).async().count(),
      held.map(with([](Number x, int) { return x; }, per_thread([] { return 0; }))).async().count()};
  REQUIRE(eventually([] { return notes("started").size() >= 4; }));

  // This one starts last, so by the time that it has been copied, the others would have been too.
  CHECK(numbers.map(held_at_zero).count() == 4);
  note("go");
  visited.get();
  for (const auto& job : others) CHECK(job.get() == 4);
  CHECK(notes("started").size() == 4);
}

TEST_CASE_FIXTURE(Scene, "a function that catches everything cannot hide a lost input") {
  const Context ctx{settings({.workers = 2})};
  ctx.faults().pause();
  const auto shuffled = ctx.range(0, 50'000, 1, 4).repartition(2);
  const auto first = shuffled.async().collect();
  run_tasks(ctx, first, 4 + 2);  // In turns, so that each worker has some of the output.
  ctx.faults().resume();
  const Numbers calm = first.get();
  ctx.faults().corrupt_block(ctx.workers().front().id);
  const auto swallow = [](auto& records) {
    Numbers read;
    try {
      for (const Number x : records) read.push_back(x);
    } catch (...) {
      note("caught");
    }
    return read;
  };
  CHECK(bool{shuffled.map_partitions(swallow).collect() == calm});
  CHECK_FALSE(notes("caught").empty());
}

[[gnu::noinline]] Number crash_on_five(Number x) {
  if (x == 5) std::raise(SIGSEGV);
  return x;
}

TEST_CASE_FIXTURE(Scene, "a function that crashes fails its own job, and no other") {
  const Context ctx{settings({.threads = 2, .workers = 2})};
  static constexpr Step kPatient = [](Number x) {
    if (x == 0) await_note("go");
    return x;
  };
  const std::string host = ctx.workers().front().host;
  const auto healthy = ctx.range(0, 100, 1, 4).repartition(1).map(kPatient).async().collect();
  const auto bad = ctx.range(0, 8, 1, 4).map(crash_on_five).set_name("fragile").async().collect();
  for (const std::string& words :
       Strings{"the stage that ends in", "partition 2", "SIGSEGV", "crash_on_five", host, "after 4 attempts"})
    CHECK_ERROR(bad.get(), words);
  note("go");
  CHECK(sorted(healthy.get()) == first_numbers(100));
  CHECK(eventually([&] { return ctx.workers().size() == 2; }));
}

TEST_CASE_FIXTURE(Scene, "slots that are stuck in a cancelled job come back") {
  static constexpr Step kStuck = [](Number x) {
    note("stuck");
    await_note("go");
    return x;
  };
  for (const int workers : {2, 0}) {
    const Context ctx{
        settings({.threads = workers == 0 ? 2 : 1, .workers = workers, .worker_timeout = kShortTimeout})};
    const std::set<int> pids = worker_pids(ctx);
    const std::size_t before = notes("stuck").size();
    const auto job = ctx.range(0, 2, 1, 2).map(kStuck).async().collect();
    REQUIRE(eventually([&] { return notes("stuck").size() == before + 2; }));
    job.cancel();
    CHECK_THROWS_AS(job.get(), Cancelled);
    CHECK(ctx.range(0, 10, 1, 4).collect() == first_numbers(10));
    check_replaced(ctx, pids);
    CHECK(logged(workers == 0 ? "a slot is stuck" : "a cancelled task did not return"));
    if (workers == 0) note("go");
  }
}

TEST_CASE_FIXTURE(Scene, "a worker that freezes mid-shuffle is given up, while a busy one stays") {
  const Context ctx{settings({.threads = 2, .workers = 3, .worker_timeout = kShortTimeout})};
  const auto busy = ctx.range(0, 1, 1, 1).async().for_each(Step{held_at_zero});
  await_note("held");
  const int busy_pid = notes("held").front();

  ctx.faults().pause();
  const auto job = ctx.range(0, 6, 1, 6).map(computed).repartition(4).async().collect();
  run_tasks(ctx, job, 6 + 1);
  const std::vector<int> makers = notes("computed");
  const int frozen = *std::ranges::find_if(makers, [&](int pid) { return pid != busy_pid; });
  const int frozen_id = worker_with_pid(ctx, frozen);
  ::kill(frozen, SIGSTOP);
  ctx.faults().resume();
  CHECK(sorted(job.get()) == first_numbers(6));
  check_replaced(ctx, {frozen});
  CHECK(logged("lost worker " + std::to_string(frozen_id) + " on " + ctx.workers().front().host +
               ": it was silent"));

  note("go");
  busy.get();
  CHECK(repeated_tasks(busy.report()) == 0);
  CHECK(worker_pids(ctx).contains(busy_pid));
}

TEST_CASE_FIXTURE(Scene, "a save has one file for each partition, whatever becomes of its writers") {
  const Context ctx{settings({.workers = 2})};
  const auto listing = [&] {
    std::string all;
    for (const std::string& name : folder.names("saves/out"))
      all += name + ":" + folder.read("saves/out/" + name);
    return all;
  };
  const std::string expected = "_SUCCESS:part-00000:-1\n0\npart-00001:1\n2\npart-00002:3\n4\n";
  ctx.faults().pause();
  const auto job = ctx.range(-1, 5, 1, 3).map(held_at_zero).async().save_as_text_file(folder / "saves/out");
  ctx.faults().step();
  await_note("held");
  const int writer = worker_with_pid(ctx, notes("held").front());

  SUBCASE("killed in the middle of its part") { ctx.faults().kill_worker(writer); }
  SUBCASE("killed after its part") {
    note("go");
    REQUIRE(eventually([&] { return job.progress().finished_tasks == 1; }));
    ctx.faults().kill_worker(writer);
  }
  SUBCASE("frozen until the job has ended") { ctx.faults().freeze_worker(writer); }
  ctx.faults().resume();
  job.get();
  CHECK(listing() == expected);

  note("go");
  ctx.faults().thaw_worker(writer);
  await_free_slots(ctx);
  CHECK(listing() == expected);
  CHECK(folder.names("saves") == Strings{"out"});
}

TEST_CASE_FIXTURE(Scene,
                  "random_split stays disjoint and complete when a worker is lost between its halves") {
  const Context ctx{settings({.workers = 2})};
  const auto halves = ctx.range(0, 10'000, 1, 4).repartition(5).random_split({1, 1});
  const Numbers first = halves[0].collect();
  ctx.faults().kill_worker(ctx.workers().front().id);
  Numbers all = halves[1].collect();
  all.insert(all.end(), first.begin(), first.end());
  CHECK(bool{sorted(all) == first_numbers(10'000)});
  CHECK(bool{halves[0].collect() == first});
}

TEST_CASE_FIXTURE(Scene, "samples are fair across seeds, and unrelated across partitions") {
  const Context ctx{settings({})};
  const auto two = ctx.range(0, 2, 1, 1);
  Number ones = 0;
  for (int seed = 0; seed < 10'000; ++seed) ones += two.take_sample(false, 1, seed).front();
  CHECK(std::abs(ones - 5000) < 200);

  const auto part = ctx.range(0, 200, 1, 1);
  const auto sample = part.union_with(part).sample(false, 0.5, 7);
  CHECK(sample.run_partition_here(0) != sample.run_partition_here(1));
}

TEST_CASE_FIXTURE(Scene, "pause, step and resume decide when tasks start, and fail_next_tasks how they end") {
  const Context ctx{settings({.threads = 2})};
  const auto numbers = ctx.range(0, 4, 1, 4).map(computed);
  ctx.faults().pause();
  const auto job = numbers.async().collect();
  run_tasks(ctx, job, 2);
  ctx.faults().fail_next_tasks(3);
  CHECK(notes("computed").size() == 2);
  ctx.faults().resume();
  CHECK(job.get() == first_numbers(4));
  CHECK(job.report().stages.front().failed_attempts == 3);

  ctx.faults().fail_next_tasks(4);
  CHECK_ERROR(ctx.range(0, 4, 1, 1).collect(), "an injected failure (after 4 attempts)");
  ctx.faults().chaos(5);
  const auto troubled = ctx.range(0, 100, 1, 50).repartition(50).async().collect();
  CHECK(sorted(troubled.get()) == first_numbers(100));
  CHECK(repeated_tasks(troubled.report()) > 0);
}

TEST_CASE_FIXTURE(Scene, "workers can be added, frozen, thawed, slowed and killed") {
  const Context ctx{settings({})};
  const int id = ctx.faults().add_worker();
  const int pid = ctx.workers().at(0).pid;
  CHECK(worker_with_pid(ctx, pid) == id);

  ctx.faults().freeze_worker(id);
  const auto job = ctx.range(0, 1, 1, 1).map(computed).async().collect();
  CHECK_FALSE(job.wait_for(100ms));
  ctx.faults().thaw_worker(id);
  CHECK(job.get() == Numbers{0});
  CHECK(notes("computed") == std::vector{pid});

  ctx.faults().slow_worker(id, 1e6);
  const auto slow = ctx.range(0, 1, 1, 1).map(computed).async().collect();
  CHECK_FALSE(slow.wait_for(100ms));
  ctx.faults().kill_worker(id);
  CHECK_FALSE(worker_pids(ctx).contains(pid));
  CHECK(slow.get() == Numbers{0});

  CHECK_ERROR(ctx.faults().kill_worker(id), "no live worker");
  CHECK_ERROR(ctx.faults().freeze_worker(0), "no live worker 0");
  CHECK_ERROR(ctx.faults().corrupt_block(99), "no live worker 99");
  CHECK_ERROR(ctx.faults().slow_worker(0, 0.5), "factor");
  CHECK_ERROR(ctx.faults().slow_worker(0, 1e6 + 1), "factor");
}

TEST_CASE_FIXTURE(Scene, "32 workers finish a job") {
  const Context ctx{settings({.workers = 32})};
  CHECK(ctx.default_parallelism() == 32);
  // This comes first, while no slot can be held by a straggler that has lost its race.
  ctx.range(0, 32).for_each(computed);
  const std::vector<int> makers = notes("computed");
  CHECK(std::set(makers.begin(), makers.end()) == worker_pids(ctx));
  CHECK(sorted(ctx.range(0, 640).repartition(32).collect()) == first_numbers(640));
}

}  // namespace
}  // namespace troupe::test
