// The receiving ends of streams: the reducer actor, with the task's side of its queue, and the copier.
#include <troupe/actors/worker/chunk.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <deque>

namespace troupe::detail {
namespace {

constexpr std::size_t kLargestChunkBytes = 512 << 10;
constexpr std::size_t kSmallestChunkBytes = 32 << 10;
constexpr std::size_t kBufferedBytes = 4 * kMiB;  // For all of one reducer's streams together.

void write_request(wire::OpenStream::Builder out, DataId data, const StreamRequest& request,
                   BucketRange buckets, std::size_t streams) {
  out.setData(data);
  fill_numbers(out.initPartitions(request.partitions.size()), request.partitions);
  fill_numbers(out.initWriters(request.writers.size()), request.writers);
  out.setFirstBucket(buckets.begin);
  out.setEndBucket(buckets.end);
  out.setChunkBytes(
      std::clamp(kBufferedBytes / kFirstCredit / streams, kSmallestChunkBytes, kLargestChunkBytes));
}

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
  void lost(NodeId node) override {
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

  // Even to a holder that was lost: its actor may have started only after the link broke, and never hear of
  // it.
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

// Makes a copy of another process's block in this one's store.
class CopierActor final : public NodeActor {
 public:
  CopierActor(std::shared_ptr<Node> node, const Address& self, const Address& report_to,
              wire::Copy::Reader request)
      : NodeActor{std::move(node), self},
        report_to_{report_to},
        id_{request.getId()},
        from_{request.getFrom()},
        key_{request.getData(), request.getPartition(), request.getWriter()},
        residence_{static_cast<Residence>(request.getResidence())},
        kind_{static_cast<BlockKind>(request.getKind())} {}

  void start() override {
    runtime().watch(self(), from_);
    send(block_manager_on(from_), [&](Outgoing out) {
      write_request(out.initOpenStream(), key_.data, {from_, {key_.partition}, {key_.writer}}, {}, 1);
      out.getOpenStream().setRunByRun(true);
    });
  }
  void lost(NodeId /*node*/) override { give_up("its source cannot be reached"); }

 private:
  void handle(Incoming in, const Message& message) override {
    if (in.isStreamFailed()) {
      const InputLost loss{in.getStreamFailed()};
      if (loss.kind == LossKind::UNREACHABLE) return give_up(loss.what());
      return report(wire::Copied::Outcome::SOURCE_LOST, loss.what());
    }
    if (!in.isChunk()) unexpected(in);
    Chunk chunk{in.getChunk(), message};
    try {
      while (!chunk.empty()) append(chunk.take(key_.data, from_));
      if (!chunk.last()) return send(message.from, [](Outgoing out) { out.setCredit(1); });
      end_run();
      node().blocks.put(
          key_, std::make_shared<StoredBlock>(node().storage, kind_, KeptPartition{nullptr, std::move(runs_)},
                                              residence_));
      report(wire::Copied::Outcome::DONE, {});
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }

  void give_up(const std::string& error) {
    send(block_manager_on(from_), [](Outgoing out) { out.setCloseStream(); });
    report(wire::Copied::Outcome::FAILED, error);
  }

  // Pieces keep their bounds and their order, so the copy reads exactly as the original does.
  void append(Piece piece) {
    if (!pieces_.empty() && (piece.bucket <= pieces_.back().bucket || piece.tag != pieces_.back().tag))
      end_run();
    pieces_.push_back(std::move(piece));
  }
  void end_run() {
    if (pieces_.empty()) return;
    std::vector<Extent> index;
    std::uint64_t end = 0;
    for (const Piece& piece : pieces_)
      index.push_back({piece.bucket, piece.records, end += piece.bytes.size()});
    const Buffer bytes = node().storage->pool->allocate(end);
    char* at = bytes.data();
    for (const Piece& piece : pieces_) at += piece.bytes.view().copy(at, piece.bytes.size());
    runs_.push_back(Run::make(bytes.share(), std::move(index), pieces_.back().tag, file_, residence_));
    pieces_.clear();
  }

  void report(wire::Copied::Outcome outcome, const std::string& error) {
    send(report_to_, [&](Outgoing out) {
      auto copied = out.initCopied();
      copied.setId(id_);
      copied.setOutcome(outcome);
      copied.setError(to_text(error));
    });
    stop();
  }

  const Address report_to_;
  const std::uint64_t id_;
  const NodeId from_;
  const BlockKey key_;
  const Residence residence_;
  const BlockKind kind_;
  const std::shared_ptr<SpillFile> file_ = std::make_shared<SpillFile>(node().storage);
  std::vector<Piece> pieces_;
  Runs runs_;
};

const char* describe(LossKind kind) {
  if (kind == LossKind::DAMAGED) return "does not match its checksum";
  return kind == LossKind::MISSING ? "is gone" : "cannot be reached";
}

}  // namespace

InputLost::InputLost(LossKind loss, DataId lost_data, PartitionIndex lost_partition, NodeId holder)
    : Error{fmt::format("a block on worker {} {}", holder, describe(loss))},
      kind{loss},
      data{lost_data},
      partition{lost_partition},
      node{holder} {}

void InputLost::write(wire::LostInput::Builder out) const {
  out.setKind(kind);
  out.setData(data);
  out.setPartition(partition);
  out.setNode(node);
}

std::unique_ptr<PieceSource> open_streams(const std::shared_ptr<Node>& node, DataId data,
                                          std::vector<StreamRequest> requests, BucketRange buckets,
                                          StreamClient client) {
  if (requests.empty()) return read_runs({});
  return std::make_unique<MergedStreams>(node, data, std::move(requests), buckets, std::move(client));
}

void start_copy(const std::shared_ptr<Node>& node, const Address& report_to, const Message& request) {
  spawn<CopierActor>(node, node->new_address(Role::copier), report_to, Head{request.head}.get().getCopy());
}

}  // namespace troupe::detail
