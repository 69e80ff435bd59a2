// The actor systems that Troupe owns: quiet, and free to be ended by any thread.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/logger.hpp>

namespace troupe::detail {

// CAF leaves a reference to a system's logger in each thread that constructs it or spawns in it, and the
// system's destructor waits for them all. So each is dropped at once.
class System {
 public:
  explicit System(caf::actor_system_config& config)
      : system_{config.set("logger.verbosity", caf::atom("quiet"))} {
    release_logger();
  }

  caf::actor_system& get() { return system_; }

  // `unit` runs the actor. Null stands for the system's scheduler.
  template <class T, caf::spawn_options kOptions, class... Arguments>
  caf::actor spawn(caf::execution_unit* unit, Arguments&&... arguments) {
    caf::actor_config config{unit};
    caf::actor actor = system_.spawn_class<T, kOptions>(config, std::forward<Arguments>(arguments)...);
    release_logger();
    return actor;
  }

 private:
  static void release_logger() { caf::logger::set_current_actor_system(nullptr); }

  caf::actor_system system_;
};

}  // namespace troupe::detail
