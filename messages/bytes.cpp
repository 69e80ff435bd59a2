#include <troupe/messages/bytes.hpp>

#include <troupe/messages/error.hpp>

#include <algorithm>
#include <string>

namespace troupe {

Writer& Writer::operator=(Writer&& other) noexcept {
  buffer_ = std::exchange(other.buffer_, {});
  at_ = std::exchange(other.at_, nullptr);
  end_ = std::exchange(other.end_, nullptr);
  drain_ = std::exchange(other.drain_, nullptr);
  return *this;
}

detail::Block Writer::finish() {
  const Writer old = std::move(*this);
  return old.buffer_.share(old.size());
}

void Writer::grow(std::size_t extra) {
  constexpr std::size_t kSmallest = 128;
  const std::size_t used = size();
  // A large buffer's pages cost nothing until they are written, whereas each step costs a copy.
  constexpr std::size_t kLongestLeap = std::size_t{256} << 20;
  const std::size_t leap = used < detail::kLargeBytes ? 0 : std::min(8 * used, kLongestLeap);
  detail::Buffer larger{std::max({kSmallest, used + extra + 1, 2 * buffer_.size(), leap})};
  view().copy(larger.data(), used);
  *this = Writer{std::move(larger)};
  at_ += used;
}

void Writer::write_past_end(const char* bytes, std::size_t size) {
  if (drain_ == nullptr) grow(size);
  while (size > room()) {
    const std::size_t part = room();
    std::copy_n(bytes, part, at_);
    bytes += part;
    size -= part;
    *this = Writer{drain_->exchange(buffer_.share()), drain_};
  }
  at_ = std::copy_n(bytes, size, at_);
}

void Writer::write_long_length(std::uint64_t length) {
  char bytes[10];
  std::size_t size = 0;
  for (; length >= 0x80; length >>= 7) bytes[size++] = static_cast<char>(length | 0x80);
  bytes[size++] = static_cast<char>(length);
  write(bytes, size);
}

void Reader::fail(const char* what) { throw DamagedData{std::string{"cannot decode a record: "} + what}; }

void Reader::read_past_end(char* bytes, std::size_t size) {
  if (size > remaining()) fail("the data ends inside a value");
  while (size > at_hand()) {
    size -= at_hand();
    bytes = std::copy(at_, end_, bytes);
    const std::string_view part = refill_->next_part();
    if (part.empty() || part.size() > beyond_) fail("the parts of a value do not add up");
    at_ = part.data();
    end_ = at_ + part.size();
    beyond_ -= part.size();
  }
  read(bytes, size);
}

std::uint64_t Reader::read_long_length() {
  std::uint64_t length = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    std::uint8_t byte = 0;
    read(&byte, 1);
    length |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return length;
  }
  fail("a length has more than 64 bits");
}

}  // namespace troupe
