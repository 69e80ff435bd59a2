#include <troupe/operators/files/line_reader.hpp>

#include <troupe/messages/error.hpp>
#include <troupe/operators/files/byte_lanes.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace troupe::detail {
namespace {

// What is read beyond a split's end at first, to finish its last line.
constexpr std::size_t kOverreadBytes = 4096;

// A bit for each CR or LF among 64 bytes.
std::uint64_t break_bits(const char* bytes) {
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (int at = 0; at < 64; at += kLaneCount) {
    const ByteLanes lanes = load_lanes(bytes + at);
    bits |= bits_of((lanes == '\n') | (lanes == '\r')) << at;
  }
  return bits;
}

}  // namespace

LineReader::LineReader(const FileSplit& split, LineLimits limits) : name_{split.file.path}, limits_{limits} {
  OpenText text = open_text(split.file, split.start);
  source_ = std::move(text.bytes);
  offset_ = text.offset;
  in_partial_line_ = split.start > 0;
  std::size_t buffer_bytes = limits.buffer_bytes;
  if (text.as_stored) {
    // The first line is the first split's, even if that split ends within the byte-order mark.
    last_start_ = std::max(split.end, text.offset);
    buffer_bytes = std::min<std::uint64_t>(buffer_bytes, split.end - split.start + kOverreadBytes);
  }
  buffer_ = Buffer{buffer_bytes};
}

LineReader::LineReader(std::unique_ptr<ByteSource> source, std::string name, LineLimits limits)
    : source_{std::move(source)}, name_{std::move(name)}, limits_{limits}, buffer_{limits.buffer_bytes} {}

std::size_t LineReader::next(std::span<std::string_view> lines) {
  if (in_partial_line_) skip_partial_line();
  std::size_t count = 0;
  while (count < lines.size() && !past_split()) {
    if (next_break_ < break_count_ || scan()) {
      count += take_lines(lines.subspan(count));
    } else if (source_) {
      if (count > 0) break;  // Refilling would move the lines of this batch.
      refill();
    } else {
      if (line_start_ < filled_) lines[count++] = buffer().substr(std::exchange(line_start_, filled_));
      break;
    }
  }
  // Only the line for which the buffer last grew can be too long, and it leads its batch.
  if (count > 0 && lines[0].size() > limits_.longest_line) throw_too_long();
  return count;
}

std::size_t LineReader::take_lines(std::span<std::string_view> lines) {
  const char* bytes = buffer_.data();
  const std::size_t last_start = last_start_ - offset_;
  const std::size_t filled = filled_;
  const std::size_t break_count = break_count_;
  std::size_t start = line_start_;
  std::size_t next = next_break_;
  std::size_t count = 0;
  while (next < break_count && count < lines.size() && start <= last_start) {
    const std::size_t stop = breaks_[next++];
    if (stop < start) continue;  // The LF of a CRLF.
    lines[count++] = {bytes + start, stop - start};
    start = stop + 1;
    if (bytes[stop] == '\r' && start < filled && bytes[start] == '\n') ++start;
  }
  line_start_ = start;
  next_break_ = next;
  return count;
}

// Finds the next line breaks, and says whether there are any.
bool LineReader::scan() {
  const char* bytes = buffer_.data();
  // A final CR waits, since an LF may follow it.
  const std::size_t end = source_ && filled_ > 0 && bytes[filled_ - 1] == '\r' ? filled_ - 1 : filled_;
  std::size_t count = 0;
  std::size_t at = scanned_;
  for (; at < end && count < kBreaksPerScan; at += kScanBytes) {
    std::uint64_t bits = break_bits(bytes + at);
    if (end - at < kScanBytes) bits &= (std::uint64_t{1} << (end - at)) - 1;
    // Two entries are written whether or not they exist: a branch on each would often be mispredicted.
    const auto note_break = [&] {
      breaks_[count] = static_cast<std::uint32_t>(at + std::countr_zero(bits | std::uint64_t{1} << 63));
      count += static_cast<std::size_t>(bits != 0);
      bits &= bits - 1;
    };
    do {
      note_break();
      note_break();
    } while (bits != 0);
  }
  scanned_ = std::max(scanned_, std::min(at, end));
  next_break_ = 0;
  break_count_ = count;
  return count > 0;
}

void LineReader::refill() {
  make_room();
  const std::uint64_t position = offset_ + filled_;
  const std::uint64_t left_in_split = last_start_ - std::min(last_start_, position);
  const std::size_t wanted = std::min<std::uint64_t>(
      {buffer_.size() - filled_, left_in_split + filled_ + kOverreadBytes, limits_.buffer_bytes});
  const std::size_t count = source_->read({buffer_.data() + filled_, wanted});
  filled_ += count;
  if (count < wanted) source_.reset();
}

// Moves the unfinished line to the front of the buffer, or of a larger one if it fills this one.
void LineReader::make_room() {
  const std::string_view unfinished = buffer().substr(line_start_);
  if (unfinished.size() == buffer_.size()) {
    const std::size_t largest = limits_.longest_line + 2;  // With a CRLF.
    if (buffer_.size() >= largest) throw_too_long();
    Buffer larger{2 * buffer_.size() >= limits_.longest_line ? largest : 2 * buffer_.size()};
    unfinished.copy(larger.data(), unfinished.size());
    buffer_ = std::move(larger);
  } else if (line_start_ > 0) {
    std::memmove(buffer_.data(), unfinished.data(), unfinished.size());
  }
  offset_ += line_start_;
  scanned_ -= line_start_;
  filled_ -= line_start_;
  line_start_ = 0;
}

// Keeps none of the line, and gives up at the end of the split, so a long line is held by one reader only.
void LineReader::skip_partial_line() {
  in_partial_line_ = false;
  while (!scan()) {
    line_start_ = scanned_;
    if (!source_ || past_split()) return;
    refill();
  }
  std::string_view skipped;
  take_lines({&skipped, 1});
}

void LineReader::throw_too_long() const {
  throw Fatal{fmt::format("cannot read {}: it has a line longer than the limit of {} bytes", name_,
                          limits_.longest_line)};
}

}  // namespace troupe::detail
