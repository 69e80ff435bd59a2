#include "storm.hpp"

#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/scheduler/scheduler.hpp>
#include <troupe/actors/worker/task.hpp>

#include <fmt/core.h>

namespace troupe::simulator {

Storm::Storm(World& world, Cluster& cluster, std::uint64_t steps)
    : world_{world}, cluster_{cluster}, dice_{world.dice}, function_time_{dice_.up_to(200ms)} {
  current_ = this;
  std::uint64_t step = 0;
  for (int faults = dice_.below(7); faults > 0; --faults) {
    // One fault often comes while the last is being mended.
    step = step != 0 && dice_.one_in(2) ? step + dice_.below(60) : world_.steps() + dice_.below(steps);
    world_.at_step(step, [this] { strike(); });
  }
}

void Storm::pass() {
  world_.forget_steps();
  calls_to_throw_ = calls_to_crash_ = calls_to_stall_ = 0;
}

bool Storm::excuses(const std::string& error) const {
  const auto says = [&](const std::string& words) { return error.find(words) != std::string::npos; };
  // What the program gave the driver has no lineage and no second copy.
  if (harmed_originals_ && says("parallelize") && says("block on worker 0")) return true;
  if (says("local checkpoint is lost")) {
    const Shape& shape = cluster_.shape();
    const int copies = shape.config.workers + shape.remote_workers == 0 ? 1 : 2;
    return lost_copies_ > 0 && lost_copies_ + (shape.config.chaos ? 1 : 0) >= copies;
  }
  return says(fmt::format("after {} attempts", Scheduler::kMostFailures)) &&
         task_failures_ >= Scheduler::kMostFailures;
}

void Storm::strike() {
  std::vector<NodeId> nodes = cluster_.live_workers();
  const int kind = dice_.below(10);
  if (kind < 5 && !nodes.empty()) return strike_worker(dice_.pick(nodes));
  if (kind == 5 || kind == 0) return strike_functions();
  nodes.push_back(kDriver);
  strike_storage(dice_.pick(nodes));
}

void Storm::strike_worker(NodeId worker) {
  const Machine& machine = cluster_.machine(worker);
  const Duration duration = dice_.one_in(2) ? dice_.up_to(2s) : 1s + dice_.up_to(10s);
  const auto say = [&](const char* what) { world_.trace(fmt::format("FAULT: worker {} {}", worker, what)); };
  const std::vector<NodeId> workers = cluster_.live_workers();
  ++lost_copies_;
  switch (dice_.below(8)) {
    case 0:
      say("is asked to leave");
      if (workers.size() > 1) --lost_copies_;  // The last one has nobody to hand a second copy to.
      return tell(*machine.node, kScheduler, [](Outgoing out) { out.setLeaving(); });
    case 1:
      say("freezes");
      machine.process->freeze();
      return world_.after(duration, [&machine] { machine.process->thaw(); });
    case 2:
      return cut(worker, kDriver, duration);
    case 3:
      for (const NodeId other : workers) cut(worker, other, duration);
      return;
    case 4:
      say("has a connection to another reset");
      return cluster_.network().disconnect(worker, dice_.pick(workers));
    case 5:
      say("gets company");
      --lost_copies_;
      cluster_.add_worker(true);
      return;
    default:
      say("is killed");
      return cluster_.kill(worker);
  }
}

void Storm::cut(NodeId one, NodeId other, Duration duration) {
  if (one == other) return;
  world_.trace(fmt::format("FAULT: {} and {} are cut apart for {} us", one, other, duration.count()));
  cluster_.network().cut(one, other);
  world_.after(duration, [this, one, other] { cluster_.network().heal(one, other); });
}

void Storm::strike_storage(NodeId node) {
  FaultyDisk& disk = *cluster_.machine(node).disk;
  const auto say = [&](const char* what) { world_.trace(fmt::format("FAULT: process {} {}", node, what)); };
  const int kind = dice_.below(7);
  switch (kind) {
    case 0:
      say("loses its map outputs");
      return inject({Fault::Kind::drop_shuffle, node});
    case 1:
    case 2:
      say("runs short of memory");
      return squeeze(node);
    case 3:
      say("fails a write");
      ++disk.writes_to_fail;
      ++task_failures_;
      return;
    case 4:
      say("fails a read");
      ++disk.reads_to_fail;
      break;
    case 5:
      say("has a byte flipped on its disk");
      disk.flip_a_byte(dice_);
      harmed_originals_ |= node == kDriver;
      break;
    default:
      say("has a block corrupted");
      inject({Fault::Kind::corrupt, node});
  }
  ++lost_copies_;
  ++task_failures_;
}

// Something else takes the whole budget for a while, which evicts all that can be.
void Storm::squeeze(NodeId node) try {
  MemoryPool& pool = *cluster_.machine(node).node->storage->pool;
  world_.after(dice_.up_to(1s), [charge = std::make_shared<Charge>(pool.charge(pool.budget()))] {});
} catch (const Error& error) {
  world_.trace(error.what());
}

void Storm::strike_functions() {
  const int kind = dice_.below(4);
  world_.trace(fmt::format("FAULT: a task is going to {}", kind == 0 ? "stall" : "fail"));
  if (kind == 0) return static_cast<void>(++calls_to_stall_);
  ++task_failures_;
  if (kind == 1) return inject({Fault::Kind::fail_tasks, kDriver, 1});
  ++(kind == 2 ? calls_to_throw_ : calls_to_crash_);
}

// As Faults does, but without waiting for the answer.
void Storm::inject(const Fault& fault) {
  Node& driver = *cluster_.machine(kDriver).node;
  driver.runtime->send(kScheduler, {driver.new_address(Role::caller),
                                    make_head([](Outgoing out) { out.setFault(); }),
                                    {},
                                    std::make_shared<Fault>(fault)});
}

void Storm::meddle() {
  if (current_ != nullptr) current_->meddle_in_task();
}

void Storm::meddle_in_task() {
  Process& process = Process::current();
  const NodeId node = process.node();
  process.sleep(dice_.up_to(function_time_));
  if (calls_to_stall_ > 0) {
    --calls_to_stall_;
    ++lost_copies_;  // Its worker is replaced if it ignores a cancellation for long.
    process.sleep(500ms + dice_.up_to(8s));
  } else if (calls_to_throw_ > 0) {
    --calls_to_throw_;
    throw std::runtime_error{"a passing failure"};
  } else if (calls_to_crash_ > 0 && node != kDriver) {
    --calls_to_crash_;
    ++lost_copies_;
    tell(*cluster_.machine(node).node, kScheduler,
         [](Outgoing out) { out.initCrashed().setTask(running.task->id()); });
    process.sleep(dice_.up_to(2s));
    cluster_.kill(node);
  }
}

}  // namespace troupe::simulator
