// Who is in the cluster. The scheduler's actor keeps the roster, and the membership actor replaces the local
// workers that it loses. Thread-safe.
#pragma once

#include <troupe/actors/node.hpp>

#include <condition_variable>
#include <set>

namespace troupe::detail {

// Starts and ends worker processes on the driver's machine. The simulator has its own.
class Supervisor {
 public:
  virtual ~Supervisor() = default;
  virtual int start() = 0;  // Returns the pid.
  virtual bool owns(const std::string& host, int pid) = 0;
  virtual void signal(int pid, int signal) = 0;
  virtual std::string end(int pid) = 0;  // Kills it if need be, and says how it ended.
  virtual std::optional<std::string> ended_early(int pid, Duration patience) = 0;
};

struct Member {
  std::string host;
  int pid = 0;
  int threads = 0;
  bool is_local = false;  // The supervisor started it.
};

class Membership {
 public:
  // Starts the membership actor.
  static std::shared_ptr<Membership> start(const std::shared_ptr<Node>& node,
                                           std::shared_ptr<Supervisor> supervisor);
  explicit Membership(std::shared_ptr<Supervisor> supervisor) : supervisor_{std::move(supervisor)} {}

  void add(NodeId id, Member member);
  std::optional<Member> remove(NodeId id);
  std::optional<Member> find(NodeId id) const;
  std::optional<NodeId> find_local(int pid) const;
  std::map<NodeId, Member> workers() const;
  bool has_had_workers() const { return highest_id_ != kDriver; }
  bool was_member(NodeId id) const { return id <= highest_id_; }

  // These block, and throw Error if a worker ends before it has joined or the time runs out.
  std::vector<NodeId> start_local_workers(int count, std::chrono::milliseconds limit);
  void wait_for_workers(int count, std::chrono::milliseconds limit);

  // Starts no more workers, kills those that have yet to join, and returns the others.
  std::map<NodeId, Member> close();
  bool is_closed() const { return closed_; }

  Supervisor& supervisor() const { return *supervisor_; }

 private:
  std::optional<int> start_process();  // Its pid, unless the roster is closed.

  const std::shared_ptr<Supervisor> supervisor_;
  mutable std::mutex mutex_;
  std::condition_variable joined_;
  std::map<NodeId, Member> members_;
  std::map<int, NodeId> local_ids_;  // By pid, until the process has been reaped.
  std::set<int> unjoined_;
  std::atomic<bool> closed_ = false;
  std::atomic<NodeId> highest_id_ = kDriver;

  friend class MembershipActor;
};

}  // namespace troupe::detail
