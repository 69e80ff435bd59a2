// Included ahead of every internal file that clang or clang-tidy reads. Under the rewritten comparisons of
// C++20, clang 19 cannot otherwise resolve `"text" == kj::StringPtr` inside Cap'n Proto 0.9.
#pragma once

#include <kj/string.h>

namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b == StringPtr(a); }
inline bool operator!=(const char* a, const StringPtr& b) { return !(b == StringPtr(a)); }
}  // namespace kj
