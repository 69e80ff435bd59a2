#include "text_cells.hpp"

#include "rows.hpp"

#include <zlib.h>

#include <filesystem>
#include <fstream>

namespace bench {
namespace {

namespace fs = std::filesystem;

std::uint64_t bytes_in(const std::string& folder) {
  std::uint64_t bytes = 0;
  for (const auto& entry : fs::directory_iterator{folder}) bytes += entry.file_size();
  return bytes;
}

Number count_lines(std::ifstream& in) {
  Number count = 0;
  for (std::string line; std::getline(in, line);) ++count;
  return count;
}

Number read_whole(std::ifstream& in) {
  std::string bytes(in.seekg(0, std::ios::end).tellg(), '\0');
  return in.seekg(0).read(bytes.data(), std::ssize(bytes)).gcount();
}

// What zlib alone takes, with no search for lines.
Number inflate_all(const std::string& folder) {
  std::vector<char> buffer(1 << 20);
  Number bytes = 0;
  for (const auto& entry : fs::directory_iterator{folder}) {
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> file{gzopen(entry.path().c_str(), "rb"), gzclose};
    gzbuffer(file.get(), buffer.size());
    while (const int size = std::max(gzread(file.get(), buffer.data(), buffer.size()), 0)) bytes += size;
  }
  return bytes;
}

// Times a save, whose latest path is kept for the readers.
class Saver {
 public:
  Saver(Table& table, std::function<void(const std::string&)> save) : table_{table}, save_{std::move(save)} {}

  Number save_anew() {
    save_(path_ = table_.new_path());
    return table_.records;
  }
  std::string path() {
    if (path_.empty()) save_anew();
    return path_;
  }

 private:
  Table& table_;
  std::function<void(const std::string&)> save_;
  std::string path_;
};

}  // namespace

Saved time_saving(Table& table, const char* name, std::function<void(const std::string&)> save,
                  std::function<void(std::ofstream&)> loop) {
  const auto ours = std::make_shared<Saver>(table, std::move(save));
  const auto plain = std::make_shared<Saver>(table, [loop = std::move(loop)](const std::string& path) {
    std::ofstream out{path};
    loop(out);
  });
  table.time(name, Work::moves, [&] { return ours->save_anew(); },
             {name, [&] { return plain->save_anew(); }});
  return {[ours] { return ours->path(); }, [plain] { return plain->path(); }};
}

void time_reading(Table& table, const char* name, const Saved& saved,
                  const std::function<Number(const std::string&)>& read,
                  const std::function<Number(std::ifstream&)>& loop) {
  if (!table.wants(name)) return;
  const std::string folder = saved.folder();
  const std::string file = table.has_loops() ? saved.file() : "";
  const auto read_file = [&] {
    std::ifstream in{file};
    return loop(in);
  };
  table.time(name, Work::computes, [&] { return read(folder); }, {name, read_file}, bytes_in(folder));
}

void time_text_readers(Table& table, const Saved& text) {
  const troupe::Context& ctx = table.ctx;
  const auto size_of = [](const auto& file) { return std::ssize(file.second); };
  time_reading(
      table, "text_file", text, [&](const std::string& path) { return ctx.text_file(path).count(); },
      count_lines);
  time_reading(
      table, "whole_text_files", text,
      [&](const std::string& path) { return ctx.whole_text_files(path).map(size_of).sum(); }, read_whole);
  time_reading(
      table, "binary_files", text,
      [&](const std::string& path) { return ctx.binary_files(path).map(size_of).sum(); }, read_whole);

  if (table.wants("gzipped_text_file")) {
    const std::string folder = table.new_path();
    ctx.text_file(text.folder()).save_as_text_file(folder, troupe::Compression::gzip);
    const auto bytes_of = [](std::string_view line) { return std::ssize(line) + 1; };
    table.time(
        "gzipped_text_file", Work::computes, [&] { return ctx.text_file(folder).map(bytes_of).sum(); },
        {"inflate", [&] { return inflate_all(folder); }}, bytes_in(text.folder()));
  }
  if (table.wants("pipe")) {
    const auto lines = ctx.text_file(text.folder());
    table.time("pipe", Work::moves, [&] { return lines.pipe({"cat"}).count(); });
  }
}

}  // namespace bench
