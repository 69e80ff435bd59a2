// The event log: a JSON Lines file of runs, each a header line and then one line per event.
#pragma once

#include <troupe/actors/config.hpp>
#include <troupe/actors/events.hpp>

#include <memory>
#include <optional>
#include <string>

namespace troupe::detail {

// Adds a run to the end of `config.event_log`. Throws ConfigError if that file holds anything but a log, or
// another run is writing it. If a write fails later, the log stops with a warning and the jobs go on.
std::shared_ptr<Observer> open_event_log(const Config& config);

struct Replayed {
  int run;  // From 1.
  int runs;
  bool cut_short;  // Its last line is incomplete, as after a crash.
};

// Gives `observer` one run, by default the last. Throws Error, naming the line, for a log that is damaged.
Replayed replay_event_log(const std::string& path, std::optional<int> run, Observer& observer);

}  // namespace troupe::detail
