// Stories of the plain Scheduler: news goes in, and orders come out.
#include <troupe/actors/scheduler/scheduler.hpp>

#include <doctest/doctest.h>

#include <numeric>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;
using Launch = order::LaunchTask;
using Status = news::TaskEnded::Status;

constexpr NodeId kAlice = 1;
constexpr NodeId kBob = 2;
constexpr NodeId kCarol = 3;
constexpr DataId kSource = 1;
constexpr DataId kMap = 2;
constexpr DataId kResult = 3;

struct JobShape {
  RoundId round = 1;
  PartitionIndex maps = 0;  // With none, the job has one stage.
  PartitionIndex results = 1;
  int priority = 0;
  StorageLevel level = StorageLevel::none;
  bool is_checkpoint = false;
  Needs needs{};
};

news::RoundSubmitted job(const JobShape& shape) {
  const auto plan = std::make_shared<Plan>();
  plan->id = shape.round;
  plan->steps.reserve(3);
  const auto add = [&](DataId id, StepKind kind, PartitionIndex partitions) {
    Step& step = plan->steps.emplace_back();
    step.id = id;
    step.kind = kind;
    step.partitions = partitions;
    step.needs = shape.needs;
    if (id != kSource) step.inputs = {&step - 1};
  };
  add(kSource, StepKind::records, shape.maps == 0 ? shape.results : shape.maps);
  if (shape.maps != 0) add(kMap, StepKind::shuffle, shape.maps);
  add(kResult, StepKind::result, shape.results);
  plan->steps.front().level = shape.level;
  plan->steps.front().irreplaceable = shape.is_checkpoint;
  std::vector<PartitionIndex> partitions(shape.results);
  std::iota(partitions.begin(), partitions.end(), 0);
  return {shape.round, plan, partitions, shape.priority};
}

news::WorkerJoined joined(NodeId worker, int slots = 1) { return {{worker, "host", 0, slots, 0}}; }

news::TaskEnded finished(const Launch& launch, Duration took = 10ms) {
  news::TaskEnded ended{.worker = launch.worker, .task = launch.task, .digest = 1};
  ended.metrics.run_us = took.count();
  if (launch.plan->steps.front().persisted() && launch.cached.empty())
    ended.stored = {{{kSource, launch.partition}, 1}};
  return ended;
}

struct Orders {
  template <class Kind>
  std::vector<Kind> all() const {
    std::vector<Kind> found;
    for (const Order& order : list) {
      if (const auto* wanted = std::get_if<Kind>(&order)) found.push_back(*wanted);
    }
    return found;
  }
  template <class Kind>
  Kind only() const {
    REQUIRE(all<Kind>().size() == 1);
    return all<Kind>().front();
  }
  template <class Kind>
  bool has() const {
    return !all<Kind>().empty();
  }

  std::vector<Order> list;
};

bool is(const Launch& launch, DataId stage, PartitionIndex partition, NodeId worker) {
  return launch.root->id == stage && launch.partition == partition && launch.worker == worker;
}

// Alice and Bob have one slot each.
class Story {
 public:
  Story() {
    for (const NodeId worker : {kDriver, kAlice, kBob}) tell(joined(worker));
  }

  Orders tell(News news) { return {scheduler_.handle(std::move(news), now_)}; }
  Orders wait(Duration duration) {
    now_ += duration;
    return tell(news::Tick{});
  }
  // The first task goes to Alice, and the second to Bob.
  std::pair<Launch, Launch> start_two(const JobShape& shape) {
    const auto launches = tell(job(shape)).all<Launch>();
    REQUIRE(launches.size() == 2);
    REQUIRE(launches[0].worker == kAlice);
    return {launches[0], launches[1]};
  }
  // Leaves map output 0 with Alice and 1 with Bob, and returns the reducer, which runs on Alice.
  Launch reach_reducer() {
    const auto [alices, bobs] = start_two({.maps = 2});
    tell(finished(alices));
    return tell(finished(bobs)).only<Launch>();
  }

 private:
  Scheduler scheduler_{{.use_workers = true, .wait_for_workers = 60s}};
  Time now_{};
};

news::TaskEnded missed_bobs_output(const Launch& reducer, news::Loss::Kind kind = news::Loss::Kind::missing) {
  return {.worker = reducer.worker,
          .task = reducer.task,
          .status = Status::input_lost,
          .loss = {kind, {kMap, 1}, kBob}};
}

TEST_CASE_FIXTURE(Story, "a success from a worker that was declared lost is ignored") {
  const auto [alices, bobs] = start_two({.maps = 2});
  tell(news::WorkerLost{kBob, "silent"});
  const Launch again = tell(finished(alices)).only<Launch>();
  CHECK(is(again, kMap, 1, kAlice));

  CHECK(tell(finished(bobs)).list.empty());

  const Orders orders = tell(finished(again));
  CHECK(is(orders.only<Launch>(), kResult, 0, kAlice));
  CHECK(orders.only<order::SendLocations>().locations->writers == std::vector{alices.task, again.task});
}

TEST_CASE_FIXTURE(Story, "a success that is delivered twice counts once") {
  const auto [alices, bobs] = start_two({.results = 2});
  news::TaskEnded success = finished(alices);
  success.updates = Block::copy_of("one update");
  tell(success);

  CHECK(tell(success).list.empty());
  CHECK(tell(finished(bobs)).only<order::EndRound>().updates.size() == 1);
}

TEST_CASE_FIXTURE(Story, "losing a worker reruns only the map tasks whose output it held") {
  const Launch reducer = reach_reducer();
  tell(news::WorkerLost{kBob, "killed"});

  const Launch again = tell(missed_bobs_output(reducer, news::Loss::Kind::unreachable)).only<Launch>();

  CHECK(is(again, kMap, 1, kAlice));
  CHECK(is(tell(finished(again)).only<Launch>(), kResult, 0, kAlice));
}

TEST_CASE_FIXTURE(Story, "a worker is not blamed for failing to reach peers that turn out to have died") {
  tell(news::WorkerLost{kBob, "killed"});
  for (NodeId peer = kCarol; peer < kCarol + 5; ++peer) {
    tell(joined(peer));
    std::vector<Launch> reducers;
    for (const Launch& map : tell(job({.round = peer, .maps = 2, .results = 2})).all<Launch>())
      reducers = tell(finished(map)).all<Launch>();
    const auto alices = std::ranges::find(reducers, kAlice, &Launch::worker);
    REQUIRE(alices != reducers.end());

    news::TaskEnded cut_off = missed_bobs_output(*alices, news::Loss::Kind::unreachable);
    cut_off.loss.holder = peer;
    Orders orders = tell(cut_off);
    REQUIRE_FALSE(orders.has<order::RetireWorker>());
    tell(news::WorkerLost{peer, "killed"});
    while (!orders.has<order::EndRound>()) orders = tell(finished(orders.only<Launch>()));
    tell(news::DataReleased{kMap});
  }
}

TEST_CASE_FIXTURE(Story, "a recomputed output that differs from the one that was used fails the job") {
  news::TaskEnded other = finished(tell(missed_bobs_output(reach_reducer())).only<Launch>());
  other.digest = 2;

  const auto end = tell(other).only<order::EndRound>();

  CHECK(end.outcome == Outcome::failed);
  CHECK(end.error.find("gave other records when partition 1") != std::string::npos);
}

TEST_CASE_FIXTURE(Story, "the fourth failure of a task fails its job") {
  Orders orders = tell(job({}));
  for (int attempt = 0; attempt < 4; ++attempt) {
    const Launch launch = orders.only<Launch>();
    CHECK(launch.attempt == attempt);
    orders = tell(news::TaskEnded{launch.worker, launch.task, Status::failed, "no luck"});
  }
  CHECK(orders.only<order::EndRound>().error == "no luck (after 4 attempts)");
}

TEST_CASE_FIXTURE(Story, "the eighth worker that dies under a task fails its job") {
  Orders orders = tell(job({}));
  for (NodeId spare = kCarol; spare < kCarol + 8; ++spare) {
    const Launch launch = orders.only<Launch>();
    tell(joined(spare));
    orders = tell(news::WorkerLost{launch.worker, "killed"});
  }
  CHECK(orders.only<order::EndRound>().error.find("lost 8 workers") != std::string::npos);
}

TEST_CASE_FIXTURE(Story, "a task whose input is lost more than 32 times fails its job") {
  Launch reducer = reach_reducer();
  NodeId holder = kBob;
  const auto lose_input = [&] {
    news::TaskEnded ended = missed_bobs_output(reducer, news::Loss::Kind::damaged);
    ended.loss.holder = holder;
    return tell(ended);
  };
  for (int loss = 0; loss < 32; ++loss) {
    const Launch map = lose_input().only<Launch>();
    holder = map.worker;
    reducer = tell(finished(map)).only<Launch>();
  }
  CHECK(lose_input().only<order::EndRound>().outcome == Outcome::failed);
}

TEST_CASE_FIXTURE(Story, "jobs share a map stage, and one carries on when the other is cancelled") {
  const auto [alices, bobs] = start_two({.round = 1, .maps = 2});
  tell(job({.round = 2, .maps = 2}));
  CHECK_FALSE(tell(finished(alices)).has<Launch>());

  const Launch taken_over = tell(news::RoundAbandoned{1}).only<Launch>();

  CHECK(is(taken_over, kMap, 1, kAlice));
  CHECK(taken_over.plan->id == 2);
}

TEST_CASE_FIXTURE(Story, "a free slot goes to the job that has the fewest") {
  const auto [alices, bobs] = start_two({.round = 1, .results = 10});
  tell(job({.round = 2, .results = 10}));

  CHECK(tell(finished(alices)).only<Launch>().plan->id == 2);
  CHECK(tell(finished(bobs)).only<Launch>().plan->id == 1);
}

TEST_CASE_FIXTURE(Story, "a job with a higher priority takes every free slot") {
  const auto [alices, bobs] = start_two({.round = 1, .results = 10});
  tell(job({.round = 2, .results = 10, .priority = 1}));

  CHECK(tell(finished(alices)).only<Launch>().plan->id == 2);
  CHECK(tell(finished(bobs)).only<Launch>().plan->id == 2);
}

TEST_CASE_FIXTURE(Story, "a task waits for the worker that has its cached block, but not for long") {
  JobShape cached{.results = 4, .level = StorageLevel::memory_only};
  const auto [alices, bobs] = start_two(cached);
  tell(finished(tell(finished(tell(finished(alices)).only<Launch>())).only<Launch>()));
  tell(finished(bobs));

  cached.round = 2;
  const auto [alices_next, bobs_next] = start_two(cached);
  CHECK(bobs_next.partition == 1);
  CHECK_FALSE(tell(finished(bobs_next)).has<Launch>());
  CHECK(is(tell(finished(alices_next)).only<Launch>(), kResult, 2, kAlice));

  CHECK_FALSE(wait(99ms).has<Launch>());
  const Launch stolen = wait(2ms).only<Launch>();
  CHECK(is(stolen, kResult, 3, kBob));
  CHECK(stolen.cached.at(0).holder == kAlice);
}

TEST_CASE_FIXTURE(Story, "tiny tasks go in rows, and a follower that is held up comes back as it left") {
  const Launch alices = start_two({.results = 100}).first;
  const auto row = tell(finished(alices, 5us)).all<Launch>();
  REQUIRE(row.size() == 2);
  CHECK((row[0].is_followed && !row[1].is_followed && row[1].slot == row[0].slot));

  CHECK(wait(50ms).only<order::RecallFollowers>().worker == kAlice);
  CHECK(tell(news::TaskEnded{kAlice, row[1].task, Status::returned}).list.empty());

  std::deque<Launch> running{row[0]};
  while (running.front().partition != row[1].partition) {
    for (const Launch& next : tell(finished(running.front())).all<Launch>()) running.push_back(next);
    running.pop_front();
    REQUIRE_FALSE(running.empty());
  }
  CHECK(running.front().attempt == 0);
}

TEST_CASE_FIXTURE(Story, "a frozen worker's followers are launched elsewhere") {
  const auto [alices, bobs] = start_two({.results = 100});
  const Launch follower = tell(finished(alices, 5us)).all<Launch>().back();

  CHECK(wait(500ms).only<order::CancelTask>().task == follower.task);
  Launch next = bobs;
  while (next.partition != follower.partition) next = tell(finished(next)).only<Launch>();
  CHECK(next.worker == kBob);
}

TEST_CASE_FIXTURE(Story, "a row counts as one slot when jobs share them") {
  tell(joined(kCarol));
  const auto tiny = tell(job({.round = 1, .results = 100})).all<Launch>();
  REQUIRE(tell(finished(tiny[0], 5us)).all<Launch>().size() == 2);
  tell(job({.round = 2, .results = 100}));
  const Launch long_one = tell(finished(tiny[1])).only<Launch>();
  REQUIRE(long_one.plan->id == 2);

  CHECK(tell(finished(tiny[2])).only<Launch>().plan->id == 1);
}

TEST_CASE_FIXTURE(Story, "tasks go one by one if they take long or may have side effects") {
  SUBCASE("long") {
    CHECK(tell(finished(start_two({.results = 100}).first, 1001us)).all<Launch>().size() == 1);
  }
  SUBCASE("side effects") {
    const Launch first = start_two({.results = 100, .needs = {.one_copy = true}}).first;
    CHECK(tell(finished(first, 5us)).all<Launch>().size() == 1);
  }
}

TEST_CASE_FIXTURE(Story, "a straggler gets a second copy, and the slower one's output is dropped") {
  const auto [alices, bobs] = start_two({.maps = 2});
  tell(finished(alices));
  CHECK_FALSE(wait(499ms).has<Launch>());
  const Launch copy = wait(2ms).only<Launch>();
  CHECK(is(copy, kMap, 1, kAlice));

  const Orders orders = tell(finished(copy));
  CHECK(orders.only<order::CancelTask>().task == bobs.task);
  CHECK(is(orders.only<Launch>(), kResult, 0, kAlice));

  const Orders late = tell(finished(bobs));
  CHECK(late.only<order::DropBlocks>().key == BlockKey{kMap, 1, bobs.task});
  CHECK_FALSE(late.has<Launch>());
}

TEST_CASE_FIXTURE(Story, "a straggler that may have side effects gets no second copy") {
  tell(finished(start_two({.results = 2, .needs = {.one_copy = true}}).first));

  CHECK_FALSE(wait(1h).has<Launch>());
}

TEST_CASE_FIXTURE(Story, "a job waits for its replicas, and a lost replica is made again") {
  const Launch launch = tell(job({.level = StorageLevel::memory_only_2})).only<Launch>();
  const Orders stored = tell(finished(launch));
  CHECK_FALSE(stored.has<order::EndRound>());
  CHECK(tell(news::BlockCopied{stored.only<order::CopyBlock>().copy, true}).has<order::EndRound>());
  tell(joined(kCarol));

  const auto mending = tell(news::WorkerLost{kAlice, "killed"}).only<order::CopyBlock>();

  CHECK(mending.from == kBob);
  CHECK(mending.to == kCarol);
}

TEST_CASE_FIXTURE(Story, "a part of a local checkpoint that is lost before it has a replica is made again") {
  const Launch launch =
      tell(job({.level = StorageLevel::memory_and_disk_2, .is_checkpoint = true})).only<Launch>();
  const auto copy = tell(finished(launch)).only<order::CopyBlock>();
  tell(news::WorkerLost{kAlice, "killed"});

  const Orders orders = tell(news::BlockCopied{copy.copy, false});

  CHECK_FALSE(orders.has<order::EndRound>());
  CHECK(is(orders.only<Launch>(), kResult, 0, kBob));
}

TEST_CASE_FIXTURE(Story, "a worker that leaves hands over its blocks first, and nothing is run again") {
  const Launch reducer = reach_reducer();
  const Orders leaving = tell(news::WorkerLeaving{kBob});
  const auto copy = leaving.only<order::CopyBlock>();
  CHECK(copy.to == kAlice);
  CHECK_FALSE(leaving.has<order::RetireWorker>());

  CHECK(tell(news::BlockCopied{copy.copy, true}).only<order::RetireWorker>().handed_over);

  const Orders orders = tell(missed_bobs_output(reducer, news::Loss::Kind::unreachable));
  CHECK(is(orders.only<Launch>(), kResult, 0, kAlice));
  CHECK(orders.only<order::SendLocations>().locations->holders == std::vector{kAlice, kAlice});
}

TEST_CASE_FIXTURE(Story, "with no worker left, a job waits for the stated time") {
  start_two({.results = 2});
  tell(news::WorkerLost{kAlice, "killed"});
  tell(news::WorkerLost{kBob, "killed"});
  wait(1ms);
  CHECK_FALSE(wait(59s).has<order::EndRound>());

  SUBCASE("and carries on if one joins") { CHECK(tell(joined(kCarol, 2)).all<Launch>().size() == 2); }
  SUBCASE("and then fails") {
    CHECK(wait(1s).only<order::EndRound>().error.starts_with("there is no worker left"));
  }
}

TEST_CASE("with no workers, a shuffle goes once two later ones stand between it and every handle") {
  constexpr DataId kHeld = 3;
  constexpr DataId kLast = 9;
  const auto plan = std::make_shared<Plan>();
  plan->steps.resize(kLast);
  for (DataId id = 1; Step & step : plan->steps) {
    step.id = id++;
    step.partitions = 1;
    step.kind = step.id == kLast ? StepKind::result : StepKind::shuffle;
    step.held = step.id == kHeld || step.id == kLast;
    if (step.id > 1) step.inputs = {&step - 1};
  }
  const auto dropped_with = [&](bool use_workers) {
    Scheduler scheduler{{.use_workers = use_workers}};
    Orders orders{scheduler.handle(joined(kDriver), {})};
    if (use_workers) orders = {scheduler.handle(joined(kAlice), {})};
    orders = {scheduler.handle(news::RoundSubmitted{1, plan, {0}}, {})};
    std::vector<DataId> dropped;
    while (orders.has<Launch>()) {
      orders = {scheduler.handle(finished(orders.only<Launch>()), {})};
      for (const auto& drop : orders.all<order::DropBlocks>()) dropped.push_back(drop.key.data);
    }
    CHECK(orders.only<order::EndRound>().outcome == Outcome::succeeded);
    return dropped;
  };

  CHECK(dropped_with(false) == std::vector<DataId>{1, 4, 5, 6});
  CHECK(dropped_with(true).empty());
}

}  // namespace
}  // namespace troupe::detail
