// Makes a saved dataset appear whole or not at all. Tasks write into a hidden folder beside the destination:
//
//   .troupe-<hash of the destination's name>-<random>/
//     lock        held by the driver, which tells a running save from what a killed one left
//     <random>    one file per task attempt
//     ready/      the winning attempts under their final names; one rename makes it the destination
//
// No attempt knows a final name, so one that is late or repeated cannot touch published output.
#pragma once

#include <troupe/operators/files/part_writer.hpp>
#include <troupe/operators/files/paths.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace troupe::detail {

inline constexpr std::string_view kSuccessFile = "_SUCCESS";

// "part-00007"
std::string part_name(std::size_t index);

// What a published folder holds besides its parts, and how those are named.
struct FolderLayout {
  std::string_view extension = {};
  std::string_view marker_name = kSuccessFile;
  std::string marker_content = {};
};

// Lives in the driver for the length of one save. Its end removes all that was not published.
class StagedOutput {
 public:
  // Throws if the destination exists. Makes missing parent folders, and clears away abandoned saves to it.
  explicit StagedOutput(std::string_view destination);
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;
  ~StagedOutput() { discard(); }

  const OutputPlace& place() const { return place_; }

  // `parts` has the winning attempt of each partition, in order. Never replaces anything.
  void publish(std::span<const WrittenPart> parts, const FolderLayout& layout = {});

 private:
  void adopt(const WrittenPart& part, const std::string& name) const;
  void discard() noexcept;

  OutputPlace place_;
  OwnedFd lock_;
};

}  // namespace troupe::detail
