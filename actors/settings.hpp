// How a Config is read from flags and variables, checked and completed. docs/settings.md lists the settings.
// Both functions throw a one-line ConfigError that names the setting at fault.
#pragma once

#include <troupe/actors/config.hpp>

namespace troupe::detail {

// Lays the TROUPE_NAME variables over `base`, and the --troupe.NAME=VALUE flags over those. Takes the flags
// out of argv, which stays null-terminated. --troupe.help prints the settings and exits.
// A layer that sets `join` or `listen` overrides the other in the layers beneath.
Config read_settings(int& argc, char** argv, Config base);

// Checks every field, and fills in threads, memory and max_result for this machine.
Config resolve_settings(Config config);

}  // namespace troupe::detail
