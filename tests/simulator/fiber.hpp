// A call with a stack of its own, which can stop half way and carry on later. Tasks run on these.
#pragma once

#include <boost/context/fiber.hpp>

#include <functional>

namespace troupe::simulator {

class Fiber {
 public:
  // It must have finished before it is destroyed: the engine would catch the exception that unwinds it.
  explicit Fiber(std::function<void()> body);

  // From the thread's own stack. Returns when the body yields or ends, and says whether it has ended.
  bool resume();
  void yield();

 private:
  std::function<void()> body_;
  boost::context::stack_context stack_;
  boost::context::fiber inside_;
  boost::context::fiber outside_;
  const void* outer_stack_ = nullptr;
  std::size_t outer_stack_bytes_ = 0;
};

}  // namespace troupe::simulator
