#include <troupe/actors/node.hpp>

#include <algorithm>

namespace troupe::detail {

Node::Node(Config resolved, std::shared_ptr<Runtime> actors, std::shared_ptr<Disk> disk)
    : config{std::move(resolved)},
      runtime{std::move(actors)},
      storage{new Storage{std::make_shared<MemoryPool>(config.memory), std::move(disk), config.force_spill}} {
}

int Node::slots_for(const Config& resolved) {
  return static_cast<int>(std::clamp<std::size_t>(resolved.memory / kTaskShareBytes, 1, resolved.threads));
}

}  // namespace troupe::detail
