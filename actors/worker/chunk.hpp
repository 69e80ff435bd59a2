// The pieces of one chunk message, whether they crossed between processes or not.
#pragma once

#include <troupe/actors/worker/streams.hpp>
#include <troupe/shuffle/run.hpp>

namespace troupe::detail {

// A stream starts with this many chunks of credit.
inline constexpr int kFirstCredit = 3;
inline constexpr std::size_t kPieceAlignment = 16;

// Within a process a chunk only says where its pieces are, so it pins no memory while it waits, and the task
// reads the disk.
struct LocalChunk {
  std::shared_ptr<const Runs> runs;
  std::vector<PieceScan::Place> places;
};

class Chunk {
 public:
  Chunk(wire::Chunk::Reader in, const Message& message)
      : local_{std::static_pointer_cast<LocalChunk>(message.attachment)}, last_{in.getLast()} {
    std::size_t offset = 0;
    for (const auto piece : in.getPieces()) {
      const std::size_t size = piece.getBytes();
      if (offset > message.body.size() || size > message.body.size() - offset || piece.getRecords() == 0)
        throw Error{"a malformed chunk"};
      pieces_.push_back({piece.getBucket(),
                         piece.getRecords(),
                         {piece.getOrigin(), piece.getCombined()},
                         message.body.slice(offset, size)});
      offset = aligned(offset + size);
    }
  }

  static std::size_t aligned(std::size_t offset) {
    return (offset + kPieceAlignment - 1) / kPieceAlignment * kPieceAlignment;
  }

  bool last() const { return last_; }
  bool empty() const { return next_ == (local_ ? local_->places.size() : pieces_.size()); }

  // `data` and `holder` are only for the InputLost that damage causes.
  Piece take(DataId data, NodeId holder) {
    if (!local_) return std::move(pieces_[next_++]);
    Piece piece = read(loader_, local_->places[next_++], data, holder);
    if (empty()) loader_ = {};  // The last chunk of a stream may be kept long after it has been read.
    return piece;
  }
  static Piece read(PieceLoader& loader, PieceScan::Place place, DataId data, NodeId holder) {
    try {
      return loader.read(*place.run, place.piece);
    } catch (const DamagedData&) {
      throw InputLost{LossKind::DAMAGED, data, place.run->tag().origin, holder};
    }
  }

 private:
  std::shared_ptr<LocalChunk> local_;
  PieceLoader loader_;
  std::vector<Piece> pieces_;
  std::size_t next_ = 0;
  bool last_;
};

// Each reader has at most one stream from a process, so the map actor's address follows from the reader's.
inline Address map_actor_for(const Address& reader, NodeId holder) {
  constexpr int kActorBits = 44;
  return {holder, Role::shuffle_map, std::uint64_t{reader.node} << kActorBits | reader.id};
}

}  // namespace troupe::detail
