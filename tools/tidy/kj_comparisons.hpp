// Included ahead of every file that clang-tidy reads. Under C++20's rewritten comparisons, clang 19 cannot
// otherwise resolve `"text" == kj::StringPtr` inside Cap'n Proto 0.9's own headers.
#pragma once

#include <kj/string.h>

namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b == StringPtr(a); }
inline bool operator!=(const char* a, const StringPtr& b) { return !(b == StringPtr(a)); }
}  // namespace kj
