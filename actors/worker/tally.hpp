// Accumulator updates on their way from a task to the driver.
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/messages/ids.hpp>

#include <compare>
#include <string>

namespace troupe {
class Reader;
}

namespace troupe::detail {

// One partition of a step: a map output, say, or a cached block.
struct BlockName {
  DataId data = 0;
  PartitionIndex partition = 0;
  auto operator<=>(const BlockName&) const = default;
};

// What one visit has added to one accumulator.
class Tally {
 public:
  virtual ~Tally() = default;
  virtual Block encode() const = 0;
};

// One with no accumulator only says that the block which it feeds was made.
struct Update {
  DataId accumulator = 0;
  BlockName visited;  // The step and partition that made it.
  BlockName feeds;
  bool exhausted = false;
  std::string value;
  BlockName found_in{};  // The cached block that it was kept with, if an earlier attempt made it.
};

using ValueDecoder = std::shared_ptr<const void> (*)(Reader&);

}  // namespace troupe::detail
