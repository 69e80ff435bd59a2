#include "fiber.hpp"

#include <troupe/actors/worker/task.hpp>

#include <sanitizer/asan_interface.h>
#include <boost/context/protected_fixedsize_stack.hpp>

// These are null unless AddressSanitizer is linked, which has to be told of each change of stack.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

namespace troupe::simulator {
namespace {

using boost::context::stack_context;

void leave_stack(void** frames, const void* next_stack, std::size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(frames, next_stack, bytes);
}
void enter_stack(void* frames, const void** last_stack, std::size_t* bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(frames, last_stack, bytes);
}

char* bottom_of(const stack_context& stack) { return static_cast<char*>(stack.sp) - stack.size; }

// Mapping a new stack would cost more than most tasks do.
struct RecycledStacks {
  static constexpr std::size_t kBytes = 1 << 20;
  static inline std::vector<stack_context> spare;

  static stack_context allocate() {
    if (spare.empty()) return boost::context::protected_fixedsize_stack{kBytes}.allocate();
    const stack_context stack = spare.back();
    spare.pop_back();
    ASAN_UNPOISON_MEMORY_REGION(bottom_of(stack), stack.size);
    return stack;
  }
  static void deallocate(const stack_context& stack) { spare.push_back(stack); }
};

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_{std::move(body)}, stack_{RecycledStacks::allocate()} {
  inside_ = {std::allocator_arg, boost::context::preallocated{stack_.sp, stack_.size, stack_},
             RecycledStacks{}, [this](boost::context::fiber&& outside) {
               enter_stack(nullptr, &outer_stack_, &outer_stack_bytes_);
               outside_ = std::move(outside);
               body_();
               leave_stack(nullptr, outer_stack_, outer_stack_bytes_);
               return std::move(outside_);
             }};
}

bool Fiber::resume() {
  const detail::Running outer = std::exchange(detail::running, {});
  void* frames = nullptr;
  leave_stack(&frames, bottom_of(stack_), stack_.size);
  inside_ = std::move(inside_).resume();
  enter_stack(frames, nullptr, nullptr);
  detail::running = outer;
  return !inside_;
}

// CrashScope's thread-local needs no such care, since only a worker's signal handler reads it.
void Fiber::yield() {
  const detail::Running own = detail::running;
  void* frames = nullptr;
  leave_stack(&frames, outer_stack_, outer_stack_bytes_);
  outside_ = std::move(outside_).resume();
  enter_stack(frames, &outer_stack_, &outer_stack_bytes_);
  detail::running = own;
}

}  // namespace troupe::simulator
