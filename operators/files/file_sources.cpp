#include <troupe/operators/files/file_sources.hpp>

#include <troupe/operators/files/line_cursor.hpp>
#include <troupe/operators/files/partition_table.hpp>

namespace troupe::detail {
namespace {

// As in Spark, the default is at most two.
std::size_t least_partitions(const Engine& engine, Partitions asked, const char* operator_name) {
  const PartitionIndex count = partitions_or_default(engine, asked, operator_name);
  return asked ? count : std::min<PartitionIndex>(count, 2);
}

void read_whole(const InputFile& file, std::string& text) {
  text = open_text(file).bytes->read_all(file.size);
}

void read_whole(const InputFile& file, Bytes& bytes) {
  bytes.resize(file.size);
  FileSource{file}.read({reinterpret_cast<char*>(bytes.data()), bytes.size()});
}

// Gives one file a batch, so that this_task().input_file() is the record's.
template <class Content>
class WholeFileCursor final : public Cursor<std::pair<std::string, Content>> {
 public:
  using Record = std::pair<std::string, Content>;
  explicit WholeFileCursor(Opening at)
      : task_{at.task}, files_{partition_entry<std::vector<InputFile>>(at)} {}

  Batch<Record> next(std::size_t /*wanted*/) override {
    if (done_ == files_.size()) return {};
    const InputFile& file = files_[done_++];
    record_.first = task_.input_file = file.path;
    task_.metrics.input_bytes += file.size;
    read_whole(file, record_.second);
    return {&record_, 1, true};
  }

 private:
  Task& task_;
  std::vector<InputFile> files_;
  std::size_t done_ = 0;
  Record record_;
};

template <class Content>
auto whole_files(const std::shared_ptr<Engine>& engine, const std::string& path, Partitions min_partitions,
                 Call call) {
  using Record = typename WholeFileCursor<Content>::Record;
  const auto survey = [path, least = least_partitions(*engine, min_partitions, call.name)] {
    return partition_each(group_files(list_files(path), least));
  };
  const auto kernel = [](Opening at) -> CursorPtr<Record> {
    return std::make_unique<WholeFileCursor<Content>>(at);
  };
  return Rdd<Record>{Lineage::make_source(engine, call, make_code(kernel), survey)};
}

}  // namespace

Survey by_splits(const Engine& engine, std::string path, Partitions min_partitions,
                 const char* operator_name) {
  return [path = std::move(path), least = least_partitions(engine, min_partitions, operator_name)] {
    return partition_each(split_files(list_files(path), least));
  };
}

FileSplit open_split(Opening at) {
  auto split = partition_entry<FileSplit>(at);
  at.task.input_file = split.file.path;
  at.task.metrics.input_bytes += split.end - split.start;
  return split;
}

Rdd<std::string_view> text_file(const std::shared_ptr<Engine>& engine, const std::string& path,
                                Partitions min_partitions, Site site) {
  const auto kernel = [](Opening at) -> CursorPtr<std::string_view> {
    return std::make_unique<LineCursor>(LineReader{open_split(at)});
  };
  return Rdd<std::string_view>{Lineage::make_source(engine, {"text_file", site}, make_code(kernel),
                                                    by_splits(*engine, path, min_partitions, "text_file"))};
}

Rdd<std::pair<std::string, std::string>> whole_text_files(const std::shared_ptr<Engine>& engine,
                                                          const std::string& path, Partitions min_partitions,
                                                          Site site) {
  return whole_files<std::string>(engine, path, min_partitions, {"whole_text_files", site});
}

Rdd<std::pair<std::string, Bytes>> binary_files(const std::shared_ptr<Engine>& engine,
                                                const std::string& path, Partitions min_partitions,
                                                Site site) {
  return whole_files<Bytes>(engine, path, min_partitions, {"binary_files", site});
}

}  // namespace troupe::detail
