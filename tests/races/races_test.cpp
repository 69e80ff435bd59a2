// Several threads at once on each structure that the engine's threads share.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <troupe/actors/jobs/job_state.hpp>
#include <troupe/actors/worker/block_store.hpp>
#include <troupe/shuffle/run.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <latch>
#include <semaphore>
#include <thread>

namespace troupe::detail {
namespace {

constexpr int kThreads = 4;

// Calls step(thread, round) for each round on each thread. A step says whether what it saw was right: an
// assertion of its own would synchronise the threads, and so hide races.
void hammer(int rounds, const std::function<bool(int thread, int round)>& step) {
  std::array<int, kThreads> wrong{};
  std::latch start{kThreads};
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      for (int round = 0; round < rounds; ++round) wrong[thread] += step(thread, round) ? 0 : 1;
    });
  }
  threads.clear();
  CHECK(wrong == std::array<int, kThreads>{});
}

// A budget that holds about eight of its runs.
struct SmallStorage {
  static constexpr std::size_t kSize = 100'000;

  SmallStorage() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    storage->pool = std::make_shared<MemoryPool>(kMiB);
    storage->disk = make_folder_disk(folder);
  }
  ~SmallStorage() {
    CHECK(storage->pool->used() == 0);
    CHECK(storage->disk_bytes == 0);
    CHECK(std::filesystem::remove(folder));
  }

  std::shared_ptr<Run> run_of(char letter, const std::shared_ptr<SpillFile>& file) const {
    const Buffer bytes = storage->pool->allocate(kSize);
    std::fill_n(bytes.data(), kSize, letter);
    return Run::make(bytes.share(), {{0, 1, kSize / 2}, {1, 1, kSize}}, {}, file);
  }
  static bool holds(const Run& run, char letter) {
    return run.read(1).bytes.view() == std::string(kSize / 2, letter);
  }

  std::string folder = std::filesystem::temp_directory_path() / "troupe-test-XXXXXX";
  std::shared_ptr<Storage> storage = std::make_shared<Storage>();
};

class Semaphore final : public Signal {
 public:
  void wait() override { count_.acquire(); }
  void notify() override { count_.release(); }

 private:
  std::counting_semaphore<> count_{0};
};

TEST_CASE_FIXTURE(SmallStorage, "the pool never lends the same pages twice") {
  MemoryPool& pool = *storage->pool;
  hammer(500, [&](int thread, int round) {
    const Buffer buffer = pool.allocate(std::size_t{16} << (10 + round % 5));
    std::fill_n(buffer.data(), 256, static_cast<char>(thread));
    const Charge charge = pool.charge(static_cast<std::size_t>(round) * 1000);
    if (round % 50 == thread) pool.trim();
    return pool.used() >= buffer.size() && std::count(buffer.data(), buffer.data() + 256, thread) == 256;
  });
}

TEST_CASE_FIXTURE(SmallStorage, "runs are read, evicted and dropped at once") {
  const auto file = std::make_shared<SpillFile>(storage);
  for (int pass = 0; pass < 10; ++pass) {
    Runs shared;
    for (char letter = 0; letter < 6; ++letter) shared.push_back(run_of(letter, file));
    hammer(24, [&](int thread, int round) {
      const auto own = run_of('x', file);
      const auto ballast = storage->pool->charge(static_cast<std::size_t>(round) * 20'000);
      const int index = (thread + round) % 6;
      if (round % 4 == 0) shared[index]->mark_used();
      return holds(*shared[index], static_cast<char>(index)) && holds(*own, 'x');
    });
  }
  CHECK(storage->disk_bytes > 0);
}

TEST_CASE_FIXTURE(SmallStorage, "blocks are stored, found, forgotten and removed at once") {
  BlockStore store;
  hammer(300, [&](int thread, int round) {
    const BlockKey key{static_cast<DataId>(1 + round % 3), static_cast<PartitionIndex>((thread + round) % 5)};
    const auto letter = static_cast<char>(key.partition);
    Runs runs;
    if (const auto block = store.find(key); !block || !block->append_encoded(runs)) {
      runs = {run_of(letter, std::make_shared<SpillFile>(storage))};
      store.put(key, std::make_shared<StoredBlock>(
                         storage, BlockKind::cached, KeptPartition{nullptr, runs},
                         round % 2 == 0 ? Residence::memory : Residence::memory_then_disk));
    }
    if (round % 40 == thread) store.remove(key.data, false);
    return holds(*runs.at(0), letter);
  });
  store.close();
}

TEST_CASE("one thread at a time holds a block's claim") {
  BlockStore store;
  int computed = 0;
  hammer(500, [&](int /*thread*/, int /*round*/) {
    const auto signal = std::make_shared<Semaphore>();
    while (!store.claim({1, 0}, signal)) signal->wait();
    ++computed;
    store.end_claim({1, 0});
    return true;
  });
  CHECK(computed == 500 * kThreads);
}

TEST_CASE("a job has one outcome, and each callback runs once") {
  constexpr int kJobs = 500;
  std::vector<JobState> jobs(kJobs);
  std::vector<std::array<int, kThreads>> calls(kJobs);
  std::vector<std::array<int, kThreads>> seen(kJobs);
  for (JobState& job : jobs) job.set_canceller([&job] { job.finish(std::make_shared<int>(-1), nullptr); });

  hammer(kJobs, [&](int thread, int round) {
    JobState& job = jobs[round];
    job.on_done([&calls, thread, round] { ++calls[round][thread]; });
    job.record({{}, event::TaskStarted{}});
    if (thread == round % kThreads) job.finish(std::make_shared<int>(thread), nullptr);
    if (thread == round % 7) job.cancel();
    seen[round][thread] = *std::static_pointer_cast<int>(job.get());
    return job.ready() && job.progress().running_tasks > 0 && job.report().stages.size() == 1;
  });
  for (int job = 0; job < kJobs; ++job) {
    REQUIRE(std::ranges::count(calls[job], 1) == kThreads);
    REQUIRE(std::ranges::count(seen[job], seen[job][0]) == kThreads);
  }
}

TEST_CASE("work lent to a job's waiter runs on its thread") {
  for (int round = 0; round < 100; ++round) {
    JobState job;
    std::thread::id ran_on;
    const std::jthread task{[&] {
      job.run_on_waiter([&] { ran_on = std::this_thread::get_id(); });
      job.finish(nullptr, nullptr);
    }};
    job.get();
    REQUIRE(ran_on == std::this_thread::get_id());
  }
}

}  // namespace
}  // namespace troupe::detail
