#include <troupe/actors/worker/block_manager.hpp>

#include <troupe/actors/worker/broadcast_holder.hpp>
#include <troupe/actors/worker/streams.hpp>

namespace troupe::detail {
namespace {

class BlockManager final : public NodeActor {
 public:
  using NodeActor::NodeActor;

 private:
  void handle(Incoming in, const Message& message) override {
    switch (in.which()) {
      case wire::Message::OPEN_STREAM:
        return serve_stream(shared_node(), message.from, message);
      case wire::Message::CLOSE_STREAM:
        return stop_serving(node(), message.from);
      case wire::Message::COPY:
        return start_copy(shared_node(), message.from, message);
      case wire::Message::WANT_VALUE:
        return runtime().send(holder_of(in.getWantValue()), message);
      case wire::Message::FIND_SOURCE:
        if (node().blocks.find({in.getFindSource(), kOriginal}))
          return runtime().send(holder_of(in.getFindSource()), message);
        return send(message.from, [](Outgoing out) { out.initSource().setGone(true); });
      case wire::Message::SOURCE_DONE:
        if (const auto holder = holders_.find(in.getSourceDone().getData()); holder != holders_.end())
          runtime().send(holder->second, message);
        return;
      case wire::Message::RELEASE:  // The removed blocks are attached, and go with the message.
        for (const DataId data : in.getRelease().getData()) {
          if (const auto holder = holders_.extract(data))
            send(holder.mapped(), [](Outgoing out) { out.initRelease(); });
        }
        return;
      default:
        unexpected(in);
    }
  }

  const Address& holder_of(DataId broadcast) {
    const auto [holder, is_new] = holders_.try_emplace(broadcast);
    if (is_new) holder->second = start_broadcast_holder(shared_node(), broadcast);
    return holder->second;
  }

  std::map<DataId, Address> holders_;
};

}  // namespace

void start_block_manager(const std::shared_ptr<Node>& node) {
  spawn<BlockManager>(node, node->address(Role::block_manager));
}

}  // namespace troupe::detail
