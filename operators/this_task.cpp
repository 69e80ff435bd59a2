#include <troupe/operators/this_task.hpp>

#include <troupe/actors/worker/task.hpp>
#include <troupe/messages/error.hpp>

namespace troupe {

int TaskInfo::partition() const { return static_cast<int>(task_->partition()); }
int TaskInfo::attempt() const { return task_->attempt(); }
const std::string& TaskInfo::input_file() const { return task_->input_file; }
bool TaskInfo::cancelled() const { return task_->cancelled(); }

TaskInfo this_task() {
  if (detail::running.task == nullptr) throw Error{"this_task() was called outside a task"};
  return TaskInfo{*detail::running.task};
}

}  // namespace troupe
