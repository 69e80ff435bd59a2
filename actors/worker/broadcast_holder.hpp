// A broadcast has a holder actor in each process that uses it. A worker's fetches the bytes once, for all the
// tasks that want them. The driver's tells workers where to fetch from, so that they serve each other and no
// process serves more than a few at a time.
#pragma once

#include <troupe/actors/node.hpp>

namespace troupe::detail {

inline constexpr const char* kDestroyedValue =
    "a broadcast or accumulator was used after it was destroyed, or in another context; "
    "a value that changes with each iteration belongs in troupe::with";

Address start_broadcast_holder(const std::shared_ptr<Node>& node, DataId broadcast);

}  // namespace troupe::detail
