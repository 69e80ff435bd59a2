// The live processes and their task slots. Finding the least busy worker does not depend on their number.
#pragma once

#include <troupe/actors/scheduler/orders.hpp>

#include <map>
#include <set>

namespace troupe::detail {

struct WorkerRecord {
  std::string host;
  bool replaceable = false;
  bool leaving = false;
  bool doomed = false;  // It was killed or frozen on purpose, so its end is no task's fault.
  int slots = 0;
  int running = 0;
  int strikes = 0;  // Times that a link between it and another worker failed.
  Time last_strike{};
  std::map<NodeId, int> cut_from;  // The other ends of those links, each with its share of the strikes.
  std::uint64_t last_used = 0;
  std::vector<int> free_slots;
  std::map<int, int> followers;  // By slot, the tasks that it has beyond one.
  std::set<RoundId> wanted_by;   // Rounds that found it full, and have tasks for its cached blocks.
  std::map<DataId, std::uint64_t> location_versions;
};

class WorkerTable {
 public:
  struct Rank {
    int running;
    std::uint64_t last_used;
    NodeId worker;
    auto operator<=>(const Rank&) const = default;
  };

  void add(const news::WorkerJoined& joined) {
    WorkerRecord& worker = workers_[joined.worker.worker];
    worker.host = joined.worker.host;
    worker.replaceable = joined.replaceable;
    for (int slot = joined.worker.slots; slot-- > 0;) worker.free_slots.push_back(slot);
    worker.slots = joined.worker.slots;
    if (joined.worker.worker != kDriver) worker_slots_ += worker.slots;
    change(joined.worker.worker, [](WorkerRecord&) {});
  }
  void remove(NodeId id) {
    mark_leaving(id);
    worker_slots_ -= workers_.at(id).slots;
    workers_.erase(id);
  }
  void mark_leaving(NodeId id) {
    change(id, [](WorkerRecord& worker) { worker.leaving = true; });
  }

  // A link to a process that turns out to have died says nothing about its other end.
  void pardon_peers_of(NodeId dead) {
    for (auto& [id, worker] : workers_) {
      if (const auto link = worker.cut_from.extract(dead)) worker.strikes -= link.mapped();
    }
  }

  int take_slot(NodeId id) {
    const int slot = workers_.at(id).free_slots.back();
    change(id, [this](WorkerRecord& worker) {
      worker.free_slots.pop_back();
      ++worker.running;
      worker.last_used = ++uses_;
    });
    return slot;
  }
  void add_follower(NodeId id, int slot) { ++workers_.at(id).followers[slot]; }
  // Called for each task that the slot was given. The last call frees it.
  void free_slot(NodeId id, int slot) {
    auto& followers = workers_.at(id).followers;
    if (const auto more = followers.find(slot); more != followers.end()) {
      if (--more->second == 0) followers.erase(more);
      return;
    }
    change(id, [slot](WorkerRecord& worker) {
      worker.free_slots.push_back(slot);
      --worker.running;
    });
  }

  WorkerRecord* find(NodeId id) {
    const auto found = workers_.find(id);
    return found == workers_.end() ? nullptr : &found->second;
  }
  bool stays(NodeId id) { return find(id) != nullptr && !find(id)->leaving; }
  bool driver_is_free() { return find(kDriver) != nullptr && !find(kDriver)->free_slots.empty(); }
  // Workers with a free slot, the least busy first. The driver is never among them.
  const std::set<Rank>& free_workers() const { return free_; }
  int worker_slots() const { return worker_slots_; }
  std::map<NodeId, WorkerRecord>& all() { return workers_; }

 private:
  template <class F>
  void change(NodeId id, F fn) {
    WorkerRecord& worker = workers_.at(id);
    free_.erase({worker.running, worker.last_used, id});
    fn(worker);
    if (id != kDriver && !worker.leaving && !worker.free_slots.empty())
      free_.insert({worker.running, worker.last_used, id});
  }

  std::map<NodeId, WorkerRecord> workers_;
  std::set<Rank> free_;
  std::uint64_t uses_ = 0;
  int worker_slots_ = 0;
};

}  // namespace troupe::detail
