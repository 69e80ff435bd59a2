// Sources that read files. Each lists its input when its partitions are first needed, and keeps that list.
#pragma once

#include <troupe/operators/files/json_read.hpp>
#include <troupe/operators/files/object_records.hpp>
#include <troupe/operators/sources.hpp>

namespace troupe {

// Tells json_file to pass over bad lines, and to add 1 to an accumulator for each.
template <class Counter>
  requires requires(const Counter& counter) { counter.add(1); }
struct SkipBadLines {
  explicit SkipBadLines(Counter accumulator) : counter{accumulator} {}
  Counter counter;
};

namespace detail {

using Bytes = std::vector<std::uint8_t>;

// Gives each partition a FileSplit, for open_split().
Survey by_splits(const Engine& engine, std::string path, Partitions min_partitions,
                 const char* operator_name);
FileSplit open_split(Opening at);

Rdd<std::string_view> text_file(const std::shared_ptr<Engine>& engine, const std::string& path,
                                Partitions min_partitions, Site site);
Rdd<std::pair<std::string, std::string>> whole_text_files(const std::shared_ptr<Engine>& engine,
                                                          const std::string& path, Partitions min_partitions,
                                                          Site site);
Rdd<std::pair<std::string, Bytes>> binary_files(const std::shared_ptr<Engine>& engine,
                                                const std::string& path, Partitions min_partitions,
                                                Site site);

// skip() is called for each bad line, and says whether to go on.
template <class T, class Skip>
class JsonCursor final : public Cursor<T> {
 public:
  JsonCursor(Opening at, Skip skip) : task_{at.task}, lines_{open_split(at)}, skip_{std::move(skip)} {}

  Batch<T> next(std::size_t wanted) override {
    wanted = std::min(wanted, batch_capacity<T>);
    records_.reset(wanted);
    for (std::size_t bytes = 0; records_.size() < wanted && (bytes < kBatchBytes || records_.empty());
         bytes += lines_.line_bytes()) {
      try {
        const JsonToken* value = lines_.next();
        if (value == nullptr) break;
        typename Records<T>::Appender{records_}.add([value] { return read_json<T>(*value); });
      } catch (const BadJson& problem) {
        lines_.reject_line(problem, skip_());
        task_.stop_if_cancelled();
      }
    }
    return records_.batch();
  }

 private:
  Task& task_;
  JsonLineReader lines_;
  Skip skip_;
  Records<T> records_;
};

template <class T, class Skip>
Rdd<T> json_file(const std::shared_ptr<Engine>& engine, const std::string& path, Skip skip,
                 Partitions min_partitions, Site site) {
  const auto kernel = []<class Fn>(Opening at, const Fn& fn) {
    return CursorPtr<T>{new JsonCursor<T, Fn>{at, fn}};
  };
  return Rdd<T>{Lineage::make_source(engine, {"json_file", site}, make_code(kernel, portable(skip)),
                                     by_splits(*engine, path, min_partitions, "json_file"))};
}

template <class T>
Rdd<T> object_file(const std::shared_ptr<Engine>& engine, const std::string& path, Call call) {
  return Rdd<T>{
      Lineage::make_source(engine, call, object_reading_code<T>(), by_object_parts(path, schema_of<T>()))};
}

}  // namespace detail
}  // namespace troupe
