// Events as JSON, the form in which the event log and the page get them. docs/dashboard.md lists the fields.
#pragma once

#include <troupe/actors/events.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace troupe::detail {

// One object on one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Event& event);

// Nothing for a type that this version does not know. Throws Error for text that is no event.
std::optional<Event> event_from_json(std::string_view text);

// A JSON string, with its quotes.
std::string json_string(std::string_view text);

std::string_view name_of(Cause cause);
std::string_view name_of(Outcome outcome);

}  // namespace troupe::detail
