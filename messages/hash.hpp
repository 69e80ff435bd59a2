// The hash of a key. It depends on the value alone, agrees with key_equal, and is the same in every process.
// All 64 bits are usable: partitions take the top ones, and slices and tables the rest.
#pragma once

#include <troupe/messages/codec.hpp>

namespace troupe::detail {

// Absorbs one word. Two rounds, since one leaves patterns in the low bits of evenly spaced keys.
inline std::uint64_t hash_word(std::uint64_t word, std::uint64_t state = 0) {
  const auto fold = [](std::uint64_t bits) { return bits ^ (bits >> 32); };
  return fold((fold((word ^ 0x8BB84B93962EACC9) * 0x9E3779B97F4A7C15) + state) * 0xD6E8FEB86659FD93);
}

// A text of up to 15 bytes as two words: its bytes, then zeroes, with its length in the last byte.
struct ShortText {
  static constexpr std::size_t kMaxSize = 15;

  // For a text that has 16 readable bytes at its start.
  static ShortText from_padded(std::string_view text) {
    static constexpr std::array<std::uint64_t, 4> kMask{~std::uint64_t{0}, ~std::uint64_t{0}, 0, 0};
    const char* mask = reinterpret_cast<const char*>(kMask.data()) + 16 - text.size();
    return {load<std::uint64_t>(text.data()) & load<std::uint64_t>(mask),
            (load<std::uint64_t>(text.data() + 8) & load<std::uint64_t>(mask + 8)) | text.size() << 56};
  }
  static ShortText from(std::string_view text) {
    const char* bytes = text.data();
    const std::size_t size = text.size();
    ShortText result{0, size << 56};
    if (size >= 8) {
      result.low = load<std::uint64_t>(bytes);
      result.high |= load<std::uint64_t>(bytes + size - 8) >> 8 >> (8 * (15 - size));
    } else if (size >= 4) {
      result.low = load<std::uint32_t>(bytes) | load<std::uint32_t>(bytes + size - 4) << (8 * (size - 4));
    } else {
      for (std::size_t i = 0; i < size; ++i) result.low |= load<std::uint8_t>(bytes + i) << (8 * i);
    }
    return result;
  }

  std::uint64_t hash() const { return hash_word(low, std::rotl(high * 0xA0761D6478BD642F, 32)); }

  std::uint64_t low;
  std::uint64_t high;

 private:
  template <class Word>
  static std::uint64_t load(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }
};

inline std::uint64_t hash_text(std::string_view text) {
  return text.size() <= ShortText::kMaxSize ? ShortText::from(text).hash() : checksum(text);
}

template <class K>
std::uint64_t hash_key(const K& key, std::uint64_t state = 0) {
  constexpr Shape shape = shape_of<K>;
  if constexpr (shape == Shape::custom) {
    if constexpr (requires { Codec<K>::hash(key); })
      return hash_word(Codec<K>::hash(key), state);
    else
      return hash_word(checksum(to_block(key).view()), state);
  } else if constexpr (std::is_floating_point_v<K>) {
    return hash_word(SortPrefix::of(key), state);
  } else if constexpr (shape == Shape::number) {
    return hash_word(static_cast<std::uint64_t>(key), state);
  } else if constexpr (shape == Shape::text) {
    return state == 0 ? hash_text(key) : hash_word(hash_text(key), state);
  } else if constexpr (shape == Shape::wrapper) {
    return hash_key(unwrap(key), state);
  } else if constexpr (shape == Shape::product) {
    for_each_field(key, [&state](const auto& field) { state = hash_key(field, state); });
    return state;
  } else if constexpr (shape == Shape::array || shape == Shape::sequence) {
    for_each_in_order(key, [&state](const auto& element) { state = hash_key(element, state); });
    return hash_word(key.size(), state);
  } else if constexpr (shape == Shape::optional) {
    return key ? hash_key(*key, state + 1) : hash_word(0, state);
  } else if constexpr (shape == Shape::variant) {
    return std::visit([&](const auto& chosen) { return hash_key(chosen, state + key.index()); }, key);
  } else {
    return require_codec<K>();
  }
}

// The hash of a key inside a batch, whose views are padded.
template <class K>
std::uint64_t hash_batch_key(const K& key) {
  if constexpr (std::same_as<K, std::string_view>) {
    return key.size() <= ShortText::kMaxSize ? ShortText::from_padded(key).hash() : checksum(key);
  } else {
    return hash_key(key);
  }
}

}  // namespace troupe::detail
