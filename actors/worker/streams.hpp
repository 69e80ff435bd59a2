// How blocks move: a shuffle map actor at the holder sends chunks of pieces, against credit, to a reducer
// actor that feeds a task or to a copier that stores them. The same serves every kind of block.
#pragma once

#include <troupe/actors/events.hpp>
#include <troupe/actors/node_actor.hpp>
#include <troupe/messages/error.hpp>

namespace troupe::detail {

using LossKind = wire::LostInput::Kind;

// What a task needed is not where it was said to be. The scheduler mends that and tries again.
class InputLost : public Error {
 public:
  InputLost(LossKind loss, DataId lost_data, PartitionIndex lost_partition, NodeId holder);
  explicit InputLost(wire::LostInput::Reader in)
      : InputLost{in.getKind(), in.getData(), in.getPartition(), in.getNode()} {}
  void write(wire::LostInput::Builder out) const;

  LossKind kind;
  DataId data;
  PartitionIndex partition;
  NodeId node;
};

// The blocks of one dataset that are wanted from one process, in order of partition.
struct StreamRequest {
  NodeId node = kDriver;
  std::vector<PartitionIndex> partitions;
  std::vector<TaskId> writers;
};

// `streams` is how many its reader has open, which share one allowance of buffered bytes.
void write_request(wire::OpenStream::Builder out, DataId data, const StreamRequest& request,
                   BucketRange buckets, std::size_t streams);

// The task that a stream feeds.
struct StreamClient {
  std::shared_ptr<Signal> signal;
  std::function<void()> wait;  // Returns when the signal was notified. Throws if the task is cancelled.
  std::function<void(NodeId from, std::uint64_t bytes)> count;
};

// Starts a reducer actor with one stream for each request, and merges their pieces into reading order.
// Reading throws InputLost.
std::unique_ptr<PieceSource> open_streams(const std::shared_ptr<Node>& node, DataId data,
                                          std::vector<StreamRequest> requests, BucketRange buckets,
                                          StreamClient client);

// For the block manager: starts and ends the shuffle map actor that serves `reader`, and starts a copier.
void serve_stream(const std::shared_ptr<Node>& node, const Address& reader, const Message& request);
void stop_serving(Node& node, const Address& reader);
void start_copy(const std::shared_ptr<Node>& node, const Address& report_to, const Message& request);

}  // namespace troupe::detail
