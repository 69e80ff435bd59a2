// The arithmetic of the k-means workload, which Troupe and the floor share. Needs SSE2.
#pragma once

#include <emmintrin.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "common/input.hpp"

namespace bench {

constexpr int kDims = 8, kCentres = 16, kPasses = 10;
using Point = std::array<double, kDims>;

inline Point make_point(Stream r, u64 i) {
  Point p;
  for (int d = 0; d < kDims; ++d) p[d] = std::int64_t(val(r(kDims * i + d))) / 1024.0;
  return p;
}

// The sum and number of the points nearest to each centre.
struct Clusters {
  std::array<Point, kCentres> sum{};
  std::array<u64, kCentres> count{};

  void add(int centre, const Point& p, u64 points = 1) {
    count[centre] += points;
    for (int d = 0; d < kDims; ++d) sum[centre][d] += p[d];
  }
  friend Clusters operator+(Clusters a, const Clusters& b) {
    for (int j = 0; j < kCentres; ++j) a.add(j, b.sum[j], b.count[j]);
    return a;
  }
};

struct Centres {
  // Transposed, so that one vector holds a coordinate of two centres.
  alignas(16) std::array<std::array<double, kCentres>, kDims> coordinate;

  static Centres first_points(Stream r) {
    Centres centres;
    for (int j = 0; j < kCentres; ++j)
      for (int d = 0; d < kDims; ++d) centres.coordinate[d][j] = make_point(r, j)[d];
    return centres;
  }

  int nearest(const Point& p) const {
    __m128d distance[kCentres / 2] = {};
#pragma GCC unroll 1  // Unrolled, the distances no longer stay in registers.
    for (int d = 0; d < kDims; ++d) {
      for (int j = 0; j < kCentres / 2; ++j) {
        const __m128d delta = _mm_load_pd(&coordinate[d][2 * j]) - _mm_set1_pd(p[d]);
        distance[j] += delta * delta;
      }
    }
    __m128d least = distance[0];
    for (int j = 1; j < kCentres / 2; ++j) least = _mm_min_pd(least, distance[j]);
    least = _mm_min_pd(least, _mm_shuffle_pd(least, least, 1));
    u32 ties = 0;
    for (int j = 0; j < kCentres / 2; ++j) ties |= _mm_movemask_pd(_mm_cmpeq_pd(distance[j], least)) << 2 * j;
    return std::countr_zero(ties);
  }

  void move_to_means(const Clusters& clusters) {
    for (int j = 0; j < kCentres; ++j)
      for (int d = 0; d < kDims && clusters.count[j]; ++d)
        coordinate[d][j] = clusters.sum[j][d] / clusters.count[j];
  }
};

inline std::string describe_clusters(const Centres& centres, const Clusters& clusters) {
  double checksum = 0;
  for (int j = 0; j < kCentres; ++j)
    for (int d = 0; d < kDims; ++d) checksum += (j + 1) * centres.coordinate[d][j];
  return fmt::format("largest={} checksum={:.4f}", std::ranges::max(clusters.count), checksum);
}

}  // namespace bench
