// Compression formats, and the converters that turn one stream of bytes into another.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe {

// Object files store these numbers.
enum class Compression : std::uint8_t { none = 0, gzip = 1, zstd = 2, bzip2 = 3 };

namespace detail {

// ".gz", ".zst", ".bz2" or nothing.
std::string_view extension_of(Compression compression);
// Judges by the extension alone, in either case.
Compression compression_of(std::string_view path);

class Converter {
 public:
  Converter() = default;
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  virtual ~Converter() = default;

  // Converts what it can, and drops from both arguments what it has used. `last` says that no input follows.
  // True if what was written so far is a complete stream. Throws DamagedData at input that it cannot convert.
  virtual bool step(std::string_view& input, std::span<char>& room, bool last) = 0;
};

// Neither takes Compression::none. A decompressor reads any number of streams that follow each other.
std::unique_ptr<Converter> make_compressor(Compression compression);
std::unique_ptr<Converter> make_decompressor(Compression compression);
// To UTF-8, from an encoding that iconv knows.
std::unique_ptr<Converter> make_text_decoder(const char* encoding);

// The whole of `input`, converted.
std::string convert_all(Converter& converter, std::string_view input);

}  // namespace detail
}  // namespace troupe
