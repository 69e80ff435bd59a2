// What users stored with a released version opens whole in every later one. Each folder here holds files that
// its format version wrote. They are never written again: a new version gets a new folder.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <troupe/dashboard/event_log.hpp>
#include <troupe/troupe.hpp>

namespace {

using namespace std::chrono_literals;

enum class Size : std::uint8_t { small, large };

struct Order {
  std::int64_t id;
  std::string customer;
  std::optional<double> discount;
  std::vector<std::pair<std::string, int>> items;
  std::map<std::string, bool> flags;
  std::variant<int, std::string> note;
  std::array<Size, 2> boxes;
  std::chrono::seconds age;

  bool operator==(const Order&) const = default;
};

std::vector<std::vector<Order>> stored_partitions() {
  return {{{1, "Zoë", 0.25, {{"tea", 2}, {"cup", 1}}, {{"gift", true}}, 7, {Size::small, Size::large}, 90s}},
          {{-2, std::string(200, 'x'), std::nullopt, {}, {}, "rush", {Size::large, Size::large}, 0s},
           {3, "", -1e300, {{"", 0}}, {{"a", false}, {"b", true}}, "", {}, -5s}}};
}

struct Counter final : troupe::detail::Observer {
  void observe(std::span<const troupe::detail::Event> events) override {
    for (const auto& event : events) {
      jobs += std::holds_alternative<troupe::detail::event::JobEnded>(event.what) ? 1 : 0;
      if (const auto* ended = std::get_if<troupe::detail::event::TaskEnded>(&event.what))
        rows += ended->metrics.rows;
    }
  }
  int jobs = 0;
  std::uint64_t rows = 0;
};

}  // namespace

TEST_CASE("an object file and a checkpoint of version 1 open") {
  const troupe::Context ctx;
  CHECK(ctx.object_file<Order>(STORED "/version1/objects").glom().collect() == stored_partitions());
  CHECK(ctx.checkpoint_file<Order>(STORED "/version1/checkpoint").glom().collect() == stored_partitions());
}

TEST_CASE("an event log of version 1 opens") {
  Counter counter;
  const auto replayed =
      troupe::detail::replay_event_log(STORED "/version1/events.jsonl", std::nullopt, counter);
  CHECK_FALSE(replayed.cut_short);
  CHECK(counter.jobs == 2);
  CHECK(counter.rows == 9);
}
