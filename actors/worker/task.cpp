#include <troupe/actors/worker/task.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>

namespace troupe::detail {

thread_local constinit Running running{};

std::unique_ptr<Product> Task::make(const Operator* op, Visit& visit) {
  return within(visit, [&] {
    if (op == nullptr) {
      throw Fatal{fmt::format(
          "part {} of this local checkpoint is lost or damaged in every copy, and its lineage was cut; "
          "set a checkpoint folder for one that outlives the workers",
          visit.partition)};
    }
    return op->open(*visit.step, visit.partition, *this);
  });
}

}  // namespace troupe::detail
