// Writer and Reader: the two ends of a codec. Numbers are little-endian, and lengths are LEB128.
#pragma once

#include <troupe/messages/block.hpp>

#include <bit>
#include <cstring>

namespace troupe {

static_assert(std::endian::native == std::endian::little, "Troupe needs a little-endian machine");

// Appends bytes to a buffer that grows.
class Writer {
 public:
  // Takes a full buffer off a writer's hands, wherever in a value it ends, and gives it an empty one.
  class Drain {
   public:
    virtual ~Drain() = default;
    virtual detail::Buffer exchange(detail::Block full) = 0;
  };

  Writer() = default;
  explicit Writer(detail::Buffer buffer, Drain* drain = nullptr)
      : buffer_{std::move(buffer)}, at_{buffer_.data()}, end_{at_ + buffer_.size()}, drain_{drain} {}
  Writer(Writer&& other) noexcept { *this = std::move(other); }
  Writer& operator=(Writer&& other) noexcept;
  ~Writer() = default;

  void write(const void* bytes, std::size_t size) {
    if (size >= room()) [[unlikely]]
      return write_past_end(static_cast<const char*>(bytes), size);
    std::memcpy(std::exchange(at_, at_ + size), bytes, size);
  }
  void write_length(std::uint64_t length) {
    if (length >= 0x80 || at_ == end_) [[unlikely]]
      return write_long_length(length);
    *at_++ = static_cast<char>(length);
  }
  void write_text(std::string_view text) {
    write_length(text.size());
    write(text.empty() ? "" : text.data(), text.size());
  }
  // Appends `size` bytes for the caller to fill. Not for a writer with a drain.
  char* extend(std::size_t size) {
    if (size > room()) [[unlikely]]
      grow(size);
    return std::exchange(at_, at_ + size);
  }

  std::size_t size() const { return static_cast<std::size_t>(at_ - buffer_.data()); }
  std::string_view view() const { return {buffer_.data(), size()}; }
  void clear() { at_ = buffer_.data(); }
  // Shares what was written, and leaves the writer empty.
  detail::Block finish();

 private:
  std::size_t room() const { return static_cast<std::size_t>(end_ - at_); }
  void grow(std::size_t extra);
  void write_past_end(const char* bytes, std::size_t size);
  void write_long_length(std::uint64_t length);

  detail::Buffer buffer_;
  char* at_ = nullptr;
  char* end_ = nullptr;
  Drain* drain_ = nullptr;
};

// Reads bytes that it does not own. Reading past their end throws DamagedData.
class Reader {
 public:
  // Supplies one long value in parts. Each stays valid until the next call.
  class Refill {
   public:
    virtual ~Refill() = default;
    virtual std::string_view next_part() = 0;
  };

  Reader() = default;
  explicit Reader(std::string_view bytes) : at_{bytes.data()}, end_{at_ + bytes.size()} {}
  Reader(Refill& refill, std::uint64_t total) : refill_{&refill}, beyond_{total} {}

  void read(void* bytes, std::size_t size) {
    if (size > at_hand()) [[unlikely]]
      return read_past_end(static_cast<char*>(bytes), size);
    if (size != 0) std::memcpy(bytes, std::exchange(at_, at_ + size), size);
  }
  std::uint64_t read_length() {
    if (at_ == end_ || (*at_ & 0x80) != 0) [[unlikely]]
      return read_long_length();
    return static_cast<std::uint64_t>(*at_++);
  }
  // A count of things that each take at least `bytes_each`, so damage cannot cause a huge allocation.
  std::size_t read_count(std::size_t bytes_each = 1) {
    const std::uint64_t count = read_length();
    if (count > remaining() / bytes_each) [[unlikely]]
      fail("a length is larger than the data");
    return count;
  }
  bool holds(std::size_t size) const { return size <= at_hand(); }
  // A view into the bytes. With a refill, ask holds() first.
  std::string_view take(std::size_t size) {
    if (size > at_hand()) [[unlikely]]
      fail("the data ends inside a value");
    return {std::exchange(at_, at_ + size), size};
  }
  std::string_view read_text() { return take(read_length()); }

  std::uint64_t remaining() const { return at_hand() + beyond_; }
  bool empty() const { return remaining() == 0; }

  [[noreturn]] static void fail(const char* what);

 private:
  std::size_t at_hand() const { return static_cast<std::size_t>(end_ - at_); }
  void read_past_end(char* bytes, std::size_t size);
  std::uint64_t read_long_length();

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  Refill* refill_ = nullptr;
  std::uint64_t beyond_ = 0;
};

}  // namespace troupe
