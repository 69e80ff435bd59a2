#include <troupe/actors/shared_variables.hpp>

#include <troupe/actors/engine.hpp>
#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/worker/broadcast_holder.hpp>
#include <troupe/actors/worker/task.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

// Which context each live shared variable of this process belongs to.
struct Registry {
  std::mutex mutex;
  std::map<DataId, std::shared_ptr<Engine>> owners;
};

Registry& registry() {
  static auto* const instance = new Registry;  // Never destroyed, since a static Context may outlive it.
  return *instance;
}

std::shared_ptr<Engine> owner_of(DataId id, const char* use) {
  if (running.task != nullptr)
    throw Fatal{fmt::format("{} was called inside a task, but only the driver can do that", use)};
  const std::lock_guard lock{registry().mutex};
  const auto owner = registry().owners.find(id);
  if (owner == registry().owners.end())
    throw Error{fmt::format("{} was called after it was destroyed, or after its Context had ended", use)};
  return owner->second;
}

constexpr Address accumulator_at(DataId id) { return {kDriver, Role::accumulator, id}; }

class AccumulatorActor final : public NodeActor {
 public:
  AccumulatorActor(std::shared_ptr<Node> node, const Address& self, std::shared_ptr<Engine> engine,
                   std::string name, std::unique_ptr<AccumulatorTotal> total)
      : NodeActor{std::move(node), self},
        engine_{std::move(engine)},
        name_{std::move(name)},
        total_{std::move(total)} {}

  void start() override { announce(); }

 private:
  void handle(Incoming in, const Message& message) override {
    switch (in.which()) {
      case wire::Message::ADD:
        try {
          for (const auto value : in.getAdd()) total_->merge(to_view(value));
        } catch (const std::exception& error) {
          error_ = fmt::format("the merge function of accumulator \"{}\" threw: {}", name_, error.what());
        }
        return announce();
      case wire::Message::READ:
        return answer(message.from, error_, total_->encode());
      case wire::Message::RESET:
        total_->reset();
        error_.clear();
        return announce();
      case wire::Message::RELEASE:
        return stop();
      default:
        unexpected(in);
    }
  }

  void announce() {
    if (!name_.empty() && engine_->events().is_observed())
      engine_->events().append(
          {runtime().now(), event::AccumulatorChanged{self().id, name_, total_->text()}});
  }

  const std::shared_ptr<Engine> engine_;
  const std::string name_;
  const std::unique_ptr<AccumulatorTotal> total_;
  std::string error_;
};

}  // namespace

std::atomic<std::uint64_t> broadcast_epoch = 1;

DataId add_broadcast(const std::shared_ptr<Engine>& engine, std::shared_ptr<const CachedObjects> value) {
  const DataId id = new_data_id();
  const std::lock_guard lock{registry().mutex};
  engine->check_open();
  engine->store_original(id, {std::move(value), {}});
  registry().owners.emplace(id, engine);
  return id;
}

void start_accumulator(DataId id, std::string name, std::unique_ptr<AccumulatorTotal> total) {
  const auto engine = owner_of(id, "accumulator");
  spawn<AccumulatorActor>(engine->shared_node(), accumulator_at(id), engine, std::move(name),
                          std::move(total));
}

const void* find_shared_value(DataId id, ValueDecoder decoder) {
  const std::uint64_t epoch = broadcast_epoch;
  const void* value = nullptr;
  if (running.task != nullptr) {
    value = running.task->shared_value(id, decoder);
  } else if (const auto block = owner_of(id, "a broadcast's value()")->node().blocks.find({id, kOriginal})) {
    value = block->value(decoder).get();
  } else {
    throw Error{kDestroyedValue};
  }
  if (std::exchange(running.broadcast_epoch, epoch) != epoch)
    std::ranges::fill(running.broadcasts, Running::ShortCut{});
  running.broadcasts[id % Running::kShortCuts] = {id, const_cast<void*>(value)};
  return value;
}

void unpersist_broadcast(DataId id) { owner_of(id, "a broadcast's unpersist()")->release(id, true); }

void destroy_shared_variable(DataId id) {
  owner_of(id, "a shared variable's destroy()");
  destroy_if_alive(id);
}

void destroy_if_alive(DataId id) {
  std::unique_lock lock{registry().mutex};
  const auto owner = registry().owners.extract(id);
  if (!owner) return;
  Engine& engine = *owner.mapped();
  // Under the lock, so that no reader asks an actor that has stopped.
  tell(engine.node(), accumulator_at(id), [](Outgoing out) { out.initRelease(); });
  lock.unlock();
  ++broadcast_epoch;
  engine.node().blocks.remove(id, false);
  if (engine.members().has_had_workers()) engine.release(id);
}

void forget_shared_variables(const Engine& engine) {
  const std::lock_guard lock{registry().mutex};
  std::erase_if(registry().owners, [&](const auto& owner) { return owner.second.get() == &engine; });
  ++broadcast_epoch;
}

void add_to_accumulator(Node& driver, DataId id, std::span<const std::string> values) {
  tell(driver, accumulator_at(id), [&](Outgoing out) {
    auto list = out.initAdd(values.size());
    for (unsigned i = 0; i < list.size(); ++i) list.set(i, to_data(values[i]));
  });
}

void add_from_driver(DataId id, const Block& value) {
  const std::string bytes{value.view()};
  add_to_accumulator(owner_of(id, "an accumulator's add()")->node(), id, {&bytes, 1});
}

Block read_accumulator(DataId id) {
  constexpr const char* kUse = "an accumulator's value()";
  return ask(owner_of(id, kUse)->node(), accumulator_at(id), make_head([](Outgoing out) { out.setRead(); }),
             nullptr, nullptr, [id] { owner_of(id, kUse); });
}

void reset_accumulator(DataId id) {
  tell(owner_of(id, "an accumulator's reset()")->node(), accumulator_at(id),
       [](Outgoing out) { out.setReset(); });
}

std::shared_ptr<void> charge_driver(const Engine& engine, std::size_t bytes) {
  return std::make_shared<Charge>(engine.node().storage->pool->charge(bytes));
}

}  // namespace troupe::detail
