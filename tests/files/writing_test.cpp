#include "folder.hpp"

#include <troupe/operators/files/object_format.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

using namespace troupe;
using namespace troupe::detail;
using namespace troupe::test;

namespace {

WrittenPart attempt(const OutputPlace& place, std::string_view line, Compression format = Compression::none) {
  PartWriter writer{place, format};
  writer.write_line(line);
  return writer.finish();
}

// Each part has two frames of its text.
void save_objects(const std::string& path, const Strings& texts, Compression format = Compression::none) {
  StagedOutput output{path};
  std::vector<WrittenPart> parts;
  for (const std::string& text : texts) {
    ObjectWriter writer{output.place(), parts.size(), "char", format};
    writer.write_frame(text, text.size());
    writer.write_frame(text, text.size());
    parts.push_back(writer.finish());
  }
  output.publish(parts, {.marker_content = object_manifest("char", parts)});
}

std::string load_objects(const std::string& path, std::string_view schema = "char") {
  std::string text;
  for (const ObjectPart& part : list_object_parts(path, schema))
    for (ObjectReader reader{part, schema}; const auto frame = reader.next();) text += frame->bytes.view();
  return text;
}

}  // namespace

TEST_CASE("only winning attempts are published, and late ones change nothing") {
  const TempFolder folder;
  StagedOutput output{folder / "out"};
  attempt(output.place(), "loser");
  PartWriter paused{output.place()};
  const std::array parts{attempt(output.place(), "winner")};
  CHECK_FALSE(std::filesystem::exists(folder / "out"));

  output.publish(parts);
  paused.write_line("late");
  paused.finish();

  CHECK_THROWS_AS(attempt(output.place(), "later"), Error);
  CHECK(folder.names() == Strings{"out"});
  CHECK(folder.names("out") == Strings{"_SUCCESS", "part-00000"});
  CHECK(folder.read("out/part-00000") == "winner\n");
}

TEST_CASE("of two saves to one destination, the second to finish fails") {
  const TempFolder folder;
  {
    StagedOutput first{folder / "out"};
    StagedOutput second{folder / "out/"};
    first.publish(std::array{attempt(first.place(), "first")});
    CHECK_ERROR(second.publish(std::array{attempt(second.place(), "second")}), "already exists");
  }
  CHECK(folder.names() == Strings{"out"});
  CHECK(folder.read("out/part-00000") == "first\n");
}

TEST_CASE("a part that the driver does not see whole is an error") {
  const TempFolder folder;
  {
    StagedOutput output{folder / "out"};
    WrittenPart part = attempt(output.place(), "a");
    ++part.size;
    CHECK_ERROR(output.publish({&part, 1}), "storage that all nodes share");
  }
  CHECK(folder.names().empty());
}

TEST_CASE("a killed driver leaves no destination, and the next save clears up") {
  const TempFolder folder;
  const pid_t driver = ::fork();
  if (driver == 0) {
    const StagedOutput output{folder / "out"};
    attempt(output.place(), "a");
    attempt(output.place(), "b");
    ::raise(SIGKILL);
  }
  REQUIRE(::waitpid(driver, nullptr, 0) == driver);
  REQUIRE(folder.names().size() == 1);
  CHECK(folder.names()[0].starts_with(".troupe-"));

  StagedOutput{folder / "out"}.publish({});
  CHECK(folder.names() == Strings{"out"});
}

TEST_CASE("a compressed part of several buffers reads back") {
  const TempFolder folder;
  std::string line(600'000, ' ');
  std::ranges::generate(line, std::mt19937{3});
  for (const Compression format : {Compression::gzip, Compression::zstd, Compression::bzip2}) {
    const std::string extension{extension_of(format)};
    StagedOutput output{folder / ("out" + extension)};
    output.publish(std::array{attempt(output.place(), line, format)}, {.extension = extension});
    const InputFile part = describe_file(output.place().destination + "/part-00000" + extension);
    CHECK((open_text(part).bytes->read_all(0) == line + '\n'));
  }
}

TEST_CASE("object files read back, compressed or not") {
  const TempFolder folder;
  save_objects(folder / "a", {"ab", "", "c"});
  save_objects(folder / "b", {"d"}, Compression::zstd);
  save_objects(folder / "c", {});
  CHECK(load_objects(folder / "*") == "ababccdd");
}

TEST_CASE("any harm to an object file is an error that names the file") {
  const TempFolder folder;
  const std::string path = folder / "out";
  save_objects(path, {"ab", "cd"});
  const std::string part = folder.read("out/part-00001");

  SUBCASE("another type") { CHECK_ERROR(load_objects(path, "int32"), "of type char, but is read as int32"); }
  SUBCASE("a missing part") {
    std::filesystem::remove(path + "/part-00001");
    CHECK_ERROR(load_objects(path), "part-00001");
  }
  SUBCASE("a cut at any length") {
    for (std::size_t size = 0; size < part.size(); ++size) {
      folder.write("out/part-00001", part.substr(0, size));
      CHECK_ERROR(load_objects(path), "part-00001");
    }
  }
  SUBCASE("any changed byte") {
    for (const std::string name : {"out/part-00001", "out/_SUCCESS"}) {
      std::string bytes = folder.read(name);
      for (char& byte : bytes) {
        byte ^= 0x40;
        folder.write(name, bytes);
        CHECK_ERROR(load_objects(path), name);
        byte ^= 0x40;
      }
    }
  }
  SUBCASE("a part in another's place") {
    folder.write("out/part-00000", part);
    CHECK_ERROR(load_objects(path), "part-00000");
  }
  SUBCASE("a part of another save") {
    save_objects(folder / "other", {"ab", "xy"});
    folder.write("out/part-00001", folder.read("other/part-00001"));
    CHECK_ERROR(load_objects(path), "part-00001");
  }
  SUBCASE("no manifest") {
    std::filesystem::remove(path + "/_SUCCESS");
    CHECK_ERROR(load_objects(path), "no manifest");
  }
}
