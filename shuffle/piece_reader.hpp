// From pieces back to batches of records.
#pragma once

#include <troupe/shuffle/batch.hpp>
#include <troupe/shuffle/piece.hpp>
#include <troupe/shuffle/run_codec.hpp>
#include <troupe/shuffle/workspace.hpp>

namespace troupe::detail {

template <class R>
concept HasStringKey = is_instance<R, std::pair> && std::same_as<typename R::first_type, std::string> &&
                       is_packed<typename R::second_type> && std::is_copy_assignable_v<R>;

// Replaces `records` with up to `count` of decode_one(in), and fewer if they are large.
template <class R, class Decode>
void decode_records(Reader& bytes, std::size_t count, Records<R>& records, Decode decode_one) {
  records.reset(count);
  typename Records<R>::Appender out{records};
  Reader in = bytes;
  const std::uint64_t stop = in.remaining() - std::min<std::uint64_t>(in.remaining(), kBatchBytes);
  for (; count != 0 && in.remaining() >= stop; --count) out.add([&] { return decode_one(in); });
  bytes = in;
}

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
    const std::size_t count = std::min<std::size_t>(piece_.records, batch_capacity<R>);
    if constexpr (Flat<R> && alignof(R) <= 16) {
      piece_.records -= count;
      return {reinterpret_cast<R*>(const_cast<char*>(bytes_.take(count * sizeof(R)).data())), count, false};
    } else {
      if constexpr (HasStringKey<R>) {
        if (const std::size_t reused = overwrite(scratch, count); reused != 0) {
          piece_.records -= reused;
          return {scratch.begin(), reused, true};
        }
      }
      decode_records(bytes_, count, scratch, [](Reader& in) { return decode_in_run<R>(in); });
      piece_.records -= scratch.size();
      return scratch.batch();
    }
  }

 private:
  void advance();

  // Decodes into records that were used before, whose keys then need no new memory. It stops at a key that
  // is too long for its memory to be worth keeping, and says how many it has done.
  template <class V>
  std::size_t overwrite(Records<std::pair<std::string, V>>& records, std::size_t count) {
    constexpr std::size_t kLongestKept = 256;
    Reader in = bytes_;
    std::size_t done = 0;
    for (; done < count; ++done, bytes_ = in) {
      const auto record = decode_in_run<std::pair<std::string_view, V>>(in);
      if (record.first.size() > kLongestKept) break;
      if (done == records.size()) records.emplace(std::string{}, record.second);
      records[done].first = record.first;
      records[done].second = record.second;
    }
    return done;
  }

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
