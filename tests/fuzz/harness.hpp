// Each harness defines fuzz(). Bad input may end in a troupe::Error; any other outcome but a return is a
// finding.
#pragma once

#include <troupe/messages/error.hpp>

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

void fuzz(FuzzedDataProvider& input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each harness is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input{data, size};
  try {
    fuzz(input);
  } catch (const troupe::Error&) {
    return 0;
  }
  return 0;
}
