// A stand-in is a copy of a value's own bytes, which still points to the original's heap memory. It can be
// read for as long as the original lives unchanged, and is never changed or destroyed. Operators that only
// rearrange the parts of records lend these, and so copy no string's or vector's contents.
#pragma once

#include <troupe/shuffle/batch.hpp>

#include <cstring>

namespace troupe::detail {

// Node containers recognise their end by their own address, as do the checked containers of a debug build.
template <class T>
using NeedsOwnAddress = std::bool_constant<
#ifdef _GLIBCXX_DEBUG
    is_instance<T, std::vector> ||
#endif
    (shape_of<T> == Shape::sequence && !is_instance<T, std::vector>) || shape_of<T> == Shape::custom>;

// A function may change a mutable field even of a record that it is only lent.
template <class T>
struct HasMutableField : std::false_type {};
template <class T>
  requires(shape_of<T> == Shape::product)
struct HasMutableField<T> {
  template <class... Fields>
  static std::bool_constant<(!std::is_const_v<Fields> || ...)> among(std::tuple<Fields&...>);
  static constexpr bool value = decltype(among(fields_of(std::declval<const T&>())))::value;
};

template <class T>
concept HasStandIn = Lendable<T> && !holds_any<NeedsOwnAddress, T>() && !holds_any<HasMutableField, T>();

// `place` is memory that holds no object. For a pair, the original may be a pair of references.
template <class T, class Original>
void make_stand_in(T& place, const Original& original) {
  if constexpr (std::same_as<T, Original>) {
    std::memcpy(static_cast<void*>(&place), &original, sizeof original);
  } else {
    make_stand_in(place.first, original.first);
    make_stand_in(place.second, original.second);
  }
}

}  // namespace troupe::detail
