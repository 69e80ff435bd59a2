#include <troupe/actors/faults.hpp>

#include <troupe/actors/engine.hpp>
#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/scheduler/orders.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

namespace troupe {
namespace {

using namespace detail;
using Kind = Fault::Kind;

void inject(const Engine& engine, const Fault& fault) {
  engine.check_open();
  ask(engine.node(), kScheduler, make_head([](Outgoing out) { out.setFault(); }),
      std::make_shared<Fault>(fault));
}

Member live_worker(const Engine& engine, int id) {
  engine.check_open();
  std::optional<Member> member = engine.members().find(id);
  if (!member) throw Error{fmt::format("there is no live worker {}", id)};
  return std::move(*member);
}

NodeId live_process(const Engine& engine, int id) {
  if (id != kDriver) live_worker(engine, id);
  return id;
}

}  // namespace

void Faults::kill_worker(int id) const {
  live_worker(*engine_, id);
  inject(*engine_, {Kind::kill, static_cast<NodeId>(id)});
}

void Faults::freeze_worker(int id) const {
  if (!live_worker(*engine_, id).is_local)
    throw Error{fmt::format("worker {} cannot be frozen from here, since this driver did not start it", id)};
  inject(*engine_, {Kind::freeze, static_cast<NodeId>(id)});
}

void Faults::thaw_worker(int id) const {
  // It may have been given up for lost meanwhile, and then there is nothing left to thaw.
  if (id < 1 || !engine_->members().was_member(id)) live_worker(*engine_, id);
  inject(*engine_, {Kind::thaw, static_cast<NodeId>(id)});
}

void Faults::slow_worker(int id, double factor) const {
  constexpr double kSlowest = 1e6;
  if (!(factor >= 1 && factor <= kSlowest))
    throw Error{fmt::format("slow_worker: the factor must be from 1 to {}, but is {}", kSlowest, factor)};
  inject(*engine_, {Kind::slow, live_process(*engine_, id), factor});
}

int Faults::add_worker() const {
  engine_->check_open();
  const NodeId id = engine_->members().start_local_workers(1, engine_->node().config.join_timeout).front();
  inject(*engine_, {Kind::add_worker, id});
  return static_cast<int>(id);
}

void Faults::fail_next_tasks(int count) const {
  inject(*engine_, {Kind::fail_tasks, kDriver, static_cast<double>(count)});
}

void Faults::drop_cached(DataId rdd, int partition) const {
  inject(*engine_, {Kind::drop_cached, kDriver, 0, {rdd, static_cast<PartitionIndex>(partition)}});
}

void Faults::drop_shuffle_output(int id) const {
  inject(*engine_, {Kind::drop_shuffle, live_process(*engine_, id)});
}
void Faults::corrupt_block(int id) const { inject(*engine_, {Kind::corrupt, live_process(*engine_, id)}); }
void Faults::pause() const { inject(*engine_, {Kind::pause}); }
void Faults::step() const { inject(*engine_, {Kind::step}); }
void Faults::resume() const { inject(*engine_, {Kind::resume}); }
void Faults::chaos(std::optional<std::uint64_t> seed) const {
  inject(*engine_, {.kind = Kind::chaos, .seed = seed});
}

}  // namespace troupe
