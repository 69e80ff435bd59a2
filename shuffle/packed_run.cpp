#include <troupe/shuffle/packed_run.hpp>

#include <troupe/messages/codec.hpp>

namespace troupe::detail {
namespace {

struct Place {
  std::uint32_t begin;
  std::uint32_t size;
  std::uint32_t records;
};

static_assert(packed_size<Place> == kPackedBucketBytes);

class OnePiece final : public PieceSource {
 public:
  explicit OnePiece(Piece piece) : piece_{std::move(piece)} {}
  Piece next() override { return std::exchange(piece_, {}); }

 private:
  Piece piece_;
};

}  // namespace

Block pack_run(const Runs& runs, Bucket buckets) {
  Writer out;
  std::vector<Place> places(buckets);
  const auto pieces = read_runs(runs);
  for (Piece piece; (piece = pieces->next()).bucket != kNoBucket;) {
    places[piece.bucket] = {static_cast<std::uint32_t>(out.size()),
                            static_cast<std::uint32_t>(piece.bytes.size()), piece.records};
    out.write(piece.bytes.data(), piece.bytes.size());
  }
  for (const Place& place : places) encode(place, out);
  return out.finish();
}

std::unique_ptr<PieceSource> read_packed(const Block& packed, Bucket bucket, Bucket buckets) {
  const auto place =
      from_block<Place>(packed.slice(packed.size() - (buckets - bucket) * sizeof(Place), sizeof(Place)));
  if (place.records == 0) return read_runs({});
  return std::make_unique<OnePiece>(Piece{bucket, place.records, {}, packed.slice(place.begin, place.size)});
}

}  // namespace troupe::detail
