#include <troupe/actors/worker/streams.hpp>

#include <troupe/actors/worker/chunk.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::size_t kLargestChunkBytes = 512 << 10;
constexpr std::size_t kSmallestChunkBytes = 32 << 10;
constexpr std::size_t kBufferedBytes = 4 * kMiB;  // For all of one reducer's streams together.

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

}  // namespace troupe::detail
