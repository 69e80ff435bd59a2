#include <troupe/operators/files/object_format.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <sstream>

namespace troupe::detail {
namespace {

constexpr std::uint16_t kFormatVersion = 1;
constexpr std::string_view kManifestTitle = "troupe-objects ";
constexpr std::string_view kTypeLabel = "type ";
constexpr std::size_t kChecksumBytes = sizeof(std::uint64_t);

struct PartHeader {
  std::array<char, 4> magic{'T', 'R', 'P', 'O'};
  std::uint16_t version = kFormatVersion;
  std::uint16_t compression = 0;
  std::uint64_t fingerprint = 0;
};

// A chunk of its own, so that the size is checked before memory is taken for it.
struct FrameHeader {
  std::uint64_t stored_bytes = 0;
  std::uint64_t records = 0;
};

template <class T>
  requires std::has_unique_object_representations_v<T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string checksum_line(std::string_view manifest) {
  return fmt::format("checksum {:016x}\n", checksum(manifest));
}

InputFile find_manifest(const std::string& folder) {
  for (const std::string_view name : {kHiddenManifest, kSuccessFile})
    if (std::string path = fmt::format("{}/{}", folder, name); ::access(path.c_str(), F_OK) == 0)
      return describe_file(std::move(path));
  throw Error{
      fmt::format("{} is not the folder of an object file or a checkpoint: it has no manifest ({} or {})",
                  folder, kSuccessFile, kHiddenManifest)};
}

// The lines between the title and the checksum.
std::string read_manifest(const std::string& folder) {
  const InputFile file = find_manifest(folder);
  FileSource source{file};
  std::string text(kManifestTitle.size(), '\0');
  source.read(text);
  if (text != kManifestTitle)
    throw Error{fmt::format("{} was not saved as an object file: {} is not a manifest", folder, file.path)};
  text += source.read_all(file.size);

  const std::string title = fmt::format("{}{}\n", kManifestTitle, kFormatVersion);
  if (!text.starts_with(title))
    throw Error{fmt::format("{} is damaged, or not in format version {}, the one that this Troupe reads",
                            file.path, kFormatVersion)};
  const std::string body = text.substr(0, text.rfind("checksum "));
  if (text != body + checksum_line(body)) throw Error{fmt::format("the manifest {} is damaged", file.path)};
  return body.substr(title.size());
}

void add_parts(const std::string& folder, std::string_view schema, std::vector<ObjectPart>& parts) {
  std::istringstream manifest{read_manifest(folder)};
  manifest.imbue(std::locale::classic());
  std::string stored_schema;
  std::getline(manifest.ignore(kTypeLabel.size()), stored_schema);
  if (stored_schema != schema)
    throw Error{fmt::format("{} holds records of type {}, but is read as {}", folder, stored_schema, schema)};

  std::string name;
  std::uint64_t size = 0;
  for (ObjectPart part; manifest >> name >> std::dec >> size >> std::hex >> part.digest; ++part.index) {
    part.file = describe_file(folder + '/' + part_name(part.index));
    if (part.file.size != size)
      throw Error{fmt::format("{} is damaged: it has {} bytes, but the manifest says {}", part.file.path,
                              part.file.size, size)};
    parts.push_back(part);
  }
}

}  // namespace

ObjectWriter::ObjectWriter(OutputPlace place, std::size_t index, std::string_view schema,
                           Compression compression)
    : file_{std::move(place)}, compression_{compression}, chain_{index} {
  write_chunk(bytes_of(
      PartHeader{.compression = static_cast<std::uint16_t>(compression), .fingerprint = checksum(schema)}));
}

void ObjectWriter::write_frame(std::string_view bytes, std::uint64_t records) {
  std::string compressed;
  if (compression_ != Compression::none)
    bytes = compressed = convert_all(*make_compressor(compression_), bytes);
  write_chunk(bytes_of(FrameHeader{bytes.size(), records}));
  write_chunk(bytes);
}

WrittenPart ObjectWriter::finish() {
  WrittenPart part = file_.finish();
  part.digest = chain_;
  return part;
}

void ObjectWriter::write_chunk(std::string_view bytes) {
  chain_ = checksum(bytes, chain_);
  file_.write(bytes);
  file_.write(bytes_of(chain_));
}

std::string object_manifest(std::string_view schema, std::span<const WrittenPart> parts) {
  std::string text = fmt::format("{}{}\n{}{}\n", kManifestTitle, kFormatVersion, kTypeLabel, schema);
  for (std::size_t index = 0; index < parts.size(); ++index)
    text += fmt::format("{} {} {:016x}\n", part_name(index), parts[index].size, parts[index].digest);
  return text + checksum_line(text);
}

std::vector<ObjectPart> list_object_parts(std::string_view input, std::string_view schema) {
  std::vector<ObjectPart> parts;
  for (const std::string& folder : expand_paths(input)) add_parts(folder, schema, parts);
  return parts;
}

template <class Header>
Header ObjectReader::read_header() {
  Header header;
  std::memcpy(&header, read_chunk(sizeof header).data(), sizeof header);
  return header;
}

ObjectReader::ObjectReader(const ObjectPart& part, std::string_view schema)
    : path_{part.file.path}, file_{part.file}, unread_{part.file.size}, chain_{part.index} {
  // The end is checked first, since an action such as first() never gets there.
  std::array<char, kChecksumBytes> last{};
  file_.seek(unread_ - std::min<std::uint64_t>(unread_, last.size()));
  if (std::string_view{last.data(), file_.read(last)} != bytes_of(part.digest))
    fail("it is not the part that the manifest describes");
  file_.seek(0);

  const auto header = read_header<PartHeader>();
  if (header.version != kFormatVersion || header.fingerprint != checksum(schema))
    fail("its format version or record type is not the manifest's");
  compression_ = static_cast<Compression>(header.compression);
}

std::optional<Frame> ObjectReader::next() {
  if (unread_ == 0) return std::nullopt;
  const auto header = read_header<FrameHeader>();
  Block bytes = read_chunk(header.stored_bytes);
  if (compression_ != Compression::none) {
    try {
      bytes = Block::copy_of(convert_all(*make_decompressor(compression_), bytes.view()));
    } catch (const Error& damage) {
      fail(damage.what());
    }
  }
  return Frame{std::move(bytes), header.records};
}

void ObjectReader::fail(std::string_view damage) const {
  throw Fatal{fmt::format("{} is damaged: {}", path_, damage)};
}

Block ObjectReader::read_chunk(std::uint64_t size) {
  if (unread_ < kChecksumBytes || size > unread_ - kChecksumBytes) fail("it ends within a frame");
  const std::size_t total = size + kChecksumBytes;
  if (buffer_.size() < total) buffer_ = Buffer{total};
  unread_ -= total;
  const std::string_view chunk{buffer_.data(), file_.read({buffer_.data(), total})};
  chain_ = checksum(chunk.substr(0, size), chain_);
  if (chunk.size() < total || !chunk.ends_with(bytes_of(chain_))) fail("a checksum does not match");
  return buffer_.share(size);
}

}  // namespace troupe::detail
