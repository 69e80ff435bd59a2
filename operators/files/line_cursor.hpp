// The lines of a file's split, or of a program's output, as records.
#pragma once

#include <troupe/operators/files/line_reader.hpp>
#include <troupe/shuffle/batch.hpp>

namespace troupe::detail {

class LineCursor final : public Cursor<std::string_view> {
 public:
  explicit LineCursor(LineReader reader) : reader_{std::move(reader)} {}

  Batch<std::string_view> next(std::size_t wanted) override {
    return {lines_.data(), reader_.next({lines_.data(), std::min(wanted, lines_.size())}), true};
  }

 private:
  LineReader reader_;
  std::array<std::string_view, kBatchRecords> lines_;
};

}  // namespace troupe::detail
