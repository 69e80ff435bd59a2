#include <troupe/operators/numeric.hpp>

#include <fmt/core.h>

namespace troupe::detail {

double total_of_doubles(const std::vector<Block>& results) {
  double total = 0;
  for (const Block& result : results) total += value_of_bytes<double>(result);
  return total;
}

__int128_t total_of_integers(Call call, const std::vector<Block>& results, __int128_t least,
                             __int128_t most) {
  __int128_t total = 0;
  for (const Block& result : results) total += value_of_bytes<__int128_t>(result);
  if (total < least || total > most) {
    throw JobError{
        fmt::format("{} at {}:{}: the total, {}, overflows 64 bits; map the records to double first",
                    call.name, call.site.file, call.site.line, total)};
  }
  return total;
}

Stats total_of_stats(const std::vector<Block>& results) {
  Stats total;
  for (const Block& result : results) total.merge(value_of_bytes<Stats>(result));
  return total;
}

Histogram total_of_buckets(std::vector<double> edges, const std::vector<Block>& results) {
  std::vector<std::int64_t> counts(edges.size() - 1);
  for (const Block& result : results)
    std::ranges::transform(counts, from_block<std::vector<std::int64_t>>(result), counts.begin(),
                           std::plus{});
  return {std::move(edges), std::move(counts)};
}

}  // namespace troupe::detail
