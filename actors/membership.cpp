#include <troupe/actors/membership.hpp>

#include <troupe/actors/node_actor.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <csignal>

namespace troupe::detail {

// A child's death before it has joined shows only by asking.
constexpr std::chrono::milliseconds kPollPeriod{20};

class MembershipActor final : public NodeActor {
 public:
  MembershipActor(std::shared_ptr<Node> node, const Address& self, std::shared_ptr<Membership> members)
      : NodeActor{std::move(node), self}, members_{std::move(members)} {}

 private:
  static constexpr int kMostFailedStarts = 8;

  void handle(Incoming in, const Message& /*message*/) override {
    if (in.isTick()) {
      ticking_ = false;
      for (const int pid : std::exchange(starting_, {})) check_on(pid);
    } else {
      replace(in.getReplaceWorker());
    }
    if (!starting_.empty() && !std::exchange(ticking_, true)) tick_after(kPollPeriod);
  }

  void replace(int pid) {
    node().log(LogLevel::info, fmt::format("replacing worker process {}, which ended with {}", pid,
                                           members_->supervisor().end(pid)));
    if (const std::lock_guard lock{members_->mutex_}; members_->local_ids_.erase(pid) != 0) {
      std::erase(starting_, pid);
      failed_starts_ = 0;
    }
    if (const auto fresh = members_->start_process()) starting_.push_back(*fresh);
  }

  void check_on(int pid) {
    if (members_->find_local(pid)) return;
    const std::optional<std::string> end = members_->supervisor().ended_early(pid, {});
    if (!end) return starting_.push_back(pid);
    if (++failed_starts_ < kMostFailedStarts) return replace(pid);
    node().log(LogLevel::error,
               fmt::format("a lost worker cannot be replaced: new ones end with {} before they join",
                           members_->supervisor().end(pid)));
  }

  const std::shared_ptr<Membership> members_;
  std::vector<int> starting_;
  int failed_starts_ = 0;
  bool ticking_ = false;
};

std::shared_ptr<Membership> Membership::start(const std::shared_ptr<Node>& node,
                                              std::shared_ptr<Supervisor> supervisor) {
  auto members = std::make_shared<Membership>(std::move(supervisor));
  spawn<MembershipActor>(node, node->address(Role::membership), members);
  return members;
}

void Membership::add(NodeId id, Member member) {
  const std::lock_guard lock{mutex_};
  if (member.is_local) {
    local_ids_[member.pid] = id;
    unjoined_.erase(member.pid);
  }
  members_.emplace(id, std::move(member));
  highest_id_ = std::max(highest_id_.load(), id);
  joined_.notify_all();
}

std::optional<Member> Membership::remove(NodeId id) {
  const std::lock_guard lock{mutex_};
  auto member = members_.extract(id);
  return member ? std::optional{std::move(member.mapped())} : std::nullopt;
}

std::optional<Member> Membership::find(NodeId id) const {
  const std::lock_guard lock{mutex_};
  const auto member = members_.find(id);
  return member == members_.end() ? std::nullopt : std::optional{member->second};
}

std::optional<NodeId> Membership::find_local(int pid) const {
  const std::lock_guard lock{mutex_};
  const auto id = local_ids_.find(pid);
  return id == local_ids_.end() ? std::nullopt : std::optional{id->second};
}

std::map<NodeId, Member> Membership::workers() const {
  const std::lock_guard lock{mutex_};
  return members_;
}

std::optional<int> Membership::start_process() {
  const std::lock_guard lock{mutex_};
  if (closed_) return std::nullopt;
  return *unjoined_.insert(supervisor_->start()).first;
}

std::map<NodeId, Member> Membership::close() {
  const std::lock_guard lock{mutex_};
  closed_ = true;
  // They would only complain that their driver is gone.
  for (const int pid : unjoined_) supervisor_->signal(pid, SIGKILL);
  return members_;
}

std::vector<NodeId> Membership::start_local_workers(int count, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::vector<int> pids(count);
  for (int& pid : pids) {
    const std::optional<int> started = start_process();
    if (!started) throw Error{"the context has ended"};
    pid = *started;
  }

  std::vector<NodeId> ids;
  for (const int pid : pids) {
    std::unique_lock lock{mutex_};
    while (!joined_.wait_for(lock, kPollPeriod, [&] { return local_ids_.contains(pid); })) {
      if (const auto end = supervisor_->ended_early(pid, {})) {
        throw Error{fmt::format(
            "a worker process ended with {} before it reached its Context; a worker runs main() up to there",
            *end)};
      }
      if (std::chrono::steady_clock::now() > deadline)
        throw Error{
            fmt::format("a worker process did not join within the join-timeout of {} ms", limit.count())};
    }
    ids.push_back(local_ids_.at(pid));
  }
  return ids;
}

void Membership::wait_for_workers(int count, std::chrono::milliseconds limit) {
  std::unique_lock lock{mutex_};
  if (joined_.wait_for(lock, limit, [&] { return std::ssize(members_) >= count; })) return;
  throw Error{fmt::format(
      "only {} of the {} workers that min-workers asks for joined within the join-timeout of {} ms",
      members_.size(), count, limit.count())};
}

}  // namespace troupe::detail
