// The round behind every save and reliable checkpoint: stage, let the tasks write, publish.
#pragma once

#include <troupe/actors/jobs/action.hpp>
#include <troupe/operators/files/staged_output.hpp>

namespace troupe::detail {

struct Save {
  std::string destination;
  std::function<LineagePtr(const OutputPlace&)> make_root;  // Each of its tasks gives a WrittenPart.
  std::function<FolderLayout(std::span<const WrittenPart>)> layout;
};

// Calls `then` once the folder is published. If the job ends sooner, what was staged goes with it.
void run_save(Action& action, const Save& save, std::function<void()> then);

}  // namespace troupe::detail
