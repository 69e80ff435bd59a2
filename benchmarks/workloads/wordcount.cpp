#include <fmt/core.h>

#include "workloads/workloads.hpp"

namespace bench {

Outcome wordcount(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  using Sums = std::pair<u64, Total>;
  const auto [words, total] =
      ctx.text_file(input.file("wordcount.txt"), partitions)
          .flat_map([](std::string_view line) { return troupe::split(line); })
          .map([](std::string_view word) { return std::pair{word, u64{1}}; })
          .reduce_by_key(std::plus{}, partitions)
          .map([](const auto& kv) { return Sums{kv.second, {1, mix(word_code(kv.first), kv.second)}}; })
          .reduce([](const Sums& a, const Sums& b) { return Sums{a.first + b.first, a.second + b.second}; });
  return fmt::format("words={} distinct={} checksum={}", words, total.rows, total.checksum);
}

}  // namespace bench
