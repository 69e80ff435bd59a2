#include "harness.hpp"

#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <thread>

using namespace troupe;
using namespace troupe::test;
using namespace std::literals;

namespace {

using Pairs = std::vector<std::pair<int, int>>;

Rdd<int> numbers() { return ctx().parallelize({1, 2, 3, 3}, 2); }

template <class T>
std::string saved_text(const std::vector<T>& records) {
  const TempFolder folder;
  ctx().parallelize(records, 1).save_as_text_file(folder / "out");
  return folder.read("out/part-00000");
}

// Writes past 4 KiB then fail in this process, as they do on a full disk.
class SmallDisk {
 public:
  SmallDisk() {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit small{4096, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
  }
  ~SmallDisk() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
  rlimit before_{};
};

void wait_for_file(const std::string& path) {
  while (!std::filesystem::exists(path)) std::this_thread::sleep_for(1ms);
}

}  // namespace

TEST_CASE("a save has a part for each partition, and _SUCCESS") {
  const TempFolder folder;
  ctx().parallelize({1, 2}, 3).save_as_text_file(folder / "out");
  Strings contents;
  for (const std::string& name : folder.names("out"))
    contents.push_back(name + ':' + folder.read("out/" + name));
  CHECK(contents == Strings{"_SUCCESS:", "part-00000:", "part-00001:1\n", "part-00002:2\n"});

  ctx().empty<int>().async().save_as_text_file(folder / "none").get();
  CHECK(folder.names("none") == Strings{"_SUCCESS"});
  CHECK(folder.names() == Strings{"none", "out"});
}

TEST_CASE("saved records are spelled as in Spark") {
  CHECK(saved_text(std::vector{std::pair{"a"s, 1}}) == "(a,1)\n");
  CHECK(saved_text(std::vector{std::pair{1, std::pair{2.0, true}}}) == "(1,(2.0,true))\n");
  CHECK(saved_text(std::vector{std::tuple{1, 2, 3}}) == "(1,2,3)\n");
  CHECK(saved_text(std::vector{1.0, 0.1, 1e7, 1e-4, std::nan(""), HUGE_VAL}) ==
        "1.0\n0.1\n1e+07\n1e-04\nNaN\nInfinity\n");
  CHECK(saved_text(std::vector{std::pair{std::optional{1}, std::optional<int>{}}}) == "(Some(1),None)\n");
}

TEST_CASE("a save never takes the place of anything") {
  const TempFolder folder;
  folder.write("full/keep", "k");
  std::filesystem::create_directory(folder / "empty");
  for (const char* name : {"full", "full/keep", "empty"})
    CHECK_ERROR(numbers().save_as_text_file(folder / name), "already exists");
  CHECK(folder.names() == Strings{"empty", "full"});
  CHECK(folder.names("full") == Strings{"keep"});
  CHECK(folder.read("full/keep") == "k");
}

TEST_CASE("saved text reads back, through missing parents and any compression") {
  for (const auto& [format, part] : {std::pair{Compression::none, "part-00001"},
                                     {Compression::gzip, "part-00001.gz"},
                                     {Compression::zstd, "part-00001.zst"},
                                     {Compression::bzip2, "part-00001.bz2"}}) {
    const TempFolder folder;
    numbers().save_as_text_file(folder / "a/b/out", format);
    CHECK(folder.names("a/b/out").back() == part);
    CHECK(ctx().text_file(folder / "a/b/out").collect() == Strings{"1", "2", "3", "3"});
  }
}

TEST_CASE("a save that fails leaves nothing") {
  const TempFolder folder;
  const auto failing = numbers().map([](int n) { return n == 3 ? throw std::runtime_error{"three"} : n; });
  CHECK_ERROR(failing.save_as_text_file(folder / "out"), "three");
  CHECK(folder.names().empty());
}

TEST_CASE("an attempt that fails after it has written leaves no trace in the output") {
  const TempFolder folder;
  ctx()
      .range(0, 200'000, 1, 2)
      .map([](std::int64_t n) {
        return n == 99'999 && this_task().attempt() == 0 ? throw std::runtime_error{"once"} : n;
      })
      .save_as_text_file(folder / "out");
  CHECK(folder.names("out") == Strings{"_SUCCESS", "part-00000", "part-00001"});
  CHECK(ctx().text_file(folder / "out").count() == 200'000);
}

TEST_CASE("a full disk is an error that names the folder, and the next save works") {
  const TempFolder folder;
  const auto many = calm().range(0, 10'000, 1, 2);
  std::string message;
  try {
    const SmallDisk disk;
    many.save_as_text_file(folder / "out");
  } catch (const Error& error) {
    message = error.what();  // The test's own output may be a file, so nothing is checked under the limit.
  }
  CHECK(message.find("cannot save to " + folder / "out") != std::string::npos);
  CHECK(folder.names().empty());
  many.save_as_text_file(folder / "out");
  CHECK(ctx().text_file(folder / "out").count() == 10'000);
}

TEST_CASE("an object file reads back, and only whole and as its own type") {
  const TempFolder folder;
  const Pairs pairs{{1, 2}, {3, 4}, {3, 6}};
  ctx().parallelize(pairs, 2).save_as_object_file(folder / "out");
  const auto load = [&] { return ctx().object_file<std::pair<int, int>>(folder / "out").collect(); };
  CHECK(folder.names("out") == Strings{"_SUCCESS", "part-00000", "part-00001"});
  CHECK(load() == pairs);

  CHECK_ERROR(ctx().object_file<int>(folder / "out").count(), "(int32, int32), but is read as int32");
  folder.write("out/part-00001", folder.read("out/part-00001").substr(0, 24));  // After its header.
  CHECK_ERROR(load(), "part-00001 is damaged");
  std::filesystem::remove(folder / "out/part-00001");
  CHECK_ERROR(load(), "part-00001");
}

TEST_CASE("an object file of many frames reads back as views") {
  const TempFolder folder;
  const auto texts = ctx().range(0, 100'000, 1, 2).map([](std::int64_t n) { return std::to_string(n); });
  texts.save_as_object_file(folder / "out", Compression::zstd);
  CHECK((ctx().object_file<std::string_view>(folder / "out").collect() == texts.collect()));
}

TEST_CASE("pipe runs one program for each partition") {
  const auto two = ctx().parallelize({1, 2}, 3);
  CHECK(two.pipe({"cat"}).collect() == Strings{"1", "2"});
  CHECK(two.pipe({"wc", "-l"}).collect() == Strings{"0", "1", "1"});
  CHECK(ctx().range(0, 200'000, 1, 1).pipe({"cat"}).count() == 200'000);
  CHECK_ERROR(numbers().pipe({"false"}).collect(), "false exited with status 1");
  CHECK_ERROR(numbers().pipe({"no-such-program"}).collect(), "no-such-program");
  CHECK_ERROR(numbers().pipe({}), "no program");
}

TEST_CASE("a save that is cancelled in a pipe leaves nothing") {
  const TempFolder folder;
  const auto job = numbers()
                       .pipe({"sh", "-c", "touch \"$0\"; sleep 1000", folder / "started"})
                       .async()
                       .save_as_text_file(folder / "saves/out");
  wait_for_file(folder / "started");
  job.cancel();
  CHECK_THROWS_AS(job.get(), Cancelled);
  CHECK(folder.names("saves").empty());
  CHECK(numbers().count() == 4);
}
