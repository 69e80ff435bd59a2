// Keeps the points in one array, and sums each thread's share of them in every pass.
#include "common/kmeans.hpp"

#include "floor/memory.hpp"
#include "floor/parallel.hpp"
#include "floor/workloads.hpp"

namespace bench::floor {

std::string kmeans(const Input& input) {
  const u64 count = input.n(4e6);
  const Stream r = input.stream(5);
  const auto points = allocate<Point>(count);
  parallel([&](int t) { for_share(count, t, [&](u64 i) { points[i] = make_point(r, i); }); });

  Centres centres = Centres::first_points(r);
  Clusters clusters;
  for (int pass = 0; pass < kPasses; ++pass) {
    PerThread<Clusters> partial;
    parallel([&](int t) {
      Clusters mine;
      for_share(count, t, [&](u64 i) {
        __builtin_prefetch(&points[i] + 32);
        mine.add(centres.nearest(points[i]), points[i]);
      });
      partial[t] = mine;
    });
    static_assert(kThreads == 2);
    clusters = partial[0] + partial[1];
    centres.move_to_means(clusters);
  }
  return describe_clusters(centres, clusters);
}

}  // namespace bench::floor
