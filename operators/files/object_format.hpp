// Object files and reliable checkpoints: a folder of parts and a manifest. docs/formats.md gives the layout.
//
// A part is a series of chunks, each followed by a checksum that is seeded with the one before. The first
// seed is the part's index and the last checksum is in the manifest, so nothing can be dropped, moved or
// swapped unnoticed.
#pragma once

#include <troupe/messages/block.hpp>
#include <troupe/operators/files/byte_source.hpp>
#include <troupe/operators/files/staged_output.hpp>

#include <optional>
#include <vector>

namespace troupe::detail {

// A frame is closed by the first record that takes it to either size.
inline constexpr std::size_t kFrameBytes = std::size_t{128} << 10;
inline constexpr std::size_t kFrameRecords = std::size_t{1} << 16;

// A checkpoint shows only its parts, so its manifest is hidden. A saved dataset's is its _SUCCESS file.
inline constexpr std::string_view kHiddenManifest = ".manifest";

class ObjectWriter {
 public:
  ObjectWriter(OutputPlace place, std::size_t index, std::string_view schema, Compression compression);

  // `bytes` holds exactly `records` encoded records.
  void write_frame(std::string_view bytes, std::uint64_t records);
  WrittenPart finish();

 private:
  void write_chunk(std::string_view bytes);

  PartWriter file_;
  Compression compression_;
  std::uint64_t chain_;
};

std::string object_manifest(std::string_view schema, std::span<const WrittenPart> parts);

struct ObjectPart {
  InputFile file;
  std::uint64_t index = 0;
  std::uint64_t digest = 0;
};

// The parts of each folder that `input` names. Throws unless they are all there, whole, and of this schema.
std::vector<ObjectPart> list_object_parts(std::string_view input, std::string_view schema);

struct Frame {
  Block bytes;
  std::uint64_t records = 0;
};

// Hands out only frames that match their checksums. Damage is a Fatal error that names the part.
class ObjectReader {
 public:
  ObjectReader(const ObjectPart& part, std::string_view schema);

  // The frame's bytes are valid until the next call.
  std::optional<Frame> next();
  [[noreturn]] void fail(std::string_view damage) const;

 private:
  Block read_chunk(std::uint64_t size);
  template <class Header>
  Header read_header();

  std::string path_;
  FileSource file_;
  std::uint64_t unread_;
  std::uint64_t chain_;
  Compression compression_ = Compression::none;
  Buffer buffer_;
};

}  // namespace troupe::detail
