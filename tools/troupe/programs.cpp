#include "programs.hpp"

#include <fmt/ranges.h>

#include <troupe/actors/process/scratch_folder.hpp>

#include <array>
#include <thread>

namespace demo {
namespace {

using Id = std::int64_t;
using Pair = std::pair<Id, Id>;

constexpr int kPartitions = 8;
constexpr Id kRecords = 40'000;

// Called once per record, it stretches a task so that there is time to watch it.
class Pace {
 public:
  constexpr Pace(const Show& show, double seconds_per_task, Id records_per_task)
      : seconds_{show.pace * seconds_per_task / static_cast<double>(records_per_task)} {}

  void operator()() const {
    thread_local std::chrono::duration<double> owed{};
    owed += std::chrono::duration<double>{seconds_};
    if (owed.count() > 0.02) std::this_thread::sleep_for(std::exchange(owed, {}));
  }

 private:
  double seconds_;
};

// Stands in for random input: the same number always gives the same one, below `limit`.
Id scramble(Id number, Id limit) {
  const std::uint64_t mixed = static_cast<std::uint64_t>(number + 1) * 0x9E3779B97F4A7C15U;
  return static_cast<Id>(((mixed ^ (mixed >> 29U)) * 0xBF58476D1CE4E5B9U) >> 33U) % limit;
}

template <class T>
Result result_of(const std::vector<T>& records) {
  return {.records = records.size(), .text = fmt::format("{}", records)};
}

std::string line_of_text(Id number) {
  constexpr std::array kSyllables{"ba", "ko", "mi", "ru", "te", "lo", "na", "shi", "ve", "da", "pu", "ze"};
  std::string line;
  for (Id i = 0; i < 24; ++i)
    (line += kSyllables.at(scramble((number * 24) + i, kSyllables.size()))) += i % 3 == 2 ? " " : "";
  return line;
}

Result word_count(const Show& show) {
  constexpr int kSplits = 32;
  constexpr int kReducers = 16;
  constexpr Id kDistinctWords = 1728;
  const Pace read{show, 2.5, kRecords / kSplits};
  const Pace sift{show, 2.5, kDistinctWords / kReducers};
  auto scope = show.context.scope();
  const auto lines_read = scope.accumulator(Id{0}, "lines read");
  const auto read_words = [read, lines_read](Id number) {
    read();
    lines_read.add(1);
    return troupe::split(line_of_text(number));
  };
  const auto counts = show.context.range(0, kRecords, 1, kSplits)
                          .flat_map(read_words)
                          .map([](std::string_view word) { return std::pair{word, Id{1}}; })
                          .reduce_by_key(std::plus{}, kReducers)
                          .filter([sift](const auto& count) { return sift(), count.second > 1; });
  return result_of(show.collect(counts));
}

// Pairs of a number below `keys` and a serial number.
troupe::Rdd<Pair> pairs(const Show& show, Id keys, double seconds_per_task, int partitions = kPartitions) {
  const Pace pace{show, seconds_per_task, kRecords / partitions};
  return show.context.range(0, kRecords, 1, partitions).map([pace, keys](Id number) {
    pace();
    return Pair{scramble(number, keys), number};
  });
}

// A narrow step that takes time. `records` is how many the whole input has.
troupe::Rdd<Pair> refine(const Show& show, const troupe::Rdd<Pair>& input, Id records, double seconds) {
  const Pace pace{show, seconds, records / input.num_partitions()};
  return input.map_values([pace](Id value) { return pace(), (3 * value) + 1; });
}

Result page_rank(const Show& show) {
  constexpr Id kLinksPerPage = 8;
  constexpr Id kPages = kRecords / kLinksPerPage;
  const Pace follow{show, 2.5, kRecords / kPartitions};
  const auto link = [follow](Id i) { return follow(), Pair{i / kLinksPerPage, scramble(i, kPages)}; };
  const auto share = [follow](const auto& joined) {
    const auto& [target, rank] = joined.second;
    return follow(), std::pair{target, rank / kLinksPerPage};
  };
  auto links = show.context.range(0, kRecords, 1, kPartitions).map(link).partition_by(kPartitions);
  links.set_name("links").cache();
  auto ranks = show.context.range(0, kPages, 1, kPartitions).map([](Id id) { return std::pair{id, 1.0}; });
  for (int round = 0; round < 4; ++round)
    ranks = links.join(ranks, kPartitions)
                .map(share)
                .reduce_by_key(std::plus{}, kPartitions)
                .map_values([](double sum) { return 0.15 + (0.85 * sum); });
  return result_of(show.collect(ranks));
}

Result sort(const Show& show) {
  auto input = pairs(show, 1'000'000, 2.5, 24);
  input.set_name("unsorted").cache();
  return result_of(show.collect(refine(show, input.sort_by_key(true, 16), kRecords, 2.5)));
}

Result narrow_recovery(const Show& show) {
  show.explain("With no shuffle, each partition depends on one parent partition. First we cache eight.");
  auto cached = pairs(show, 1000, 2);
  cached.set_name("pairs").cache();
  show.collect(cached);
  show.explain("Each worker now holds some of them. We kill one, and read them all again.");
  show.kill_a_worker();
  const auto records = show.collect(refine(show, cached, kRecords, 0.4));
  show.explain("The long bars are the lost partitions, each rebuilt alone. The rest came from the cache.");
  return result_of(records);
}

Result wide_recovery(const Show& show) {
  show.explain("After a shuffle, each partition depends on every map task. First we run the map side.");
  const auto sums = refine(show, pairs(show, 1000, 2).reduce_by_key(std::plus{}, kPartitions), 1000, 1);
  show.collect(sums);
  show.explain("Shuffle output stays on the worker that wrote it. We kill one, and ask for the sums again.");
  show.kill_a_worker();
  const auto records = show.collect(sums);
  show.explain("Only the lost map tasks ran again, but every reducer needed them, so all had to wait.");
  return result_of(records);
}

Result cache_or_checkpoint(const Show& show) {
  const troupe::detail::ScratchFolder folder{""};
  show.context.set_checkpoint_dir(folder.path());
  show.explain("We make the same slow dataset twice: one cached in memory, one checkpointed to files.");
  auto cached = pairs(show, 1000, 2);
  auto saved = pairs(show, 1000, 2);
  cached.set_name("cached").cache();
  saved.set_name("checkpointed").checkpoint();
  show.collect(cached);
  show.collect(saved);
  show.kill_a_worker();
  show.explain("A cache dies with its worker, so reading it again replays the lineage of what was lost.");
  auto records = show.collect(refine(show, cached, kRecords, 0.4));
  show.explain("A checkpoint outlives any worker. Reading it again recomputes nothing: no bar is long.");
  for (const Pair& record : show.collect(refine(show, saved, kRecords, 0.4))) records.push_back(record);
  return result_of(records);
}

Result straggler(const Show& show) {
  show.explain("A stage ends with its slowest task. We slow one worker down: watch its row of tasks.");
  const auto slowdown = show.slow_a_worker();
  const auto records = show.collect(pairs(show, 1000, 1, 16));
  show.explain(
      "The others took over its share. A task that lags can get a second copy: the first to end counts.");
  return result_of(records);
}

constexpr auto kPrograms = std::to_array<Program>({
    {"wordcount", "Word count", false, word_count},
    {"pagerank", "PageRank", false, page_rank},
    {"sort", "Sort", false, sort},
    {"narrow", "Narrow recovery", true, narrow_recovery},
    {"wide", "Wide recovery", true, wide_recovery},
    {"checkpoint", "Cache or checkpoint", true, cache_or_checkpoint},
    {"straggler", "Straggler", true, straggler},
});

}  // namespace

std::span<const Program> programs() { return kPrograms; }

}  // namespace demo
