// The memory pool, runs and the disk, on real files.
#include "../files/folder.hpp"

#include <troupe/messages/error.hpp>
#include <troupe/messages/hash.hpp>
#include <troupe/shuffle/run.hpp>

#include <doctest/doctest.h>

#include <filesystem>

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t entries_in(const fs::path& folder) {
  return std::distance(fs::directory_iterator{folder}, {});
}

std::string noise(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(hash_word(bytes.size()));
  return bytes;
}

class Tenant final : public Evictable {
 public:
  Tenant(const std::shared_ptr<MemoryPool>& pool, std::size_t bytes)
      : Evictable{pool}, charge{pool->charge(bytes)} {}
  void evict() override { charge.reset(); }

  std::optional<Charge> charge;
};

// Three tenants fill the budget. Each belongs to the RDD of its number, from 1.
struct FullPool {
  FullPool() {
    for (DataId owner = 1; owner <= 3; ++owner)
      tenants.emplace_back(std::make_shared<Tenant>(pool, 100))->mark_used(owner);
  }
  std::string residents() const {
    std::string numbers;
    for (std::size_t i = 0; i < tenants.size(); ++i)
      numbers += tenants[i]->charge ? std::to_string(i + 1) : "";
    return numbers;
  }

  std::shared_ptr<MemoryPool> pool = std::make_shared<MemoryPool>(300);
  std::vector<std::shared_ptr<Tenant>> tenants;
};

TEST_CASE_FIXTURE(FullPool, "the pool evicts what was used least recently, and no more than it must") {
  tenants[0]->mark_used();
  const Charge first = pool->charge(50);
  CHECK(residents() == "13");
  const Charge second = pool->charge(100);
  CHECK(residents() == "1");
  CHECK(pool->used() == 250);
}

TEST_CASE_FIXTURE(FullPool, "an RDD does not evict its own partitions, and hears when it does not fit") {
  Charge charge = pool->charge();
  CHECK(charge.add(200, 1));
  CHECK_FALSE(charge.add(1, 1));
  CHECK(residents() == "1");
}

TEST_CASE("a large buffer counts while it is shared, and its pages are used again") {
  const auto pool = std::make_shared<MemoryPool>(16 * kMiB);
  Block block = pool->allocate(kMiB).share();
  const void* pages = block.data();
  CHECK(pool->used() >= kMiB);
  block = {};
  CHECK(pool->used() == 0);
  CHECK(static_cast<const void*>(pool->allocate(kMiB).data()) == pages);
}

struct Spilling {
  // One bucket for each piece.
  std::shared_ptr<Run> run_of(const std::vector<std::string>& pieces,
                              Residence residence = Residence::disk) const {
    std::string bytes;
    std::vector<Extent> index;
    for (const std::string& piece : pieces)
      index.push_back({static_cast<Bucket>(index.size()), 1, (bytes += piece).size()});
    const Buffer buffer = storage->pool->allocate(bytes.size());
    bytes.copy(buffer.data(), bytes.size());
    return Run::make(buffer.share(), std::move(index), {}, std::make_shared<SpillFile>(storage), residence);
  }
  fs::path only_file() const {
    REQUIRE(entries_in(path) == 1);
    return *fs::directory_iterator{path};
  }

  test::TempFolder folder;
  std::string path = folder.path();
  std::shared_ptr<Storage> storage{new Storage{std::make_shared<MemoryPool>(kMiB), make_folder_disk(path)}};
};

TEST_CASE_FIXTURE(Spilling,
                  "a run goes to disk when memory is short, reads the same, and takes its file with it") {
  auto run = run_of({"first", noise(5000)}, Residence::memory_then_disk);
  const Piece lent = run->read(0);
  CHECK(entries_in(path) == 0);

  storage->pool->charge(kMiB);
  CHECK(fs::file_size(only_file()) == 5005);
  CHECK(lent.bytes.view() == "first");
  CHECK(run->read(1).bytes.view() == noise(5000));

  run.reset();
  CHECK(entries_in(path) == 0);
  CHECK(storage->disk_bytes == 0);
}

TEST_CASE_FIXTURE(Spilling, "a run that shrinks is compressed, even if one of its pieces does not") {
  const std::vector<std::string> pieces{noise(2000), std::string(100'000, 'x'), "y"};
  const auto run = run_of(pieces);
  CHECK(fs::file_size(only_file()) < 4000);
  for (std::size_t i = 0; i < pieces.size(); ++i) CHECK(run->read(i).bytes.view() == pieces[i]);
}

TEST_CASE_FIXTURE(Spilling, "damage on disk is caught, in the piece that it is in") {
  const auto run = run_of({"sound", noise(5000)});
  SUBCASE("a flipped byte") { run->flip_a_byte_on_disk(); }
  SUBCASE("a file cut short") { fs::resize_file(only_file(), 100); }
  CHECK(run->read(0).bytes.view() == "sound");
  CHECK_THROWS_AS(run->read(1), DamagedData);
}

TEST_CASE_FIXTURE(Spilling, "a spill that fails names the folder, and the run stays in memory") {
  const auto run = run_of({"kept"}, Residence::memory_then_disk);
  fs::remove(path);
  CHECK_THROWS_WITH_AS(storage->pool->charge(kMiB), doctest::Contains(path.c_str()), Error);
  CHECK(run->read(0).bytes.view() == "kept");
}

TEST_CASE_FIXTURE(Spilling, "a thousand spill files need only a few descriptors") {
  const std::ptrdiff_t before = entries_in("/proc/self/fd");
  Runs runs;
  for (int i = 0; i < 1000; ++i) runs.push_back(run_of({std::to_string(i)}));
  for (int i = 0; i < 1000; ++i) REQUIRE(runs[i]->read(0).bytes.view() == std::to_string(i));
  CHECK(entries_in("/proc/self/fd") <= before + 64);

  runs.clear();
  CHECK(entries_in("/proc/self/fd") == before);
}

}  // namespace
}  // namespace troupe::detail
