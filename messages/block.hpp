// A Block is a shared, immutable stretch of bytes. Copies and slices share the memory, and any thread may
// read it. At least kPadding readable bytes follow every block, so a wide load may overrun its end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

namespace troupe::detail {

inline constexpr std::size_t kPadding = 64;

class Block {
 public:
  Block() = default;
  // `owner` keeps `bytes`, and the padding after them, alive.
  Block(std::shared_ptr<const void> owner, std::string_view bytes)
      : owner_{std::move(owner)}, bytes_{bytes} {}

  static Block copy_of(std::string_view bytes);

  const char* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  std::string_view view() const { return bytes_; }
  Block slice(std::size_t offset, std::size_t size) const { return {owner_, bytes_.substr(offset, size)}; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

// Padded, 16-byte aligned, uninitialised memory that one writer fills and then shares as a Block.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size);  // From the heap. A MemoryPool hands out buffers that it counts.
  Buffer(std::shared_ptr<char> memory, std::size_t size) : memory_{std::move(memory)}, size_{size} {}

  char* data() const { return memory_.get(); }
  std::size_t size() const { return size_; }
  Block share(std::size_t used) const { return {memory_, {data(), used}}; }
  Block share() const { return share(size_); }

 private:
  std::shared_ptr<char> memory_;
  std::size_t size_ = 0;
};

// For memory that is about to be filled: faulting megabytes in page by page would cost more than the copy.
inline constexpr std::size_t kLargeBytes = std::size_t{4} << 20;
void prefer_huge_pages(void* start, std::size_t size);

// XXH3, 64 bits. Stored files hold these values, so the function never changes.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace troupe::detail
