// Streams of bytes that are read once, from front to back: a file, and a file as the text that it stands for.
#pragma once

#include <troupe/operators/files/listing.hpp>
#include <troupe/operators/files/paths.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe::detail {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills `room`, which only the end of the stream cuts short, and returns the number of bytes.
  std::size_t read(std::span<char> room);
  // The rest of the stream. Memory is taken as bytes arrive, once `expected_bytes` are exceeded.
  std::string read_all(std::size_t expected_bytes);
  // Puts bytes back, to be read next.
  void unread(std::string_view bytes) { put_back_.insert(0, bytes); }

 private:
  // Writes at least one byte, unless the stream has ended. `room` is not empty.
  virtual std::size_t read_some(std::span<char> room) = 0;

  std::string put_back_;
};

// A file's bytes as they are stored. No byte is handed out unless the file is still as it was listed.
class FileSource final : public ByteSource {
 public:
  explicit FileSource(InputFile file);
  void seek(std::uint64_t offset) { offset_ = offset; }

 private:
  std::size_t read_some(std::span<char> room) override;

  InputFile file_;
  OwnedFd descriptor_;
  std::uint64_t offset_ = 0;
};

struct OpenText {
  std::unique_ptr<ByteSource> bytes;  // Null if the first split reads the whole file and this is another.
  bool as_stored = false;             // Whether offsets in the text are offsets in the file.
  std::uint64_t offset = 0;           // Of the first of `bytes`.
};

// A file from byte `start` on: decompressed, without a byte-order mark, and in UTF-8 if it had one.
OpenText open_text(const InputFile& file, std::uint64_t start = 0);

}  // namespace troupe::detail
