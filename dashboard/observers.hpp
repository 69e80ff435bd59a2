// The observers that a Config asks for: the event log, the terminal progress bar and the dashboard.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/events.hpp>
#include <troupe/actors/faults.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace troupe::detail {

struct Observers {
  std::vector<std::shared_ptr<Observer>> list;
  std::string ui_url;  // With its token. Empty when there is no dashboard.
};

// Throws ConfigError for a busy port or a log that cannot be made. Destroying an observer completes its
// output, and waits for no client.
//
// `faults` is called only with `ui_controls`, on a thread of the dashboard's, and may throw Error. That
// thread is never joined, so the function must be safe to call after the Context has ended: capture a
// weak_ptr.
Observers make_observers(const Config& config, std::function<Faults()> faults);

}  // namespace troupe::detail
