#include "harness.hpp"

using namespace troupe;
using namespace troupe::test;
using namespace std::literals;

namespace {

using Parts = std::vector<Strings>;

Parts parts_of(const Rdd<std::string_view>& lines) {
  return lines
      .map_partitions([](auto& records) { return std::array{Strings(records.begin(), records.end())}; })
      .collect();
}

struct Person {
  std::string name;
  std::optional<int> age;
  bool operator==(const Person&) const = default;
};

}  // namespace

TEST_CASE("text_file cuts files by Hadoop's rule") {
  const TempFolder folder;
  for (const std::size_t size : {17, 7, 165})
    folder.write("three/" + std::to_string(size), std::string(size, 'x'));
  CHECK(ctx().text_file(folder / "three").num_partitions() == 4);
  CHECK(ctx().text_file(folder / "three", 1).num_partitions() == 3);
  CHECK(ctx().text_file(folder / "three", 4).num_partitions() == 6);
  CHECK(ctx().text_file(folder.write("21", std::string(21, 'x')), 2).num_partitions() == 2);
  CHECK(ctx().text_file(folder.write("23", std::string(23, 'x')), 4).num_partitions() == 5);
  CHECK_ERROR(ctx().text_file(folder / "21", 0).count(), "text_file");
}

TEST_CASE("a line belongs to the split in which it starts") {
  const TempFolder folder;
  const auto parts = [&](std::string_view text, int count) {
    return parts_of(ctx().text_file(folder.write("text", text), count));
  };
  CHECK(parts("aa\nbb\ncc\ndd\n", 2) == Parts{{"aa", "bb", "cc"}, {"dd"}});
  CHECK(parts("aa\nbb\ncc\ndd\n", 4) == Parts{{"aa", "bb"}, {"cc"}, {"dd"}, {}});
  CHECK(parts("aa\nbb\ncc\ndd\n", 5) == Parts{{"aa"}, {"bb"}, {"cc"}, {}, {"dd"}, {}});
  CHECK(parts("ab\r\ncd", 2) == Parts{{"ab"}, {"cd"}});
  CHECK(parts("abcdefghi\nj\n", 4) == Parts{{"abcdefghi"}, {}, {}, {"j"}});
  CHECK(parts("a\n", 9) == Parts{{"a"}, {}});
  CHECK(parts("", 3).empty());
  CHECK(parts_of(ctx().text_file(TempFolder{}.path(), 3)).empty());
}

TEST_CASE("text_file knows every line ending, and keeps all other bytes") {
  const TempFolder folder;
  const auto lines = [&](std::string_view text) {
    return ctx().text_file(folder.write("text", text)).collect();
  };
  for (const char* text : {"a\nb", "a\nb\n", "a\r\nb\r\n", "a\rb\r"}) CHECK(lines(text) == Strings{"a", "b"});
  CHECK(lines("a\n\nb\n\n") == Strings{"a", "", "b", ""});
  CHECK(lines("\n") == Strings{""});
  CHECK(lines("a\n\rb\r\r\nc") == Strings{"a", "", "b", "", "c"});
  const std::string mark = "\xEF\xBB\xBF";
  CHECK(lines(mark + "a\n" + mark + "b") == Strings{"a", mark + "b"});
  CHECK(lines(mark).empty());
  CHECK(lines("\x61\xFF\x62\nc\0d"sv) == Strings{"\x61\xFF\x62", "c\0d"s});
}

TEST_CASE("the words of a file are counted") {
  const TempFolder folder;
  auto counts = ctx()
                    .text_file(folder.write("text", "a b\nb c b\n"))
                    .flat_map([](std::string_view line) { return split(line); })
                    .map([](std::string_view word) { return std::pair{word, 1}; })
                    .reduce_by_key(std::plus{})
                    .collect();
  std::ranges::sort(counts);
  CHECK(counts == decltype(counts){{"a", 1}, {"b", 3}, {"c", 1}});
}

TEST_CASE("a missing path is the action's error, and may be mended") {
  const TempFolder folder;
  const auto missing = ctx().text_file(folder / "missing");
  const auto unmatched = ctx().text_file(folder / "*.txt");
  CHECK_ERROR(missing.count(), folder / "missing");
  CHECK_ERROR(unmatched.count(), "no file matches");
  folder.write("missing", "here");
  CHECK(missing.count() == 1);
}

TEST_CASE("folders, globs and lists") {
  const TempFolder folder;
  const auto lines = [&](std::string_view path) { return ctx().text_file(folder / path).collect(); };
  for (const std::string name : {"a", "_b", ".c"}) folder.write("hidden/" + name, name);
  CHECK(lines("hidden") == Strings{"a"});
  CHECK(lines("hidden/*") == Strings{"a"});
  CHECK(lines("hidden/_b") == Strings{"_b"});

  folder.write("nested/a", "a");
  folder.write("nested/sub/b", "b");
  CHECK_ERROR(lines("nested"), folder / "nested/sub is a folder");
  CHECK(lines("nested/*") == Strings{"a", "b"});

  for (const std::string name : {"a1.txt", "a2.txt", "b1.log"}) folder.write(name, name.substr(0, 2));
  CHECK(lines("*.txt") == Strings{"a1", "a2"});
  CHECK(lines("?1.*") == Strings{"a1", "b1"});
  CHECK(lines("a[2-9].txt") == Strings{"a2"});
  CHECK(lines("{a2,b1}.*") == Strings{"a2", "b1"});
  CHECK(lines("b1.log," + folder / "a1.txt," + folder / "b1.log") == Strings{"b1", "a1", "b1"});
  CHECK_ERROR(lines("a1.txt," + folder / "missing"), folder / "missing");
}

TEST_CASE("a gzip file is read whole by one task, or is an error") {
  const TempFolder folder;
  const auto parts = [&](std::string_view bytes) {
    return parts_of(ctx().text_file(folder.write("x.gz", bytes), 4));
  };
  CHECK(parts(compressed("a\nb\nc\n")) == Parts{{"a", "b", "c"}});
  CHECK(parts(compressed("a\n") + compressed("b\n")) == Parts{Strings{"a", "b"}});
  CHECK_ERROR(parts("plain text"), folder / "x.gz: it is not valid gzip");
  CHECK_ERROR(parts(compressed("a\nb\nc\n").substr(0, 20)), folder / "x.gz: it is cut short");
}

TEST_CASE("whole files come with their paths") {
  const TempFolder folder;
  folder.write("_h", "hidden");
  const std::vector texts{std::pair{folder.write("a", "1\r\n2\n"), "1\r\n2\n"s},
                          std::pair{folder.write("e", ""), ""s},
                          std::pair{folder.write("z.gz", compressed("3")), "3"s}};
  CHECK(ctx().whole_text_files(folder.path()).collect() == texts);

  const std::vector bytes{
      std::pair{folder.write("binary/b", "\0\xFF\n"sv), std::vector<std::uint8_t>{0, 255, 10}}};
  CHECK(ctx().binary_files(folder / "binary").collect() == bytes);
}

TEST_CASE("a task knows its input file") {
  const TempFolder folder;
  const Strings paths{folder.write("a", "1"), folder.write("b", "2")};
  const auto file_of = [](const auto&) { return this_task().input_file(); };
  CHECK(ctx().text_file(folder.path()).map(file_of).collect() == paths);
  CHECK(ctx().whole_text_files(folder.path(), 1).map(file_of).collect() == paths);
}

TEST_CASE("a file that has changed since its first read is an error") {
  const TempFolder folder;
  const std::string path = folder.write("text", "a\nb\n");
  const auto lines = ctx().text_file(path);
  REQUIRE(lines.count() == 2);
  const auto modified = std::filesystem::last_write_time(path);
  folder.write("text", "c\nd\n");
  std::filesystem::last_write_time(path, modified + 1s);
  CHECK_ERROR(lines.count(), path + " has changed");
}

TEST_CASE("JSON lines become structs, and are saved as they were read") {
  const TempFolder folder;
  const auto people =
      ctx().json_file<Person>(folder.write("in", "{\"name\":\"Ann\",\"age\":31}\n{\"name\":\"Bo\"}\n"), 1);
  CHECK(people.collect() == std::vector<Person>{{"Ann", 31}, {"Bo", {}}});

  people.save_as_json_file(folder / "out");
  CHECK(folder.read("out/part-00000") == "{\"name\":\"Ann\",\"age\":31}\n{\"name\":\"Bo\",\"age\":null}\n");
  CHECK(ctx().json_file<Json>(folder / "out").collect().at(1)["name"].as_string() == "Bo");
}

TEST_CASE("a bad JSON line fails the job, or is skipped and counted") {
  const TempFolder folder;
  const std::string path = folder.write("in", "1\n\n2\noops\n\"3\"\n4\n");
  CHECK_ERROR(ctx().json_file<int>(path, 1).count(), path + ", line 4");

  const auto bad = ctx().accumulator(0L);
  CHECK(ctx().json_file<int>(path, SkipBadLines{bad}).collect() == std::vector{1, 2, 4});
  CHECK(bad.value() == 2);
}
