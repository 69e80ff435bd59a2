// One line on a terminal that shows how far the running jobs are, and is wiped when they end.
#pragma once

#include <troupe/actors/events.hpp>

#include <memory>

namespace troupe::detail {

// Draws on the descriptor `terminal` once a job has lasted for `patience`.
std::shared_ptr<Observer> make_progress_bar(int terminal, std::chrono::milliseconds patience);

}  // namespace troupe::detail
