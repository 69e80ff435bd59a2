#include <troupe/operators/files/part_writer.hpp>

#include <troupe/messages/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace troupe::detail {
namespace {

// Whole pages, so the kernel never completes a partial one, and few enough to stay in the processor's cache.
constexpr std::size_t kWriteBytes = std::size_t{256} << 10;

}  // namespace

PartWriter::PartWriter(OutputPlace place, Compression compression)
    : place_{std::move(place)},
      part_{unique_token()},
      buffer_{kWriteBytes},
      room_{buffer_.data(), buffer_.size()} {
  if (compression != Compression::none) {
    compressor_ = make_compressor(compression);
    compressed_ = Buffer{kWriteBytes};
  }
  file_ = OwnedFd{::open(path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  if (!file_ && errno == ENOENT)
    throw Error{
        fmt::format("cannot save to {}: this node does not see the staging folder {}; "
                    "the path must be on storage that all nodes share",
                    place_.destination, place_.staging)};
  if (!file_) throw_os_error("save to", place_.destination);
}

PartWriter::~PartWriter() {
  if (!finished_) ::unlink(path().c_str());
}

void PartWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (room_.empty()) flush(false);
    const std::size_t count = bytes.copy(room_.data(), room_.size());
    bytes.remove_prefix(count);
    room_ = room_.subspan(count);
  }
}

WrittenPart PartWriter::finish() {
  flush(true);
  if (::close(file_.release()) != 0) throw_os_error("save to", place_.destination);
  finished_ = true;
  return part_;
}

void PartWriter::flush(bool last) {
  std::string_view bytes{buffer_.data(), room_.data()};
  room_ = {buffer_.data(), buffer_.size()};
  if (!compressor_) {
    store(bytes);
    return;
  }
  for (bool complete = false; last ? !complete : !bytes.empty();) {
    std::span<char> left{compressed_.data(), compressed_.size()};
    complete = compressor_->step(bytes, left, last);
    store({compressed_.data(), left.data()});
  }
}

void PartWriter::store(std::string_view bytes) {
  part_.size += bytes.size();
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
    if (count < 0) throw_os_error("save to", place_.destination);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace troupe::detail
