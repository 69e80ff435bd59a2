// The receiving end of a stream that makes a copy of another process's block in this one's store.
#include <troupe/actors/worker/chunk.hpp>

namespace troupe::detail {
namespace {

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
  void lost(NodeId /*node*/, std::string_view /*why*/) override { give_up("its source cannot be reached"); }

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

}  // namespace

void start_copy(const std::shared_ptr<Node>& node, const Address& report_to, const Message& request) {
  spawn<CopierActor>(node, node->new_address(Role::copier), report_to, Head{request.head}.get().getCopy());
}

}  // namespace troupe::detail
