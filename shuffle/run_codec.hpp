// How a record lies in a run. It is the record's usual encoding, except that a wide integer beside a key of
// variable size takes one byte when it is small. Such values are mostly counts, and would otherwise be half
// of a word count's shuffle. Runs never outlive their process, so this can change freely.
#pragma once

#include <troupe/messages/codec.hpp>

namespace troupe::detail {

template <class R>
concept HasCount =
    is_instance<R, std::pair> && !is_packed<std::remove_cvref_t<typename R::first_type>> &&
    std::integral<std::remove_cvref_t<typename R::second_type>> && sizeof(typename R::second_type) >= 4;

inline constexpr std::uint8_t kWholeCountFollows = 0xFF;

template <class R>
void encode_in_run(const R& record, Writer& out) {
  if constexpr (HasCount<R>) {
    encode(record.first, out);
    const auto count =
        static_cast<std::make_unsigned_t<std::remove_cvref_t<decltype(record.second)>>>(record.second);
    const bool is_small = count < kWholeCountFollows;
    put(is_small ? static_cast<std::uint8_t>(count) : kWholeCountFollows, out);
    if (!is_small) put(count, out);
  } else {
    encode(record, out);
  }
}

template <class R>
R decode_in_run(Reader& in) {
  if constexpr (HasCount<R>) {
    using Count = std::remove_const_t<typename R::second_type>;
    const auto get_count = [&in] {
      const auto small = get<std::uint8_t>(in);
      return small == kWholeCountFollows ? get<Count>(in) : static_cast<Count>(small);
    };
    return R{decode<std::remove_const_t<typename R::first_type>>(in), get_count()};  // From left to right.
  } else {
    return decode<R>(in);
  }
}

}  // namespace troupe::detail
