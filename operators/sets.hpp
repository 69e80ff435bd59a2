// Transformations that treat whole records as keys. They work at any size.
#pragma once

#include <troupe/operators/combining.hpp>
#include <troupe/operators/joining.hpp>

namespace troupe::detail {

template <class K>
Rdd<std::pair<K, Nothing>> unique_keys(const Rdd<std::pair<K, Nothing>>& input, Call call,
                                       Partitions partitions) {
  return reduce_by_key(input, call, partitions, portable([](Nothing, Nothing) { return Nothing{}; }));
}

// Equal records have equal keys, so any partitioner has already brought them together. This passes it off as
// the hash partitioner of whole records, which spares distinct its shuffle.
void passes_for_hashed(Lineage& node);
// Takes back the real partitioner of `origin`, an ancestor, if the records have stayed where they were.
Resolver partitioned_like(const Lineage& origin);

template <class T>
class SetOperators : public Transformations<T, SetOperators<T>> {
 public:
  // One of each record. An RDD that has a partitioner keeps it, with no shuffle, unless the count changes.
  Rdd<T> distinct(Partitions partitions = {}, Site site = {}) const {
    static_cast<void>(require_codec<T>());
    const Call call{"distinct", site};
    return keys_of(unique_keys(as_keys(this->self(), call, passes_for_hashed), call, partitions), call,
                   partitioned_like(*this->lineage()));
  }

  // One of each record that is in both.
  template <class U>
  Rdd<T> intersection(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    static_cast<void>(require_same_keys<T, U>());
    const Call call{"intersection", site};
    const auto left = unique_keys(as_keys(this->self(), call), call, partitions);
    const auto right = unique_keys(with_key_type<T>(as_keys(other, call), call), call, partitions);
    return keys_of(detail::join<JoinKind{}>(left, right, call, partitions), call);
  }

  // The records that are not in `other`. Duplicates stay.
  template <class U>
  Rdd<T> subtract(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    static_cast<void>(require_same_keys<T, U>());
    const Call call{"subtract", site};
    const auto left = as_keys(this->self(), call);
    return keys_of(detail::join<kAntiJoin>(left, as_keys(other, call), call, partitions), call);
  }
};

}  // namespace troupe::detail
