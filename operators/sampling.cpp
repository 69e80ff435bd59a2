#include <troupe/operators/sampling.hpp>

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <cmath>
#include <numeric>

namespace troupe::detail {
namespace {

std::vector<std::uint64_t> draw_with_replacement(std::uint64_t total, std::uint64_t count, Random random) {
  std::vector<std::uint64_t> drawn(total == 0 ? 0 : count);
  for (std::uint64_t& position : drawn) position = random.below(total);
  return drawn;
}

// The first steps of a Fisher-Yates shuffle, which stores only the places that it has changed.
std::vector<std::uint64_t> draw_distinct(std::uint64_t total, std::uint64_t count, Random random) {
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> changed;
  const auto at = [&changed](std::uint64_t place) -> auto& {
    return changed.try_emplace(place, place).first->second;
  };
  std::vector<std::uint64_t> drawn;
  for (std::uint64_t place = 0; place < std::min(count, total); ++place) {
    const std::uint64_t displaced = at(place);
    drawn.push_back(std::exchange(at(place + random.below(total - place)), displaced));
  }
  return drawn;
}

}  // namespace

std::vector<double> share_bounds(const std::vector<double>& weights) {
  std::vector<double> bounds(weights.size());
  std::partial_sum(weights.begin(), weights.end(), bounds.begin());
  const double total = bounds.empty() ? 0 : bounds.back();
  if (!(total > 0) || std::isinf(total) || std::ranges::min(weights) < 0) {
    throw PlanError{fmt::format(
        "random_split: the weights must be finite, none negative and one positive, but are {{{}}}",
        fmt::join(weights, ", "))};
  }
  for (double& bound : bounds) bound /= total;
  return bounds;
}

void Picks::check_count(bool with_replacement, std::int64_t count) {
  if (count < 0)
    throw PlanError{fmt::format("take_sample: the count must not be negative, but is {}", count)};
  if (with_replacement && count > kMostWithReplacement) {
    throw PlanError{
        fmt::format("take_sample: with replacement, the count must be at most {}, but is {}; use sample",
                    kMostWithReplacement, count)};
  }
}

Picks::Picks(const std::vector<Block>& sizes, bool with_replacement, std::int64_t count, std::uint64_t seed)
    : positions(sizes.size()) {
  std::vector<std::uint64_t> starts{0};
  for (const Block& size : sizes) starts.push_back(starts.back() + from_block<std::uint64_t>(size));
  const auto draw = with_replacement ? draw_with_replacement : draw_distinct;
  const std::vector<std::uint64_t> drawn = draw(starts.back(), static_cast<std::uint64_t>(count), {seed, 0});

  std::vector<std::uint64_t> rising = drawn;
  std::ranges::sort(rising);
  rising.erase(std::unique(rising.begin(), rising.end()), rising.end());
  std::size_t partition = 0;
  for (const std::uint64_t position : rising) {
    while (position >= starts[partition + 1]) ++partition;
    positions[partition].push_back(position - starts[partition]);
  }
  for (const std::uint64_t position : drawn)
    order.push_back(static_cast<std::size_t>(std::ranges::lower_bound(rising, position) - rising.begin()));
}

}  // namespace troupe::detail
