// What a file source prepares for its tasks: one entry for each partition, of which a task decodes only its
// own. The block has the entries, then the offset of each.
#pragma once

#include <troupe/operators/core/kernel.hpp>
#include <troupe/operators/core/resolvers.hpp>

namespace troupe::detail {

template <class Entry>
Block make_partition_table(const std::vector<Entry>& entries) {
  Writer out;
  std::vector<std::uint64_t> offsets;
  offsets.reserve(entries.size());
  for (const Entry& entry : entries) {
    offsets.push_back(out.size());
    encode(entry, out);
  }
  for (const std::uint64_t offset : offsets) encode(offset, out);
  return out.finish();
}

// What a Survey returns: a resolver that gives each entry a partition.
template <class Entry>
Resolver partition_each(const std::vector<Entry>& entries) {
  return [count = std::ssize(entries), table = make_partition_table(entries)](Lineage& node) {
    node.step.partitions = count == 0 ? 0 : checked_partitions(count, node.step.name.c_str());
    node.step.code.prepared = table;
  };
}

template <class Entry>
Entry partition_entry(Opening at) {
  const Block& table = at.step.code.prepared;
  const std::size_t from_end = (at.step.partitions - at.partition) * sizeof(std::uint64_t);
  const auto offset = from_block<std::uint64_t>(table.slice(table.size() - from_end, from_end));
  return from_block<Entry>(table.slice(offset, table.size() - offset));
}

}  // namespace troupe::detail
