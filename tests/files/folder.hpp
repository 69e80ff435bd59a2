// A temporary folder for a test's files, and a way to look at errors.
#pragma once

#include <troupe/messages/error.hpp>
#include <troupe/operators/files/compression.hpp>
#include <troupe/operators/files/paths.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

// Passes if the expression throws a troupe::Error whose message holds `words`.
#define CHECK_ERROR(expression, words) \
  CHECK_THROWS_WITH_AS(expression, doctest::Contains(std::string{words}.c_str()), troupe::Error)

namespace troupe::test {

using Strings = std::vector<std::string>;

// A new, empty folder, which is removed with all that it holds.
class TempFolder {
 public:
  TempFolder() { std::filesystem::create_directory(root_); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(root_); }

  std::string path() const { return root_; }
  std::string operator/(std::string_view name) const { return root_ / name; }

  // Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream{root_ / name} << bytes;
    return *this / name;
  }

  std::string read(std::string_view name) const {
    std::ostringstream bytes;
    bytes << std::ifstream{root_ / name}.rdbuf();
    return bytes.str();
  }

  // Sorted, hidden ones too.
  Strings names(std::string_view subfolder = "") const {
    Strings found;
    for (const auto& entry : std::filesystem::directory_iterator{root_ / subfolder})
      found.push_back(entry.path().filename());
    std::sort(found.begin(), found.end());
    return found;
  }

 private:
  std::filesystem::path root_ =
      std::filesystem::temp_directory_path() / ("troupe-test-" + detail::unique_token());
};

inline std::string compressed(std::string_view text, Compression format = Compression::gzip) {
  return detail::convert_all(*detail::make_compressor(format), text);
}

}  // namespace troupe::test
