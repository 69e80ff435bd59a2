// What a host may expect of a Context: it changes nothing, leaves nothing behind, and always ends.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "../files/folder.hpp"
#include "harness.hpp"

namespace troupe::test {
namespace {

namespace fs = std::filesystem;

struct SpillFolder {
  std::int64_t entries() const {
    std::error_code vanished;
    std::int64_t found = 0;
    for (fs::recursive_directory_iterator at{path, vanished}, end; at != end; at.increment(vanished)) ++found;
    return found;
  }
  TempFolder folder;
  std::string path = folder.path();
};

class Log {
 public:
  void operator()(LogLevel /*level*/, std::string_view text) const { lines_(std::string{text}); }
  void await(std::string_view words) const {
    wait_until([&] {
      return std::ranges::any_of(lines_.entries(),
                                 [&](const auto& line) { return line.find(words) != line.npos; });
    });
  }

 private:
  Journal<std::string> lines_;
};

std::vector<void*> handlers() {
  std::vector<void*> all{reinterpret_cast<void*>(std::get_terminate()),
                         reinterpret_cast<void*>(std::get_new_handler())};
  for (int signal = 1; signal <= SIGSYS; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    all.push_back(reinterpret_cast<void*>(action.sa_handler));
  }
  return all;
}

// Whatever this process and its children write to stdout and stderr meanwhile.
std::string output_of(const std::function<void()>& work) {
  const TempFolder folder;
  const std::string path = folder / "output";
  const auto redirect = [](int out, int error) {
    std::fflush(nullptr);
    dup2(out, STDOUT_FILENO);
    dup2(error, STDERR_FILENO);
    close(out);
    close(error);
  };
  const auto open_file = [&] { return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600); };
  {
    const std::shared_ptr<void> restore{
        nullptr, [&, out = dup(STDOUT_FILENO), error = dup(STDERR_FILENO)](void*) { redirect(out, error); }};
    redirect(open_file(), open_file());
    work();
  }
  return folder.read("output");
}

// How often the other threads of this process have gone to sleep or been pre-empted.
std::int64_t switches_of_other_threads() {
  rusage all{};
  rusage own{};
  getrusage(RUSAGE_SELF, &all);
  getrusage(RUSAGE_THREAD, &own);
  return all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
}

TEST_SUITE_BEGIN("guest");

TEST_CASE("a context installs no handler and prints nothing, whatever happens in it") {
  const std::vector<void*> before = handlers();
  const std::string output = output_of([&] {
    const Context ctx{{.threads = 1, .workers = 2}};
    const Numbers numbers = shuffled(ctx.range(0, 100));
    CHECK(numbers.count() == 100);
    ctx.faults().kill_worker(ctx.workers()[0].id);
    CHECK(numbers.count() == 100);
    CHECK_THROWS_AS(failing(ctx).count(), JobError);
    CHECK(handlers() == before);
  });
  CHECK(output == "");
  CHECK(handlers() == before);
}

TEST_CASE("workers that end with their context are not reported as lost") {
  const Journal<std::string> warnings;
  const auto log = [warnings](LogLevel level, std::string_view text) {
    if (level >= LogLevel::warning) warnings(std::string{text});
  };
  for (int round = 0; round < 10; ++round) const Context ctx{{.threads = 1, .workers = 4, .log = log}};
  CHECK(warnings.entries().empty());
}

TEST_CASE("a context that ends as its heartbeat falls due leaves nothing behind") {
  const std::int64_t before = descriptor_count();
  for (int round = 0; round < 40; ++round) {
    const Context ctx{{.threads = 1,
                       .listen = "127.0.0.1:0",
                       .min_workers = 0,
                       .credentials = "none",
                       .worker_timeout = 50ms}};
    std::this_thread::sleep_for(round * 400us);  // Any moment must do. LeakSanitizer checks the memory.
  }
  wait_until([&] { return descriptor_count() <= before; });
}

TEST_CASE("a worker that is still starting when its context ends goes quietly") {
  const std::string output = output_of([] {
    for (int round = 0; round < 10; ++round) {
      const Context ctx{{.threads = 1, .workers = 1}};
      ctx.faults().kill_worker(ctx.workers()[0].id);
      std::this_thread::sleep_for(round * 1ms);  // Any moment must do.
    }
  });
  CHECK(output == "");
}

TEST_CASE("a function that crashes takes only its worker with it") {
  const Context ctx{{.threads = 1, .workers = 1}};
  CHECK_THROWS_WITH_AS(ctx.range(0, 1).for_each([](std::int64_t) { std::abort(); }),
                       doctest::Contains("SIGABRT"), JobError);
  CHECK(ctx.range(0, 5).count() == 5);
}

TEST_CASE("logs go to the callback") {
  const Log log;
  const Context ctx{{.threads = 1, .workers = 1, .log = log}};
  const WorkerInfo worker = ctx.workers()[0];
  ctx.faults().kill_worker(worker.id);
  log.await("replacing worker process " + std::to_string(worker.pid));
  CHECK(ctx.range(0, 5).count() == 5);
}

TEST_CASE("no thread of an idle context wakes") {
  const Context ctx{{.threads = 2}};
  CHECK(count(shuffled(ctx.range(0, 100)), {.timeout = 1h}).get() == 100);
  wait_until([] {
    const std::int64_t before = switches_of_other_threads();
    std::this_thread::sleep_for(1200ms);  // Longer than any of the engine's timers.
    return switches_of_other_threads() == before;
  });
  CHECK(ctx.range(0, 5).count() == 5);
}

TEST_CASE("pooled memory goes back to the system") {
  using Page = std::array<char, 4096>;
  constexpr std::int64_t kBytes = 128 << 20;
  const Context ctx{{.threads = 1, .memory = 4 * kBytes}};
  std::int64_t holding = 0;
  {
    const auto pages = ctx.range(0, kBytes / sizeof(Page), 1, 2)
                           .map([](std::int64_t) { return Page{}; })
                           .persist(StorageLevel::memory_only_ser);
    CHECK(pages.count() == kBytes / sizeof(Page));
    holding = resident_bytes();
  }
  wait_until([&] { return resident_bytes() < holding - kBytes * 3 / 4; });
}

TEST_CASE("a slot that is stuck in the driver is reported, and another stands in") {
  const Log log;
  Accumulator<int> errors;
  const auto log_with_count = [&](LogLevel level, std::string_view text) {  // A callback may ask an actor.
    log(level, std::string{text} + " after " + std::to_string(errors.value()));
  };
  const Context ctx{{.threads = 2, .worker_timeout = 2s, .log = log_with_count}};
  errors = ctx.accumulator(7);
  const Gate gate;
  const Count stuck = count(visiting(ctx, 2, gate));
  gate.await_tasks(2);
  stuck.cancel();
  CHECK_CANCELLED(stuck, "was cancelled");
  CHECK(ctx.range(0, 5).count() == 5);
  log.await("a slot is stuck");
  log.await("after 7");
  gate.open();
}

TEST_CASE("workers whose slots are stuck are replaced") {
  const SpillFolder arrivals;
  const Context ctx{{.threads = 1, .workers = 2, .worker_timeout = 6s}};
  const std::vector<WorkerInfo> before = ctx.workers();
  const auto hang = [](std::int64_t number, const std::string& folder) {
    std::ofstream{folder + '/' + std::to_string(number)} << "here";
    while (true) pause();
  };
  const Job<void> stuck = ctx.range(0, 2, 1, 2).async().for_each(with(hang, arrivals.path));
  wait_until([&] { return arrivals.entries() == 2; });
  stuck.cancel();
  CHECK_CANCELLED(stuck, "was cancelled");
  CHECK(ctx.range(0, 5).count() == 5);
  wait_until([&] {
    return ctx.workers().size() == 2 && !process_exists(before[0].pid) && !process_exists(before[1].pid);
  });
}

TEST_SUITE_END();

TEST_CASE("workers are refused unless main has called serve_if_worker" * doctest::test_suite("unannounced") *
          doctest::skip()) {
  const SpillFolder spill;
  CHECK_THROWS_WITH_AS((Context{{.workers = 2, .spill_dir = spill.path}}),
                       doctest::Contains("serve_if_worker"), ConfigError);
  CHECK(spill.entries() == 0);
  CHECK(Context{}.range(0, 5).count() == 5);
}

TEST_SUITE_BEGIN("lifetime");

// Of every ten, one is cancelled and one fails. The others use lineage, cache, disk and shared values.
void run_ten_jobs(const Context& ctx) {
  const Numbers numbers = ctx.range(0, 10, 1, 2);
  const Scope scope = ctx.scope();
  scope.broadcast(std::string(100, 'x'));
  scope.accumulator(0);

  const Count cancelled = count(shuffled(endless(ctx)));
  const Count failed = count(failing(ctx));
  std::vector good{count(shuffled(numbers)), count(ctx.range(0, 10).cache()),
                   count(ctx.range(0, 10).persist(StorageLevel::disk_only))};
  cancelled.cancel();
  while (good.size() < 8) good.push_back(count(numbers, {.timeout = 24h}));
  for (const Count& job : good) REQUIRE(job.get() == 10);
  REQUIRE_THROWS_AS(cancelled.get(), Cancelled);
  REQUIRE_THROWS_AS(failed.get(), JobError);
}

TEST_CASE("10,000 small jobs leave nothing behind") {
  const SpillFolder spill;
  const Context ctx{{.threads = 2, .spill_dir = spill.path}};
  const std::int64_t files = spill.entries();
  const std::int64_t descriptors = descriptor_count();
  const std::int64_t threads = thread_count();
  for (int round = 0; round < 50; ++round) run_ten_jobs(ctx);
  std::int64_t heap = heap_bytes();
  for (int round = 0; round < 950; ++round) run_ten_jobs(ctx);

  // One actor left by each tenth job would be several times this.
  constexpr std::int64_t kSlackBytes = 128 << 10;
  wait_until([&] { return heap_bytes() < heap + kSlackBytes; });
  wait_until([&] { return spill.entries() == files && descriptor_count() == descriptors; });
  CHECK(thread_count() <= threads);
}

TEST_CASE("1,000 contexts end while a job runs, and their handles then throw") {
  const SpillFolder spill;
  const std::int64_t descriptors = descriptor_count();
  const std::int64_t threads = thread_count();
  std::int64_t heap = 0;
  for (int round = 0; round < 1000; ++round) {
    if (round == 100) heap = heap_bytes();
    std::optional<Context> ctx{
        Config{.threads = 1, .workers = round % 100 == 0 ? 1 : 0, .spill_dir = spill.path}};
    const Numbers cached = ctx->range(0, 10).persist(StorageLevel::disk_only);
    const Broadcast<int> shared = ctx->broadcast(1);
    const Faults faults = ctx->faults();
    if (round % 2 == 0) REQUIRE(cached.count() == 10);
    const Count running = count(endless(*ctx));
    ctx.reset();

    REQUIRE(running.ready());
    REQUIRE_THROWS_AS(running.get(), Cancelled);
    running.cancel();
    REQUIRE_THROWS_WITH_AS(cached.count(), doctest::Contains("ended"), Error);
    REQUIRE_THROWS_AS(shared.value(), Error);
    REQUIRE_THROWS_AS(faults.pause(), Error);
    REQUIRE(spill.entries() == 0);
  }
  wait_until([&] { return descriptor_count() <= descriptors && thread_count() <= threads; });
  CHECK(heap_bytes() < heap + (128 << 10));
}

TEST_CASE("a context ends although a frozen worker has data waiting for it") {
  const SpillFolder spill;
  std::optional<Context> ctx{
      Config{.threads = 1, .workers = 2, .worker_timeout = 24h, .spill_dir = spill.path}};
  const std::vector<WorkerInfo> workers = ctx->workers();
  ctx->faults().freeze_worker(workers[0].id);
  const std::string ballast(8 << 20, 'x');  // More than a socket takes.
  const auto job =
      ctx->range(0, 2, 1, 2).async().for_each(with([](std::int64_t, const std::string&) {}, ballast));
  wait_until([&] { return job.progress().finished_tasks >= 1; });
  const Numbers late = endless(*ctx);
  ctx.reset();

  CHECK(job.ready());
  for (const WorkerInfo& worker : workers) CHECK_FALSE(process_exists(worker.pid));
  CHECK(spill.entries() == 0);
  CHECK_THROWS_AS(late.count(), Error);
}

TEST_CASE("a context ends although a slot is stuck, whose thread goes when its function returns") {
  const SpillFolder spill;
  const std::int64_t threads = thread_count();
  std::optional<Context> ctx{Config{.threads = 1, .spill_dir = spill.path}};
  const Gate gate;
  const Count stuck = count(shuffled(visiting(*ctx, 1, gate)));
  gate.await_tasks(1);
  ctx.reset();

  CHECK_THROWS_AS(stuck.get(), Cancelled);
  CHECK(spill.entries() == 0);
  gate.open();
  wait_until([&] { return thread_count() <= threads; });
}

TEST_SUITE_END();

}  // namespace
}  // namespace troupe::test
