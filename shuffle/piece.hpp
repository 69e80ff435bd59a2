// Pieces: how encoded records reach whoever reads them.
//
// Everything that is stored is a list of runs. A run holds records sorted by bucket, and a piece is the part
// of one run that lies in one bucket. A reader gets pieces by bucket, then by origin, then in written order.
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/messages/ids.hpp>

#include <limits>
#include <vector>

namespace troupe::detail {

class Run;
using Runs = std::vector<std::shared_ptr<Run>>;

using Bucket = std::uint32_t;
inline constexpr Bucket kNoBucket = std::numeric_limits<Bucket>::max();

struct BucketRange {
  static BucketRange only(Bucket bucket) { return {bucket, bucket + 1}; }
  Bucket begin = 0;
  Bucket end = kNoBucket;
};

struct RunTag {
  PartitionIndex origin = 0;  // The map partition that the records came from.
  bool combined = false;      // They are a combiner's states, not raw values.
  bool operator==(const RunTag&) const = default;
};

// Where a new run goes.
enum class Residence : std::uint8_t {
  memory_then_disk,
  memory,  // Its owner drops it when memory is short.
  disk,
};

struct Piece {
  Bucket bucket = kNoBucket;
  std::uint32_t records = 0;
  RunTag tag;
  Block bytes;
};

class PieceSource {
 public:
  virtual ~PieceSource() = default;
  // A piece of kNoBucket marks the end, as often as it is asked for.
  virtual Piece next() = 0;
};

std::unique_ptr<PieceSource> read_runs(Runs runs, BucketRange range = {});

struct StoredSize {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
};
StoredSize measure_runs(const Runs& runs, BucketRange range = {});

}  // namespace troupe::detail
