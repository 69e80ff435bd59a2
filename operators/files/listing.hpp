// Turns what a user names as input into files, and files into partitions. Only the driver lists; tasks get
// the result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::detail {

// A regular file as it was when listed. Reading it is an error once its size or time is different.
struct InputFile {
  std::string path;  // Absolute.
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const InputFile&) const = default;
};

// Owns the lines that start after byte `start` and no later than byte `end`, and at 0 the first line too.
struct FileSplit {
  InputFile file;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

inline constexpr std::uint64_t kLargestSplitBytes = std::uint64_t{32} << 20;

// Throws unless `path` is a regular file, or a link to one.
InputFile describe_file(std::string path);
// The same for an open file, whatever its kind.
InputFile describe_file(std::string path, int descriptor);

// The absolute paths that `input` names: itself if it exists, or else the sorted matches of each glob in a
// comma-separated list. A glob skips names that start with '.' or '_', and must match something.
std::vector<std::string> expand_paths(std::string_view input);

// expand_paths(), with each folder replaced by its files in name order. A folder within it is an error.
std::vector<InputFile> list_files(std::string_view input);

// Cuts files by Hadoop's rule. An empty file gives no split, and a compressed one is never cut.
std::vector<FileSplit> split_files(const std::vector<InputFile>& files, std::size_t min_splits);

// Deals whole files, in order, into about `min_groups` groups of similar size, or more if they would be
// large.
std::vector<std::vector<InputFile>> group_files(const std::vector<InputFile>& files, std::size_t min_groups);

}  // namespace troupe::detail
