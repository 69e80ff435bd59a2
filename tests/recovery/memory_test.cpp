// Data that is larger than the memory budget.
#include "harness.hpp"

#include <unistd.h>

#include <thread>

namespace troupe::test {
namespace {

// A key whose hash takes only three values.
struct Clashing {
  Number id;
};

}  // namespace
}  // namespace troupe::test

template <>
struct troupe::Codec<troupe::test::Clashing> {
  static void encode(const test::Clashing& key, Writer& out) { troupe::encode(key.id, out); }
  static test::Clashing decode(Reader& in) { return {troupe::decode<test::Number>(in)}; }
  static std::uint64_t hash(const test::Clashing& key) { return key.id % 3; }
};

namespace troupe::test {
namespace {

using enum StorageLevel;
using Row = std::pair<Number, std::string>;

constexpr Number kRowBytes = 16 << 10;
constexpr Number kRowsPerMiB = kMiB / kRowBytes;

// Bytes that do not compress, and that differ from row to row.
Row make_row(Number key) {
  static const std::string noise = [] {
    std::string bytes(2 * kRowBytes, 0);
    for (std::uint64_t i = 0; char& byte : bytes) byte = static_cast<char>(detail::hash_word(++i));
    return bytes;
  }();
  return {key, noise.substr(key % kRowBytes, kRowBytes)};
}

Number is_sound(const Row& row) { return row == make_row(row.first) ? 1 : 0; }

Rdd<Row> rows(const Context& ctx, Number mebibytes, int partitions) {
  return ctx.range(0, mebibytes * kRowsPerMiB, 1, partitions).map(make_row);
}

std::size_t peak_mebibytes(int pid) { return process_figure(pid, "status", "VmHWM:") / 1024; }

void check_flat_memory(const Context& ctx, std::size_t budget_mebibytes) {
  for (const int pid : worker_pids(ctx)) CHECK(peak_mebibytes(pid) < budget_mebibytes * 5 / 4 + 64);
}

TEST_CASE_FIXTURE(Scene,
                  "the least recently used block is evicted, and recomputed unless it may go to disk") {
  for (const StorageLevel level :
       {memory_only, memory_only_ser, memory_and_disk, memory_and_disk_ser, off_heap}) {
    CAPTURE(level);
    const Context ctx{settings({.memory = 64 * kMiB})};
    const auto total = ctx.accumulator(Number{0});
    const auto third_of_the_budget = [&] {
      constexpr Step kNoteOnce = [](Number x) { return x == 0 ? computed(x) : x; };
      return ctx.range(0, 21 * kRowsPerMiB, 1, 1)
          .map(kNoteOnce)
          .map(Count{total})
          .map(make_row)
          .persist(level);
    };
    const auto is_computed = [](const Rdd<Row>& rdd) {
      const std::size_t before = notes("computed").size();
      CHECK(rdd.map(is_sound).sum() == 21 * kRowsPerMiB);
      return notes("computed").size() > before;
    };
    const std::array kept{third_of_the_budget(), third_of_the_budget(), third_of_the_budget()};
    CHECK(is_computed(kept[0]));
    CHECK(is_computed(kept[1]));
    CHECK_FALSE(is_computed(kept[0]));
    CHECK(spill_files().empty());
    CHECK(is_computed(kept[2]));
    CHECK_FALSE(is_computed(kept[0]));
    const bool stays_in_memory = level == memory_only || level == memory_only_ser;
    CHECK(spill_files().empty() == stays_in_memory);
    CHECK(is_computed(kept[1]) == stays_in_memory);
    CHECK(total.value() == 3 * 21 * kRowsPerMiB);
  }
}

TEST_CASE_FIXTURE(Scene, "a partition that is larger than the budget can be persisted at any level") {
  const Context ctx{settings({.workers = 2, .memory = 16 * kMiB})};
  for (const StorageLevel level : {memory_only, memory_only_ser_2, memory_and_disk_2}) {
    const auto sound = rows(ctx, 100, 1).persist(level).map(is_sound);
    for (int pass = 0; pass < 2; ++pass) CHECK(sound.sum() == 100 * kRowsPerMiB);
  }
  check_flat_memory(ctx, 16);
}

TEST_CASE_FIXTURE(Scene, "keys whose hashes clash stay apart through many spills") {
  const auto sums = [this](bool spilled) {
    const Context ctx{settings({.force_spill = spilled})};
    return ctx.range(0, 10'000, 1, 10)
        .map([](Number x) { return std::pair{Clashing{x % 1000}, x}; })
        .reduce_by_key(std::plus{}, 2)
        .map([](const auto& sum) { return sum.second == 10 * sum.first.id + 45'000 ? sum.first.id : -1; })
        .collect();
  };
  const Numbers in_memory = sums(false);
  CHECK(sorted(in_memory) == first_numbers(1000));
  CHECK(sums(true) == in_memory);
}

TEST_CASE_FIXTURE(Scene, "one key that is larger than the budget is streamed, or refused by name") {
  const Context ctx{settings({.workers = 1, .memory = 16 * kMiB})};
  const std::set<int> pids = worker_pids(ctx);
  constexpr Number kValues = 160 * kRowsPerMiB;
  constexpr auto kUnderOneKey = +[](Number x) { return Row{0, make_row(x).second}; };
  const auto hot = ctx.range(0, kValues, 1, 4).map(kUnderOneKey);
  const auto small = ctx.range(0, 2, 1, 1).map(make_row);

  const auto count_in_order = [](Number, auto& values) {
    Number count = 0;
    for (const std::string& value : values) count += value == make_row(count).second ? 1 : 0;
    return count;
  };
  CHECK(hot.map_groups(count_in_order, 2).collect() == std::vector{NumberPair{0, kValues}});
  CHECK(hot.join(small, 2).count() == kValues);
  CHECK(small.join(hot, 2).count() == kValues);
  CHECK_ERROR(hot.group_by_key(2).count(), "more than the memory budget of 16 MiB");
  CHECK(worker_pids(ctx) == pids);
  check_flat_memory(ctx, 16);
}

TEST_CASE_FIXTURE(Scene, "a large value that a join repeats is kept within the budget") {
  const Context ctx{settings({.workers = 1, .memory = 32 * kMiB})};
  const auto large = ctx.parallelize({Row{0, std::string(kMiB / 4, 'x')}}, 1);
  const auto many = ctx.parallelize(std::vector(1000, Row{0, "small"}), 1);
  for (const auto& joined : {many.join(large), large.join(many)})
    CHECK(joined.persist(memory_and_disk).count() == 1000);
  check_flat_memory(ctx, 32);
}

TEST_CASE_FIXTURE(Scene, "distinct keeps more records than the budget holds") {
  const Context ctx{settings({.workers = 1, .memory = 16 * kMiB})};
  const auto once = rows(ctx, 128, 2);
  CHECK(once.union_with(once).distinct(1).map(is_sound).sum() == 128 * kRowsPerMiB);
  check_flat_memory(ctx, 16);
}

TEST_CASE_FIXTURE(Scene,
                  "sorts make progress beside a full cache, even with a record larger than the budget") {
  const Context ctx{settings({.threads = 8, .workers = 1, .memory = 32 * kMiB})};
  const auto cached = rows(ctx, 32, 32).cache();
  CHECK(cached.count() == 32 * kRowsPerMiB);
  const auto giant =
      ctx.range(-1, 0, 1, 1).map(+[](Number x) { return Row{x, std::string(40 * kMiB, 'x')}; });

  std::vector<Job<Numbers>> sorts;
  for (int i = 0; i < 8; ++i)
    sorts.push_back(
        (i == 0 ? cached.union_with(giant) : cached).sort_by_key(false, 2).keys().async().collect());
  const std::string descriptors = "/proc/" + std::to_string(ctx.workers().front().pid) + "/fd";
  std::ptrdiff_t most_open = 0;
  for (const auto& sort : sorts) {
    while (!sort.wait_for(5ms))
      most_open =
          std::max(most_open, std::ranges::distance(std::filesystem::directory_iterator{descriptors}));
    Numbers expected = first_numbers(32 * kRowsPerMiB);
    std::ranges::reverse(expected);
    if (&sort == &sorts.front()) expected.push_back(-1);
    CHECK(bool{sort.get() == expected});
  }
  CHECK(most_open < 100);
}

TEST_CASE_FIXTURE(Scene, "many map outputs wait for one slow reducer, with flat memory at both ends") {
  const Context ctx{settings({.workers = 3, .memory = 16 * kMiB})};
  constexpr auto kSlowly = +[](const Row& row) {
    if (row.first % 32 == 0) std::this_thread::sleep_for(1ms);
    return is_sound(row);
  };
  CHECK(rows(ctx, 384, 64).partition_by(1).map(kSlowly).sum() == 384 * kRowsPerMiB);
  check_flat_memory(ctx, 16);
}

TEST_CASE_FIXTURE(Scene, "a result that is too large for the driver is an error, and the next job runs") {
  for (const int workers : {0, 1}) {
    const Context ctx{settings({.workers = workers, .max_result = kMiB})};
    for (const int partitions : {1, 16})
      CHECK_ERROR(ctx.range(0, 200'000, 1, partitions).collect(), "max-result");
    CHECK(ctx.range(0, 100'000, 1, 4).collect().size() == 100'000);
  }
  CHECK_ERROR(Context{Config{.memory = 16 * kMiB - 1}}, "16");
}

// Takes one shuffle block, one cached partition and one broadcast of this size from one process to another.
void move_whole_blocks(const Scene& scene, Number mebibytes, std::size_t budget_mebibytes) {
  const Context ctx{scene.settings({.workers = 2, .memory = budget_mebibytes * kMiB})};
  const Number count = mebibytes * kRowsPerMiB;
  const auto measure = [&](const std::string& what, const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    std::string peaks = std::to_string(peak_mebibytes(::getpid()));
    for (const int pid : worker_pids(ctx)) peaks += ", " + std::to_string(peak_mebibytes(pid));
    if (mebibytes > 1024)
      MESSAGE(what, ": ", (std::chrono::steady_clock::now() - start) / 1ms, " ms; peak MiB so far: ", peaks);
  };

  // The worker that has rested longest gets the next task, so the reducer is not where the block is.
  measure("shuffle block",
          [&] { CHECK(rows(ctx, mebibytes, 1).partition_by(1).map(is_sound).sum() == count); });
  measure("cached partition and its replica", [&] {
    const auto sound = rows(ctx, mebibytes, 1).persist(memory_and_disk_2).map(is_sound);
    for (int pass = 0; pass < 2; ++pass) CHECK(sound.sum() == count);
  });
  check_flat_memory(ctx, budget_mebibytes);

  measure("broadcast", [&] {
    std::string bytes;
    bytes.reserve(count * kRowBytes);
    for (Number key = 0; key < count; ++key) bytes += make_row(key).second;
    const auto has_row = [all = ctx.broadcast(std::move(bytes))](Number key) {
      return is_sound({key, all.value().substr(key * kRowBytes, kRowBytes)});
    };
    CHECK(ctx.range(0, count, 1, 1).map(has_row).sum() == count);
  });
}

TEST_CASE_FIXTURE(Scene, "blocks that are larger than the budget travel in bounded chunks") {
  move_whole_blocks(*this, 128, 16);
}

// Needs 11 GiB of memory and 11 GiB of disk: recovery_tests --no-skip --test-case='*5 GiB*'
TEST_CASE_FIXTURE(Scene, "blocks of 5 GiB travel whole" * doctest::skip()) {
  move_whole_blocks(*this, 5 << 10, 256);
}

}  // namespace
}  // namespace troupe::test
