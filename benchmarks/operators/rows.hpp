// One input of the table: (key, number) pairs, in a vector for the loops and in a cached RDD for Troupe.
// A transformation's records are counted. Its loop makes them one by one, or fills the container that it
// needs.
#pragma once

#include "table.hpp"

#include <unordered_map>
#include <unordered_set>

namespace bench {

using Number = std::int64_t;

// Keeps the compiler from skipping the work that made a value.
template <class T>
void use(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

template <class K>
struct Rows {
  using Row = std::pair<K, Number>;
  using MakeKey = K (*)(std::uint64_t);

  Rows(Table& table, Spread spread, MakeKey make_key)
      : all{make_rows(table, spread, make_key)},
        some{sample_once_each(all)},
        rdd{cached(table, all)},
        other{cached(table, some)} {}

  // A loop that calls make(row) for the rows that `keep` accepts, and counts them.
  template <class Make, class Keep>
  Loop each(const char* name, Make make, Keep keep) const {
    return {name, [=, this]() mutable {
              Number count = 0;
              for (const Row& row : all) {
                if (!keep(row)) continue;
                use(make(row));
                ++count;
              }
              return count;
            }};
  }
  template <class Make>
  Loop each(const char* name, Make make) const {
    return each(name, make, [](const Row&) { return true; });
  }
  // A loop that calls add(container, row) for each row, and gives the container's size.
  template <class Container, class Add>
  Loop fill(const char* name, Add add) const {
    return {name, [=, this] {
              Container container;
              for (const Row& row : all) add(container, row);
              return std::ssize(container);
            }};
  }
  Loop copy_each() const {
    return each("copy each", [](const Row& row) { return row; });
  }
  Loop copy_all() const {
    return {"copy all", [this] {
              const std::vector copy = all;
              use(copy);
              return std::ssize(copy);
            }};
  }

  const std::vector<Row> all;
  const std::vector<Row> some;  // The other side of a join: the keys of a tenth of the rows, once each.
  const troupe::Rdd<Row> rdd;
  const troupe::Rdd<Row> other;

 private:
  static std::vector<Row> make_rows(const Table& table, Spread spread, MakeKey make_key) {
    std::vector<Row> rows;
    rows.reserve(table.records);
    for (Number i = 0; i < table.records; ++i) rows.emplace_back(make_key(table.key_number(spread, i)), i);
    return rows;
  }
  static std::vector<Row> sample_once_each(const std::vector<Row>& rows) {
    std::unordered_set<K> seen;
    std::vector<Row> sample;
    for (std::size_t i = 0; i < rows.size(); i += 10) {
      if (seen.insert(rows[i].first).second) sample.push_back(rows[i]);
    }
    return sample;
  }
  static troupe::Rdd<Row> cached(const Table& table, const std::vector<Row>& rows) {
    const auto rdd = table.ctx.parallelize(rows).cache();
    rdd.count();
    return rdd;
  }
};

}  // namespace bench
