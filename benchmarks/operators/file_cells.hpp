// The cells of the sources and sinks. Files stay in the page cache. Rows are saved as {key, number} structs.
#pragma once

#include "rows.hpp"
#include "text_cells.hpp"

#include <boost/describe/class.hpp>
#include <boost/json.hpp>

#include <fstream>

namespace bench {

template <class K>
struct Entry {
  K key;
  Number number;

  BOOST_DESCRIBE_CLASS(Entry, (), (key, number), (), ())
};

template <class K>
void time_text(Table& table, const Rows<K>& rows) {
  const Saved saved = time_saving(
      table, "save_as_text_file", [&](const std::string& path) { rows.rdd.save_as_text_file(path); },
      [&](std::ofstream& out) {
        for (const auto& [key, number] : rows.all) out << '(' << key << ',' << number << ")\n";
      });
  time_text_readers(table, saved);
}

template <class K>
void time_json(Table& table, const Rows<K>& rows) {
  const auto to_entry = [](const auto& row) { return Entry<K>{row.first, row.second}; };
  const Saved saved = time_saving(
      table, "save_as_json_file",
      [&](const std::string& path) { rows.rdd.map(to_entry).save_as_json_file(path); },
      [&](std::ofstream& out) {
        for (const auto& row : rows.all) out << boost::json::value_from(to_entry(row)) << '\n';
      });
  time_reading(
      table, "json_file", saved,
      [&](const std::string& path) { return table.ctx.json_file<Entry<K>>(path).count(); },
      [](std::ifstream& in) {
        Number count = 0;
        for (std::string line; std::getline(in, line); ++count)
          use(boost::json::value_to<Entry<K>>(boost::json::parse(line)));
        return count;
      });
}

template <class K>
void time_objects(Table& table, const Rows<K>& rows) {
  using Row = std::pair<K, Number>;
  const auto write = [&](std::ofstream& out) {
    troupe::Writer bytes;
    for (const Row& row : rows.all) {
      bytes.clear();
      troupe::encode(row, bytes);
      out.put(static_cast<char>(bytes.size())) << bytes.view();
    }
  };
  const auto read = [](std::ifstream& in) {
    Number count = 0;
    for (char size = 0, bytes[128]; in.get(size) && in.read(bytes, size); ++count) {
      troupe::Reader reader{{bytes, static_cast<std::size_t>(size)}};
      use(troupe::decode<Row>(reader));
    }
    return count;
  };
  const Saved saved = time_saving(
      table, "save_as_object_file", [&](const std::string& path) { rows.rdd.save_as_object_file(path); },
      write);
  time_reading(
      table, "object_file", saved,
      [&](const std::string& path) { return table.ctx.object_file<Row>(path).count(); }, read);

  const auto fresh = [&] { return rows.rdd.map(std::identity{}); };
  const Loop write_and_read{"write and read", [&] {
                              const std::string path = table.new_path();
                              std::ofstream out{path};
                              write(out);
                              out.close();
                              std::ifstream in{path};
                              return read(in);
                            }};
  table.time(
      "persist_on_disk", Work::moves,
      [&] { return fresh().persist(troupe::StorageLevel::disk_only).count(); }, write_and_read);
  table.ctx.set_checkpoint_dir(table.new_path());
  std::optional<troupe::Rdd<Row>> kept;
  const auto save_checkpoint = [&] { return kept.emplace(fresh()).checkpoint().count(); };
  table.time("checkpoint", Work::moves, save_checkpoint, write_and_read);
  const auto checkpoint_folder = [&] {
    if (!kept) save_checkpoint();
    return kept->checkpoint_file().value_or("");
  };
  time_reading(
      table, "checkpoint_file", {checkpoint_folder, saved.file},
      [&](const std::string& path) { return table.ctx.checkpoint_file<Row>(path).count(); }, read);
}

}  // namespace bench
