// Tests that change networks and mounts, and so run only under in_namespaces.sh.
#include "harness.hpp"

#include <list>

namespace troupe::test {
namespace {

struct Isolated : Scene {
  Isolated() { REQUIRE_MESSAGE(std::getenv("RECOVERY_ISOLATED"), "run this test with in_namespaces.sh"); }
};

void shell(const std::string& script) { run({"sh", "-ec", script}); }

// A worker on a network of its own, with a cable to the switch.
class Host {
 public:
  Host(int number, Strings join_command)
      : name_{"host" + std::to_string(number)}, command_{std::move(join_command)} {
    shell("h=" + name_ + "; n=" + std::to_string(number) + R"(
      ip netns add $h
      ip link add $h up master switch type veth peer name cable netns $h
      ip -n $h address add 192.0.2.$n/24 dev cable
      ip -n $h link set cable up)");
    command_.insert(command_.begin(), {"ip", "netns", "exec", name_});
    start();
  }
  ~Host() {
    worker.reset();
    shell("ip link delete " + name_ + "; ip netns delete " + name_);
  }

  void start() { worker.emplace(command_); }
  // Silently drops all packets from and to these addresses.
  void cut_off_from(const std::string& addresses) const {
    nft("add table ip cut; add chain ip cut in { type filter hook input priority 0; }; "
        "add chain ip cut out { type filter hook postrouting priority 0; }; "
        "add rule ip cut in ip saddr " +
        addresses + " drop; add rule ip cut out ip daddr " + addresses + " drop");
  }
  // With small packets and a long queue, none is dropped, so no connection stalls in a retransmission.
  void slow_down() const {
    shell("ip -n " + name_ + " link set cable gso_max_size 2000; tc -n " + name_ +
          " qdisc add dev cable root tbf rate 1mbit burst 16k limit 1m");
  }
  void heal() const { nft("delete table ip cut"); }

  std::optional<Child> worker;

 private:
  void nft(const std::string& commands) const { run({"ip", "netns", "exec", name_, "nft", commands}); }

  std::string name_;
  Strings command_;
};

TEST_SUITE_BEGIN("namespaces" * doctest::skip());

TEST_CASE_FIXTURE(Isolated, "a worker that is cut off mid-shuffle does not change the answer") {
  const auto deal = [](const Context& ctx) { return ctx.range(0, 300'000, 1, 6).repartition(6); };
  const Numbers calm = deal(Context{settings({})}).collect();

  shell("ip address replace 192.0.2.100/24 dev switch");
  const std::string address = "192.0.2.100:7077";
  const std::string keys = keygen();
  std::list<Host> hosts;
  for (int number = 1; number <= 3; ++number) hosts.emplace_back(number, join_command(address));
  Host& victim = hosts.front();
  const auto start_job = [&](std::chrono::milliseconds timeout) {
    Context ctx{
        settings({.listen = address, .min_workers = 3, .credentials = keys, .worker_timeout = timeout})};
    ctx.faults().pause();
    const auto job = deal(ctx).async().collect();
    run_tasks(ctx, job, 6 + 1);
    return std::pair{std::move(ctx), job};
  };

  SUBCASE("healed before it is given up") {
    const auto [ctx, job] = start_job(1min);
    victim.cut_off_from("192.0.2.0/24");
    ctx.faults().resume();
    CHECK_FALSE(job.wait_for(300ms));
    victim.heal();
    CHECK(bool{job.get() == calm});
    CHECK(ctx.workers().size() == 3);
    CHECK(job.report().stages.front().tasks == 6);
  }
  SUBCASE("healed after it was given up") {
    const auto [ctx, job] = start_job(kShortTimeout);
    victim.cut_off_from("192.0.2.0/24");
    ctx.faults().resume();
    CHECK(victim.worker->wait() == 1);
    victim.heal();
    victim.start();
    CHECK(bool{job.get() == calm});
    CHECK(job.report().stages.front().tasks > 6);
    CHECK(eventually([&, &driver = ctx] { return worker_pids(driver).contains(victim.worker->pid()); }));
    CHECK(bool{deal(ctx).collect() == calm});
  }
  SUBCASE("only slowed, so that its link is full for longer than the timeout") {
    const auto [ctx, job] = start_job(kShortTimeout);
    victim.slow_down();
    ctx.faults().resume();
    CHECK(bool{job.get() == calm});
    CHECK(ctx.workers().size() == 3);
  }
  SUBCASE("from its peers but not from the driver, and never healed") {
    const auto [ctx, job] = start_job(kShortTimeout);
    victim.cut_off_from("192.0.2.2-192.0.2.3");
    ctx.faults().resume();
    CHECK(bool{job.get() == calm});
    for (const Host& peer : hosts | std::views::drop(1)) CHECK(worker_pids(ctx).contains(peer.worker->pid()));
  }
}

TEST_CASE_FIXTURE(Isolated, "a path that the worker does not share is an error, and nothing is published") {
  const std::string input = folder.write("private/input", "a line\n");
  const Context ctx{settings({.listen = "127.0.0.1:0", .min_workers = 0, .credentials = keygen()})};
  Strings command = join_command(ctx.listen_address());
  command.insert(command.begin(), {"unshare", "--mount", "sh", "-c",
                                   R"(mount -t tmpfs none "$0" && exec "$@")", folder / "private"});
  const Child worker{command};

  CHECK_ERROR(ctx.range(0, 4, 1, 2).save_as_text_file(folder / "private/out"),
              "storage that all nodes share");
  CHECK_ERROR(ctx.text_file(input).count(), input);
  CHECK(folder.names("private") == Strings{"input"});
  ctx.set_checkpoint_dir(folder / "private");
  CHECK_ERROR(ctx.range(0, 4, 1, 2).checkpoint().count(), "storage that all nodes share");
}

TEST_CASE_FIXTURE(Isolated, "a full disk is an error that names the folder, and leaves nothing behind") {
  const std::string disk = folder / "spill";
  run({"mount", "--mkdir", "-t", "tmpfs", "-o", "size=1M", "none", disk});
  for (const int workers : {0, 2}) {
    const Context ctx{settings({.workers = workers, .force_spill = true})};
    const auto noise = [&](Number count) {
      return ctx.range(0, count, 1, 2).map(Step{[](Number x) -> Number { return detail::hash_word(x); }});
    };
    // A failed job ends before its other attempts do, and those may fill the disk once more.
    const auto check_emptied = [&] {
      await_free_slots(ctx);
      CHECK(eventually(
          [&] { return spill_files().empty() && std::filesystem::space(disk).available > kMiB * 3 / 4; }));
      CHECK(noise(10'000).repartition(2).count() == 10'000);
    };
    CHECK_ERROR(noise(400'000).repartition(2).count(), "cannot spill to " + disk);
    check_emptied();
    CHECK_ERROR(noise(400'000).cache().count(), "No space left");
    check_emptied();

    CHECK_ERROR(noise(400'000).save_as_text_file(disk + "/saves/out"), disk + "/saves/out");
    CHECK(folder.names("spill/saves").empty());
    check_emptied();
  }
  run({"umount", "--lazy", disk});
}

TEST_SUITE_END();

}  // namespace
}  // namespace troupe::test
