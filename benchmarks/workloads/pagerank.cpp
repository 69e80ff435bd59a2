#include <fmt/core.h>

#include <charconv>
#include <ranges>

#include "workloads/workloads.hpp"

namespace bench {
namespace {

struct Summary {
  u64 vertices;
  double largest, weighted_sum;

  friend Summary operator+(const Summary& a, const Summary& b) {
    return {a.vertices + b.vertices, std::max(a.largest, b.largest), a.weighted_sum + b.weighted_sum};
  }
};

constexpr auto parse_edge = [](std::string_view line) {
  std::pair<u64, u64> edge;
  const char* end = line.data() + line.size();
  const char* space = std::from_chars(line.data(), end, edge.first).ptr;
  std::from_chars(space + 1, end, edge.second);
  return edge;
};

constexpr auto contributions = [](const auto& vertex) {
  const auto& [targets, rank] = vertex.second;
  const double share = rank / targets.size();
  return targets | std::views::transform([share](u64 target) { return std::pair{target, share}; });
};

}  // namespace

Outcome pagerank(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  auto links =
      ctx.text_file(input.file("pagerank.txt"), partitions).map(parse_edge).group_by_key(partitions).cache();
  auto ranks = links.map_values([](const auto&) { return 1.0; });
  for (int i = 0; i < 10; ++i) {
    ranks = links.join(ranks)
                .flat_map(contributions)
                .reduce_by_key(std::plus{}, links.num_partitions())
                .map_values([](double sum) { return 0.15 + 0.85 * sum; });
  }
  const Summary all =
      ranks.map([](const auto& kv) { return Summary{1, kv.second, kv.second * (kv.first % 1000 + 1)}; })
          .reduce(std::plus{});
  return fmt::format("vertices={} max={:.4f} checksum={:.4f}", all.vertices, all.largest,
                     all.weighted_sum / all.vertices);
}

}  // namespace bench
