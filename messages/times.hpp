// The chrono types as plain values: a duration is its count, a time point its duration, a calendar field one
// number, and a date its fields from the most significant on.
#pragma once

#include <chrono>
#include <tuple>

namespace troupe::detail {

template <class T>
concept ChronoDuration = requires(T value) {
  typename T::period;
  { value.count() } -> std::same_as<typename T::rep>;
};
template <class T>
concept TimePoint = requires(T value) {
  typename T::clock;
  value.time_since_epoch();
};
template <class T, class... Types>
concept OneOf = (std::same_as<T, Types> || ...);

// The plain value inside a chrono type, or void for any other type.
template <class T>
constexpr auto unwrap(const T& value) {
  using namespace std::chrono;
  if constexpr (ChronoDuration<T>)
    return value.count();
  else if constexpr (TimePoint<T>)
    return value.time_since_epoch();
  else if constexpr (std::same_as<T, year>)
    return static_cast<int>(value);
  else if constexpr (OneOf<T, month, day>)
    return static_cast<unsigned>(value);
  else if constexpr (std::same_as<T, weekday>)
    return value.c_encoding();
  else if constexpr (std::same_as<T, weekday_indexed>)
    return std::tuple{value.weekday(), value.index()};
  else if constexpr (std::same_as<T, weekday_last>)
    return value.weekday();
  else if constexpr (std::same_as<T, month_day>)
    return std::tuple{value.month(), value.day()};
  else if constexpr (std::same_as<T, month_day_last>)
    return value.month();
  else if constexpr (std::same_as<T, month_weekday>)
    return std::tuple{value.month(), value.weekday_indexed()};
  else if constexpr (std::same_as<T, month_weekday_last>)
    return std::tuple{value.month(), value.weekday_last()};
  else if constexpr (std::same_as<T, year_month>)
    return std::tuple{value.year(), value.month()};
  else if constexpr (std::same_as<T, year_month_day>)
    return std::tuple{value.year(), value.month(), value.day()};
  else if constexpr (std::same_as<T, year_month_day_last>)
    return std::tuple{value.year(), value.month_day_last()};
  else if constexpr (std::same_as<T, year_month_weekday>)
    return std::tuple{value.year(), value.month(), value.weekday_indexed()};
  else if constexpr (std::same_as<T, year_month_weekday_last>)
    return std::tuple{value.year(), value.month(), value.weekday_last()};
}
template <class Duration>
constexpr Duration unwrap(const std::chrono::hh_mm_ss<Duration>& time) {
  return std::chrono::duration_cast<Duration>(time.to_duration());
}

template <class T>
using Unwrapped = decltype(detail::unwrap(std::declval<const T&>()));
template <class T>
concept Wrapper = !std::is_void_v<Unwrapped<T>>;

template <Wrapper T>
constexpr T wrap(const Unwrapped<T>& inner) {
  if constexpr (requires { std::tuple_size<Unwrapped<T>>::value; })
    return std::make_from_tuple<T>(inner);
  else
    return T{inner};
}

}  // namespace troupe::detail
