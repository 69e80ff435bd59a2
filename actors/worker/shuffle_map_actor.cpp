// The sending end of a stream. It lives until it has sent its last chunk, or its reader has gone.
#include <troupe/actors/worker/chunk.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

class ShuffleMapActor final : public NodeActor {
 public:
  ShuffleMapActor(std::shared_ptr<Node> node, const Address& self, const Address& reader, Block request)
      : NodeActor{std::move(node), self}, reader_{reader}, request_{std::move(request)} {}

  void start() override {
    if (!reader_is_local()) runtime().watch(self(), reader_.node);
    guarded([this] {
      open(Head{request_}.get().getOpenStream());
      for (int credit = kFirstCredit; credit > 0 && !done_; --credit) send_chunk();
    });
  }
  void lost(NodeId /*node*/, std::string_view /*why*/) override { stop(); }
  bool is_brief() const override { return reader_is_local(); }

 private:
  static constexpr std::size_t kMostPieces = 4096;

  void handle(Incoming in, const Message& /*message*/) override {
    if (!in.isCredit()) unexpected(in);
    guarded([this] { send_chunk(); });
  }

  bool reader_is_local() const { return reader_.node == self().node; }

  template <class F>
  void guarded(F work) {
    const auto fail = [this](const InputLost& loss) {
      send(reader_, [&](Outgoing out) { loss.write(out.initStreamFailed()); });
      done_ = true;
    };
    try {
      work();
    } catch (const InputLost& loss) {
      fail(loss.kind == LossKind::DAMAGED ? name_damage(loss) : loss);
    } catch (const std::exception& error) {
      node().log(LogLevel::warning, fmt::format("cannot serve a block: {}", error.what()));
      fail({LossKind::UNREACHABLE, first_.data, first_.partition, self().node});  // The block may be sound.
    }
    if (done_) stop();
  }

  // Only the runs of a map output know their partition. Any other block has a stream to itself.
  InputLost name_damage(InputLost loss) const {
    if (first_.writer != 0) return loss;
    if (const auto block = node().blocks.find(first_)) block->forget_encoding();
    loss.partition = first_.partition;
    return loss;
  }

  void open(wire::OpenStream::Reader request) {
    chunk_bytes_ = request.getChunkBytes();
    buckets_ = {request.getFirstBucket(), request.getEndBucket()};
    const auto partitions = request.getPartitions();
    const auto writers = request.getWriters();
    first_ = {request.getData(), partitions[0], writers[0]};
    for (unsigned i = 0; i < partitions.size(); ++i) {
      const auto block = node().blocks.find({first_.data, partitions[i], writers[i]});
      if (!block || !block->append_encoded(*runs_))
        throw InputLost{LossKind::MISSING, first_.data, partitions[i], self().node};
    }
    scan_.emplace(request.getRunByRun() ? Runs{} : *runs_, buckets_);
    next_run_ = request.getRunByRun() ? 0 : runs_->size();
    advance();
  }

  void advance() {
    while ((ahead_ = scan_->next()).run == nullptr && next_run_ < runs_->size())
      scan_.emplace(Runs{(*runs_)[next_run_++]}, buckets_);
  }

  void send_chunk() {
    std::vector<PieceScan::Place> places;
    std::size_t bytes = 0;
    for (; ahead_.run != nullptr && places.size() < kMostPieces; advance()) {
      const std::size_t more = Chunk::aligned(ahead_.run->size_of(ahead_.piece));
      if (!reader_is_local() && !places.empty() && bytes + more > chunk_bytes_) break;
      bytes += more;
      places.push_back(ahead_);
    }
    done_ = ahead_.run == nullptr;
    if (reader_is_local()) {
      return send(
          reader_, [&](Outgoing out) { out.initChunk().setLast(done_); }, {},
          std::make_shared<LocalChunk>(LocalChunk{runs_, std::move(places)}));
    }

    const Buffer body = node().storage->pool->allocate(bytes);
    send(
        reader_,
        [&](Outgoing out) {
          auto chunk = out.initChunk();
          chunk.setLast(done_);
          char* at = body.data();
          PieceLoader loader;
          fill_list(chunk.initPieces(places.size()), places, [&](auto entry, PieceScan::Place place) {
            const Piece piece = Chunk::read(loader, place, first_.data, self().node);
            entry.setBytes(piece.bytes.size());
            entry.setBucket(piece.bucket);
            entry.setRecords(piece.records);
            entry.setOrigin(piece.tag.origin);
            entry.setCombined(piece.tag.combined);
            char* end = at + Chunk::aligned(piece.bytes.size());
            std::fill(at + piece.bytes.view().copy(at, piece.bytes.size()), end, '\0');
            at = end;
          });
        },
        body.share());
  }

  const Address reader_;
  const Block request_;
  BlockKey first_;
  std::size_t chunk_bytes_ = 0;
  BucketRange buckets_;
  std::shared_ptr<Runs> runs_ = std::make_shared<Runs>();
  std::optional<PieceScan> scan_;
  std::size_t next_run_ = 0;
  PieceScan::Place ahead_;
  bool done_ = false;
};

}  // namespace

void serve_stream(const std::shared_ptr<Node>& node, const Address& reader, const Message& request) {
  spawn<ShuffleMapActor>(node, map_actor_for(reader, node->runtime->node()), reader, request.head);
}

void stop_serving(Node& node, const Address& reader) {
  node.runtime->stop(map_actor_for(reader, node.runtime->node()));
}

}  // namespace troupe::detail
