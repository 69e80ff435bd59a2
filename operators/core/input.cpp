#include <troupe/operators/core/input.hpp>

#include <troupe/actors/worker/task_run.hpp>

namespace troupe::detail {

std::size_t Pace::next_portion() {
  using namespace std::chrono_literals;
  if (unwatched_ > 0) return --unwatched_, portion_;
  const auto now = task_clock();
  const auto took = now - std::exchange(last_, now);
  if (took == now.time_since_epoch()) return portion_;
  // Beside a very quick function, even reading the clock shows.
  if (took < 100us && portion_ == kBatchRecords) unwatched_ = 7;
  if (took < 2ms) portion_ = std::min(4 * portion_, kBatchRecords);
  if (took > 50ms) portion_ = std::max<std::size_t>(portion_ / 4, 1);
  return portion_;
}

}  // namespace troupe::detail
