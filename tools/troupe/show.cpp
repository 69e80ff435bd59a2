#include <condition_variable>

#include "programs.hpp"

namespace demo {
namespace {

// The oldest, since it has had the most time to gather blocks.
int choose_worker(const Show& show) {
  if (show.stop.stop_requested()) throw troupe::Cancelled{"another program was chosen"};
  const auto workers = show.context.workers();
  if (workers.empty()) throw troupe::Error{"no worker is alive; add one"};
  return workers.front().id;
}

}  // namespace

void Show::explain(std::string text) const {
  if (audience == nullptr || stop.stop_requested()) return;
  audience->say(troupe::detail::Tone::lesson, std::move(text));
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, std::chrono::duration<double>{2.5 * pace},
                                         [] { return false; });
}

void Show::kill_a_worker() const {
  if (audience != nullptr) context.faults().kill_worker(choose_worker(*this));
}

std::shared_ptr<void> Show::slow_a_worker() const {
  if (audience == nullptr) return nullptr;
  const int worker = choose_worker(*this);
  context.faults().slow_worker(worker, 12);
  return {nullptr, [this, worker](void*) {
            try {
              context.faults().slow_worker(worker, 1);
            } catch (const troupe::Error& error) {  // It was killed meanwhile.
              audience->say(troupe::detail::Tone::info, error.what());
            }
          }};
}

}  // namespace demo
