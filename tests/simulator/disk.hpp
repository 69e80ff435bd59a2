// A disk in memory, which fails when it is told to.
#pragma once

#include "dice.hpp"

#include <troupe/messages/error.hpp>
#include <troupe/shuffle/disk.hpp>

#include <list>

namespace troupe::simulator {

class FaultyDisk final : public detail::Disk, public std::enable_shared_from_this<FaultyDisk> {
 public:
  std::unique_ptr<detail::DiskFile> create() override { return std::make_unique<File>(shared_from_this()); }
  std::size_t files() const { return files_.size(); }

  void flip_a_byte(Dice& dice) {
    if (files_.empty()) return;
    if (std::string& bytes = dice.pick(files_); !bytes.empty()) ++dice.pick(bytes);
  }

  int writes_to_fail = 0;
  int reads_to_fail = 0;

 private:
  class File final : public detail::DiskFile {
   public:
    explicit File(std::shared_ptr<FaultyDisk> disk)
        : disk_{std::move(disk)}, bytes_{disk_->files_.emplace(disk_->files_.end())} {}
    ~File() override { disk_->files_.erase(bytes_); }

    void write(std::uint64_t offset, std::string_view bytes) override {
      if (use_up(disk_->writes_to_fail)) throw Error{"the simulated disk is full"};
      bytes_->replace(offset, bytes.size(), bytes);
    }
    void read(std::uint64_t offset, std::span<char> bytes) override {
      if (use_up(disk_->reads_to_fail)) throw DamagedData{"the simulated disk cannot be read"};
      bytes_->copy(bytes.data(), bytes.size(), offset);
    }

   private:
    static bool use_up(int& failures) { return failures > 0 && failures-- > 0; }

    const std::shared_ptr<FaultyDisk> disk_;
    const std::list<std::string>::iterator bytes_;
  };

  std::list<std::string> files_;
};

}  // namespace troupe::simulator
