// Transformations that match the keys of two RDDs. A side that already has the chosen partitioner is not
// shuffled. Put the larger side on the left: it streams, while the right is gathered a slice at a time.
#pragma once

#include <troupe/operators/grouping.hpp>
#include <troupe/shuffle/join.hpp>

namespace troupe::detail {

// The right side with the left's key type, where one has strings and the other views.
template <class K, class Other, class W>
Rdd<std::pair<K, W>> with_key_type(const Rdd<std::pair<Other, W>>& right, Call call) {
  if constexpr (std::same_as<K, Other>) {
    return right;
  } else {
    return derive(right.node(), call, like_input, [](Opening at) {
      return map_cursor(at.input<std::pair<Other, W>>(),
                        [](const std::pair<Other, W>& pair) { return convert<std::pair<K, W>>(pair); });
    });
  }
}

template <class K, class V, class Other, class W, class Kernel>
auto co_grouped(const Rdd<std::pair<K, V>>& left, const Rdd<std::pair<Other, W>>& right, Call call,
                ExchangeRequest request, Kernel kernel) {
  return make_rdd(left.node()->engine(), call,
                  {keyed_exchange<std::pair<K, V>>(left.node(), call),
                   keyed_exchange<std::pair<K, W>>(with_key_type<K>(right, call).node(), call)},
                  exchanged(std::move(request), call.name), kernel);
}

template <JoinKind kKind, class K, class V, class Other, class W>
Rdd<Joined<kKind, K, V, W>> join(const Rdd<std::pair<K, V>>& left, const Rdd<std::pair<Other, W>>& right,
                                 Call call, Partitions partitions) {
  const ExchangeRequest request{
      .arrangement = Arrangement::grouped, .partitions = partitions, .left_decides = !kKind.matches};
  return co_grouped(left, right, call, request, [](Opening at) -> CursorPtr<Joined<kKind, K, V, W>> {
    auto lefts = open_slices<std::pair<K, V>>(at, 0);
    return std::make_unique<JoinCursor<kKind, K, V, W>>(std::move(lefts), open_slices<std::pair<K, W>>(at, 1),
                                                        at.task);
  });
}

template <class K, class V, class Other, class W>
auto cogroup(const Rdd<std::pair<K, V>>& left, const Rdd<std::pair<Other, W>>& right, Call call,
             Partitions partitions) {
  using Either = std::variant<V, W>;
  return co_grouped(left, right, call, {Arrangement::grouped, partitions}, [](Opening at) {
    auto lefts = open_slices<std::pair<K, V>>(at, 0);
    auto both = std::make_unique<BothSlices<K, V, W>>(std::move(lefts), open_slices<std::pair<K, W>>(at, 1));
    return map_cursor(open_groups<K, Either>(std::move(both), at.task),
                      [whole = WholeGroup<Either>{at.task}](const Group<K, Either>& group) mutable {
                        std::pair<K, std::pair<std::vector<V>, std::vector<W>>> result{std::move(group.key()),
                                                                                       {}};
                        whole.read(group, [&sides = result.second](Batch<Either> batch) {
                          for (Either& value : batch) {
                            if (value.index() == 0) {
                              sides.first.push_back(std::get<0>(std::move(value)));
                            } else {
                              sides.second.push_back(std::get<1>(std::move(value)));
                            }
                          }
                        });
                        return result;
                      });
  });
}

template <Pair Left, Pair Right>
consteval bool require_joinable() {
  if constexpr (require_codec<std::pair<Left, Right>>())
    return require_same_keys<typename Left::first_type, typename Right::first_type>();
  return false;
}

// The left's pairs whose key is not on the right.
inline constexpr JoinKind kAntiJoin{.matches = false, .lone_left = true};

template <class T>
class JoiningOperators : public Transformations<T, JoiningOperators<T>> {
 public:
  // (key, (left value, right value)) for every two pairs with equal keys.
  template <Pair U>
    requires Pair<T>
  auto join(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    if constexpr (require_joinable<T, U>()) {
      return detail::join<JoinKind{}>(this->self(), other, {"join", site}, partitions);
    }
  }

  // The outer joins also give the pairs that have no match. The side that may be missing is an optional.
  template <Pair U>
    requires Pair<T>
  auto left_outer_join(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    if constexpr (require_joinable<T, U>()) {
      return detail::join<JoinKind{.lone_left = true}>(this->self(), other, {"left_outer_join", site},
                                                       partitions);
    }
  }
  template <Pair U>
    requires Pair<T>
  auto right_outer_join(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    if constexpr (require_joinable<T, U>()) {
      return detail::join<JoinKind{.lone_right = true}>(this->self(), other, {"right_outer_join", site},
                                                        partitions);
    }
  }
  template <Pair U>
    requires Pair<T>
  auto full_outer_join(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    if constexpr (require_joinable<T, U>()) {
      return detail::join<JoinKind{.lone_left = true, .lone_right = true}>(
          this->self(), other, {"full_outer_join", site}, partitions);
    }
  }

  // The pairs whose key is not in `other`.
  template <Pair U>
    requires Pair<T>
  Rdd<T> subtract_by_key(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    static_cast<void>(require_same_keys<typename T::first_type, typename U::first_type>());
    const Call call{"subtract_by_key", site};
    const auto keys_only = derive(other.node(), call, keeps_keys, [](Opening at) {
      return pick_cursor<std::pair<typename U::first_type, Nothing>>(at.input<U>(),
                                                                     PickAsKey<PickKey, Nothing{}>{});
    });
    return detail::join<kAntiJoin>(this->self(), keys_only, call, partitions);
  }

  // (key, (vector of left values, vector of right values)) for each key of either side.
  template <Pair U>
    requires Pair<T>
  auto cogroup(const Rdd<U>& other, Partitions partitions = {}, Site site = {}) const {
    if constexpr (require_joinable<T, U>())
      return detail::cogroup(this->self(), other, {"cogroup", site}, partitions);
  }
};

}  // namespace troupe::detail
