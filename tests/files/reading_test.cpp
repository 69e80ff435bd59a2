#include "folder.hpp"

#include <troupe/operators/files/line_reader.hpp>
#include <troupe/operators/files/subprocess.hpp>
#include <troupe/operators/split.hpp>

#include <sys/stat.h>
#include <sys/wait.h>

#include <random>

using namespace troupe;
using namespace troupe::detail;
using namespace troupe::test;
using namespace std::literals;

namespace {

Strings strings_of(const auto& range) { return {range.begin(), range.end()}; }

Strings drain(LineReader&& reader) {
  Strings lines;
  std::array<std::string_view, 7> batch;
  while (const std::size_t count = reader.next(batch))
    lines.insert(lines.end(), batch.begin(), batch.begin() + count);
  return lines;
}

Strings lines_of(const std::string& input, std::size_t splits = 1, LineLimits limits = {}) {
  Strings lines;
  for (const FileSplit& split : split_files(list_files(input), splits))
    for (std::string& line : drain(LineReader{split, limits})) lines.push_back(std::move(line));
  return lines;
}

Strings filtered(
    const Strings& argv, const std::string& input, std::function<void()> check_cancelled = [] {}) {
  const auto feed = [&, fed = false](std::string& bytes) mutable {
    if (!fed) bytes = input;
    return !std::exchange(fed, true);
  };
  return drain(LineReader{start_filter(argv, {feed, std::move(check_cancelled)}), argv[0]});
}

}  // namespace

TEST_CASE("split finds the words that a stream finds, at every length") {
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::vector<char> text(random() % 200);  // Not padded, so a sanitizer sees any overrun.
    const auto rarity = 2 + random() % 90;
    for (char& c : text)
      c = random() % rarity == 0 ? " \t\n\v\f\r"[random() % 6] : "a\xE9\b\x0E"[random() % 4];
    const std::string_view view{text.data(), text.size()};
    std::istringstream stream{std::string{view}};
    REQUIRE(strings_of(split(view)) == Strings{std::istream_iterator<std::string>{stream}, {}});
  }
}

TEST_CASE("split at a separator keeps empty fields") {
  CHECK(strings_of(split("a,,b,", ',')) == Strings{"a", "", "b", ""});
  CHECK(strings_of(split(std::string_view{}, ',')) == Strings{""});
}

TEST_CASE("split owns a temporary string, and can be moved") {
  auto words = std::make_unique<decltype(split(""s))>(split("to be"s));
  const auto moved = std::move(*words);
  words.reset();
  static_assert(std::ranges::forward_range<decltype(moved)>);
  CHECK(strings_of(moved) == Strings{"to", "be"});
}

TEST_CASE("every split size and buffer size gives the same lines") {
  const TempFolder folder;
  std::mt19937 random{2};
  for (int round = 0; round < 30; ++round) {
    Strings lines;
    std::string text = round % 3 == 0 ? "\xEF\xBB\xBF" : "";
    for (int i = 0; i < 12; ++i) {
      lines.emplace_back(random() % 8 == 0 ? 150 : random() % 3, static_cast<char>('a' + i));
      const bool would_join = lines.back().empty() && text.ends_with('\r');
      text += lines.back() + std::array{"\r", "\r\n", "\n"}[random() % (would_join ? 2 : 3)];
    }
    if (round % 2 == 0) text += lines.emplace_back("last");
    const std::string path = folder.write("text", text);
    for (const std::size_t splits : {1, 2, 3, 7, 20, 1000})
      for (const std::size_t buffer_bytes : {1, 5, 64, 4096})
        REQUIRE(lines_of(path, splits, {buffer_bytes}) == lines);
  }
}

TEST_CASE("a file of many buffers is read whole") {
  const TempFolder folder;
  Strings lines;
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += lines.emplace_back(i % 5 == 0 ? std::to_string(i) : "") + "\r\n";
  CHECK(lines_of(folder.write("text", text)) == lines);
  CHECK(lines_of(folder.write("text.gz", compressed(text))) == lines);
}

TEST_CASE("a line past the limit is refused") {
  const TempFolder folder;
  const LineLimits limits{.buffer_bytes = 8, .longest_line = 32};
  CHECK(lines_of(folder.write("fits", std::string(32, 'x') + "\r\ny"), 1, limits).size() == 2);
  CHECK_ERROR(lines_of(folder.write("long", "a\n" + std::string(33, 'x') + "\n"), 1, limits),
              "limit of 32 bytes");
  CHECK_ERROR(lines_of(folder.write("longer", std::string(99, 'x')), 1, limits), folder / "longer");
}

TEST_CASE("UTF-16 with a byte-order mark is read as text, once") {
  const TempFolder folder;
  const Strings expected{"é", "😀"};
  const auto little = "\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"sv;
  CHECK(lines_of(folder.write("le", little), 5) == expected);
  CHECK(lines_of(folder.write("be", "\xFE\xFF\0\xE9\0\n\xD8\x3D\xDE\0"sv), 5, {1}) == expected);
  CHECK(lines_of(folder.write("le.gz", compressed(little))) == expected);
  CHECK_ERROR(lines_of(folder.write("cut", little.substr(0, 10))), "cut short");
}

TEST_CASE("a compressed file gives all its members, or an error that names it") {
  const TempFolder folder;
  for (const Compression format : {Compression::gzip, Compression::zstd, Compression::bzip2}) {
    const std::string name = "x"s.append(extension_of(format));
    CAPTURE(name);
    const std::string bytes = compressed("a\nb", format);
    CHECK(lines_of(folder.write(name, bytes + compressed("", format) + bytes), 4) == Strings{"a", "ba", "b"});
    for (std::size_t size = 1; size < bytes.size(); ++size)
      CHECK_ERROR(lines_of(folder.write(name, bytes + bytes.substr(0, size))), folder / name);
    CHECK_ERROR(lines_of(folder.write(name, "plain text\n")), "is not valid");
  }
}

TEST_CASE("a file that changes while it is read is an error") {
  const TempFolder folder;
  LineReader reader{split_files(list_files(folder.write("log", "aaaa\nbbbb\ncccc\n")), 1)[0], {6}};
  std::string_view line;
  REQUIRE(reader.next({&line, 1}) == 1);
  std::ofstream{folder / "log", std::ios::app} << "more\n";
  CHECK_ERROR(drain(std::move(reader)), folder / "log has changed");
}

TEST_CASE("a path that exists is taken literally") {
  const TempFolder folder;
  for (const char* name : {"a,b", "x[1]", "_c", "{d}"})
    CHECK(lines_of(folder.write(name, name)) == Strings{name});
  CHECK(list_files("file://" + folder / "./_c").at(0).path == folder / "_c");
}

TEST_CASE("what cannot be read twice, or is not local, is refused") {
  const TempFolder folder;
  REQUIRE(::mkfifo((folder / "fifo").c_str(), 0600) == 0);
  CHECK_ERROR(list_files(folder / "fifo"), "is a pipe");
  CHECK_ERROR(list_files("hdfs://host/logs"), "hdfs:// is not supported");
  CHECK_ERROR(list_files(folder.write("a", "a") + ",s3a://bucket/b"), "s3a:// is not supported");
  CHECK_ERROR(list_files(""), "empty");
}

TEST_CASE("a large file is cut into blocks of 32 MiB") {
  CHECK(split_files({{"/big", 10 * kLargestSplitBytes + 1}}, 2).size() == 10);
  CHECK(split_files({{"/big.gz", 10 * kLargestSplitBytes}}, 2).size() == 1);
}

TEST_CASE("a filter takes and gives far more than a pipe holds") {
  const Strings lines(4000, std::string(999, 'x'));
  std::string input;
  for (const std::string& line : lines) input += line + '\n';
  CHECK(filtered({"cat"}, input) == lines);
  CHECK(filtered({"head", "-n", "1"}, input) == Strings{lines[0]});
  CHECK(filtered({"sh", "-c", "exec >&-; test $(wc -l) = 4000"}, input).empty());
}

TEST_CASE("a filter's arguments meet no shell") {
  CHECK(filtered({"echo", "$HOME; *"}, "") == Strings{"$HOME; *"});
}

TEST_CASE("a filter that fails is an error") {
  CHECK_ERROR(filtered({"sh", "-c", "echo a; exit 3"}, ""), "sh exited with status 3");
  CHECK_ERROR(filtered({"sh", "-c", "kill -9 $$"}, ""), "signal 9");
  CHECK_ERROR(filtered({"no-such-program"}, ""), "cannot run no-such-program");
}

TEST_CASE("a cancelled filter is killed") {
  const TempFolder folder;
  const auto cancel_once_started = [&] {
    if (folder.read("pid").ends_with('\n')) throw Cancelled{"cancelled"};
  };
  CHECK_THROWS_AS(
      filtered({"sh", "-c", "echo $$ >\"$0\"; exec sleep 1000", folder / "pid"}, "", cancel_once_started),
      Cancelled);
  CHECK_FALSE(std::filesystem::exists("/proc/" + std::to_string(std::stoi(folder.read("pid")))));
}

TEST_CASE("a filter and its children die with the process that started them") {
  const TempFolder folder;
  const std::string fifo = folder / "fifo";
  REQUIRE(::mkfifo(fifo.c_str(), 0600) == 0);
  const pid_t worker = ::fork();
  if (worker == 0) {
    // It speaks once it has been fed, and so once the worker has finished starting it.
    filtered({"sh", "-c", "read line; exec 2>\"$0\"; sleep 1000 & echo up >&2; wait", fifo}, "go\n");
    ::_exit(1);
  }
  std::ifstream held_by_filter{fifo};
  std::string word;
  REQUIRE(std::getline(held_by_filter, word));
  ::kill(worker, SIGKILL);
  REQUIRE(::waitpid(worker, nullptr, 0) == worker);
  CHECK_FALSE(std::getline(held_by_filter, word));  // The end comes when the last writer has gone.
}
