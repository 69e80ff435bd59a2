#include "pipeline.hpp"

#include <algorithm>
#include <iostream>

void print_word_counts(troupe::Context& ctx, const char* path) {
  auto counts = ctx.text_file(path)
                    .flat_map([](std::string_view line) { return troupe::split(line); })
                    .map([](std::string_view word) { return std::pair{word, 1L}; })
                    .reduce_by_key(std::plus{})
                    .collect();
  std::ranges::sort(counts);
  for (const auto& [word, count] : counts) std::cout << word << ' ' << count << '\n';
}
