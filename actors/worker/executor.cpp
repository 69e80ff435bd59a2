#include <troupe/actors/worker/executor.hpp>

#include <troupe/actors/plan_transfer.hpp>
#include <troupe/actors/process/worker_signals.hpp>
#include <troupe/actors/worker/block_manager.hpp>
#include <troupe/actors/worker/task_run.hpp>

#include <deque>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;

void write_usage(const Storage& storage, wire::Usage::Builder out) {
  out.setMemoryBytes(storage.pool->used());
  out.setDiskBytes(storage.disk_bytes);
}

// Runs one task on a thread of the pool, reports it, and ends.
class TaskActor final : public NodeActor {
 public:
  TaskActor(std::shared_ptr<Node> node, const Address& self, std::shared_ptr<TaskRun> task, double slowness)
      : NodeActor{std::move(node), self}, task_{std::move(task)}, slowness_{slowness} {}

  void start() override {
    const TaskOrder& order = task_->order();
    if (order.plan->host && order.root->kind == StepKind::result) {
      order.plan->host([this] { task_->run(); });
    } else {
      const CrashScope scope{order.id};
      task_->run();
    }
    has_run_ = true;
    // It reports in a call of its own, which is brief, so that this thread goes on to the next task.
    if (slowness_ <= 1 || task_->cancelled()) return send(self(), [](Outgoing out) { out.setTick(); });
    const auto delay =
        static_cast<std::uint64_t>(static_cast<double>(task_->metrics.run_us) * (slowness_ - 1));
    task_->metrics.run_us += delay;
    tick_after(Duration{delay});
  }
  bool is_brief() const override { return has_run_; }

 private:
  // A tick, or a cancellation that cuts the delay of a slowed task short.
  void handle(Incoming /*in*/, const Message& /*message*/) override {
    Block result;
    bool succeeded = false;
    Block head = make_head([&](Outgoing out) {
      result = task_->report(out.initTaskEnded());
      succeeded = out.getTaskEnded().getStatus() == wire::TaskEnded::Status::SUCCEEDED;
      write_usage(*node().storage, out.getTaskEnded().initUsage());
    });
    const std::optional<std::uint32_t> slot = task_->order().followed_in;
    task_.reset();  // What it holds of the user's goes before the job can end.
    stop();
    if (slot) {
      // Its followers would most likely fail in the same way.
      if (!succeeded) send(executor_on(self().node), [&](Outgoing out) { out.setRecall(*slot); });
      send(executor_on(self().node), [&](Outgoing out) { out.setVacate(*slot); });
    }
    runtime().send(kScheduler, {self(), std::move(head), std::move(result), nullptr});
  }

  std::shared_ptr<TaskRun> task_;
  double slowness_;
  bool has_run_ = false;
};

class Executor final : public NodeActor {
 public:
  Executor(std::shared_ptr<Node> node, const Address& self, ProcessHooks hooks)
      : NodeActor{std::move(node), self}, hooks_{std::move(hooks)} {}
  ~Executor() override { interrupt_all(); }

  void start() override {
    if (self().node != kDriver) runtime().watch(self(), kDriver);
  }
  void lost(NodeId /*node*/, std::string_view /*why*/) override { leave(false); }
  bool is_brief() const override { return true; }

 private:
  static constexpr Duration kIdleAfter = 1s;

  struct Slot {
    std::weak_ptr<TaskRun> running;
    bool is_held = false;       // By a task with followers, which says when it has ended.
    bool expects_more = false;  // The last of its row has yet to arrive,
    bool was_recalled = false;  // and is to go back when it does.
    std::deque<std::shared_ptr<TaskRun>> followers;
  };

  void handle(Incoming in, const Message& message) override {
    if (message.from.node != kDriver && message.from.node != self().node) unexpected(in);
    switch (in.which()) {
      case wire::Message::PLAN:
        plans_[in.getPlan().getId()] = message.attachment ? attached<const Plan>(in, message)
                                                          : receiver_.read(in.getPlan(), message.body);
        return;
      case wire::Message::FORGET_PLAN:
        plans_.erase(in.getForgetPlan());
        return;
      case wire::Message::LOCATIONS:
        return learn(in.getLocations());
      case wire::Message::LAUNCH:
        return launch(in.getLaunch());
      case wire::Message::VACATE:
        slots_[in.getVacate()].is_held = false;
        return start_next(slots_[in.getVacate()]);
      case wire::Message::RECALL:
        return recall(slots_[in.getRecall()]);
      case wire::Message::CANCEL_TASK:
        return cancel(in.getCancelTask(), message);
      case wire::Message::RELEASE:
        return release(in.getRelease(), message);
      case wire::Message::DROP_BLOCKS:
        return drop(in.getDropBlocks());
      case wire::Message::CORRUPT_BLOCK:
        return corrupt(in.getCorruptBlock());
      case wire::Message::SLOW_DOWN:
        slowness_ = in.getSlowDown();
        return;
      case wire::Message::DIE:
        return hooks_.die();
      case wire::Message::DISMISS:
        return leave(true);
      case wire::Message::PING:
        return send(kScheduler, [&](Outgoing out) { out.setPing(in.getPing()); });
      case wire::Message::TICK:
        return rest_if_idle();
      default:
        unexpected(in);
    }
  }

  void learn(wire::Locations::Reader in) {
    std::map<NodeId, StreamRequest> holders;
    const auto locations = std::make_shared<ShuffleLocations>();
    const auto nodes = in.getNodes();
    const auto writers = in.getWriters();
    for (PartitionIndex partition = 0; partition < nodes.size(); ++partition) {
      locations->complete &= writers[partition] != 0;
      StreamRequest& request = holders[nodes[partition]];
      request.node = nodes[partition];
      request.partitions.push_back(partition);
      request.writers.push_back(writers[partition]);
    }
    for (auto& holder : holders) locations->holders.push_back(std::move(holder.second));
    locations_[in.getData()] = locations;
  }

  void launch(wire::Launch::Reader in) {
    TaskOrder order;
    order.id = in.getTask();
    order.plan = plans_.at(in.getPlan());
    order.root = &order.plan->steps.at(in.getStep());
    order.partition = in.getPartition();
    order.attempt = in.getAttempt();
    order.must_fail = in.getMustFail();
    if (in.getIsFollowed()) order.followed_in = in.getSlot();
    order.max_result_bytes = in.getMaxResultBytes();
    for (const DataId shuffle : in.getShuffles()) order.shuffles.emplace(shuffle, locations_.at(shuffle));
    for (const auto block : in.getCached())
      order.cached.emplace(BlockName{block.getData(), block.getPartition()}, block.getNode());

    Slot& slot = slots_[in.getSlot()];
    slot.followers.push_back(std::make_shared<TaskRun>(shared_node(), std::move(order)));
    slot.expects_more = in.getIsFollowed();
    slot.was_recalled ? recall(slot) : start_next(slot);
    note_work();
  }

  void recall(Slot& slot) {
    slot.was_recalled = slot.expects_more;
    give_back(slot, [](const TaskRun&) { return true; });
  }

  void start_next(Slot& slot) {
    if (slot.is_held || slot.followers.empty()) return;
    std::shared_ptr<TaskRun> task = std::move(slot.followers.front());
    slot.followers.pop_front();
    slot.running = task;
    slot.is_held = task->order().followed_in.has_value();
    const Address address = node().address(Role::task, task->id());
    spawn<TaskActor>(shared_node(), address, std::move(task), slowness_);
  }

  template <class Which>
  void give_back(Slot& slot, Which which) {
    std::erase_if(slot.followers, [&](const std::shared_ptr<TaskRun>& task) {
      if (!which(*task)) return false;
      send(kScheduler, [&](Outgoing out) {
        out.initTaskEnded().setTask(task->id());
        out.getTaskEnded().setStatus(wire::TaskEnded::Status::RETURNED);
        write_usage(*node().storage, out.getTaskEnded().initUsage());
      });
      return true;
    });
  }

  void cancel(TaskId id, const Message& message) {
    for (auto& [number, slot] : slots_) {
      if (const auto task = slot.running.lock(); task && task->id() == id) task->interrupt();
      give_back(slot, [id](const TaskRun& follower) { return follower.id() == id; });
    }
    runtime().send(node().address(Role::task, id), message);
  }
  void interrupt_all() {
    for (auto& [number, slot] : slots_) {
      if (const auto task = slot.running.lock()) task->interrupt();
      slot.followers.clear();
    }
  }
  void leave(bool dismissed) {
    interrupt_all();
    if (hooks_.leave) hooks_.leave(dismissed);
  }

  // Blocks leave the store here, in order with launches. The block manager takes the time to free them.
  void release(wire::Release::Reader in, const Message& message) {
    const auto removed = std::make_shared<std::vector<std::vector<BlockStore::BlockPtr>>>();
    for (const DataId data : in.getData()) {
      removed->push_back(node().blocks.remove(data, in.getKeepOriginals()));
      if (in.getKeepOriginals()) continue;
      receiver_.release(data);
      locations_.erase(data);
    }
    runtime().send(node().address(Role::block_manager), {self(), message.head, {}, removed});
    note_work();
  }

  void drop(wire::DropBlocks::Reader in) {
    if (in.getData() == 0) {
      node().blocks.remove_map_outputs();
    } else {
      node().blocks.remove({in.getData(), in.getPartition(), in.getWriter()});
    }
  }

  void corrupt(bool any) {
    try {
      node().blocks.corrupt_one(any);
    } catch (const Error& error) {  // The disk has failed by itself.
      node().log(LogLevel::warning, error.what());
    }
  }

  void note_work() {
    worked_ = true;
    if (!std::exchange(ticking_, true)) tick_after(kIdleAfter);
  }
  // No timer runs while the process is idle.
  void rest_if_idle() {
    send(kScheduler, [&](Outgoing out) { write_usage(*node().storage, out.initUsage()); });
    ticking_ = std::exchange(worked_, false) ||
               std::ranges::any_of(slots_, [](const auto& slot) { return !slot.second.running.expired(); });
    if (ticking_) return tick_after(kIdleAfter);
    node().storage->pool->trim();
  }

  const ProcessHooks hooks_;
  PlanReceiver receiver_;
  std::map<std::uint64_t, std::shared_ptr<const Plan>> plans_;
  std::map<DataId, std::shared_ptr<const ShuffleLocations>> locations_;
  std::map<std::uint32_t, Slot> slots_;
  double slowness_ = 1;
  bool worked_ = false;
  bool ticking_ = false;
};

}  // namespace

void start_worker_actors(const std::shared_ptr<Node>& node, ProcessHooks hooks) {
  start_block_manager(node);
  const Address executor = node->address(Role::executor);
  Block hello = make_head([&](Outgoing out) {
    auto fields = out.initHello();
    fields.setHost(to_text(hooks.host));
    fields.setPid(hooks.pid);
    fields.setThreads(node->config.threads);
    fields.setSlots(Node::slots_for(node->config));
    fields.setBudgetBytes(node->config.memory);
  });
  spawn<Executor>(node, executor, std::move(hooks));
  // Sent from this thread, so that it reaches the scheduler before anything that the program asks for.
  node->runtime->send(kScheduler, {executor, std::move(hello), {}, nullptr});
}

}  // namespace troupe::detail
