#include <troupe/operators/files/staged_output.hpp>

#include <troupe/messages/block.hpp>
#include <troupe/messages/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

void refuse_existing(const std::string& destination) {
  if (std::error_code unknown; fs::exists(fs::symlink_status(destination, unknown)))
    throw Error{
        fmt::format("cannot save to {}: it already exists; remove it or choose another path", destination)};
}

OwnedFd open_lock(const fs::path& staging) {
  return OwnedFd{::open((staging / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)};
}

// A straggling attempt may add or remove its file meanwhile, which fails a pass.
void remove_staging(const fs::path& staging) {
  constexpr int kMostPasses = 100;
  std::error_code failure;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    fs::remove_all(staging, failure);
    if (failure != std::errc::directory_not_empty && failure != std::errc::no_such_file_or_directory) return;
  }
}

void remove_abandoned(const fs::path& parent, std::string_view prefix) {
  std::error_code ignored;
  for (fs::directory_iterator entry{parent, ignored}, end; entry != end; entry.increment(ignored)) {
    if (!entry->path().filename().native().starts_with(prefix) || entry->is_symlink(ignored)) continue;
    // A full disk may have no room for a lock file, and then its owner never made one either.
    OwnedFd lock = open_lock(entry->path());
    if (lock ? ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 : errno != ENOSPC) continue;
    lock = {};
    remove_staging(entry->path());
  }
}

void rename_to_new(const std::string& folder, const std::string& destination) {
  if (::renameat2(AT_FDCWD, folder.c_str(), AT_FDCWD, destination.c_str(), RENAME_NOREPLACE) == 0) return;
  const int code = errno;
  refuse_existing(destination);
  if (code != EINVAL) throw_os_error("save to", destination, code);
  // NFS lacks the flag. A plain rename of a folder replaces nothing but an empty folder, so data is still
  // safe.
  if (std::rename(folder.c_str(), destination.c_str()) != 0) throw_os_error("save to", destination);
}

}  // namespace

std::string part_name(std::size_t index) { return fmt::format("part-{:05}", index); }

StagedOutput::StagedOutput(std::string_view destination) : place_{local_path(destination), {}} {
  refuse_existing(place_.destination);
  const fs::path path = place_.destination;
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  if (failure) throw_os_error("save to", place_.destination, failure.value());

  const std::string prefix = fmt::format(".troupe-{:016x}-", checksum(path.filename().native()));
  remove_abandoned(path.parent_path(), prefix);
  place_.staging = path.parent_path() / (prefix + unique_token());
  if (::mkdir(place_.staging.c_str(), 0777) != 0) throw_os_error("save to", place_.destination);
  lock_ = open_lock(place_.staging);
  if (!lock_ || ::mkdir((place_.staging + "/ready").c_str(), 0777) != 0) {
    const int code = errno;
    discard();
    throw_os_error("save to", place_.destination, code);
  }
  // Where the file system has no locks, no other save can take this one either, and so leaves the folder
  // alone.
  ::flock(lock_.get(), LOCK_EX | LOCK_NB);
}

void StagedOutput::publish(std::span<const WrittenPart> parts, const FolderLayout& layout) {
  for (std::size_t index = 0; index < parts.size(); ++index)
    adopt(parts[index], part_name(index).append(layout.extension));
  PartWriter marker{place_};
  marker.write(layout.marker_content);
  adopt(marker.finish(), std::string{layout.marker_name});
  rename_to_new(place_.staging + "/ready", place_.destination);
  discard();
}

void StagedOutput::adopt(const WrittenPart& part, const std::string& name) const {
  const std::string written = place_.staging + '/' + part.name;
  if (std::error_code missing; fs::file_size(written, missing) != part.size)
    throw Error{
        fmt::format("cannot save to {}: the driver does not see the {} bytes that a task wrote for {}; "
                    "the path must be on storage that all nodes share",
                    place_.destination, part.size, name)};
  if (std::rename(written.c_str(), (place_.staging + "/ready/" + name).c_str()) != 0)
    throw_os_error("save to", place_.destination);
}

void StagedOutput::discard() noexcept {
  lock_ = {};  // NFS cannot remove a folder that holds an open file.
  remove_staging(place_.staging);
}

}  // namespace troupe::detail
