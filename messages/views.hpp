// Records that hold string_views: finding the views, keeping their bytes, and trading them for strings.
#pragma once

#include <troupe/messages/arena.hpp>
#include <troupe/messages/bytes.hpp>
#include <troupe/messages/reflect.hpp>

namespace troupe {
namespace detail {

template <class T>
using IsView = std::is_same<T, std::string_view>;
template <class T>
inline constexpr bool has_view = holds_any<IsView, T>();

template <class T, bool = has_view<std::remove_const_t<T>>>
struct Owning {
  using Type = T;
};
template <class T>
struct Owning<T, true> {
  static_assert(!has_view<T>,
                "troupe: a string_view inside this struct would outlive its text here, so make that member a "
                "std::string.");
  using Type = T;
};
template <>
struct Owning<std::string_view, true> {
  using Type = std::string;
};
template <class T>
struct Owning<const T, true> {
  using Type = const typename Owning<T>::Type;
};
template <class T, std::size_t N>
struct Owning<std::array<T, N>, true> {
  using Type = std::array<typename Owning<T>::Type, N>;
};
template <template <class...> class Template, class... Args>
  requires(StdTuple<Template<Args...>> || shape_of<Template<Args...>> == Shape::optional ||
           shape_of<Template<Args...>> == Shape::variant)
struct Owning<Template<Args...>, true> {
  using Type = Template<typename Owning<Args>::Type...>;
};
// A container's comparator, hasher and allocator follow its elements, as std::greater<std::string_view> must.
// One that is no template stays, since a string converts to a view.
template <class Policy>
struct OwningPolicy {
  using Type = Policy;
};
template <template <class> class Policy, class Element>
  requires(!std::is_void_v<Element>)
struct OwningPolicy<Policy<Element>> {
  using Type = Policy<typename Owning<Element>::Type>;
};
template <template <class...> class Template, class First, class Second, class... Rest>
  requires Container<Template<First, Second, Rest...>>
struct Owning<Template<First, Second, Rest...>, true> {
  static constexpr bool kIsMap = requires { typename Template<First, Second, Rest...>::mapped_type; };
  using Type = Template<typename Owning<First>::Type,
                        typename std::conditional_t<kIsMap, Owning<Second>, OwningPolicy<Second>>::Type,
                        typename OwningPolicy<Rest>::Type...>;
};

}  // namespace detail

// T with a std::string in the place of each string_view. It has the same encoding, hash and order.
template <class T>
using Owned = typename detail::Owning<T>::Type;

namespace detail {

template <class T>
using IsStructWithView = std::bool_constant<shape_of<T> == Shape::product && !StdTuple<T> && has_view<T>>;

// Whether Owned<T> exists. A struct that holds a view has no such form.
template <class T>
concept Ownable = !holds_any<IsStructWithView, T>();

template <bool kOwned, class T>
using OwnedIf = typename std::conditional_t<kOwned, Owning<T>, Owning<T, false>>::Type;

// Whether convert() has a way, judging by the outermost types.
template <class To, class From>
concept Converts = requires(From&& from) { static_cast<To>(std::forward<From>(from)); } ||
                   (shape_of<To> == shape_of<From> &&
                    (StdTuple<To> || (shape_of<To> >= Shape::array && shape_of<To> <= Shape::variant)));

// Converts between types that differ in strings and views, in either direction. A view points into `from`.
template <class To, class From>
To convert(From&& from) {
  using Source = std::remove_cvref_t<From>;
  constexpr Shape shape = shape_of<To>;
  if constexpr (std::same_as<To, Source>) {
    return std::forward<From>(from);
  } else if constexpr (shape != shape_of<Source> || shape == Shape::number || shape == Shape::text) {
    return static_cast<To>(std::forward<From>(from));
  } else if constexpr (StdTuple<To> || shape == Shape::array) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return To{convert<std::remove_const_t<std::tuple_element_t<I, To>>>(
          std::get<I>(std::forward<From>(from)))...};  // NOLINT(bugprone-use-after-move): each moves once.
    }(std::make_index_sequence<std::tuple_size_v<To>>{});
  } else if constexpr (shape == Shape::sequence) {
    To to;
    if constexpr (requires { to.reserve(0); }) to.reserve(from.size());
    for (const auto& element : from) to.insert(to.end(), convert<typename To::value_type>(element));
    return to;
  } else if constexpr (shape == Shape::optional) {
    return from ? To{convert<typename To::value_type>(*std::forward<From>(from))} : To{};
  } else if constexpr (shape == Shape::variant) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      std::optional<To> to;
      static_cast<void>((
          (from.index() == I &&
           (to.emplace(std::in_place_index<I>, convert<std::variant_alternative_t<I, To>>(std::get<I>(from))),
            true)) ||
          ...));
      return std::move(*to);
    }(std::make_index_sequence<std::variant_size_v<To>>{});
  } else {
    return static_cast<To>(std::forward<From>(from));
  }
}

template <class T>
Owned<std::remove_cvref_t<T>> to_owned(T&& value) {
  return convert<Owned<std::remove_cvref_t<T>>>(std::forward<T>(value));
}

// Calls fn on each value that `value` is directly made of.
template <class T, class F>
void for_each_part(const T& value, F&& fn) {
  constexpr Shape shape = shape_of<T>;
  if constexpr (shape == Shape::product) {
    for_each_field(value, fn);
  } else if constexpr (shape == Shape::array || shape == Shape::sequence) {
    for (const typename T::value_type& element : value) fn(element);
  } else if constexpr (shape == Shape::optional) {
    if (value) fn(*value);
  } else if constexpr (shape == Shape::variant) {
    std::visit(fn, value);
  }
}

template <class T, class F>
void for_each_view(const T& value, F&& fn) {
  if constexpr (std::same_as<T, std::string_view>)
    fn(value);
  else if constexpr (has_view<T>)
    for_each_part(value, [&fn](const auto& part) { for_each_view(part, fn); });
}

// Points each view that `is_safe` rejects at a copy in the arena.
template <class T, class Test>
void keep_views(T& value, Arena& arena, Test is_safe) {
  for_each_view(value, [&](const std::string_view& view) {
    // Even a set's element may be changed like this, since its text stays the same.
    if (!is_safe(view)) const_cast<std::string_view&>(view) = arena.copy(view);
  });
}

template <class T>
void keep_views(T& value, Arena& arena) {
  keep_views(value, arena, [](std::string_view) { return false; });
}

// About how much heap a value owns, beyond its own size and its views. It counts sizes, not capacities, so
// that a limit based on it falls at the same record in every run.
template <class T>
std::size_t heap_bytes(const T& value) {
  constexpr std::size_t kPerAllocation = 16;
  constexpr std::size_t kPerNode = 48;
  std::size_t total = 0;
  if constexpr (std::same_as<T, std::string>) {
    if (value.size() >= sizeof value / 2) total = value.size() + kPerAllocation;
  } else if constexpr (shape_of<T> == Shape::custom && !std::is_trivially_destructible_v<T>) {
    Writer encoded;
    Codec<T>::encode(value, encoded);
    total = encoded.size();
  } else if constexpr (!std::is_trivially_destructible_v<T>) {
    if constexpr (shape_of<T> == Shape::sequence) {
      using Element = typename T::value_type;
      if constexpr (requires { value.capacity(); })
        total = value.size() * sizeof(Element) + kPerAllocation;
      else
        total = value.size() * (sizeof(Element) + kPerNode);
      if constexpr (std::is_trivially_destructible_v<Element>) return total;
    }
    for_each_part(value, [&total](const auto& part) { total += heap_bytes(part); });
  }
  return total;
}

}  // namespace detail
}  // namespace troupe
