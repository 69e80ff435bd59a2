#include <troupe/dashboard/observers.hpp>

namespace troupe::detail {

Observers make_observers(const Config& /*config*/, std::function<Faults()> /*faults*/) { return {}; }

}  // namespace troupe::detail
