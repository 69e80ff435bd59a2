#include <troupe/messages/block.hpp>

#include <sys/mman.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>  // Has the same calls pick the widest vector instructions at run time.
#endif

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
      size_{size} {
  if (size >= kLargeBytes) prefer_huge_pages(data(), size);
}

void prefer_huge_pages(void* start, std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, size) != nullptr)
    ::madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace troupe::detail
