// The typed commands that inject faults, such as "kill 2". The page's buttons send the same text.
#pragma once

#include <troupe/actors/faults.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace troupe::detail {

std::vector<std::string> command_words(std::string_view line);

// Returns once the fault has taken effect. Throws Error, with the right form, for a line that is no command.
void run_fault_command(const Faults& faults, std::string_view line);

// One line for each command.
std::string fault_command_help();

}  // namespace troupe::detail
