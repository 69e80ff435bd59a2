// Writes one task attempt's part of a saved dataset into the staging folder (see staged_output.hpp).
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/operators/files/compression.hpp>
#include <troupe/operators/files/paths.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe::detail {

// What a task needs in order to write a part.
struct OutputPlace {
  std::string destination;  // Only named in errors.
  std::string staging;
};

// What a task reports about the part that it wrote.
struct WrittenPart {
  std::string name;  // Within the staging folder.
  std::uint64_t size = 0;
  std::uint64_t digest = 0;  // Of an object file's part.
};

class PartWriter {
 public:
  // Creates a file whose name no other attempt has. It is removed again unless finish() succeeds.
  explicit PartWriter(OutputPlace place, Compression compression = Compression::none);
  PartWriter(const PartWriter&) = delete;
  PartWriter& operator=(const PartWriter&) = delete;
  ~PartWriter();

  void write(std::string_view bytes);

  void write_line(std::string_view line) {
    if (line.size() < room_.size()) [[likely]] {
      char* const at = room_.data();
      room_ = room_.subspan(line.size() + 1);
      at[line.copy(at, line.size())] = '\n';
    } else {
      write(line);
      write("\n");
    }
  }

  // Closes the file, which nothing writes to afterwards.
  WrittenPart finish();

 private:
  void flush(bool last);
  void store(std::string_view bytes);
  std::string path() const { return place_.staging + '/' + part_.name; }

  OutputPlace place_;
  WrittenPart part_;
  std::unique_ptr<Converter> compressor_;
  Buffer compressed_;
  Buffer buffer_;
  std::span<char> room_;  // The unused end of buffer_.
  OwnedFd file_;
  bool finished_ = false;
};

}  // namespace troupe::detail
