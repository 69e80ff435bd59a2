// The receiving end of the streams that feed a task: the reducer actor, and the task's side of its queue.
#include <troupe/actors/worker/chunk.hpp>

#include <algorithm>
#include <deque>

namespace troupe::detail {
namespace {

// What a reducer actor has received and its task has not yet taken. Credit bounds it.
struct Queue {
  std::shared_ptr<Signal> signal;
  std::mutex mutex;
  std::map<NodeId, std::deque<Chunk>> chunks;
  std::optional<InputLost> failure;
};

class ReducerActor final : public NodeActor {
 public:
  ReducerActor(std::shared_ptr<Node> node, const Address& self, DataId data,
               std::vector<StreamRequest> requests, BucketRange buckets, std::shared_ptr<Queue> queue)
      : NodeActor{std::move(node), self},
        data_{data},
        requests_{std::move(requests)},
        buckets_{buckets},
        queue_{std::move(queue)} {}

  void start() override {
    for (const StreamRequest& request : requests_) {
      if (request.node != self().node) runtime().watch(self(), request.node);
      open_.emplace(request.node, request.partitions.front());
      send(block_manager_on(request.node), [&](Outgoing out) {
        write_request(out.initOpenStream(), data_, request, buckets_, requests_.size());
      });
    }
  }
  bool is_brief() const override { return true; }
  void lost(NodeId node, std::string_view /*why*/) override {
    const auto stream = open_.extract(node);
    if (!stream) return;
    close_stream(node);
    fail({LossKind::UNREACHABLE, data_, stream.mapped(), node});
  }

 private:
  void handle(Incoming in, const Message& message) override {
    switch (in.which()) {
      case wire::Message::CHUNK:
        return take_in(message.from.node, Chunk{in.getChunk(), message});
      case wire::Message::CREDIT:
        if (open_.contains(in.getCredit()))
          send(map_actor_for(self(), in.getCredit()), [](Outgoing out) { out.setCredit(1); });
        return;
      case wire::Message::STREAM_FAILED:
        open_.erase(message.from.node);
        return fail(InputLost{in.getStreamFailed()});
      case wire::Message::CLOSE_STREAM:
        for (const auto& stream : open_) close_stream(stream.first);
        return stop();
      default:
        unexpected(in);
    }
  }

  // Even to a holder that was lost: its actor may have started after the link broke, and not know.
  void close_stream(NodeId holder) {
    send(block_manager_on(holder), [](Outgoing out) { out.setCloseStream(); });
  }

  void take_in(NodeId from, Chunk chunk) {
    if (!open_.contains(from)) return;  // Chunks may have gone missing since.
    if (chunk.last()) open_.erase(from);
    {
      const std::lock_guard lock{queue_->mutex};
      queue_->chunks[from].push_back(std::move(chunk));
    }
    queue_->signal->notify();
    if (open_.empty()) stop();
  }

  void fail(const InputLost& loss) {
    const std::lock_guard lock{queue_->mutex};
    if (!queue_->failure) queue_->failure = loss;
    queue_->signal->notify();
  }

  const DataId data_;
  const std::vector<StreamRequest> requests_;
  const BucketRange buckets_;
  const std::shared_ptr<Queue> queue_;
  std::map<NodeId, PartitionIndex> open_;
};

class MergedStreams final : public PieceSource {
 public:
  MergedStreams(std::shared_ptr<Node> node, DataId data, std::vector<StreamRequest> requests,
                BucketRange buckets, StreamClient client)
      : node_{std::move(node)}, data_{data}, client_{std::move(client)} {
    queue_->signal = client_.signal;
    for (const StreamRequest& request : requests) streams_.push_back({request.node, {}, {}, 0});
    spawn<ReducerActor>(node_, reducer_, data, std::move(requests), buckets, queue_);
  }
  ~MergedStreams() override {
    for (const Stream& stream : streams_) client_.count(stream.node, stream.bytes);
    tell(*node_, reducer_, [](Outgoing out) { out.setCloseStream(); });
  }

  Piece next() override {
    if (taken_ != nullptr) {
      advance(*taken_);
    } else {
      for (Stream& stream : streams_) advance(stream);
    }
    taken_ = &*std::ranges::min_element(streams_, {}, [](const Stream& stream) {
      return std::pair{stream.head.bucket, stream.head.tag.origin};
    });
    taken_->bytes += taken_->head.bytes.size();
    return std::exchange(taken_->head, {});
  }

 private:
  struct Stream {
    NodeId node;
    std::optional<Chunk> chunk;
    Piece head;
    std::uint64_t bytes;
  };

  void advance(Stream& stream) {
    while (!stream.chunk || stream.chunk->empty()) {
      if (stream.chunk && stream.chunk->last()) return;
      stream.chunk = wait_for_chunk(stream.node);
      if (!stream.chunk->last()) tell(*node_, reducer_, [&](Outgoing out) { out.setCredit(stream.node); });
    }
    stream.head = stream.chunk->take(data_, stream.node);
  }

  Chunk wait_for_chunk(NodeId from) {
    for (;; client_.wait()) {
      const std::lock_guard lock{queue_->mutex};
      if (queue_->failure) throw InputLost{*queue_->failure};
      std::deque<Chunk>& chunks = queue_->chunks[from];
      if (chunks.empty()) continue;
      Chunk chunk = std::move(chunks.front());
      chunks.pop_front();
      return chunk;
    }
  }

  const std::shared_ptr<Node> node_;
  const Address reducer_ = node_->new_address(Role::reducer);
  const DataId data_;
  const StreamClient client_;
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::vector<Stream> streams_;
  Stream* taken_ = nullptr;
};

}  // namespace

std::unique_ptr<PieceSource> open_streams(const std::shared_ptr<Node>& node, DataId data,
                                          std::vector<StreamRequest> requests, BucketRange buckets,
                                          StreamClient client) {
  if (requests.empty()) return read_runs({});
  return std::make_unique<MergedStreams>(node, data, std::move(requests), buckets, std::move(client));
}

}  // namespace troupe::detail
