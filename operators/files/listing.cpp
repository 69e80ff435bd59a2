#include <troupe/operators/files/listing.hpp>

#include <troupe/messages/error.hpp>
#include <troupe/operators/files/compression.hpp>
#include <troupe/operators/files/paths.hpp>

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <span>

namespace troupe::detail {
namespace {

using Status = struct stat;

bool exists(const std::string& path) {
  Status status{};
  return ::lstat(path.c_str(), &status) == 0;
}

bool is_hidden(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with('.') || name.starts_with('_');
}

InputFile described(std::string path, const Status& status) {
  return {std::move(path), static_cast<std::uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

// The commas within braces or brackets belong to a glob.
std::vector<std::string> list_items(std::string_view list) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : list) {
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && depth > 0) --depth;
    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

std::set<std::string> visible_matches(const std::string& pattern) {
  // An unreadable folder must not pass for an empty one.
  const auto is_failure = [](const char* /*folder*/, int code) -> int {
    return code != ENOENT && code != ENOTDIR;
  };
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release{&found, ::globfree};
  const int outcome = ::glob(pattern.c_str(), GLOB_BRACE | GLOB_NOSORT, is_failure, &found);
  if (outcome != 0 && outcome != GLOB_NOMATCH) throw_os_error("list", pattern);

  std::set<std::string> matches;
  for (const char* match : std::span{found.gl_pathv, found.gl_pathc})
    if (std::string path = local_path(match); !is_hidden(path)) matches.insert(std::move(path));
  return matches;
}

std::vector<std::string> expand_item(const std::string& item) {
  const std::string path = local_path(item);
  if (exists(path)) return {path};
  if (item.find_first_of("*?[{\\") == std::string::npos) throw_os_error("read", path);
  // A relative glob stays relative, since the working folder's own name is no pattern.
  const std::set<std::string> matches = visible_matches(item.starts_with("file:///") ? path : item);
  if (matches.empty()) throw Error{fmt::format("no file matches {}", path)};
  return {matches.begin(), matches.end()};
}

std::vector<std::string> visible_entries(const std::string& folder) {
  std::vector<std::string> entries;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry{folder, failure}, end; entry != end;
       entry.increment(failure))
    if (!is_hidden(entry->path().native())) entries.push_back(entry->path());
  if (failure) throw_os_error("list", folder, failure.value());
  std::ranges::sort(entries);
  return entries;
}

std::uint64_t total_bytes(const std::vector<InputFile>& files) {
  std::uint64_t total = 0;
  for (const InputFile& file : files) total += file.size;
  return total;
}

std::uint64_t share_of(std::uint64_t bytes, std::size_t parts) {
  return std::clamp<std::uint64_t>(bytes / std::max<std::size_t>(parts, 1), 1, kLargestSplitBytes);
}

}  // namespace

InputFile describe_file(std::string path) {
  Status status{};
  if (::stat(path.c_str(), &status) != 0) throw_os_error("read", path);
  if (S_ISDIR(status.st_mode))
    throw Error{
        fmt::format("{} is a folder within the input; to read such folders, end the path with /*", path)};
  if (!S_ISREG(status.st_mode))
    throw Error{
        fmt::format("{} is a pipe, socket or device, which cannot be read again after a failure; "
                    "save it as a regular file first",
                    path)};
  return described(std::move(path), status);
}

InputFile describe_file(std::string path, int descriptor) {
  Status status{};
  if (::fstat(descriptor, &status) != 0) throw_os_error("read", path);
  return described(std::move(path), status);
}

std::vector<std::string> expand_paths(std::string_view input) {
  if (std::string whole = local_path(input); exists(whole)) return {std::move(whole)};
  std::vector<std::string> paths;
  for (const std::string& item : list_items(input))
    for (std::string& path : expand_item(item)) paths.push_back(std::move(path));
  return paths;
}

std::vector<InputFile> list_files(std::string_view input) {
  std::vector<InputFile> files;
  for (std::string& path : expand_paths(input)) {
    if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) {
      for (std::string& entry : visible_entries(path)) files.push_back(describe_file(std::move(entry)));
    } else {
      files.push_back(describe_file(std::move(path)));
    }
  }
  return files;
}

std::vector<FileSplit> split_files(const std::vector<InputFile>& files, std::size_t min_splits) {
  const std::uint64_t split_bytes = share_of(total_bytes(files), min_splits);
  std::vector<FileSplit> splits;
  for (const InputFile& file : files) {
    std::uint64_t start = 0;
    // The last split may be a tenth larger, so that no sliver is left over.
    if (compression_of(file.path) == Compression::none)
      for (; file.size - start > split_bytes + split_bytes / 10; start += split_bytes)
        splits.push_back({file, start, start + split_bytes});
    if (start < file.size) splits.push_back({file, start, file.size});
  }
  return splits;
}

std::vector<std::vector<InputFile>> group_files(const std::vector<InputFile>& files, std::size_t min_groups) {
  // Each file counts for a byte more than it holds, so that empty ones spread out too.
  const std::uint64_t group_bytes = share_of(total_bytes(files) + files.size() + min_groups - 1, min_groups);
  std::vector<std::vector<InputFile>> groups;
  std::uint64_t bytes = group_bytes;
  for (const InputFile& file : files) {
    if (bytes >= group_bytes) {
      groups.emplace_back();
      bytes = 0;
    }
    groups.back().push_back(file);
    bytes += file.size + 1;
  }
  return groups;
}

}  // namespace troupe::detail
