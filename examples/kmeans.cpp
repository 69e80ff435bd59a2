// Finds K clusters, and prints the size and centre of each:  kmeans POINTS K
// Each line of POINTS holds one point's coordinates, with spaces between. Try examples/data/points.txt 3.
#include <troupe/troupe.hpp>

#include <cstdio>

#include "parse.hpp"

using Point = std::vector<double>;
using Centres = std::vector<Point>;

constexpr int kMostPasses = 100;

struct Cluster {
  std::int64_t size;
  Point sum;

  friend Cluster operator+(Cluster a, const Cluster& b) {
    std::ranges::transform(a.sum, b.sum, a.sum.begin(), std::plus{});
    a.size += b.size;
    return a;
  }
};

std::optional<Point> parse_point(std::string_view line) {
  Point point;
  for (const std::string_view word : troupe::split(line)) {
    const std::optional<double> coordinate = parse<double>(word);
    if (!coordinate) refuse("numbers with spaces between", line);
    point.push_back(*coordinate);
  }
  return point.empty() ? std::nullopt : std::optional{std::move(point)};
}

// The squared distance to the nearest centre, and its index.
std::pair<double, std::size_t> nearest(const Point& point, const Centres& centres) {
  if (point.size() != centres[0].size())
    refuse(std::to_string(centres[0].size()) + " coordinates in every point", std::to_string(point.size()));
  std::pair<double, std::size_t> best{INFINITY, 0};
  for (std::size_t c = 0; c < centres.size(); ++c) {
    double distance = 0;
    for (std::size_t i = 0; i < point.size(); ++i) distance += std::pow(point[i] - centres[c][i], 2);
    best = std::min(best, {distance, c});
  }
  return best;
}

// Each is the point that lies farthest from those before it.
Centres first_centres(const troupe::Rdd<Point>& points, std::size_t k) {
  Centres centres = points.take(1);
  if (centres.empty()) throw troupe::Error{"the file has no points"};
  while (centres.size() < k) {
    Point farthest = points.max(troupe::with(nearest, centres));
    if (nearest(farthest, centres).first == 0)
      throw troupe::Error{"K exceeds the " + std::to_string(centres.size()) + " distinct points of the file"};
    centres.push_back(std::move(farthest));
  }
  return centres;
}

int main(int argc, char** argv) {
  troupe::Context ctx{argc, argv};
  if (argc != 3) throw troupe::Error{"usage: kmeans POINTS K [--troupe.help]"};
  const int k = positive_argument("K", argv[2]);
  auto points = ctx.text_file(argv[1], ctx.default_parallelism()).flat_map(parse_point).cache();

  const auto assign = [](const Point& point, const Centres& centres) {
    return std::pair{nearest(point, centres).second, Cluster{1, point}};
  };
  Centres centres = first_centres(points, k);
  Centres before;
  std::map<std::size_t, Cluster> clusters;
  for (int pass = 0; pass < kMostPasses && centres != before; ++pass) {
    before = centres;
    clusters = points.map(troupe::with(assign, centres)).reduce_by_key_locally(std::plus{});
    for (const auto& [c, cluster] : clusters) {
      for (std::size_t i = 0; i < cluster.sum.size(); ++i) centres[c][i] = cluster.sum[i] / cluster.size;
    }
  }
  for (const auto& [c, cluster] : clusters) {
    std::printf("%ld points around", cluster.size);
    for (const double coordinate : centres[c]) std::printf(" %g", coordinate);
    std::printf("\n");
  }
}
