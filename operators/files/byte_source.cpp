#include <troupe/operators/files/byte_source.hpp>

#include <troupe/messages/block.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/operators/files/compression.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace troupe::detail {
namespace {

using namespace std::string_view_literals;

// One stream seen through a Converter.
class ConvertedSource final : public ByteSource {
 public:
  ConvertedSource(std::unique_ptr<ByteSource> source, std::unique_ptr<Converter> converter, std::string path)
      : source_{std::move(source)}, converter_{std::move(converter)}, path_{std::move(path)} {}

 private:
  static constexpr std::size_t kInputBytes = std::size_t{64} << 10;
  static constexpr std::size_t kLongestCharacter = 4;

  std::size_t read_some(std::span<char> room) override {
    if (room.size() >= kLongestCharacter) return convert(room);
    // A text decoder writes only whole characters.
    std::array<char, kLongestCharacter> spare{};
    const std::string_view bytes{spare.data(), convert(spare)};
    const std::size_t used = bytes.copy(room.data(), room.size());
    unread(bytes.substr(used));
    return used;
  }

  std::size_t convert(std::span<char> room) {
    for (std::span<char> left = room;;) {
      const std::size_t waiting = input_.size();
      const bool complete = step(left);
      if (left.size() < room.size()) return room.size() - left.size();
      if (input_.size() < waiting || refill()) continue;
      if (complete && input_.empty()) return 0;
      throw Fatal{fmt::format("cannot read {}: it is cut short", path_)};
    }
  }

  bool step(std::span<char>& room) {
    try {
      return converter_->step(input_, room, false);
    } catch (const DamagedData& damage) {
      throw Fatal{fmt::format("cannot read {}: {}", path_, damage.what())};
    }
  }

  bool refill() {
    const std::size_t kept = input_.size();
    std::memmove(buffer_.data(), input_.data(), kept);
    input_ = {buffer_.data(), kept + source_->read({buffer_.data() + kept, buffer_.size() - kept})};
    return input_.size() > kept;
  }

  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<Converter> converter_;
  std::string path_;
  Buffer buffer_{kInputBytes};
  std::string_view input_{buffer_.data(), 0};
};

struct ByteOrderMark {
  std::string_view bytes;
  const char* encoding;  // Null for text that is read as it is.
};

// The first match counts, and the last entry matches anything.
constexpr std::array<ByteOrderMark, 6> kMarks{{{"\xEF\xBB\xBF"sv, nullptr},
                                               {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                               {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                               {"\xFF\xFE"sv, "UTF-16LE"},
                                               {"\xFE\xFF"sv, "UTF-16BE"},
                                               {""sv, nullptr}}};

}  // namespace

std::size_t ByteSource::read(std::span<char> room) {
  std::size_t filled = 0;
  while (filled < room.size()) {
    const std::span<char> rest = room.subspan(filled);
    std::size_t count = put_back_.copy(rest.data(), rest.size());
    put_back_.erase(0, count);
    if (count == 0) count = read_some(rest);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string ByteSource::read_all(std::size_t expected_bytes) {
  std::string bytes(expected_bytes + 1, '\0');
  std::size_t filled = 0;
  while ((filled += read(std::span{bytes}.subspan(filled))) == bytes.size()) bytes.resize(2 * filled);
  bytes.resize(filled);
  return bytes;
}

// O_NONBLOCK keeps open() from waiting, should the path have become a pipe.
FileSource::FileSource(InputFile file)
    : file_{std::move(file)}, descriptor_{::open(file_.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {
  if (!descriptor_) throw_os_error("read", file_.path);
}

std::size_t FileSource::read_some(std::span<char> room) {
  if (offset_ >= file_.size && file_.size > 0) return 0;
  const auto count =
      TEMP_FAILURE_RETRY(::pread(descriptor_.get(), room.data(), room.size(), static_cast<off_t>(offset_)));
  if (count < 0) throw_os_error("read", file_.path);
  // Checked after the read, since a writer updates the time before the bytes.
  const InputFile now = describe_file({}, descriptor_.get());
  if (now.size != file_.size || now.modified_ns != file_.modified_ns)
    throw Fatal{
        fmt::format("{} has changed since it was first listed (it had {} bytes, and has {}); "
                    "input must stay as it is while an RDD uses it, and be the same on every node",
                    file_.path, file_.size, now.size)};
  offset_ += static_cast<std::uint64_t>(count);
  return static_cast<std::size_t>(count);
}

OpenText open_text(const InputFile& file, std::uint64_t start) {
  auto opened = std::make_unique<FileSource>(file);
  FileSource& stored = *opened;
  OpenText text{std::move(opened), true};
  const auto convert_with = [&](std::unique_ptr<Converter> converter) {
    text.bytes = std::make_unique<ConvertedSource>(std::move(text.bytes), std::move(converter), file.path);
    text.as_stored = false;
  };
  if (const Compression compression = compression_of(file.path);
      compression != Compression::none && file.size > 0)
    convert_with(make_decompressor(compression));

  std::array<char, 4> first_bytes{};
  const std::string_view head{first_bytes.data(), text.bytes->read(first_bytes)};
  const ByteOrderMark& mark =
      *std::ranges::find_if(kMarks, [&](const auto& m) { return head.starts_with(m.bytes); });
  if (start > 0) {
    if (!text.as_stored || mark.encoding != nullptr) return {};
    stored.seek(start);
    text.offset = start;
    return text;
  }
  text.bytes->unread(head.substr(mark.bytes.size()));
  text.offset = mark.bytes.size();
  if (mark.encoding != nullptr) convert_with(make_text_decoder(mark.encoding));
  return text;
}

}  // namespace troupe::detail
