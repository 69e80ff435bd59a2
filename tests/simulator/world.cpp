#include "world.hpp"

#include <fmt/core.h>

namespace troupe::simulator {

void World::after(Duration delay, std::function<void()> happening) {
  by_time_.emplace(now_ + delay, std::move(happening));
}

void World::at_step(std::uint64_t step, std::function<void()> happening) {
  by_step_.emplace(step, std::move(happening));
}

void World::run_until(const std::function<bool()>& is_done) {
  // Every fault has healed long before this.
  const Time deadline = now_ + 10min;
  const std::uint64_t last_step = steps_ + 2'000'000;
  while (!is_done()) {
    if (by_time_.empty()) fail("the program waits, but nothing more is going to happen");
    if (now_ > deadline || ++steps_ > last_step) fail("the cluster keeps busy, but gets nowhere");
    if (!by_step_.empty() && by_step_.begin()->first <= steps_) {
      by_step_.extract(by_step_.begin()).mapped()();
      continue;
    }
    const auto next = by_time_.extract(by_time_.begin());
    now_ = next.key();
    next.mapped()();
  }
}

void World::run_until_idle() {
  run_until([this] { return by_time_.empty(); });
}

void World::trace(const std::string& text) const {
  if (is_traced) fmt::print("{:10.6f} {}\n", std::chrono::duration<double>{now_}.count(), text);
}

}  // namespace troupe::simulator
