#include <troupe/operators/taking.hpp>

#include <cmath>
#include <numeric>

namespace troupe::detail {
namespace {

struct Scan {
  // Aims at half as many again as the rate so far suggests, but grows no more than fivefold.
  PartitionIndex round_size() const {
    if (read == 0) return 1;
    const double most = 4.0 * read;
    if (found == 0) return static_cast<PartitionIndex>(most);
    const double likely = 1.5 * static_cast<double>(wanted - found) * read / static_cast<double>(found);
    return static_cast<PartitionIndex>(std::min(std::ceil(likely), most));
  }

  void absorb(std::vector<Block>& results) {
    read += static_cast<PartitionIndex>(results.size());
    for (Block& result : results) {
      const std::uint64_t count = RecordBlock<Nothing>::count_in(result);
      if (count == 0 || found >= wanted) continue;
      found += count;
      blocks.push_back(std::move(result));
    }
  }

  LineagePtr input;
  Call call;
  std::uint64_t wanted;
  HeadRoot make_root;
  Action::Then then;

  PartitionIndex read = 0;
  std::uint64_t found = 0;
  std::vector<Block> blocks{};
};

void run_round(Action& action, const std::shared_ptr<Scan>& scan) {
  const PartitionIndex unread = scan->input->partitions() - scan->read;
  if (scan->found >= scan->wanted || unread == 0) return scan->then(scan->blocks);

  std::vector<PartitionIndex> partitions(std::min(scan->round_size(), unread));
  std::iota(partitions.begin(), partitions.end(), scan->read);
  action.run({scan->make_root(scan->input, scan->call, scan->wanted - scan->found), std::move(partitions)},
             [&action, scan](std::vector<Block>& results) {
               scan->absorb(results);
               run_round(action, scan);
             });
}

}  // namespace

void scan_heads(Action& action, const LineagePtr& input, Call call, std::int64_t wanted, HeadRoot make_root,
                Action::Then then) {
  const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(wanted, 0));
  run_round(action, std::make_shared<Scan>(Scan{input, call, count, make_root, std::move(then)}));
}

}  // namespace troupe::detail
