// What a function can ask about the task that it is running in.
#pragma once

#include <string>

namespace troupe {

namespace detail {
class Task;
}

class TaskInfo {
 public:
  explicit TaskInfo(const detail::Task& task) : task_{&task} {}

  int partition() const;
  int attempt() const;                    // From 0.
  const std::string& input_file() const;  // Empty unless the stage reads files.
  bool cancelled() const;                 // A function that may run for long should look, and give up.

 private:
  const detail::Task* task_;
};

// Throws Error outside a task.
TaskInfo this_task();

}  // namespace troupe
