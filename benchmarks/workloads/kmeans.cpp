#include "common/kmeans.hpp"

#include "workloads/workloads.hpp"

namespace bench {

Outcome kmeans(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  const Stream r = input.stream(5);
  auto points =
      ctx.range(0, input.n(4e6), 1, partitions).map([r](u64 i) { return make_point(r, i); }).cache();

  Centres centres = Centres::first_points(r);
  Clusters clusters;
  for (int pass = 0; pass < kPasses; ++pass) {
    auto current = ctx.broadcast(centres);
    clusters = points.aggregate(
        Clusters{}, [current](Clusters& sums, const Point& p) { sums.add(current.value().nearest(p), p); },
        std::plus{});
    current.destroy();
    centres.move_to_means(clusters);
  }
  return describe_clusters(centres, clusters);
}

}  // namespace bench
