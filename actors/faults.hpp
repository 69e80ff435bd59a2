// Fault injection, on the real engine: real signals and real bytes. Reached through Context::faults().
#pragma once

#include <troupe/messages/ids.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace troupe {

namespace detail {
class Engine;
}

// Each member returns once it has taken effect, and throws Error for a worker that does not exist.
// The driver is worker 0: its blocks can be dropped or corrupted, but it cannot be killed or frozen.
class Faults {
 public:
  explicit Faults(std::shared_ptr<detail::Engine> engine) : engine_{std::move(engine)} {}

  void kill_worker(int id) const;
  void freeze_worker(int id) const;
  void thaw_worker(int id) const;
  void slow_worker(int id, double factor) const;  // Its tasks take `factor` times as long. 1 undoes it.
  int add_worker() const;                         // Returns the new worker's id.

  void fail_next_tasks(int count) const;
  template <class Dataset>
    requires requires(const Dataset& rdd) { rdd.id(); }
  void drop_cached(const Dataset& rdd, int partition) const {
    drop_cached(rdd.id(), partition);
  }
  void drop_cached(detail::DataId rdd, int partition) const;
  void drop_shuffle_output(int id) const;
  void corrupt_block(int id) const;  // Flips one byte in a block that the worker holds.

  void pause() const;  // No further task is launched.
  void step() const;   // While paused, lets one task launch.
  void resume() const;
  void chaos(std::optional<std::uint64_t> seed) const;  // As the `chaos` setting. No seed turns it off.

 private:
  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace troupe
