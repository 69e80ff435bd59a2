// Caching, checkpoints, broadcasts and accumulators. What needs a fault of its own is in tests/recovery.
#include "harness.hpp"

#include <troupe/actors/engine.hpp>

#include <filesystem>
#include <set>

namespace troupe::test {
namespace {

using Ints = std::vector<int>;
using Counts = std::map<std::string, int>;
using enum StorageLevel;

Rdd<int> one_to_four(int partitions = 2) { return ctx().parallelize(Ints{1, 2, 3, 4}, partitions); }

// Passes its records on, and counts them.
struct Count {
  int operator()(int x) const {
    calls.add(1);
    return x;
  }
  Accumulator<int> calls;
};

struct Scale {
  int operator()(int x) const { return x * factor.value(); }
  Broadcast<int> factor;
};

struct Watched {
  void count(int times) const {
    for (int i = 0; i < times; ++i) CHECK(rdd.count() == 4);
  }

  Accumulator<int> calls = ctx().accumulator(0, "calls");
  Rdd<int> rdd = one_to_four().set_name("the source").map(Count{calls});
};

// A context whose checkpoints are reliable. ctx() is left without a folder.
struct WithCheckpointDir : Watched {
  WithCheckpointDir() { ctx().set_checkpoint_dir(folder.path()); }
  ~WithCheckpointDir() { ctx().engine()->set_checkpoint_folder(""); }
  TempFolder folder;
};

TEST_CASE_FIXTURE(Watched, "every action computes an RDD that is not cached, and cache() computes nothing") {
  count(2);
  CHECK(calls.value() == 8);
  rdd.cache();
  CHECK(calls.value() == 8);
  count(2);
  CHECK(calls.value() == 12);
}

TEST_CASE("every storage level but none computes once, and gives the same records") {
  for (const StorageLevel level :
       {none, disk_only, memory_only, memory_only_ser, memory_and_disk, memory_and_disk_ser, disk_only_2,
        memory_only_2, memory_only_ser_2, memory_and_disk_2, memory_and_disk_ser_2, off_heap}) {
    CAPTURE(level);
    const Watched watched;
    CHECK(watched.rdd.persist(level).storage_level() == level);
    watched.count(1);
    CHECK(watched.rdd.collect() == Ints{1, 2, 3, 4});
    CHECK(watched.calls.value() == (level == none ? 8 : 4));

    const std::vector<std::string> words{"", "short", std::string(300'000, 'x'), "last"};
    const auto views = ctx().parallelize(words, 6).map([](std::string_view word) { return word; });
    views.persist(level);
    for (int pass = 0; pass < 2; ++pass) CHECK(bool{views.collect() == words});
  }
}

TEST_CASE_FIXTURE(Watched, "a partition is cached whole, and computed again after unpersist") {
  CHECK(rdd.cache().first() == 1);
  CHECK(calls.value() == 2);
  count(1);
  CHECK(calls.value() == 4);
  rdd.unpersist();
  count(1);
  CHECK(calls.value() == 8);
}

TEST_CASE_FIXTURE(Watched, "a level cannot change while it is set") {
  rdd.cache().persist();
  count(1);
  CHECK_ERROR(rdd.persist(disk_only), "already persisted as memory_only");
  rdd.unpersist().persist(disk_only);
  count(2);
  CHECK(calls.value() == 8);
}

TEST_CASE_FIXTURE(Watched, "shuffle output is used again") {
  const auto shuffled = rdd.repartition(3);
  CHECK(shuffled.count() == 4);
  CHECK(shuffled.count() == 4);
  CHECK(calls.value() == 4);
}

TEST_CASE_FIXTURE(Watched, "a local checkpoint computes once and cuts the lineage") {
  SUBCASE("when asked for") { rdd.local_checkpoint(); }
  SUBCASE("when there is no checkpoint folder") { rdd.checkpoint(); }
  SUBCASE("when it is cached too") { rdd.cache().local_checkpoint(); }
  CHECK_FALSE(rdd.is_checkpointed());
  count(2);
  rdd.unpersist();
  CHECK(rdd.collect() == Ints{1, 2, 3, 4});
  CHECK(calls.value() == 4);
  CHECK(rdd.is_checkpointed());
  CHECK_FALSE(rdd.checkpoint_file());
  CHECK(rdd.debug_string().find("the source") == std::string::npos);
}

TEST_CASE_FIXTURE(WithCheckpointDir, "a reliable checkpoint is written once, for any context to read") {
  SUBCASE("not cached") {}
  SUBCASE("cached") { rdd.cache(); }
  CHECK_FALSE(rdd.checkpoint().is_checkpointed());
  CHECK_FALSE(rdd.checkpoint_file());
  count(3);
  CHECK(calls.value() == 4);
  CHECK(rdd.is_checkpointed());

  const std::filesystem::path path = rdd.checkpoint_file().value();
  CHECK(path.parent_path().parent_path() == folder.path());
  CHECK(path.filename() == "rdd-" + std::to_string(rdd.id()));
  std::set<std::string> visible;
  for (const auto& entry : std::filesystem::directory_iterator{path})
    if (const std::string name = entry.path().filename(); !name.starts_with('.')) visible.insert(name);
  CHECK(visible == std::set<std::string>{"part-00000", "part-00001"});
  CHECK(calm().checkpoint_file<int>(path).glom().collect() == std::vector<Ints>{{1, 2}, {3, 4}});
}

TEST_CASE_FIXTURE(WithCheckpointDir, "any action writes a checkpoint, and only that cuts the lineage") {
  SUBCASE("on a child") { CHECK(rdd.checkpoint().repartition(3).count() == 4); }
  SUBCASE("that reads one record") { CHECK(rdd.checkpoint().first() == 1); }
  SUBCASE("after earlier ones") {
    CHECK(rdd.cache().count() == 4);
    CHECK(rdd.debug_string().find("the source") != std::string::npos);
    CHECK(rdd.checkpoint().count() == 4);
  }
  CHECK(rdd.is_checkpointed());
  CHECK(rdd.debug_string().find("the source") == std::string::npos);
  CHECK(rdd.collect() == Ints{1, 2, 3, 4});
  CHECK(calls.value() == 4);
}

TEST_CASE_FIXTURE(WithCheckpointDir, "jobs that start together share one checkpoint") {
  rdd.checkpoint();
  for (const auto& job : {rdd.async().count(), rdd.async().count(), rdd.async().count()})
    CHECK(job.get() == 4);
  CHECK(calls.value() == 4);
}

TEST_CASE("a checkpoint folder must be a path") {
  CHECK_ERROR(ctx().set_checkpoint_dir("hdfs://node/checkpoints"), "hdfs://node/checkpoints");
  CHECK_ERROR(ctx().set_checkpoint_dir("/dev/null/checkpoints"), "/dev/null/checkpoints");
}

TEST_CASE("a broadcast is read again after unpersist, and never after destroy") {
  const auto three = ctx().broadcast(3);
  const auto scaled = one_to_four().map(Scale{three});
  CHECK(scaled.collect() == Ints{3, 6, 9, 12});
  three.unpersist();
  CHECK(scaled.collect() == Ints{3, 6, 9, 12});
  CHECK(&three.value() == &three.value());

  three.destroy();
  CHECK_ERROR(three.value(), "destroyed");
  CHECK_ERROR(scaled.collect(), "destroyed");
  CHECK_ERROR(three.destroy(), "destroyed");
}

TEST_CASE("a broadcast holds the value that it was given") {
  Counts animals{{"dog", 1}, {"cat", 2}};
  const auto before = ctx().broadcast(animals);
  before.unpersist();
  animals["pig"] = 1;
  CHECK(ctx().broadcast(animals).value() == Counts{{"cat", 2}, {"dog", 1}, {"pig", 1}});
  CHECK(before.value().size() == 2);
}

TEST_CASE("a scope destroys its own variables, and no others") {
  const auto lasting = ctx().broadcast(2);
  Broadcast<int> factor;
  Accumulator<int> calls;
  {
    const Scope scope = ctx().scope();
    factor = scope.broadcast(5);
    calls = scope.accumulator(0);
    scope.broadcast(1).destroy();
    CHECK(one_to_four().map(Scale{factor}).map(Count{calls}).collect() == Ints{5, 10, 15, 20});
    CHECK(calls.value() == 4);
  }
  CHECK_ERROR(factor.value(), "destroyed");
  CHECK_ERROR(calls.value(), "destroyed");
  CHECK_ERROR(one_to_four().map(Count{calls}).count(), "destroyed");
  CHECK(one_to_four().map(Scale{lasting}).collect() == Ints{2, 4, 6, 8});
}

TEST_CASE("an accumulator adds up what tasks and the driver give it, and its zero once") {
  for (const int zero : {0, 100}) {
    const auto total = ctx().accumulator(zero);
    const auto add = [total](int x) { total.add(x); };
    CHECK(total.value() == zero);
    one_to_four().for_each(add);
    CHECK(total.value() == zero + 10);
    one_to_four().for_each(add);
    CHECK(total.value() == zero + 20);
    total.reset();
    CHECK(total.value() == zero);
    total.add(5);
    one_to_four().for_each(add);
    CHECK(total.value() == zero + 15);
    total.reset();
    ctx().parallelize(Ints(1'000'000, 1), 2).for_each(add);
    CHECK(total.value() == zero + 1'000'000);
  }
}

TEST_CASE("an accumulator merges with any function, in partition order") {
  const auto seen = ctx().accumulator(
      Ints{}, [](Ints& all, const Ints& more) { all.insert(all.end(), more.begin(), more.end()); }, "seen");
  one_to_four(4).for_each([seen](int x) { seen.add({x}); });
  CHECK(seen.value() == Ints{1, 2, 3, 4});
}

TEST_CASE_FIXTURE(Watched, "a failed attempt adds nothing") {
  using Check = void (*)(int);
  CHECK_ERROR(one_to_four(1).map(Count{calls}).for_each(Check{[](int x) {
    if (x == 3) throw std::runtime_error{"always"};
  }}),
              "always");
  CHECK(calls.value() == 0);
  rdd.for_each(Check{[](int x) {
    if (x % 2 == 0 && this_task().attempt() == 0) throw std::runtime_error{"at first"};
  }});
  CHECK(calls.value() == 4);
}

TEST_CASE_FIXTURE(Watched, "an action counts each operator and partition once, however often it reads them") {
  SUBCASE("a sort's sampling pass") { CHECK(rdd.sort_by(std::negate{}).collect() == Ints{4, 3, 2, 1}); }
  SUBCASE("a union with itself") { CHECK(rdd.union_with(rdd).count() == 8); }
  SUBCASE("a product with itself") { CHECK(rdd.cartesian(rdd).count() == 16); }
  SUBCASE("two shuffles") { CHECK(rdd.repartition(2).union_with(rdd.repartition(3)).count() == 8); }
  SUBCASE("a pass to find the indices") { CHECK(rdd.zip_with_index().count() == 4); }
  SUBCASE("two operators") {
    CHECK(rdd.map(Count{calls}).count() == 4);
    calls.add(-4);
  }
  CHECK(calls.value() == 4);
}

TEST_CASE_FIXTURE(Watched, "take counts what it read") {
  CHECK(ctx().parallelize(Ints(10'000, 7), 4).map(Count{calls}).take(3) == Ints{7, 7, 7});
  CHECK(calls.value() >= 3);
  CHECK(calls.value() <= 6);
}

TEST_CASE_FIXTURE(Watched, "only the driver reads an accumulator") {
  CHECK_ERROR(rdd.for_each([total = calls](int) { total.value(); }), "inside a task");
}

}  // namespace
}  // namespace troupe::test
