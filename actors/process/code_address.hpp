// Names for code that mean the same in every process of one build, wherever it was loaded. Thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace troupe::detail {

// The build id of the executable or shared library that holds `code`, and the offset within it.
std::string encode_code_address(const void* code);

// Throws Error unless the result lies in an executable segment of a module that is loaded here.
const void* decode_code_address(std::string_view encoded);

// Identifies the executable and the Troupe library together. Printable.
std::string build_id();

// Whether `word` is an address in this process's memory. Words below 4 GiB never count: they are far more
// likely to be plain numbers.
bool points_into_process(std::uintptr_t word);

}  // namespace troupe::detail
