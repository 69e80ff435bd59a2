#include "program.hpp"

#include "storm.hpp"

#include <troupe/troupe.hpp>

#include <fmt/core.h>

#include <numeric>

namespace troupe::simulator {
namespace {

using Record = std::pair<std::int64_t, double>;
using Records = Rdd<Record>;

double blend(double so_far, double value) { return so_far * 0.75 + value; }

Record record_at(std::int64_t index, std::int64_t keys) {
  return {hash_word(index) % keys, 1.0 / static_cast<double>(index + 3)};
}

class Program {
 public:
  Program(std::uint64_t seed, World& world, const Context& context, bool is_calm)
      : dice_{seed}, world_{world}, context_{context}, is_calm_{is_calm} {}

  Answers run() {
    rdds_.push_back(source());
    for (int steps = dice_.between(1, 6); steps > 0; --steps) rdds_.push_back(kept(transform()));
    for (int waves = dice_.between(1, 3); waves > 0; --waves) {
      run_wave();
      if (dice_.one_in(6)) dice_.pick(rdds_).unpersist();
      if (dice_.one_in(6)) weights_.unpersist();
    }
    answers_.records_counted = counter_.value();
    answers_.values_summed = sum_.value();
    return answers_;
  }

 private:
  int partitions() { return dice_.between(1, is_large_ ? 2 : is_wide_ ? 40 : 5); }

  Records source() {
    const std::int64_t size = is_large_ ? 120'000 : dice_.below(80);
    const std::int64_t keys = 1 + dice_.below(size + 1);
    const int parts = partitions();
    if (dice_.one_in(2)) {
      return kept(observed(
          context_.range(0, size, 1, parts).map([keys](std::int64_t i) { return record_at(i, keys); })));
    }
    std::vector<Record> records;
    for (std::int64_t i = 0; i < size; ++i) records.push_back(record_at(i, keys));
    return kept(observed(context_.parallelize(records, parts)));
  }

  Records observed(const Records& input) const {
    const std::uint64_t period = is_large_ ? 50'000 : 16;
    return input.map_values([period, counter = counter_, sum = sum_, weights = weights_](double value) {
      const std::uint64_t hash = hash_word(std::bit_cast<std::uint64_t>(value));
      if (hash % period == 0) Storm::meddle();
      counter.add(1);
      sum.add(value);
      return value * weights.value()[hash % weights.value().size()];
    });
  }

  Records second_input() { return has_forks_ ? dice_.pick(rdds_) : source(); }

  Records transform() {
    const Records input = rdds_.back();
    const int parts = partitions();
    const int kind = dice_.below(11);
    has_keyed_operator_ |= kind <= 2;
    switch (kind) {
      case 0:
        return input.reduce_by_key(blend, parts);
      case 1:
        return input.group_by_key(parts).map_values([](const std::vector<double>& values) {
          return std::accumulate(values.begin(), values.end(), 0.0, blend);
        });
      case 2:
        return input.join(second_input().reduce_by_key(blend, parts), parts)
            .map_values([](const std::pair<double, double>& both) { return blend(both.first, both.second); });
      case 3:
        return input.sort_by_key(dice_.one_in(2), parts);
      case 4:
        return input.repartition(parts);
      case 5:
        return input.union_with(second_input());
      case 6:
        return input.coalesce(parts);
      case 7:
        return input.map(local([](const Record& record) { return Record{record.first / 2, record.second}; }));
      default:
        return observed(input);
    }
  }

  Records kept(const Records& rdd) {
    const auto level = static_cast<StorageLevel>(dice_.between(1, static_cast<int>(StorageLevel::off_heap)));
    if (dice_.one_in(4) && rdd.storage_level() == StorageLevel::none) rdd.persist(level);
    if (dice_.one_in(12)) rdd.local_checkpoint();
    if (world_.is_traced && !is_calm_) world_.trace(rdd.debug_string());
    return rdd;
  }

  void run_wave() {
    const int jobs = dice_.one_in(3) ? dice_.between(2, 3) : 1;
    answers_.sum_is_fixed &= jobs == 1;
    answers_.count_is_fixed &= jobs == 1 || !has_forks_;
    for (int job = 0; job < jobs; ++job) {
      const Records rdd = dice_.one_in(3) ? dice_.pick(rdds_) : rdds_.back();
      const AsyncRdd<Record> async = rdd.async({.priority = dice_.below(2)});
      switch (dice_.below(4)) {
        case 0:
          answers_.count_is_fixed &= !has_keyed_operator_;
          follow(async.take(dice_.below(30)));
          break;
        case 1:
          follow(async.count());
          break;
        default:
          follow(async.collect());
      }
    }
    world_.run_until([this] { return running_jobs_ == 0; });
  }

  template <class R>
  void follow(const Job<R>& job) {
    const std::size_t index = answers_.actions.size();
    answers_.actions.emplace_back();
    const Duration patience = dice_.up_to(300ms);
    const bool cancels = dice_.one_in(10) && !is_calm_;
    if (cancels) world_.after(patience, [job] { job.cancel(); });
    ++running_jobs_;
    job.on_done([this, index, cancels](const Job<R>& ended) {
      --running_jobs_;
      Answer& answer = answers_.actions[index];
      try {
        answer.bytes = to_block(ended.get()).view();
      } catch (const Error& error) {
        answer.error = error.what();
        answer.was_cancelled = cancels && dynamic_cast<const Cancelled*>(&error) != nullptr;
      }
      world_.trace(fmt::format("action {} ends: {}", index, answer.error.empty() ? "done" : answer.error));
    });
  }

  Dice dice_;
  World& world_;
  const Context& context_;
  const bool is_calm_;
  const bool is_large_ = dice_.one_in(1000);  // Enough for streams to run out of credit.
  const bool is_wide_ = dice_.one_in(12);     // Only many tasks go to workers in rows.
  const bool has_forks_ = dice_.one_in(2);
  bool has_keyed_operator_ = false;

  const Scope scope_ = context_.scope();
  const Accumulator<std::int64_t> counter_ = scope_.accumulator(std::int64_t{0});
  const Accumulator<double> sum_ = scope_.accumulator(0.0);
  const Broadcast<std::vector<double>> weights_ = scope_.broadcast(std::vector{0.3, 1.1, 1.7});
  std::vector<Records> rdds_;
  Answers answers_;
  int running_jobs_ = 0;
};

}  // namespace

Answers run_program(std::uint64_t seed, World& world, const Context& context, bool is_calm) {
  return Program{seed, world, context, is_calm}.run();
}

}  // namespace troupe::simulator
