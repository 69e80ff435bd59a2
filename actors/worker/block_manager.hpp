// The block manager actor: a process's store as other actors reach it. It starts the actors that stream,
// copy and hold blocks, and frees what the executor has removed.
#pragma once

#include <troupe/actors/node.hpp>

namespace troupe::detail {

void start_block_manager(const std::shared_ptr<Node>& node);

}  // namespace troupe::detail
