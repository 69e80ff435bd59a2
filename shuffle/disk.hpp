// Where runs go when they leave memory. The simulator passes in a disk of its own. Thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe::detail {

// Deleted with its object. A failed write throws Error, and a failed or short read DamagedData.
class DiskFile {
 public:
  virtual ~DiskFile() = default;
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void read(std::uint64_t offset, std::span<char> bytes) = 0;
};

class Disk {
 public:
  virtual ~Disk() = default;
  virtual std::unique_ptr<DiskFile> create() = 0;
};

// Files in one folder, of which only a bounded number are open at a time.
std::shared_ptr<Disk> make_folder_disk(std::string folder);

}  // namespace troupe::detail
