// Random samples. With a seed, the same partitions give the same sample in every run and every attempt.
#pragma once

#include <troupe/messages/hash.hpp>
#include <troupe/operators/collecting.hpp>
#include <troupe/operators/core/numbers.hpp>
#include <troupe/operators/core/random.hpp>

namespace troupe::detail {

// Each record draws a number from 0 up to 1, and stays if that falls in [low, high).
template <class T>
Rdd<T> keep_drawn(const LineagePtr& input, Call call, std::uint64_t seed, double low, double high) {
  const auto kernel = [](Opening at, std::uint64_t seed, double low, double high) {
    return filter_cursor(at.input<T>(), [=, random = Random{seed, at.partition}](const T&) mutable {
      const double drawn = random.uniform();
      return (drawn >= low) & (drawn < high);
    });
  };
  return derive(input, call, keeps_keys, kernel, seed, low, high);
}

// Gives each record as many times as multiplicity_of(record) draws.
template <class T, class MultiplicityOf>
CursorPtr<T> repeat_drawn(Opening at, std::uint64_t seed, MultiplicityOf multiplicity_of) {
  return flat_map_cursor(at.input<T>(), [=, random = Random{seed, at.partition}](const T& record) mutable {
    return std::views::transform(std::views::iota(std::int64_t{0}, multiplicity_of(record).draw(random)),
                                 [&record](std::int64_t) -> const T& { return record; });
  });
}

// A multiplicity for each key, in a hash table that can travel to workers as it is.
template <class Key>
struct KeyFractions {
  static KeyFractions index(std::vector<std::pair<Key, Multiplicity>> listed) {
    std::vector<std::uint32_t> slots(std::bit_ceil(4 * listed.size() + 1));
    for (std::uint32_t i = 0; i < listed.size(); ++i) {
      std::uint64_t at = hash_key(listed[i].first);
      while (slots[at & (slots.size() - 1)] != 0) ++at;
      slots[at & (slots.size() - 1)] = i + 1;
    }
    return {std::move(listed), std::move(slots)};
  }

  template <class K>
  const Multiplicity& of(const K& key) const {
    for (std::uint64_t at = hash_key(key); const std::uint32_t slot = slots[at & (slots.size() - 1)]; ++at) {
      if (key_equal(entries[slot - 1].first, key)) return entries[slot - 1].second;
    }
    throw Fatal{"a key has no fraction; give every key one, or filter the others out first"};
  }

  std::vector<std::pair<Key, Multiplicity>> entries;
  std::vector<std::uint32_t> slots;  // An entry's position plus one, or zero.
};

// Where each share of the weights ends, from 0 to 1. Throws PlanError for weights that make no shares.
std::vector<double> share_bounds(const std::vector<double>& weights);

template <class T>
class SamplingOperators : public Transformations<T, SamplingOperators<T>> {
 public:
  // Takes each record with the chance `fraction`, or with replacement that many times on average.
  Rdd<T> sample(bool with_replacement, double fraction, Seed seed = {}, Site site = {}) const {
    const Call call{"sample", site};
    const Multiplicity times = Multiplicity::of(with_replacement, fraction, call.name);
    if (!with_replacement) return keep_drawn<T>(this->lineage(), call, seed_or_random(seed), 0, fraction);
    if constexpr (std::is_copy_constructible_v<T>) {
      const auto kernel = [](Opening at, std::uint64_t seed, Multiplicity times) {
        return repeat_drawn<T>(at, seed, [times](const T&) { return times; });
      };
      return derive(this->lineage(), call, keeps_keys, kernel, seed_or_random(seed), times);
    } else {
      throw PlanError{"sample: with replacement, it needs records that can be copied"};
    }
  }

  // The same, with a fraction for each key, from a map or a list of pairs. A key with none fails the job.
  template <Pair P = T, class Fractions = std::vector<std::pair<Owned<typename P::first_type>, double>>>
  Rdd<T> sample_by_key(bool with_replacement, const Fractions& fractions, Seed seed = {},
                       Site site = {}) const {
    using Key = Owned<typename T::first_type>;
    const Call call{"sample_by_key", site};
    std::vector<std::pair<Key, Multiplicity>> listed;
    for (const auto& [key, fraction] : fractions)
      listed.emplace_back(convert<Key>(key), Multiplicity::of(with_replacement, fraction, call.name));

    const auto kernel = [](Opening at, std::uint64_t seed, bool repeats, const KeyFractions<Key>& table) {
      const auto multiplicity_of = [&table](const T& pair) { return table.of(pair.first); };
      if (repeats) return repeat_drawn<T>(at, seed, multiplicity_of);
      return filter_cursor(at.input<T>(), [=, random = Random{seed, at.partition}](const T& pair) mutable {
        return random.uniform() < multiplicity_of(pair).mean;
      });
    };
    return derive(this->lineage(), call, keeps_keys, kernel, seed_or_random(seed), with_replacement,
                  KeyFractions<Key>::index(std::move(listed)));
  }

  // One RDD for each weight. Every record goes to exactly one, with a chance in proportion to its weight.
  std::vector<Rdd<T>> random_split(const Numbers& weights, Seed seed = {}, Site site = {}) const {
    const std::uint64_t shared_seed = seed_or_random(seed);
    std::vector<Rdd<T>> shares;
    double low = 0;
    for (const double high : share_bounds(weights.values))
      shares.push_back(keep_drawn<T>(this->lineage(), {"random_split", site}, shared_seed,
                                     std::exchange(low, high), high));
    return shares;
  }
};

// The records that take_sample has chosen, by position.
struct Picks {
  static constexpr std::int64_t kMostWithReplacement = 100'000'000;

  // Throws PlanError for a count that is negative, or past the limit.
  static void check_count(bool with_replacement, std::int64_t count);
  // `sizes` are the results of a count_root.
  Picks(const std::vector<Block>& sizes, bool with_replacement, std::int64_t count, std::uint64_t seed);

  std::vector<std::vector<std::uint64_t>> positions;  // Within each partition, rising and distinct.
  std::vector<std::size_t> order;                     // The sample, as indices into all those in turn.
};

template <class T>
LineagePtr picks_root(const LineagePtr& input, Call call, const Picks& picks) {
  const auto kernel = [](Opening at, const std::vector<std::vector<std::uint64_t>>& all_positions) {
    const std::vector<std::uint64_t>& positions = all_positions[at.partition];
    RecordBlock<T> block;
    std::uint64_t passed = 0;
    drain(*at.input<T>(), [&](Batch<T> batch) {
      while (block.count() < positions.size() && positions[block.count()] < passed + batch.size)
        block.add({&batch[positions[block.count()] - passed], 1});
      passed += batch.size;
      at.task.check_result_size(block.bytes());
    });
    if (block.count() < positions.size())
      throw Fatal{"the partition has shrunk since it was counted; cache an RDD whose functions are random"};
    return block.finish();
  };
  return make_result(input, call, kernel, picks.positions);
}

template <class T, class Self>
class SamplingActions : public Actions<T, Self, SamplingActions<T, Self>> {
 public:
  // Exactly `count` random records in random order, or without replacement all if there are fewer. It takes
  // two passes.
  auto take_sample(bool with_replacement, std::int64_t count, Seed seed = {}, Site site = {}) const {
    using Sample = std::vector<Owned<T>>;
    const Call call{"take_sample", site};
    Picks::check_count(with_replacement, count);
    return this->template launch<Sample>(call, [=, input = this->lineage()](Action& action) {
      action.run({count_root<T>(input, call), {}, false}, [=, &action](std::vector<Block>& sizes) {
        Picks picks{sizes, with_replacement, count, seed_or_random(seed)};
        const Round round{picks_root<T>(input, call, picks)};
        action.run(round, [&action, order = std::move(picks.order)](std::vector<Block>& blocks) {
          const Sample picked = RecordBlock<T>::decode_all(blocks);
          Sample sample;
          for (const std::size_t index : order) sample.push_back(picked[index]);
          finish(action, std::move(sample));
        });
      });
    });
  }
};

}  // namespace troupe::detail
