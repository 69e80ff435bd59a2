#include <troupe/shuffle/workspace.hpp>

#include <troupe/messages/error.hpp>
#include <troupe/shuffle/memory_pool.hpp>

#include <fmt/core.h>

namespace troupe::detail {

void Workspace::throw_cancelled() { throw Cancelled{"the task was cancelled"}; }

void Workspace::make_room_for_group(std::size_t bytes) const {
  MemoryPool& pool = *storage_->pool;
  if (bytes > pool.budget()) {
    throw Fatal{
        fmt::format("the values of one key take {} MiB, more than the memory budget of {} MiB; stream them "
                    "with map_groups, or raise `memory`",
                    bytes / kMiB, pool.budget() / kMiB)};
  }
  pool.charge(bytes);
}

}  // namespace troupe::detail
