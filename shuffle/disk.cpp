#include <troupe/shuffle/disk.hpp>

#include <troupe/messages/error.hpp>
#include <troupe/messages/owned_fd.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <mutex>

namespace troupe::detail {
namespace {

constexpr std::size_t kMostOpenFiles = 64;

class FolderDisk final : public Disk, public std::enable_shared_from_this<FolderDisk> {
 public:
  explicit FolderDisk(std::string folder) : folder_{std::move(folder)} {}

  std::unique_ptr<DiskFile> create() override;
  const std::string& folder() const { return folder_; }

  // Keeps a file open until newer ones push it out.
  void keep_open(std::shared_ptr<OwnedFd> file) {
    const std::lock_guard lock{mutex_};
    open_.push_back(std::move(file));
    if (open_.size() > kMostOpenFiles) open_.pop_front();
  }
  void let_close(const std::shared_ptr<OwnedFd>& file) {
    const std::lock_guard lock{mutex_};
    std::erase(open_, file);
  }

 private:
  const std::string folder_;
  std::atomic<std::uint64_t> created_ = 0;
  std::mutex mutex_;
  std::deque<std::shared_ptr<OwnedFd>> open_;
};

class FolderFile final : public DiskFile {
 public:
  FolderFile(std::shared_ptr<FolderDisk> disk, std::string path)
      : disk_{std::move(disk)}, path_{std::move(path)} {}
  ~FolderFile() override {
    unlink(path_.c_str());
    disk_->let_close(descriptor_.lock());
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    const auto file = descriptor(O_CREAT);
    while (!bytes.empty()) {
      const ssize_t done =
          !*file ? -1 : pwrite(file->get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (done < 0 && errno == EINTR) continue;
      if (done < 0) {
        throw Error{fmt::format("cannot spill to {}: {}; free some space there or set spill-dir",
                                disk_->folder(), describe_errno())};
      }
      bytes.remove_prefix(done);
      offset += done;
    }
  }

  void read(std::uint64_t offset, std::span<char> bytes) override {
    const auto file = descriptor(0);
    while (!bytes.empty()) {
      const ssize_t done =
          !*file ? -1 : pread(file->get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (done < 0 && errno == EINTR) continue;
      if (done <= 0)
        throw DamagedData{
            fmt::format("cannot read {}: {}", path_, done == 0 ? "it was cut short" : describe_errno())};
      bytes = bytes.subspan(done);
      offset += done;
    }
  }

 private:
  std::shared_ptr<OwnedFd> descriptor(int flags) {
    const std::lock_guard lock{mutex_};
    if (auto file = descriptor_.lock()) return file;
    auto file = std::make_shared<OwnedFd>(open(path_.c_str(), flags | O_RDWR | O_CLOEXEC | O_NOATIME, 0600));
    if (*file) {
      descriptor_ = file;
      disk_->keep_open(file);
    }
    return file;
  }

  const std::shared_ptr<FolderDisk> disk_;
  const std::string path_;
  std::mutex mutex_;
  std::weak_ptr<OwnedFd> descriptor_;
};

std::unique_ptr<DiskFile> FolderDisk::create() {
  return std::make_unique<FolderFile>(shared_from_this(), fmt::format("{}/spill-{}", folder_, ++created_));
}

}  // namespace

std::shared_ptr<Disk> make_folder_disk(std::string folder) {
  return std::make_shared<FolderDisk>(std::move(folder));
}

}  // namespace troupe::detail
