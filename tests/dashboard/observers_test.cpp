#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <unistd.h>

#include <troupe/actors/process/scratch_folder.hpp>
#include <troupe/dashboard/event_json.hpp>
#include <troupe/dashboard/event_log.hpp>
#include <troupe/dashboard/history.hpp>
#include <troupe/dashboard/narrator.hpp>
#include <troupe/dashboard/progress_bar.hpp>
#include <troupe/messages/error.hpp>

#include <array>
#include <fstream>

using namespace troupe;
using namespace troupe::detail;
using namespace std::chrono_literals;

namespace {

Event at_start(decltype(Event::what) what) { return {0us, std::move(what)}; }

Event started(JobId job, PartitionIndex partition, Cause cause = Cause::first_run) {
  return at_start(event::TaskStarted{job, partition, 7, partition, 0, 1, 0, cause});
}
Event succeeded(JobId job, PartitionIndex partition) {
  return at_start(event::TaskEnded{job, partition, 7, partition, 1, Outcome::succeeded, "", {}, {{2, 9}}});
}

std::vector<Event> job_of(JobId job, PartitionIndex tasks) {
  std::vector events{
      at_start(event::JobStarted{job, "count"}),
      at_start(event::StagePlanned{job, 7, {3}, {{7, "map", "", "a.cpp", 4, ""}}, tasks, tasks})};
  for (PartitionIndex i = 0; i < tasks; ++i)
    events.insert(events.end(), {started(job, i), succeeded(job, i)});
  events.push_back(at_start(event::JobEnded{job, Outcome::succeeded, ""}));
  return events;
}

struct Recorder : Observer {
  void observe(std::span<const Event> events) override {
    for (const Event& event : events) text += to_json(event);
  }
  std::string text;
};

std::string text_of(std::span<const Event> events) {
  Recorder recorder;
  recorder.observe(events);
  return recorder.text;
}

struct LogFile {
  ScratchFolder folder{""};
  Config config{.event_log = folder.path() + "/events.jsonl"};

  void append(const std::string& text) const { std::ofstream{config.event_log, std::ios::app} << text; }
  std::string replay(std::optional<int> run = {}) const {
    Recorder recorder;
    replay_event_log(config.event_log, run, recorder);
    return recorder.text;
  }
};

template <class Expected>
std::string message_of(auto action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace

TEST_CASE("an event is one line of valid JSON, whatever bytes its strings hold") {
  CHECK(to_json({5us, event::JobStarted{1, "a\n\"b\xff"}}) ==
        R"({"type":"job_started","time":5,"job":1,"name":"a\n\"b�"})");
}

TEST_CASE_FIXTURE(LogFile, "a log keeps its earlier runs, even one that a crash cut short") {
  open_event_log(config)->observe(job_of(1, 2));
  append(R"({"type":"task_st)");
  open_event_log(config)->observe(job_of(2, 3));

  CHECK(replay(1) == text_of(job_of(1, 2)));
  CHECK(replay() == text_of(job_of(2, 3)));
  CHECK(message_of<Error>([&] { replay(3); }).ends_with("has no run 3: its runs are 1 to 2"));
}

TEST_CASE_FIXTURE(LogFile, "a log is not written over another kind of file, or by two runs at once") {
  const auto refusal = [&] { return message_of<ConfigError>([&] { open_event_log(config); }); };
  SUBCASE("another kind") {
    append("precious\n");
    CHECK(refusal().ends_with("it holds something other than an event log"));
    CHECK(std::ifstream{config.event_log, std::ios::ate}.tellg() == 9);
  }
  SUBCASE("two runs") {
    const auto first = open_event_log(config);
    CHECK(refusal().ends_with("another run is writing it"));
  }
}

TEST_CASE_FIXTURE(LogFile, "a reader passes over what a later version added, and names a damaged line") {
  open_event_log(config);
  append("{\"type\":\"novelty\"}\n{\"type\":\"data_released\",\"time\":0,\"data\":4,\"novelty\":1}\n");
  CHECK(replay() == to_json(at_start(event::DataReleased{4})));

  append("{\"type\":\"data_released\",\"time\":0}\n{\"type\":\"novelty\"}\n");
  CHECK(
      message_of<Error>([&] { replay(); }).ends_with(":4: this line is not an event: it has no field data"));
}

TEST_CASE("history stays within its limit, and a late reader still learns of every task of a running job") {
  constexpr std::size_t kLimit = 20'000;
  History history{kLimit};
  history.add(at_start(event::WorkerJoined{1, "host", 10, 1, 0}));
  for (JobId job = 1; job < 100; ++job)
    for (const Event& event : job_of(job, 10)) history.add(event);
  auto running = job_of(100, 1000);
  running.pop_back();
  for (const Event& event : running) history.add(event);

  const History::Page page = history.read(0, 1000);

  CHECK(history.bytes() <= kLimit);
  CHECK(page.reset);
  CHECK(page.digest.size() <= 4);  // The worker, the job, its stage, and perhaps a task.
  REQUIRE(page.finished.size() == 1);
  std::size_t known = page.finished[0].partitions.size();
  for (const Event& event : page.events)
    known += std::holds_alternative<event::TaskEnded>(event.what) ? 1 : 0;
  CHECK(known == 1000);
  CHECK(history.read(page.next, 1000).events.empty());
}

TEST_CASE("the narrator is silent about a healthy job, and says what was lost and why it runs again") {
  Narrator narrator;
  CHECK(narrator.narrate(job_of(1, 3)).empty());

  const auto lost = [](PartitionIndex i) { return at_start(event::BlockLost{7, i, 2, true, "dropped"}); };
  const auto notes =
      narrator.narrate(std::array{lost(4), lost(1), lost(6), started(2, 1, Cause::output_lost)});

  REQUIRE(notes.size() == 2);
  CHECK(notes[0].text ==
        "Lost the shuffle output of partitions 1, 4 and 6 of stage 7 on worker 2 (dropped).");
  CHECK(notes[1].text ==
        "Recomputing partition 1 of stage 7, because a later stage needs the output that was lost.");
}

TEST_CASE("the progress bar shows a job that lasts, wipes itself, and never shows a short one") {
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);
  const auto read_some = [&] {
    std::array<char, 4096> bytes{};
    return std::string(bytes.data(), std::max<ssize_t>(0, ::read(pipe[0], bytes.data(), bytes.size())));
  };
  const auto events = job_of(1, 4);
  make_progress_bar(pipe[1], 1h)->observe(events);

  auto bar = make_progress_bar(pipe[1], 0ms);
  bar->observe(std::span{events}.first(4));
  std::string shown = read_some();
  bar.reset();
  ::close(pipe[1]);
  shown += read_some();
  ::close(pipe[0]);

  CHECK(shown.starts_with("\r\x1b[Kjob 1 [======                  ] 1/4 tasks"));
  CHECK(shown.ends_with("\r\x1b[K"));
}
