// Reads lines in batches, as views into one reused buffer that is small enough to stay in the processor's
// cache. A line ends at LF, CRLF or CR, or at the end of the input. Every view is followed by kPadding
// readable bytes.
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/operators/files/byte_source.hpp>
#include <troupe/operators/files/listing.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe::detail {

struct LineLimits {
  std::size_t buffer_bytes = std::size_t{256} << 10;  // Doubles while a line does not fit.
  std::size_t longest_line = std::size_t{1} << 30;    // Positions in the buffer have 32 bits.
};

class LineReader {
 public:
  explicit LineReader(const FileSplit& split, LineLimits limits = {});
  // `name` stands for the source in errors.
  LineReader(std::unique_ptr<ByteSource> source, std::string name, LineLimits limits = {});

  // Fills the front of `lines`, which must not be empty, and returns how many; 0 at the end. The views are
  // valid until the next call.
  std::size_t next(std::span<std::string_view> lines);

 private:
  static constexpr std::uint64_t kNoEnd = std::numeric_limits<std::int64_t>::max();
  static constexpr std::size_t kBreaksPerScan = 1024;
  static constexpr std::size_t kScanBytes = 64;

  std::size_t take_lines(std::span<std::string_view> lines);
  bool scan();
  void refill();
  void make_room();
  void skip_partial_line();
  std::string_view buffer() const { return {buffer_.data(), filled_}; }
  bool past_split() const { return offset_ + line_start_ > last_start_; }
  [[noreturn]] void throw_too_long() const;

  std::unique_ptr<ByteSource> source_;  // Null once it has ended.
  std::string name_;
  LineLimits limits_;
  std::uint64_t offset_ = 0;           // Of the buffer's first byte, in the input.
  std::uint64_t last_start_ = kNoEnd;  // A line that starts later belongs to the next split.
  bool in_partial_line_ = false;       // The split starts within a line of the one before.

  Buffer buffer_;
  std::size_t line_start_ = 0;  // Of the next line to hand out.
  std::size_t scanned_ = 0;
  std::size_t filled_ = 0;

  // Where the scanned bytes have a CR or LF.
  std::array<std::uint32_t, kBreaksPerScan + kScanBytes> breaks_{};
  std::size_t next_break_ = 0;
  std::size_t break_count_ = 0;
};

}  // namespace troupe::detail
