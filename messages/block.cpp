#include <troupe/messages/block.hpp>

#include <xxhash.h>

#include <new>

namespace troupe::detail {

Block Block::copy_of(std::string_view bytes) {
  const Buffer buffer{bytes.size()};
  bytes.copy(buffer.data(), bytes.size());
  return buffer.share();
}

Buffer::Buffer(std::size_t size)
    : memory_{static_cast<char*>(::operator new(size + kPadding)),
              [](char* bytes) { ::operator delete(bytes); }},
      size_{size} {}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace troupe::detail
