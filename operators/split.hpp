// Cuts a text into pieces, lazily and without copying:
//
//   troupe::split(" to be\tor ")   // "to", "be", "or"
//   troupe::split("a,,b,", ',')    // "a", "", "b", ""
//
// The result is a forward range of std::string_view. Given a temporary std::string, it owns that string, and
// may be moved until begin() is called. No byte outside the text is read.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <troupe/operators/files/byte_lanes.hpp>

namespace troupe {
namespace detail {

// Walks the words of a text. It looks at 64 bytes at a time and keeps a bit for each place in them where a
// word starts or ends, so a step costs two bit scans and no branch that depends on a word's length.
class WordScanner {
 public:
  WordScanner() = default;
  [[gnu::always_inline]] explicit WordScanner(std::string_view text)
      : window_{text.data()}, end_{text.data() + text.size()} {
    const std::uint64_t letters = text.size() < kLaneCount ? letters_in_short(text) : letters_in_window();
    edges_ = letters ^ (letters << 1);
    advance();
  }

  // Null once the words have run out.
  std::string_view piece() const { return word_; }

  [[gnu::always_inline]] void advance() {
    if (!find_edge(false)) {
      word_ = {};
      return;
    }
    const char* start = take_edge();
    const char* stop = find_edge(true) ? take_edge() : end_;
    word_ = {start, static_cast<std::size_t>(stop - start)};
  }

 private:
  static constexpr std::ptrdiff_t kWindow = 64;

  // White space is ' ' and the five bytes from '\t' to '\r'.
  static auto is_letter(auto bytes) {
    return (bytes != ' ') & (static_cast<decltype(bytes)>(bytes - '\t') > '\r' - '\t');
  }

  static std::uint64_t letters_in_short(std::string_view text) {
    std::uint64_t letters = 0;
    for (std::size_t i = 0; i < text.size(); ++i)
      letters |= static_cast<std::uint64_t>(is_letter(static_cast<unsigned char>(text[i]))) << i;
    return letters;
  }

  // A load that would pass the end of the text is moved back, and its surplus bits are shifted out.
  [[gnu::always_inline]] std::uint64_t letters_in_window() const {
    const std::ptrdiff_t last_load = end_ - window_ - kLaneCount;
    std::uint64_t letters = 0;
#pragma GCC unroll 4
    for (std::ptrdiff_t wanted = 0; wanted < kWindow; wanted += kLaneCount) {
      const std::ptrdiff_t at = wanted < last_load ? wanted : last_load;
      letters |= bits_of(is_letter(load_lanes(window_ + at))) >> (wanted - at) << wanted;
    }
    return letters;
  }

  [[gnu::always_inline]] bool find_edge(bool in_word) {
    while (edges_ == 0) [[unlikely]] {
      if (end_ - window_ <= kWindow) return false;
      window_ += kWindow;
      const std::uint64_t letters = letters_in_window();
      edges_ = letters ^ (letters << 1 | static_cast<std::uint64_t>(in_word));
    }
    return true;
  }

  const char* take_edge() {
    const char* edge = window_ + static_cast<unsigned>(__builtin_ctzll(edges_));
    edges_ &= edges_ - 1;
    return edge;
  }

  const char* window_ = nullptr;
  const char* end_ = nullptr;
  std::uint64_t edges_ = 0;
  std::string_view word_;
};

// Walks the fields between separators. An empty text has one, empty, field.
class FieldScanner {
 public:
  FieldScanner() = default;
  FieldScanner(std::string_view text, char separator) : separator_{separator} {
    if (text.empty()) text = "";  // A null field would mean the end.
    end_ = text.data() + text.size();
    start_at(text.data());
  }

  // Null once the fields have run out.
  std::string_view piece() const { return field_; }

  void advance() {
    const char* stop = field_.data() + field_.size();
    if (stop == end_) {
      field_ = {};
    } else {
      start_at(stop + 1);
    }
  }

 private:
  void start_at(const char* start) {
    const std::string_view rest{start, end_};
    field_ = rest.substr(0, rest.find(separator_));
  }

  std::string_view field_;
  const char* end_ = nullptr;
  char separator_ = 0;
};

template <class Scanner>
class PieceIterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = std::string_view;
  using reference = std::string_view;
  using difference_type = std::ptrdiff_t;

  PieceIterator() = default;
  explicit PieceIterator(Scanner scanner) : scanner_{scanner} {}

  std::string_view operator*() const { return scanner_.piece(); }
  [[gnu::always_inline]] PieceIterator& operator++() {
    scanner_.advance();
    return *this;
  }
  PieceIterator operator++(int) {
    const PieceIterator before = *this;
    ++*this;
    return before;
  }
  bool operator==(const PieceIterator& other) const { return (**this).data() == (*other).data(); }

 private:
  Scanner scanner_;
};

// A temporary string is kept; any other text is only looked at.
template <class Text>
using HeldText =
    std::conditional_t<std::same_as<std::remove_const_t<Text>, std::string>, std::string, std::string_view>;

template <class Held>
class Words {
 public:
  explicit Words(Held text) : text_{std::move(text)} {}
  [[gnu::always_inline]] auto begin() const { return PieceIterator{WordScanner{text_}}; }
  auto end() const { return PieceIterator<WordScanner>{}; }

 private:
  Held text_;
};

template <class Held>
class Fields {
 public:
  Fields(Held text, char separator) : text_{std::move(text)}, separator_{separator} {}
  auto begin() const { return PieceIterator{FieldScanner{text_, separator_}}; }
  auto end() const { return PieceIterator<FieldScanner>{}; }

 private:
  Held text_;
  char separator_;
};

}  // namespace detail

// The pieces between runs of ASCII white space. None is empty.
template <std::convertible_to<std::string_view> Text>
auto split(Text&& text) {
  return detail::Words{detail::HeldText<Text>{std::forward<Text>(text)}};
}

// Every field between separators, empty ones too.
template <std::convertible_to<std::string_view> Text>
auto split(Text&& text, char separator) {
  return detail::Fields{detail::HeldText<Text>{std::forward<Text>(text)}, separator};
}

}  // namespace troupe

template <>
inline constexpr bool std::ranges::enable_borrowed_range<troupe::detail::Words<std::string_view>> = true;
template <>
inline constexpr bool std::ranges::enable_borrowed_range<troupe::detail::Fields<std::string_view>> = true;
