#include <troupe/messages/arena.hpp>

#include <algorithm>

namespace troupe::detail {

void Arena::add_page(std::size_t at_least) {
  constexpr std::size_t kFirstPageBytes = 1024;
  constexpr std::size_t kDoublings = 6;
  if (next_page_ == pages_.size()) pages_.emplace_back();
  Buffer& page = pages_[next_page_];
  if (page.size() <= at_least) {
    page = Buffer{std::max(at_least + 1, kFirstPageBytes << std::min(next_page_, kDoublings))};
  }
  ++next_page_;
  at_ = page.data();
  room_ = page.size();
}

}  // namespace troupe::detail
