// A Run is immutable, and lives in memory until the pool evicts it. Any thread may read it meanwhile.
//
// On disk each piece has a checksum, and is compressed with LZ4 if the run shrinks enough to pay for it.
// The runs of one writer share one data file. Their index stays in memory, at under 1% of their size.
#pragma once

#include <troupe/shuffle/disk.hpp>
#include <troupe/shuffle/memory_pool.hpp>
#include <troupe/shuffle/piece.hpp>
#include <troupe/shuffle/workspace.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>
#include <span>

namespace troupe::detail {

// A data file that is made when the first run spills into it.
class SpillFile {
 public:
  explicit SpillFile(std::shared_ptr<Storage> storage) : storage_{std::move(storage)} {}
  ~SpillFile() { storage_->disk_bytes -= size_; }

  std::uint64_t append(std::string_view bytes);  // Returns the offset.
  DiskFile& file() { return *file_; }
  Storage& storage() const { return *storage_; }

 private:
  const std::shared_ptr<Storage> storage_;
  std::mutex mutex_;
  std::unique_ptr<DiskFile> file_;
  std::uint64_t size_ = 0;
};

// One piece's entry in a run's index. Empty buckets have none.
struct Extent {
  Bucket bucket;
  std::uint32_t records;
  std::uint64_t end;
};

class Run final : public Evictable {
 public:
  static std::shared_ptr<Run> make(Block bytes, std::vector<Extent> index, RunTag tag,
                                   std::shared_ptr<SpillFile> file,
                                   Residence residence = Residence::memory_then_disk);
  Run(Block bytes, std::vector<Extent> index, RunTag tag, std::shared_ptr<SpillFile> file);

  std::span<const Extent> index() const { return index_; }
  std::uint64_t begin_of(std::size_t piece) const { return piece == 0 ? 0 : index_[piece - 1].end; }
  std::uint64_t size_of(std::size_t piece) const { return index_[piece].end - begin_of(piece); }
  RunTag tag() const { return tag_; }

  // Copies nothing while the run is in memory. Throws DamagedData if the disk gives back other bytes.
  Piece read(std::size_t piece) const;

  // All its bytes, if they are in memory. They stay there for as long as they are held.
  std::optional<Block> pin() const;
  bool may_stay_pinned() const { return pool().is_roomy(); }

  void evict() override;
  void flip_a_byte_on_disk();

 private:
  struct Spilled {
    std::uint64_t end;
    std::uint64_t checksum;
  };

  Block read_from_disk(std::size_t piece) const;

  const std::vector<Extent> index_;
  const RunTag tag_;
  const std::shared_ptr<SpillFile> file_;
  const Charge index_charge_;

  std::mutex evicting_;
  mutable std::mutex mutex_;
  bool in_memory_ = true;
  Block bytes_;
  std::uint64_t file_offset_ = 0;
  std::vector<Spilled> spilled_;
};

// Reads pieces for one thread. Every reducer reads every run, so while memory is plentiful this holds on to
// the runs that it has seen, and then touches no lock or counter that other threads do.
class PieceLoader {
 public:
  Piece read(const Run& run, std::size_t piece);

 private:
  boost::unordered_flat_map<const Run*, Block> pinned_;
};

// Walks the pieces of many runs in reading order, without loading them.
class PieceScan {
 public:
  struct Place {
    const Run* run = nullptr;  // Null at the end.
    std::size_t piece = 0;
  };

  // The runs must be ordered by origin, and outlive the scan.
  PieceScan(const Runs& runs, BucketRange range);
  Place next();

 private:
  struct Lane {
    const Run* run;
    const Extent* at;
    const Extent* end;
  };

  std::vector<Lane> lanes_;
  std::size_t lane_ = 0;
  Bucket bucket_;
  Bucket next_bucket_ = kNoBucket;
};

// Bytes that this thread has spilled so far.
std::uint64_t spilled_by_this_thread();

}  // namespace troupe::detail
