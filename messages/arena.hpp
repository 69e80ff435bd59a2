// Holds copies of the bytes that views point to. Copies are padded, and stay in place until clear().
#pragma once

#include <troupe/messages/block.hpp>

#include <vector>

namespace troupe::detail {

class Arena {
 public:
  std::string_view copy(std::string_view text) {
    if (text.size() >= room_) [[unlikely]]
      add_page(text.size());
    text.copy(at_, text.size());
    room_ -= text.size();
    used_ += text.size();
    return {std::exchange(at_, at_ + text.size()), text.size()};
  }

  std::size_t bytes() const { return used_; }
  // Keeps the pages for reuse.
  void clear() { next_page_ = room_ = used_ = 0; }

 private:
  void add_page(std::size_t at_least);

  std::vector<Buffer> pages_;
  std::size_t next_page_ = 0;
  char* at_ = nullptr;
  std::size_t room_ = 0;
  std::size_t used_ = 0;
};

}  // namespace troupe::detail
