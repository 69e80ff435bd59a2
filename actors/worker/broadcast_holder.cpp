#include <troupe/actors/worker/broadcast_holder.hpp>

#include <troupe/actors/node_actor.hpp>

#include <algorithm>
#include <deque>

namespace troupe::detail {
namespace {

class WorkerHolder final : public NodeActor {
 public:
  WorkerHolder(std::shared_ptr<Node> node, const Address& self, DataId broadcast)
      : NodeActor{std::move(node), self}, broadcast_{broadcast} {}

 private:
  static constexpr int kMostFailures = 8;

  void handle(Incoming in, const Message& message) override {
    switch (in.which()) {
      case wire::Message::WANT_VALUE:
        if (node().blocks.find({broadcast_, kOriginal})) return answer(message.from);
        waiting_.push_back(message.from);
        if (waiting_.size() == 1) find_source();
        return;
      case wire::Message::SOURCE:
        if (!in.getSource().getGone()) return copy_from(in.getSource().getNode());
        // A cancelled task may ask after the driver's release has passed, and no other is going to come.
        send(block_manager_on(self().node),
             [&](Outgoing out) { out.initRelease().initData(1).set(0, broadcast_); });
        return answer_all(kDestroyedValue);
      case wire::Message::COPIED:
        return copied(in.getCopied());
      case wire::Message::RELEASE:
        released_ = true;
        if (waiting_.empty()) answer_all({});  // A copy may have arrived since the executor removed the last.
        return;
      default:
        unexpected(in);
    }
  }

  void find_source() {
    send(block_manager_on(kDriver), [&](Outgoing out) { out.setFindSource(broadcast_); });
  }

  void copy_from(NodeId source) {
    send(block_manager_on(self().node), [&](Outgoing out) {
      auto copy = out.initCopy();
      copy.setFrom(source);
      copy.setData(broadcast_);
      copy.setPartition(kOriginal);
      copy.setKind(static_cast<std::uint8_t>(BlockKind::broadcast));
    });
  }

  void copied(wire::Copied::Reader in) {
    const bool succeeded = in.getOutcome() == wire::Copied::Outcome::DONE;
    send(block_manager_on(kDriver), [&](Outgoing out) {
      out.initSourceDone().setData(broadcast_);
      out.getSourceDone().setSucceeded(succeeded);
    });
    if (succeeded) return answer_all({});
    if (++failures_ < kMostFailures) return find_source();
    answer_all("cannot fetch a broadcast: " + to_string(in.getError()));
  }

  void answer_all(const std::string& error) {
    if (released_) node().blocks.remove({broadcast_, kOriginal});
    for (const Address& task : std::exchange(waiting_, {})) answer(task, error);
    failures_ = 0;
    if (released_) stop();
  }

  const DataId broadcast_;
  std::vector<Address> waiting_;
  int failures_ = 0;
  bool released_ = false;
};

class DriverHolder final : public NodeActor {
 public:
  using NodeActor::NodeActor;

  void lost(NodeId node, std::string_view /*why*/) override {
    sources_.erase(node);
    std::erase_if(waiting_, [node](const Address& taker) { return taker.node == node; });
    end_transfer(node);
    assign();
  }

 private:
  static constexpr int kTakersAtOnce = 2;

  void handle(Incoming in, const Message& message) override {
    const NodeId taker = message.from.node;
    switch (in.which()) {
      case wire::Message::FIND_SOURCE:
        runtime().watch(self(), taker);
        sources_.erase(taker);
        end_transfer(taker);
        waiting_.push_back(message.from);
        return assign();
      case wire::Message::SOURCE_DONE:
        if (in.getSourceDone().getSucceeded()) {
          sources_.try_emplace(taker, 0);
        } else if (const auto transfer = transfers_.find(taker);
                   transfer != transfers_.end() && transfer->second != kDriver) {
          sources_.erase(transfer->second);
        }
        end_transfer(taker);
        return assign();
      case wire::Message::RELEASE:  // If the value is only unpersisted, the driver can still serve it.
        for (const Address& waiter : waiting_) tell_source(waiter, kDriver);
        return stop();
      default:
        unexpected(in);
    }
  }

  void end_transfer(NodeId taker) {
    const auto transfer = transfers_.extract(taker);
    if (transfer && sources_.contains(transfer.mapped())) --sources_[transfer.mapped()];
  }

  void assign() {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      auto& [source, takers] = *std::ranges::min_element(
          sources_, {}, [](const auto& entry) { return std::pair{entry.second, entry.first == kDriver}; });
      if (takers >= kTakersAtOnce) return;
      ++takers;
      transfers_[waiting_.front().node] = source;
      tell_source(waiting_.front(), source);
    }
  }

  void tell_source(const Address& taker, NodeId source) {
    send(taker, [source](Outgoing out) { out.initSource().setNode(source); });
  }

  std::map<NodeId, int> sources_{{kDriver, 0}};  // With how many each is serving.
  std::map<NodeId, NodeId> transfers_;           // From taker to source.
  std::deque<Address> waiting_;
};

}  // namespace

Address start_broadcast_holder(const std::shared_ptr<Node>& node, DataId broadcast) {
  const Address address = node->new_address(Role::broadcast_holder);
  return address.node == kDriver ? spawn<DriverHolder>(node, address)
                                 : spawn<WorkerHolder>(node, address, broadcast);
}

}  // namespace troupe::detail
