// Plans on their way to workers. A step's code is sent to a worker once, and kept there until it is released.
#pragma once

#include <troupe/actors/plan.hpp>
#include <troupe/messages/protocol.hpp>

#include <unordered_map>

namespace troupe::detail {

// The driver's record of what one worker has.
class PlanSender {
 public:
  // Returns the message's body. Throws what a user's codec throws, and then records nothing.
  Block write(const Plan& plan, wire::Plan::Builder out);
  void release(DataId step) { revisions_.erase(step); }

 private:
  std::unordered_map<DataId, std::uint32_t> revisions_;
};

class PlanReceiver {
 public:
  // Code that cannot be decoded here is replaced by code that throws the reason.
  std::shared_ptr<const Plan> read(wire::Plan::Reader in, const Block& body);
  void release(DataId step) { code_.erase(step); }

 private:
  std::unordered_map<DataId, StepCode> code_;
};

}  // namespace troupe::detail
