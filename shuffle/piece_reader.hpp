// From pieces back to batches of records.
#pragma once

#include <troupe/messages/codec.hpp>
#include <troupe/shuffle/batch.hpp>
#include <troupe/shuffle/piece.hpp>
#include <troupe/shuffle/workspace.hpp>

namespace troupe::detail {

// A position within a source of pieces. Views that it decodes stay valid until the next peek().
class PieceReader {
 public:
  // Buckets are reported less `first_bucket`.
  PieceReader(std::unique_ptr<PieceSource> source, const Workspace& workspace, Bucket first_bucket = 0)
      : source_{std::move(source)}, workspace_{&workspace}, first_bucket_{first_bucket} {}

  // The bucket of the next record, or kNoBucket at the end.
  Bucket peek() {
    if (piece_.records == 0) advance();
    return piece_.bucket;
  }
  RunTag tag() const { return piece_.tag; }

  // Decodes some records of the piece that peek() found. Flat ones are lent where they lie.
  template <class R>
  Batch<R> read(Records<R>& scratch) {
    std::size_t count = std::min<std::size_t>(piece_.records, batch_capacity<R>);
    if constexpr (Flat<R> && alignof(R) <= 16) {
      piece_.records -= count;
      return {reinterpret_cast<R*>(const_cast<char*>(bytes_.take(count * sizeof(R)).data())), count, false};
    } else {
      scratch.reset(count);
      {
        typename Records<R>::Appender out{scratch};
        Reader in = bytes_;
        const std::uint64_t stop = in.remaining() - std::min<std::uint64_t>(in.remaining(), kBatchBytes);
        do {
          out.add([&in] { return decode<R>(in); });
        } while (--count != 0 && in.remaining() >= stop);
        bytes_ = in;
      }
      piece_.records -= scratch.size();
      return scratch.batch();
    }
  }

 private:
  void advance();

  std::unique_ptr<PieceSource> source_;
  const Workspace* workspace_;
  Bucket first_bucket_;
  Piece piece_;
  Reader bytes_;
  Piece ahead_;  // On its way into the cache while piece_ is read.
  bool started_ = false;
};

// Records that come slice by slice, in rising order of slice.
template <class R>
class Slices {
 public:
  virtual ~Slices() = default;
  // The slice of the next batch, or kNoBucket at the end. The last batch may no longer be used.
  virtual Bucket peek() = 0;
  // Requires a peek() that found a slice. Never empty.
  virtual Batch<R> read() = 0;
};

template <class R>
using SlicesPtr = std::unique_ptr<Slices<R>>;

// Serves both readers that care about slices and readers that do not.
template <class R>
class Decoder final : public Cursor<R>, public Slices<R> {
 public:
  explicit Decoder(PieceReader pieces) : pieces_{std::move(pieces)} {}
  Decoder(Runs runs, const Workspace& workspace, BucketRange range = {})
      : pieces_{read_runs(std::move(runs), range), workspace} {}

  Bucket peek() override { return pieces_.peek(); }
  Batch<R> read() override { return pieces_.read(scratch_); }
  Batch<R> next(std::size_t /*wanted*/) override { return peek() == kNoBucket ? Batch<R>{} : read(); }

 private:
  PieceReader pieces_;
  Records<R> scratch_;
};

// Reads back what a ValueWriter stored.
class ValueReader final : Reader::Refill {
 public:
  explicit ValueReader(const Runs& runs) : source_{read_runs(runs)}, in_{*this, measure_runs(runs).bytes} {}
  Reader& in() { return in_; }

 private:
  std::string_view next_part() override {
    part_ = source_->next().bytes;
    return part_.view();
  }

  std::unique_ptr<PieceSource> source_;
  Block part_;
  Reader in_;
};

}  // namespace troupe::detail
