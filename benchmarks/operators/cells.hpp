// All the cells for one type of key.
#pragma once

#include "action_cells.hpp"
#include "file_cells.hpp"
#include "keyed_cells.hpp"
#include "narrow_cells.hpp"

namespace bench {

void time_numbers(Table& table, const Rows<Number>& rows);

template <class K>
void time_cells(Table& table, const char* key_type, typename Rows<K>::MakeKey make_key) {
  for (const Spread spread : {Spread::few, Spread::many, Spread::skewed, Spread::sorted}) {
    if (!table.begin_input(key_type, spread)) continue;
    const Rows<K> rows{table, spread, make_key};
    time_combining(table, rows);
    time_grouping(table, rows);
    time_joining(table, rows);
    time_ranking(table, rows);
    time_keyed_actions(table, rows);
    if (spread == Spread::few) time_sample_by_key(table, rows);
    if (spread != Spread::many) continue;  // The rest do not look at keys.
    time_mapping(table, rows);
    time_sampling(table, rows);
    time_storage(table, rows);
    time_folding(table, rows);
    time_fetching(table, rows);
    time_text(table, rows);
    time_json(table, rows);
    time_objects(table, rows);

    if constexpr (std::same_as<K, Number>) time_numbers(table, rows);
  }
}

}  // namespace bench
