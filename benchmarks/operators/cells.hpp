// The cells for one type of key. Troupe reads a cached RDD of (key, number) pairs, and a loop reads a vector
// of the same. A transformation's records are counted; its loop makes them one by one, or builds the
// container that it needs.
#pragma once

#include "table.hpp"

#include <map>
#include <unordered_map>
#include <unordered_set>

namespace bench {

// Keeps the compiler from skipping the work that made a value.
template <class T>
void use(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

template <class K, class Hash = std::hash<K>>
class Cells {
 public:
  using Row = std::pair<K, std::int64_t>;
  using MakeKey = K (*)(std::uint64_t);

  static void time_all(Table& table, const char* key_type, MakeKey make_key) {
    for (const Spread spread : {Spread::few, Spread::many, Spread::skewed, Spread::sorted}) {
      if (!table.begin_input(key_type, spread)) continue;
      Cells cells{table, spread, make_key};
      cells.time_keyed();
      cells.time_joins();
      cells.time_actions();
      if (spread != Spread::many) continue;  // The rest do not look at keys.
      cells.time_narrow();
      cells.time_files();
    }
  }

 private:
  template <class V>
  using Map = std::unordered_map<K, V, Hash>;
  using Set = std::unordered_set<K, Hash>;
  using Values = std::vector<std::int64_t>;

  Cells(Table& table, Spread spread, MakeKey make_key)
      : table_{table},
        rows_{make_rows(spread, make_key)},
        rdd_{cached(rows_)},
        others_{first_of_each_key()},
        other_{cached(others_)} {}

  std::vector<Row> make_rows(Spread spread, MakeKey make_key) const {
    std::vector<Row> rows;
    for (std::int64_t i = 0; i < table_.records; ++i)
      rows.emplace_back(make_key(table_.key_number(spread, i)), i);
    return rows;
  }
  // The other side of a join: the keys of a tenth of the rows, once each.
  std::vector<Row> first_of_each_key() const {
    Set seen;
    std::vector<Row> rows;
    for (std::size_t i = 0; i < rows_.size(); i += 10) {
      if (seen.insert(rows_[i].first).second) rows.push_back(rows_[i]);
    }
    return rows;
  }
  troupe::Rdd<Row> cached(const std::vector<Row>& rows) const {
    const auto rdd = table_.ctx.parallelize(rows).cache();
    rdd.count();
    return rdd;
  }

  // Calls make(row) for the rows that `keep` accepts, and counts them.
  template <class Make, class Keep = bool (*)(const Row&)>
  std::function<std::int64_t()> each(Make make, Keep keep = [](const Row&) { return true; }) const {
    return [=, this] {
      std::int64_t count = 0;
      for (const Row& row : rows_) {
        if (!keep(row)) continue;
        use(make(row));
        ++count;
      }
      return count;
    };
  }
  template <class V, class Add>
  std::function<std::int64_t()> by_key(Add add) const {
    return [=, this] {
      Map<V> map;
      for (const Row& row : rows_) add(map[row.first], row.second);
      return std::ssize(map);
    };
  }

  void time_narrow() {
    const auto copy = [](const Row& row) { return row; };
    const auto next = [](const Row& row) { return Row{row.first, row.second + 1}; };
    const auto is_even = [](const Row& row) { return row.second % 2 == 0; };
    const auto numbered = [](const Row& row) { return std::pair{row, row.second}; };
    const auto doubled = [](const Row& row) { return std::pair{row, row}; };
    const auto all = [this] { return std::ssize(std::vector{rows_}); };
    const int partitions = rdd_.num_partitions();

    table_.time("map", Work::moves, [&] { return rdd_.map(next).count(); }, each(next));
    table_.time("filter", Work::moves, [&] { return rdd_.filter(is_even).count(); }, each(copy, is_even));
    const auto twice = [](const Row& row) { return std::array{row, row}; };
    table_.time("flat_map", Work::moves, [&] { return rdd_.flat_map(twice).count() / 2; }, each(twice));
    table_.time(
        "map_partitions", Work::moves,
        [&] { return rdd_.map_partitions([](auto rows) { return rows; }).count(); }, each(copy));
    table_.time("key_by", Work::moves, [&] { return rdd_.key_by(&Row::second).count(); }, each(numbered));
    table_.time(
        "map_values", Work::moves, [&] { return rdd_.map_values(std::negate{}).count(); }, each(next));
    table_.time("zip", Work::moves, [&] { return rdd_.zip(rdd_).count(); }, each(doubled));
    table_.time("zip_with_index", Work::moves, [&] { return rdd_.zip_with_index().count(); }, each(numbered));
    table_.time("glom", Work::moves, [&] { return rdd_.glom().count() / partitions * table_.records; }, all);
    table_.time("repartition", Work::moves, [&] { return rdd_.repartition(partitions).count(); }, all);
    table_.time("parallelize", Work::moves, [&] { return table_.ctx.parallelize(rows_).count(); }, all);
    table_.time("collect", Work::moves, [&] { return std::ssize(rdd_.collect()); }, all);
    table_.time("cache", Work::moves, [&] { return rdd_.map(next).cache().count(); }, all);
    table_.time("sample", Work::computes, [&] { return rdd_.sample(false, 0.5, 1).count(); }, nullptr);
  }

  void time_keyed() {
    const auto sum = by_key<std::int64_t>([](std::int64_t& total, std::int64_t value) { total += value; });
    const auto group = by_key<Values>([](Values& values, std::int64_t value) { values.push_back(value); });
    const auto sort = [this] {
      std::vector rows = rows_;
      std::ranges::stable_sort(rows, {}, &Row::first);
      return std::ssize(rows);
    };
    const int partitions = rdd_.num_partitions();

    table_.time(
        "reduce_by_key", Work::computes, [&] { return rdd_.reduce_by_key(std::plus{}).count(); }, sum);
    table_.time(
        "aggregate_by_key", Work::computes,
        [&] { return rdd_.aggregate_by_key(0.0, std::plus{}, std::plus{}).count(); }, sum);
    table_.time("distinct", Work::computes, [&] { return rdd_.keys().distinct().count(); }, sum);
    table_.time("group_by_key", Work::computes, [&] { return rdd_.group_by_key().count(); }, group);
    const auto size_of = [](const K&, auto values) { return std::ranges::distance(values); };
    table_.time("map_groups", Work::computes, [&] { return rdd_.map_groups(size_of).count(); }, group);
    table_.time("sort_by_key", Work::computes, [&] { return rdd_.sort_by_key().count(); }, sort);
    table_.time(
        "repartition_and_sort", Work::computes,
        [&] { return rdd_.repartition_and_sort_within_partitions(partitions).count(); }, sort);
    table_.time(
        "partition_by", Work::computes, [&] { return rdd_.partition_by(partitions).count(); },
        [&] {
          std::vector<std::vector<Row>> parts(partitions);
          for (const Row& row : rows_) parts[Hash{}(row.first) % parts.size()].push_back(row);
          return std::ssize(rows_);
        });
  }

  // Counts the rows that have a match, or those that have none.
  std::function<std::int64_t()> probe(bool matched, bool unmatched) const {
    return [=, this] {
      const std::unordered_multimap<K, std::int64_t, Hash> right{others_.begin(), others_.end()};
      return each([](const Row& row) { return row; },
                  [&](const Row& row) { return right.contains(row.first) ? matched : unmatched; })();
    };
  }

  void time_joins() {
    table_.time("join", Work::computes, [&] { return rdd_.join(other_).count(); }, probe(true, false));
    table_.time(
        "full_outer_join", Work::computes, [&] { return rdd_.full_outer_join(other_).count(); },
        probe(true, true));
    table_.time(
        "subtract_by_key", Work::computes, [&] { return rdd_.subtract_by_key(other_).count(); },
        probe(false, true));
    table_.time(
        "cogroup", Work::computes, [&] { return rdd_.cogroup(other_).count(); },
        [&] {
          Map<std::pair<Values, Values>> groups;
          for (const Row& row : rows_) groups[row.first].first.push_back(row.second);
          for (const Row& row : others_) groups[row.first].second.push_back(row.second);
          return std::ssize(groups);
        });
  }

  void time_actions() {
    constexpr std::size_t kTop = 100;
    table_.time(
        "top", Work::computes, [&] { return std::ssize(rdd_.top(kTop)); },
        [&] {
          std::vector<Row> best(std::min(kTop, rows_.size()));
          std::ranges::partial_sort_copy(rows_, best, std::greater{});
          return std::ssize(best);
        });
    table_.time(
        "max", Work::computes, [&] { return rdd_.max().second; },
        [&] { return std::ranges::max_element(rows_)->second; });
    table_.time(
        "count_by_key", Work::computes, [&] { return std::ssize(rdd_.count_by_key()); },
        [&] {
          std::map<K, std::int64_t> counts;
          for (const Row& row : rows_) ++counts[row.first];
          return std::ssize(counts);
        });
    table_.time(
        "aggregate", Work::computes,
        [&] {
          return rdd_.aggregate(
              std::int64_t{0}, [](std::int64_t total, const Row& row) { return total + row.second; },
              std::plus{});
        },
        [&] {
          std::int64_t total = 0;
          for (const Row& row : rows_) total += row.second;
          return total;
        });
  }

  // Saving a file first shows the time for that, and leaves the file for its reader.
  template <class Save, class Read>
  void time_file(const char* save_name, Save save, const char* read_name, Read read) {
    std::string path;
    const auto save_anew = [&] {
      save(path = table_.new_path());
      return table_.records;
    };
    table_.time(save_name, Work::moves, save_anew, nullptr);
    table_.time(read_name, Work::computes, [&] { return path.empty() ? save_anew() : read(path); }, nullptr);
  }

  void time_files() {
    troupe::Context& ctx = table_.ctx;
    time_file(
        "save_as_text_file", [&](const std::string& path) { rdd_.save_as_text_file(path); }, "text_file",
        [&](const std::string& path) { return ctx.text_file(path).count(); });
    time_file(
        "save_as_json_file", [&](const std::string& path) { rdd_.save_as_json_file(path); }, "json_file",
        [&](const std::string& path) { return ctx.json_file<Row>(path).count(); });
    time_file(
        "save_as_object_file", [&](const std::string& path) { rdd_.save_as_object_file(path); },
        "object_file", [&](const std::string& path) { return ctx.object_file<Row>(path).count(); });
  }

  Table& table_;
  const std::vector<Row> rows_;
  const troupe::Rdd<Row> rdd_;
  const std::vector<Row> others_;
  const troupe::Rdd<Row> other_;
};

}  // namespace bench
