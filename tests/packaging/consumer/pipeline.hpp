#pragma once

#include <troupe/troupe.hpp>

// Prints each word of the file with its count, in the order of the words.
void print_word_counts(troupe::Context& ctx, const char* path);
