#include <troupe/shuffle/combine.hpp>

namespace troupe::detail {

Turns sort_turns(Matches& matches, std::size_t count, std::size_t old_keys, std::size_t keys,
                 std::vector<PartitionIndex>* origins, PartitionIndex origin) {
  Flags starts{};
  if (origins != nullptr) {
    origins->resize(old_keys);
    origins->resize(keys + 1, origin);  // The last stands in for absent keys.
    PartitionIndex* latest = origins->data();
    for (std::size_t i = 0; i < count; ++i)
      starts[i] = std::exchange(latest[std::min<std::size_t>(matches.ids[i], keys)], origin) != origin;
  }
  Flags is_left_out;
  for (std::size_t i = 0; i < count; ++i) is_left_out[i] = starts[i] | matches.is_absent[i];
  for (std::size_t i = 0; i < keys - old_keys; ++i) is_left_out[matches.admitted[i]] = true;
  return {select(starts, origins == nullptr ? 0 : count, true, matches.lists[0]),
          select(is_left_out, count, false, matches.lists[1])};
}

}  // namespace troupe::detail
