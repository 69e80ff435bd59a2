// The names of a plain struct's members, with no macro: the compiler spells them out in the name of a
// function that is instantiated with a member's address.
#pragma once

#include <troupe/messages/reflect.hpp>

namespace troupe::detail {

// Clang takes a member's address as a template argument only inside a struct.
template <class Member>
struct MemberAddress {
  const Member* address;
};

// T keeps apart the instantiations for local structs of one name.
template <class T, auto kAddress>
consteval std::string_view name_at() {
  // It ends in "...&kUnbuilt<T>.value.T::name}; ...]" for GCC, and in "...&kUnbuilt.value.name}]" for Clang.
  std::string_view text = __PRETTY_FUNCTION__;
  text = text.substr(0, text.find_last_not_of(")}", text.rfind('}')) + 1);
  return text.substr(text.find_last_of(".:") + 1);
}

template <class T, std::size_t kIndex>
consteval auto address_of_member() {
  const auto& member = std::get<kIndex>(fields_of(kUnbuilt<T>.value));
  return MemberAddress<std::remove_cvref_t<decltype(member)>>{__builtin_addressof(member)};
}

template <class T>
inline constexpr auto member_names = []<std::size_t... I>(std::index_sequence<I...>) {
  return std::array<std::string_view, sizeof...(I)>{name_at<T, address_of_member<T, I>()>()...};
}(std::make_index_sequence<field_count<T>>{});

}  // namespace troupe::detail
