// Turns records into runs. It encodes them into a staging buffer as they come, and when that is full, copies
// them out in bucket order with one stable counting sort. Where runs are cut depends on the records alone.
#pragma once

#include <troupe/shuffle/batch.hpp>
#include <troupe/shuffle/piece.hpp>
#include <troupe/shuffle/run_codec.hpp>
#include <troupe/shuffle/workspace.hpp>

namespace troupe::detail {

class SpillFile;

class RunWriter {
 public:
  // With one bucket, the records keep their order and the runs are short, to be read a little at a time.
  explicit RunWriter(std::shared_ptr<Storage> storage, Bucket buckets = 1,
                     Residence residence = Residence::memory_then_disk);

  // Ends the current run if it has another tag.
  void set_tag(RunTag tag);
  // Keeps a digest of the runs, by which a recomputed output is known to be the same.
  void keep_digest() { digest_ = 1; }
  std::uint64_t digest() const { return digest_; }

  // Adds record_at(i) to bucket_at(i), for each i below `count`.
  template <class RecordAt, class BucketAt>
  void add(std::size_t count, RecordAt record_at, BucketAt bucket_at) {
    using R = std::remove_cvref_t<decltype(record_at(0))>;
    for (std::size_t next = 0; next < count;) {
      if (staged_ == 0) begin_run(packed_size<R>);
      const std::size_t end = std::min(count, next + most_records_ - staged_);
      Bucket* buckets = buckets_ + staged_;
      if constexpr (is_packed<R>) {
        UncheckedWriter out{staging_.extend((end - next) * packed_size<R>)};
        for (; next < end; ++next) {
          *buckets++ = bucket_at(next);
          put(record_at(next), out);
        }
      } else {
        for (std::uint32_t* starts = starts_ + staged_; next < end && staging_.size() < most_bytes_; ++next) {
          *buckets++ = bucket_at(next);
          *starts++ = static_cast<std::uint32_t>(staging_.size());
          encode_in_run(record_at(next), staging_);
        }
      }
      staged_ = buckets - buckets_;
      if (staged_ == most_records_ || staging_.size() >= most_bytes_) end_run();
    }
  }
  template <class R>
  void add(Batch<R> batch, Bucket bucket = 0) {
    add(
        batch.size, [batch](std::size_t i) -> const R& { return batch[i]; },
        [bucket](std::size_t) { return bucket; });
  }

  Runs finish();

 private:
  void begin_run(std::size_t record_bytes);
  void end_run();

  std::shared_ptr<Storage> storage_;
  std::shared_ptr<SpillFile> file_;
  Bucket bucket_count_;
  std::size_t most_bytes_;
  Residence residence_;
  RunTag tag_;
  std::uint64_t digest_ = 0;

  Buffer staging_memory_;
  Buffer list_memory_;
  Writer staging_;
  Bucket* buckets_ = nullptr;
  std::uint32_t* starts_ = nullptr;  // Only for records of variable size.
  std::size_t record_bytes_ = 0;
  std::size_t most_records_ = 0;
  std::size_t staged_ = 0;

  Runs runs_;
};

// Stores one value of any size as a sequence of short runs.
class ValueWriter final : Writer::Drain {
 public:
  explicit ValueWriter(std::shared_ptr<Storage> storage);
  Writer& out() { return out_; }
  Runs finish();

 private:
  Buffer exchange(Block full) override;
  void store(Block bytes);

  std::shared_ptr<SpillFile> file_;
  Runs runs_;
  Writer out_;
};

}  // namespace troupe::detail
