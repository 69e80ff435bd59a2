#include <troupe/shuffle/piece_reader.hpp>

namespace troupe::detail {

void PieceReader::advance() {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kPrefetchBytes = 1024;  // By then the processor's own prefetcher has caught on.
  workspace_->stop_if_cancelled();
  if (!std::exchange(started_, true)) ahead_ = source_->next();
  piece_ = std::exchange(ahead_, {});
  bytes_ = Reader{piece_.bytes.view()};
  if (piece_.bucket == kNoBucket) return;
  piece_.bucket -= first_bucket_;

  ahead_ = source_->next();
  const std::size_t prefetched = std::min(ahead_.bytes.size(), kPrefetchBytes);
  for (std::size_t offset = 0; offset < prefetched; offset += kCacheLine)
    __builtin_prefetch(ahead_.bytes.data() + offset);
}

}  // namespace troupe::detail
