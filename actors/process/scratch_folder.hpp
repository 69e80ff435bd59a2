// A private temporary folder that is removed with its owner or, if the owner is killed, by the next
// ScratchFolder that the same user makes in the same place.
#pragma once

#include <string>

namespace troupe::detail {

class ScratchFolder {
 public:
  // `parent` is made if need be. Empty means $TMPDIR, or /tmp. Throws ConfigError if it cannot be used.
  explicit ScratchFolder(std::string parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }  // Absolute.

 private:
  std::string path_;
  int lock_ = -1;  // The folder itself, locked for as long as this process lives.
};

}  // namespace troupe::detail
