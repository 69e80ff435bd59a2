#include <troupe/actors/process/scratch_folder.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/messages/owned_fd.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>
#include <filesystem>

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

// A folder is in use while its owner holds a lock on it. The marker is made only after that lock is taken,
// so a folder with the marker and no lock is one of ours whose owner has died.
constexpr std::string_view kPrefix = "troupe-scratch-";
constexpr const char* kMarker = ".troupe-scratch";

OwnedFd open_folder(const fs::path& path) {
  return OwnedFd{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

// The marker goes last, so that a removal that is cut short is taken up again.
void remove_folder(const fs::path& path) {
  std::error_code ignored;
  for (fs::directory_iterator entry{path, ignored}; entry != fs::directory_iterator{};
       entry.increment(ignored))
    if (entry->path().filename() != kMarker) fs::remove_all(entry->path(), ignored);
  fs::remove_all(path, ignored);
}

bool is_marked(const OwnedFd& folder) { return ::faccessat(folder.get(), kMarker, F_OK, 0) == 0; }

void remove_if_abandoned(const fs::path& path) {
  const OwnedFd folder = open_folder(path);
  struct stat status{};
  if (folder && ::fstat(folder.get(), &status) == 0 && status.st_uid == ::geteuid() && is_marked(folder) &&
      ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 && is_marked(folder))
    remove_folder(path);
}

// A shared spill-dir may be on a file system whose locks do not reach other hosts, so names carry the host.
std::string name_prefix() {
  std::string host(HOST_NAME_MAX + 1, '\0');
  ::gethostname(host.data(), HOST_NAME_MAX);
  std::erase_if(host, [](char c) { return c == '\0' || c == '/'; });
  return fmt::format("{}{}.", kPrefix, host);
}

}  // namespace

ScratchFolder::ScratchFolder(std::string parent) {
  if (parent.empty()) {
    const char* temporary = std::getenv("TMPDIR");
    parent = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
  }
  const auto unusable = [&](const std::string& why) {
    return ConfigError{fmt::format("spill-dir: cannot make a folder in '{}': {}", parent, why)};
  };
  std::error_code error;
  const fs::path root = fs::absolute(parent, error);
  if (!error) fs::create_directories(root, error);
  if (error) throw unusable(error.message());

  const std::string prefix = name_prefix();
  for (fs::directory_iterator entry{root, error}; entry != fs::directory_iterator{}; entry.increment(error))
    if (entry->path().filename().native().starts_with(prefix)) remove_if_abandoned(entry->path());

  path_ = root / (prefix + "XXXXXX");
  if (::mkdtemp(path_.data()) == nullptr) throw unusable(describe_errno());
  OwnedFd folder = open_folder(path_);
  // Where the file system has no locks, the folder goes unmarked, and so is never taken for abandoned.
  if (folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
    const OwnedFd marker{::openat(folder.get(), kMarker, O_CREAT | O_WRONLY | O_CLOEXEC, S_IRUSR)};
  lock_ = folder.release();
}

ScratchFolder::~ScratchFolder() {
  const OwnedFd lock{lock_};
  remove_folder(path_);
}

}  // namespace troupe::detail
