// The actor around the Scheduler. It turns messages into news, and orders into messages.
#pragma once

#include <troupe/actors/jobs/job_state.hpp>
#include <troupe/actors/membership.hpp>
#include <troupe/actors/monitor.hpp>
#include <troupe/actors/scheduler/orders.hpp>

namespace troupe::detail {

// What a `submit` message has attached. The sender gets `roundEnded`, with an order::EndRound attached.
struct Submission {
  news::RoundSubmitted round;
  std::shared_ptr<JobState> job;
};

void start_scheduler(const std::shared_ptr<Node>& node, std::shared_ptr<Membership> members,
                     std::shared_ptr<EventStream> events);

}  // namespace troupe::detail
