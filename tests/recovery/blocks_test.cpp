// Where cached partitions, checkpoints and broadcasts are kept, and what happens when they are lost or
// damaged.
#include "harness.hpp"

#include <unistd.h>

namespace troupe::test {
namespace {

// Notes each time that it is copied or decoded.
class Parcel {
 public:
  explicit Parcel(Numbers numbers) : numbers_{std::move(numbers)} {}
  Parcel(const Parcel& other) : numbers_{other.numbers_} { note("copied"); }
  Parcel(Parcel&&) noexcept = default;
  Parcel& operator=(Parcel&&) noexcept = default;
  const Numbers& numbers() const { return numbers_; }

 private:
  Numbers numbers_;
};

}  // namespace
}  // namespace troupe::test

template <>
struct troupe::Codec<troupe::test::Parcel> {
  static void encode(const test::Parcel& parcel, Writer& out) { troupe::encode(parcel.numbers(), out); }
  static test::Parcel decode(Reader& in) {
    test::Parcel parcel{troupe::decode<test::Numbers>(in)};
    test::note("decoded");
    return parcel;
  }
};

namespace troupe::test {
namespace {

namespace fs = std::filesystem;
using enum StorageLevel;

constexpr Number kTableSize = 500'000;

struct LookUp {
  Number operator()(Number x) const { return table.value().numbers().at(x); }
  Broadcast<Parcel> table;
};

void flip_a_byte(const fs::path& path) {
  std::fstream file{path, std::ios::in | std::ios::out | std::ios::binary};
  const auto middle = static_cast<std::streamoff>(fs::file_size(path) / 2);
  const int byte = file.seekg(middle).get();
  file.seekp(middle).put(static_cast<char>(byte ^ 0x10));
}

TEST_CASE_FIXTURE(Scene, "each level keeps objects, bytes or a file, and reading copies nothing") {
  const Context ctx{settings({})};
  for (const StorageLevel level :
       {memory_only, memory_and_disk, memory_only_ser, memory_and_disk_ser, off_heap, disk_only}) {
    CAPTURE(level);
    const auto sizes = ctx.range(0, 3, 1, 1)
                           .map([](Number x) { return Parcel{first_numbers(computed(x))}; })
                           .persist(level)
                           .map([](const Parcel& parcel) -> Number { return std::ssize(parcel.numbers()); });
    CHECK(sizes.collect() == first_numbers(3));
    const auto before = std::pair{notes("computed").size(), notes("decoded").size()};
    CHECK(sizes.collect() == first_numbers(3));
    CHECK(notes("computed").size() == before.first);
    CHECK(notes("decoded").size() - before.second ==
          (level == memory_only || level == memory_and_disk ? 0 : 3));
    CHECK(spill_files().size() == (level == disk_only ? 1 : 0));
  }
  CHECK(notes("copied").empty());
}

TEST_CASE_FIXTURE(Scene, "a level with a replica loses nothing with a worker, again and again") {
  const Context ctx{settings({.workers = 2})};
  for (const StorageLevel level : {disk_only_2, memory_only_2, memory_only_ser_2, memory_and_disk_2,
                                   memory_and_disk_ser_2, memory_only}) {
    CAPTURE(level);
    REQUIRE(eventually([&] { return ctx.workers().size() == 2; }));
    const auto kept = ctx.range(0, 8, 1, 4).map(computed).persist(level);
    CHECK(kept.count() == 8);
    const std::size_t calls = notes("computed").size();
    ctx.faults().kill_worker(worker_with_pid(ctx, notes("computed").back()));
    CHECK(kept.collect() == first_numbers(8));
    CHECK((notes("computed").size() == calls) == (level != memory_only));
  }
}

TEST_CASE_FIXTURE(Scene, "tasks go to their cached blocks, and fetch them when that worker is busy") {
  const Context ctx{settings({.threads = 1, .workers = 3})};
  const auto kept = ctx.range(0, 1, 1, 1).map(computed).cache();
  const auto readers = kept.map(Step{[](Number) -> Number { return ::getpid(); }});
  const Numbers holder = readers.collect();
  for (int job = 0; job < 5; ++job) CHECK(readers.collect() == holder);

  const auto busy = kept.map(held_at_zero).async().collect();
  await_note("held");
  CHECK(readers.collect() != holder);
  CHECK(notes("computed").size() == 1);
  note("go");
  CHECK(busy.get() == Numbers{0});
}

TEST_CASE_FIXTURE(Scene, "a local checkpoint outlives every worker that made it") {
  int workers = 0;
  SUBCASE("one worker") { workers = 1; }
  SUBCASE("three workers") { workers = 3; }
  const Context ctx{settings({.workers = workers})};
  const auto kept = ctx.range(0, 12, 1, 6).map(computed).local_checkpoint();
  CHECK(kept.count() == 12);
  const std::size_t calls = notes("computed").size();
  for (const WorkerInfo& worker : ctx.workers()) ctx.faults().kill_worker(worker.id);
  CHECK(kept.collect() == first_numbers(12));
  CHECK(notes("computed").size() == calls);
}

TEST_CASE_FIXTURE(Scene, "a damaged local checkpoint is read from its other copy, or is an error") {
  const Context ctx{settings({.workers = 2, .force_spill = true})};
  for (const WorkerInfo& worker : ctx.workers()) {
    const auto kept = ctx.range(0, 1000, 1, 1).local_checkpoint();
    CHECK(kept.count() == 1000);
    ctx.faults().corrupt_block(worker.id);
    CHECK(kept.collect() == first_numbers(1000));
  }
  REQUIRE(eventually([this] { return spill_files().empty(); }));

  const auto kept = ctx.range(0, 1000, 1, 1).local_checkpoint();
  CHECK(kept.count() == 1000);
  for (const fs::path& file : spill_files()) flip_a_byte(file);
  CHECK_ERROR(kept.collect(), "part 0 of this local checkpoint is lost or damaged in every copy");
}

TEST_CASE_FIXTURE(Scene, "a damaged reliable checkpoint is an error that names the part") {
  const Context ctx{settings({.workers = 1})};
  ctx.set_checkpoint_dir(folder / "checkpoints");
  const auto kept = ctx.range(0, 30'000, 1, 3).checkpoint();
  CHECK(kept.count() == 30'000);
  ctx.faults().kill_worker(ctx.workers().front().id);
  CHECK(bool{kept.collect() == first_numbers(30'000)});

  const std::string path = kept.checkpoint_file().value();
  CHECK_ERROR(ctx.checkpoint_file<double>(path).count(), "holds records of type");
  const std::string part = path + "/part-00002";
  SUBCASE("deleted") { fs::remove(part); }
  SUBCASE("cut short") { fs::resize_file(part, fs::file_size(part) - 8 * sizeof(Number)); }
  SUBCASE("changed") { flip_a_byte(part); }
  CHECK_ERROR(kept.collect(), "part-00002");
  CHECK_ERROR(ctx.checkpoint_file<Number>(path).collect(), "part-00002");
}

TEST_CASE_FIXTURE(Scene, "a flipped byte in a shuffle or cache block never reaches a function") {
  static constexpr Step kCheck = [](Number x) {
    if (x < 0 || x >= 4000 || x % 100 != 0) note("wrong");
    return x;
  };
  for (const int workers : {0, 2}) {
    const Context ctx{settings({.workers = workers})};
    const auto source = [&] { return ctx.range(0, 4000, 100, 4).map(computed); };
    const auto check_mended = [&](const Rdd<Number>& kept) {
      const Numbers calm = kept.collect();
      const std::size_t calls = notes("computed").size();
      ctx.faults().corrupt_block(workers == 0 ? 0 : worker_with_pid(ctx, notes("computed").back()));
      CHECK(kept.map(kCheck).collect() == calm);
      CHECK(notes("computed").size() > calls);
    };
    check_mended(source().repartition(3));
    for (const StorageLevel level : {memory_only, off_heap, disk_only}) check_mended(source().persist(level));
  }
  CHECK(notes("wrong").empty());
}

TEST_CASE_FIXTURE(Scene, "damage that another process finds costs that partition alone") {
  const Context ctx{settings({.workers = 1})};
  const auto kept = ctx.range(0, 4, 1, 4).map(computed).cache();
  CHECK(kept.count() == 4);
  ctx.faults().corrupt_block(ctx.workers().front().id);
  CHECK(kept.run_partition_here(3) == Numbers{3});
  CHECK(kept.collect() == first_numbers(4));
  CHECK(notes("computed").size() == 5);
}

TEST_CASE_FIXTURE(Scene, "damage to the only copy of parallelized values is an error") {
  const Context ctx{settings({.force_spill = true})};
  const auto given = ctx.parallelize(first_numbers(1000));
  CHECK(given.count() == 1000);
  for (const fs::path& file : spill_files()) flip_a_byte(file);
  CHECK_ERROR(given.collect(), "does not match its checksum");
}

TEST_CASE_FIXTURE(Scene, "a job survives damage to every spill file, even of a task that is still writing") {
  const Context ctx{settings({.workers = 2, .force_spill = true})};
  const auto kept = ctx.range(-100'000, 1, 1, 1).cache();
  const auto job = kept.map(held_at_zero).cache().repartition(3).async().collect();
  await_note("held");
  REQUIRE(spill_files().size() == 2);
  for (const fs::path& file : spill_files()) flip_a_byte(file);
  note("go");
  CHECK(bool{sorted(job.get()) == ctx.range(-100'000, 1).collect()});
  CHECK(repeated_tasks(job.report()) > 0);
}

TEST_CASE_FIXTURE(Scene, "a broadcast is decoded once in each worker, and again only after unpersist") {
  const Context ctx{settings({.threads = 2, .workers = 3})};
  const auto table = ctx.broadcast(Parcel{first_numbers(kTableSize)});
  const auto found = ctx.range(0, 24, 1, 24).map(LookUp{table});
  found.for_each(computed);  // No copy overtakes these tasks, so each worker reads the table.
  CHECK(found.collect() == first_numbers(24));
  const std::vector<int> decoders = notes("decoded");
  CHECK(decoders.size() == 3);
  CHECK(std::set(decoders.begin(), decoders.end()) == worker_pids(ctx));

  table.unpersist();
  CHECK(found.collect() == first_numbers(24));
  CHECK(notes("decoded").size() > 3);
  CHECK(notes("copied").empty());
}

TEST_CASE_FIXTURE(Scene, "a new worker takes a broadcast from another, or from the driver if that fails") {
  // With every block on disk, serving one shows as reading.
  const Context ctx{settings({.workers = 1, .force_spill = true})};
  const auto table = ctx.broadcast(Parcel{first_numbers(kTableSize)});
  const auto found = ctx.range(0, 2, 1, 2).map(LookUp{table});
  CHECK(found.collect() == first_numbers(2));
  const WorkerInfo first = ctx.workers().front();
  const auto read_by_first = [&] { return process_figure(first.pid, "io", "rchar:"); };
  const std::size_t before = read_by_first();

  SUBCASE("a sound copy") {
    ctx.faults().add_worker();
    found.for_each(computed);
    CHECK(read_by_first() - before > kTableSize);
  }
  SUBCASE("a damaged copy") {
    ctx.faults().corrupt_block(first.id);
    ctx.faults().add_worker();
  }
  SUBCASE("damage to the driver's encoded copy") {
    for (const fs::path& file : spill_files()) flip_a_byte(file);
    ctx.faults().kill_worker(first.id);
  }
  found.for_each(computed);
  CHECK(notes("decoded").size() >= 2);
  CHECK(bool{ctx.range(0, kTableSize, 1, 2).map(LookUp{table}).collect() == first_numbers(kTableSize)});
}

TEST_CASE_FIXTURE(Scene, "blocks and files go with their last handle, and the rest with the context") {
  for (const int workers : {0, 2}) {
    std::optional<Context> ctx{settings({.workers = workers, .force_spill = true})};
    const auto is_clean = [this] { return spill_files().empty(); };
    const auto numbers = [&] { return ctx->range(0, 1000, 1, 4); };
    const auto check_freed = [&](const std::function<Rdd<Number>()>& make) {
      std::optional child = make().map(Step{[](Number x) { return x; }});
      CHECK(child->count() == 1000);
      CHECK_FALSE(is_clean());
      child.reset();
      REQUIRE(eventually(is_clean));
    };
    check_freed([&] { return numbers().repartition(3); });
    check_freed([&] { return numbers().persist(disk_only_2); });
    check_freed([&] { return numbers().repartition(3).local_checkpoint(); });
    check_freed([&] { return ctx->parallelize(first_numbers(1000)); });
    {
      const Scope scope = ctx->scope();
      CHECK(numbers().map(LookUp{scope.broadcast(Parcel{first_numbers(1000)})}).count() == 1000);
    }
    CHECK(eventually(is_clean));

    const auto kept = numbers().cache();
    CHECK(kept.count() == 1000);
    kept.unpersist();
    CHECK(eventually(is_clean));
    CHECK(kept.cache().count() == 1000);
    ctx.reset();
    CHECK(folder.names("spill").empty());
    CHECK_ERROR(kept.count(), "after its Context had ended");
  }
}

}  // namespace
}  // namespace troupe::test
