// The map that an action returns: a plain std::map wherever that orders its keys properly.
#pragma once

#include <troupe/messages/order.hpp>

#include <map>

namespace troupe {

// For keys that hold floating-point numbers, since a NaN breaks a plain std::map. It converts to one, and
// compares with one.
template <class K, class V>
class FloatKeyMap : public std::map<K, V, KeyLess> {
 public:
  using std::map<K, V, KeyLess>::map;

  operator std::map<K, V>() const {  // NOLINT(google-explicit-constructor)
    return {this->begin(), this->end()};
  }
  bool operator==(const FloatKeyMap& other) const { return holds_same(other); }
  bool operator==(const std::map<K, V>& other) const { return holds_same(other); }

 private:
  template <class Map>
  bool holds_same(const Map& other) const {
    return std::equal(this->begin(), this->end(), other.begin(), other.end(),
                      [](const auto& a, const auto& b) {
                        return detail::key_equal(a.first, b.first) && a.second == b.second;
                      });
  }
};

namespace detail {

template <class K>
concept HasLess = requires(const K& key) { key < key; };

}  // namespace detail

template <class K, class V>
using ResultMap =
    std::conditional_t<!detail::HasLess<K>, std::map<K, V, KeyLess>,
                       std::conditional_t<detail::has_float<K>, FloatKeyMap<K, V>, std::map<K, V>>>;

}  // namespace troupe
