// Cuts each visitor's hits in a web log into visits, which end after a pause:  visits LOG [PAUSE_MINUTES]
// Prints the visitor, start, length, hits and first page of each. Try examples/data/access.log.
#include <cstdio>

#include "access_log.hpp"

struct Visit {
  std::int64_t start;
  std::string visitor;
  std::int64_t end;
  std::int64_t hits;
  std::string first_page;
};

// The hits stream by in time order, so a crawler with a billion of them needs no memory.
troupe::Generator<Visit> cut_into_visits(troupe::LazyRange<Hit> hits, std::int64_t pause_seconds) {
  std::optional<Visit> visit;
  for (const Hit& hit : hits) {
    if (visit && hit.time - visit->end > pause_seconds) co_yield *std::exchange(visit, std::nullopt);
    if (!visit) visit = Visit{hit.time, hit.visitor, hit.time, 0, hit.path};
    visit->end = hit.time;
    ++visit->hits;
  }
  co_yield *visit;
}

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  if (argc < 2 || argc > 3) throw troupe::Error{"usage: visits LOG [PAUSE_MINUTES] [--troupe.help]"};
  const std::int64_t minutes = argc == 3 ? positive_argument("PAUSE_MINUTES", argv[2]) : 30;

  auto visits = read_access_log(ctx, argv[1])
                    .key_by(&Hit::visitor)
                    .flat_map_groups(&Hit::time, [minutes](const std::string& /*visitor*/, auto hits) {
                      return cut_into_visits(hits, minutes * 60);
                    });
  for (const Visit& visit : visits.sort_by(std::identity{}).to_local_iterator()) {
    const std::time_t start = visit.start;
    char date[32];
    std::strftime(date, sizeof date, "%FT%TZ", std::gmtime(&start));
    std::printf("%s %s %lds %ld %s\n", visit.visitor.c_str(), date, visit.end - visit.start, visit.hits,
                visit.first_page.c_str());
  }
}
