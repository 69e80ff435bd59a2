// Says in sentences what was broken, what was lost, and what runs again and why. Not thread-safe.
// A run in which nothing goes wrong draws no sentence at all.
#pragma once

#include <troupe/actors/events.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace troupe::detail {

enum class Tone : std::uint8_t { info, lesson, fault, loss, repair, success };

struct Note {
  std::chrono::microseconds time;
  Tone tone;
  std::string text;
};

class Narrator {
 public:
  // Like events in one call share a sentence: "partitions 1, 4 and 7".
  std::vector<Note> narrate(std::span<const Event> events);

 private:
  // A sentence, with a gap between `before` and `after` for its partitions, if it has any.
  struct Draft {
    Note before;
    std::string after;
    std::set<PartitionIndex> partitions;
  };

  void on(const event::WorkerJoined& joined);
  void on(const event::WorkerLost& lost);
  void on(const event::JobStarted& started);
  void on(const event::JobEnded& ended);
  void on(const event::StagePlanned& planned);
  void on(const event::TaskStarted& started);
  void on(const event::TaskEnded& ended);
  void on(const event::BlockStored& stored);
  void on(const event::BlockLost& lost);
  void on(const event::FaultInjected& injected);
  void on(const auto& /*other*/) {}

  void say(Tone tone, std::string text);
  void say(Tone tone, std::string before, PartitionIndex partition, std::string after);
  std::string data_name(DataId data) const;

  std::chrono::microseconds now_{};
  bool any_job_ = false;
  std::vector<Draft> drafts_;
  std::map<DataId, std::string> names_;  // Of the latest stored datasets.
  std::map<JobId, std::uint64_t> reruns_;
  std::set<std::pair<DataId, PartitionIndex>> lost_cached_;
};

}  // namespace troupe::detail
