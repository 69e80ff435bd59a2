#include <troupe/operators/files/compression.hpp>

#include <troupe/messages/error.hpp>
#include <troupe/operators/files/paths.hpp>

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <iconv.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>

namespace troupe::detail {
namespace {

constexpr std::array<std::string_view, 4> kExtensions{"", ".gz", ".zst", ".bz2"};

[[noreturn]] void throw_invalid(std::string_view format, std::string_view reason) {
  throw DamagedData{fmt::format("it is not valid {} ({})", format, reason)};
}

// Runs one call of zlib or libbz2, whose streams have the same four fields and count in 32 bits.
template <class Stream>
int run_stream(Stream& stream, std::string_view& input, std::span<char>& room, auto call) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  const std::size_t offered = std::min(input.size(), kMostBytes);
  const std::size_t space = std::min(room.size(), kMostBytes);
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
  stream.avail_in = static_cast<unsigned>(offered);
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(room.data());
  stream.avail_out = static_cast<unsigned>(space);
  const int outcome = call(offered == input.size());
  input.remove_prefix(offered - stream.avail_in);
  room = room.subspan(space - stream.avail_out);
  return outcome;
}

std::size_t run_zstd(std::string_view& input, std::span<char>& room, auto call) {
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  ZSTD_outBuffer to{room.data(), room.size(), 0};
  const std::size_t outcome = call(&to, &from);
  if (ZSTD_isError(outcome) != 0) throw_invalid("zstd", ZSTD_getErrorName(outcome));
  input.remove_prefix(from.pos);
  room = room.subspan(to.pos);
  return outcome;
}

// With fixed, valid parameters, setting up a library fails only for want of memory.
void require_memory(bool obtained) {
  if (!obtained) throw std::bad_alloc{};
}

constexpr int kGzipWindow = MAX_WBITS + 16;  // The 16 selects gzip's header and trailer.

class GzipCompressor final : public Converter {
 public:
  GzipCompressor() {
    constexpr int kMemoryLevel = 8;  // zlib's default.
    require_memory(deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kMemoryLevel,
                                Z_DEFAULT_STRATEGY) == Z_OK);
  }
  ~GzipCompressor() override { deflateEnd(&stream_); }

  bool step(std::string_view& input, std::span<char>& room, bool last) override {
    const auto call = [&](bool all) { return deflate(&stream_, last && all ? Z_FINISH : Z_NO_FLUSH); };
    return run_stream(stream_, input, room, call) == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

class Bzip2Compressor final : public Converter {
 public:
  Bzip2Compressor() {
    constexpr int kBlockSize = 9;  // The bzip2 command's default.
    require_memory(BZ2_bzCompressInit(&stream_, kBlockSize, 0, 0) == BZ_OK);
  }
  ~Bzip2Compressor() override { BZ2_bzCompressEnd(&stream_); }

  bool step(std::string_view& input, std::span<char>& room, bool last) override {
    const auto call = [&](bool all) { return BZ2_bzCompress(&stream_, last && all ? BZ_FINISH : BZ_RUN); };
    return run_stream(stream_, input, room, call) == BZ_STREAM_END;
  }

 private:
  bz_stream stream_{};
};

class ZstdCompressor final : public Converter {
 public:
  ZstdCompressor() {
    require_memory(context_ != nullptr);
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstdCompressor() override { ZSTD_freeCCtx(context_); }

  bool step(std::string_view& input, std::span<char>& room, bool last) override {
    const auto call = [&](auto* to, auto* from) {
      return ZSTD_compressStream2(context_, to, from, last ? ZSTD_e_end : ZSTD_e_continue);
    };
    return run_zstd(input, room, call) == 0 && last;
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

// Starts again whenever more input follows the end of a stream.
class Decompressor : public Converter {
 public:
  bool step(std::string_view& input, std::span<char>& room, bool /*last*/) final {
    if (ended_ && input.empty()) return true;
    if (ended_) restart();
    ended_ = decode(input, room);
    return ended_;
  }

 private:
  virtual bool decode(std::string_view& input, std::span<char>& room) = 0;
  virtual void restart() {}

  bool ended_ = false;
};

class GzipDecompressor final : public Decompressor {
 public:
  GzipDecompressor() { require_memory(inflateInit2(&stream_, kGzipWindow) == Z_OK); }
  ~GzipDecompressor() override { inflateEnd(&stream_); }

 private:
  bool decode(std::string_view& input, std::span<char>& room) override {
    const int outcome = run_stream(stream_, input, room, [&](bool) { return inflate(&stream_, Z_NO_FLUSH); });
    if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR)
      throw_invalid("gzip", stream_.msg != nullptr ? stream_.msg : zError(outcome));
    return outcome == Z_STREAM_END;
  }
  void restart() override { inflateReset(&stream_); }

  z_stream stream_{};
};

class Bzip2Decompressor final : public Decompressor {
 public:
  Bzip2Decompressor() { start(); }
  ~Bzip2Decompressor() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  bool decode(std::string_view& input, std::span<char>& room) override {
    const int outcome = run_stream(stream_, input, room, [&](bool) { return BZ2_bzDecompress(&stream_); });
    require_memory(outcome != BZ_MEM_ERROR);
    if (outcome < 0)
      throw_invalid("bzip2", outcome == BZ_DATA_ERROR_MAGIC ? "wrong header" : "damaged block");
    return outcome == BZ_STREAM_END;
  }
  void restart() override {
    BZ2_bzDecompressEnd(&stream_);
    start();
  }
  void start() { require_memory(BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK); }

  bz_stream stream_{};
};

class ZstdDecompressor final : public Decompressor {
 public:
  ZstdDecompressor() { require_memory(context_ != nullptr); }
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

 private:
  bool decode(std::string_view& input, std::span<char>& room) override {
    return run_zstd(input, room,
                    [&](auto* to, auto* from) { return ZSTD_decompressStream(context_, to, from); }) == 0;
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class TextDecoder final : public Converter {
 public:
  explicit TextDecoder(const char* encoding) : encoding_{encoding}, state_{iconv_open("UTF-8", encoding)} {
    if (reinterpret_cast<std::intptr_t>(state_) == -1) throw_os_error("decode", encoding);
  }
  ~TextDecoder() override { iconv_close(state_); }

  bool step(std::string_view& input, std::span<char>& room, bool /*last*/) override {
    if (input.empty()) return true;
    char* from = const_cast<char*>(input.data());
    char* to = room.data();
    std::size_t unread = input.size();
    std::size_t space = room.size();
    if (iconv(state_, &from, &unread, &to, &space) == static_cast<std::size_t>(-1) && errno == EILSEQ)
      throw_invalid(encoding_, "as its byte-order mark claims");
    input = {from, unread};
    room = {to, space};
    return input.empty();
  }

 private:
  std::string_view encoding_;
  iconv_t state_;
};

template <class Gzip, class Zstd, class Bzip2>
std::unique_ptr<Converter> make_one_of(Compression compression) {
  switch (compression) {
    case Compression::gzip:
      return std::make_unique<Gzip>();
    case Compression::zstd:
      return std::make_unique<Zstd>();
    case Compression::bzip2:
      return std::make_unique<Bzip2>();
    default:
      throw Error{fmt::format("{} is not a compression format", static_cast<int>(compression))};
  }
}

}  // namespace

std::string_view extension_of(Compression compression) {
  return kExtensions.at(static_cast<std::size_t>(compression));
}

Compression compression_of(std::string_view path) {
  for (const Compression compression : {Compression::gzip, Compression::zstd, Compression::bzip2}) {
    const std::string_view extension = extension_of(compression);
    if (path.size() >= extension.size() &&
        ::strncasecmp(&path[path.size() - extension.size()], extension.data(), extension.size()) == 0)
      return compression;
  }
  return Compression::none;
}

std::unique_ptr<Converter> make_compressor(Compression compression) {
  return make_one_of<GzipCompressor, ZstdCompressor, Bzip2Compressor>(compression);
}

std::unique_ptr<Converter> make_decompressor(Compression compression) {
  return make_one_of<GzipDecompressor, ZstdDecompressor, Bzip2Decompressor>(compression);
}

std::unique_ptr<Converter> make_text_decoder(const char* encoding) {
  return std::make_unique<TextDecoder>(encoding);
}

std::string convert_all(Converter& converter, std::string_view input) {
  constexpr std::size_t kStepBytes = std::size_t{64} << 10;
  std::string output;
  for (bool complete = false; !complete || !input.empty();) {
    output.resize(output.size() + kStepBytes);
    std::span<char> room = std::span{output}.last(kStepBytes);
    const std::size_t unread = input.size();
    complete = converter.step(input, room, true);
    output.resize(output.size() - room.size());
    if (!complete && room.size() == kStepBytes && input.size() == unread)
      throw DamagedData{"it is cut short"};
  }
  return output;
}

}  // namespace troupe::detail
