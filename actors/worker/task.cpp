#include <troupe/actors/worker/task.hpp>

#include <troupe/messages/error.hpp>

#include <fmt/core.h>
#include <pthread.h>

namespace troupe::detail {
namespace {

// The planner's limit on depth suits the usual stack. A sanitized build or a low ulimit has less room.
bool stack_is_nearly_full() {
  constexpr std::uintptr_t kSpareBytes = 256 << 10;
  thread_local const std::uintptr_t lowest = [] {
    pthread_attr_t attributes;
    void* start = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return std::uintptr_t{0};
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
    return reinterpret_cast<std::uintptr_t>(start);
  }();
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - lowest < kSpareBytes;
}

}  // namespace

thread_local constinit Running running{};

std::unique_ptr<Product> Task::make(const Operator* op, Visit& visit) {
  return within(visit, [&] {
    if (op == nullptr) {
      throw Fatal{fmt::format(
          "part {} of this local checkpoint is lost or damaged in every copy, and its lineage was cut; "
          "set a checkpoint folder for one that outlives the workers",
          visit.partition)};
    }
    if (stack_is_nearly_full())
      throw Fatal{"this stage's operators are nested too deeply for the stack; checkpoint along the way"};
    return op->open(*visit.step, visit.partition, *this);
  });
}

}  // namespace troupe::detail
