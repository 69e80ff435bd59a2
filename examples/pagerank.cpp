// Prints the twenty pages with the highest PageRank:  pagerank LINKS [ROUNDS]
// Each line of LINKS names a page and one that it links to, or starts with #. Try examples/data/links.txt.
#include <troupe/troupe.hpp>

#include <cstdio>

#include "parse.hpp"

using Page = std::string;
using Pages = std::vector<Page>;

constexpr double kDamping = 0.85;

// The target gets a record too, so that a page without links of its own is ranked.
std::vector<std::pair<Page, Pages>> parse_link(std::string_view line) {
  Pages ends;
  for (const std::string_view word : troupe::split(line)) ends.emplace_back(word);
  if (ends.empty() || ends[0].starts_with('#')) return {};
  if (ends.size() != 2) refuse("two page names", line);
  return {{ends[0], {ends[1]}}, {ends[1], {}}};
}

troupe::Generator<std::pair<Page, double>> share_out(const std::pair<Page, std::pair<Pages, double>>& page) {
  const auto& [targets, rank] = page.second;
  co_yield std::pair{page.first, 0.0};  // Keeps a page that nobody links to.
  for (const Page& target : targets) co_yield std::pair{target, rank / targets.size()};
}

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  if (argc < 2 || argc > 3) throw troupe::Error{"usage: pagerank LINKS [ROUNDS] [--troupe.help]"};
  const int rounds = argc == 3 ? positive_argument("ROUNDS", argv[2]) : 20;

  auto links = ctx.text_file(argv[1], ctx.default_parallelism())
                   .flat_map(parse_link)
                   .reduce_by_key([](Pages all, const Pages& more) {
                     all.insert(all.end(), more.begin(), more.end());
                     return all;
                   })
                   .cache();
  const double pages = links.count();
  if (pages == 0) return 0;

  auto ranks = links.map_values([pages](const Pages&) { return 1 / pages; });
  for (int round = 0; round < rounds; ++round) {
    auto received = links.join(ranks).flat_map(share_out).reduce_by_key(std::plus{}, links.num_partitions());
    // What damping takes, and what pages without links held, is spread evenly.
    const double base = (1 - kDamping * received.values().sum()) / pages;
    ranks = received.map_values([base](double sum) { return base + kDamping * sum; });
  }
  for (const auto& [page, rank] : ranks.top(20, [](const auto& kv) { return kv.second; }))
    std::printf("%.6f %s\n", rank, page.c_str());
}
