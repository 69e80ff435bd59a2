#include <fmt/format.h>

#include <troupe/dashboard/narrator.hpp>

#include <algorithm>
#include <utility>

namespace troupe::detail {
namespace {

constexpr std::size_t kMostRemembered = 10'000;
constexpr std::size_t kMostDrafts = 100;
constexpr std::size_t kMostListed = 8;

std::string process(NodeId id) { return id == kDriver ? "the driver" : fmt::format("worker {}", id); }

std::string listed(const std::set<PartitionIndex>& partitions) {
  if (partitions.empty()) return {};
  const PartitionIndex last = *partitions.rbegin();
  if (partitions.size() == 1) return fmt::format("partition {}", last);
  if (partitions.size() > kMostListed) return fmt::format("{} partitions", partitions.size());
  return fmt::format("partitions {} and {}", fmt::join(partitions.begin(), --partitions.end(), ", "), last);
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')).substr(0, 300); }

std::string_view why(Cause cause) {
  switch (cause) {
    case Cause::retry:
      return "the last attempt failed";
    case Cause::worker_lost:
      return "the worker was lost in the middle of the task";
    case Cause::output_lost:
      return "a later stage needs the output that was lost";
    case Cause::input_lost:
      return "the input that was missing is back";
    case Cause::speculation:
      return "the first attempt is slow, and whichever ends first will count";
    case Cause::first_run:
      break;
  }
  return {};
}

std::string sentence(const event::FaultInjected& injected) {
  static const std::map<std::string_view, std::string_view> sentences{
      {"kill", "Killed {0} with SIGKILL."},
      {"freeze", "Froze {0} with SIGSTOP. Unless it is thawed, its silence will count as death."},
      {"thaw", "Thawed {0}."},
      {"slow", "Set the slowdown of {0}{1}."},
      {"add_worker", "Started another worker."},
      {"fail_tasks", "The next tasks will fail{1}."},
      {"drop_cached", "Dropped a cached block{1}."},
      {"drop_shuffle", "Dropped the shuffle output of {0}."},
      {"corrupt", "Flipped a byte in a block of {0}{1}. Its checksum will tell when it is next read."},
      {"pause", "Paused: running tasks finish, and no new one starts."},
      {"step", "Let one task start."},
      {"resume", "Resumed."},
      {"chaos", "Switched chaos{1}."}};
  const auto found = sentences.find(injected.fault);
  if (found == sentences.end()) return fmt::format("Injected the fault {}.", injected.fault);
  return fmt::format(fmt::runtime(found->second), process(injected.worker),
                     injected.detail.empty() ? "" : fmt::format(" ({})", injected.detail));
}

}  // namespace

std::vector<Note> Narrator::narrate(std::span<const Event> events) {
  for (const Event& event : events) {
    now_ = event.time;
    std::visit([this](const auto& what) { this->on(what); }, event.what);
  }
  std::vector<Note> notes;
  for (Draft& draft : std::exchange(drafts_, {})) {
    draft.before.text += listed(draft.partitions) + draft.after;
    notes.push_back(std::move(draft.before));
  }
  return notes;
}

void Narrator::on(const event::WorkerJoined& joined) {
  if (any_job_) say(Tone::info, fmt::format("Worker {} joined, as process {}.", joined.worker, joined.pid));
}

void Narrator::on(const event::WorkerLost& lost) {
  say(Tone::loss, fmt::format("Worker {} is lost: {}.", lost.worker, first_line(lost.reason)));
}

void Narrator::on(const event::JobStarted& started) {
  any_job_ = true;
  reruns_[started.job] = 0;
}

void Narrator::on(const event::JobEnded& ended) {
  const auto job = reruns_.extract(ended.job);
  if (ended.outcome == Outcome::failed)
    say(Tone::loss, fmt::format("Job {} failed: {}", ended.job, first_line(ended.error)));
  if (ended.outcome == Outcome::succeeded && job && job.mapped() > 0)
    say(Tone::success, fmt::format("Job {} finished. Recovery cost it {} extra task{}.", ended.job,
                                   job.mapped(), job.mapped() == 1 ? "" : "s"));
}

void Narrator::on(const event::StagePlanned& planned) {
  for (const event::OperatorInfo& step : planned.operators)
    if (!step.storage.empty()) names_[step.id] = first_line(step.label.empty() ? step.name : step.label);
  while (names_.size() > kMostRemembered) names_.erase(names_.begin());
}

void Narrator::on(const event::TaskStarted& started) {
  if (started.cause == Cause::first_run) return;
  if (const auto job = reruns_.find(started.job); job != reruns_.end()) ++job->second;
  say(Tone::repair, started.cause == Cause::speculation ? "Running a second copy of " : "Recomputing ",
      started.partition, fmt::format(" of stage {}, because {}.", started.stage, why(started.cause)));
}

void Narrator::on(const event::TaskEnded& ended) {
  if (ended.outcome == Outcome::failed)
    say(Tone::loss, fmt::format("Stage {} failed on ", ended.stage), ended.partition,
        fmt::format(": {}", first_line(ended.error)));
  if (ended.outcome == Outcome::input_lost)
    say(Tone::loss, fmt::format("Stage {} could not read the input of ", ended.stage), ended.partition,
        ", and waits for it to be rebuilt.");
}

void Narrator::on(const event::BlockStored& stored) {
  if (!stored.shuffle && lost_cached_.erase({stored.data, stored.partition}) > 0)
    say(Tone::repair, "Rebuilt ", stored.partition,
        fmt::format(" of {} from its lineage, and cached it again.", data_name(stored.data)));
}

void Narrator::on(const event::BlockLost& lost) {
  const std::string where = fmt::format("on {} ({}).", process(lost.worker), lost.reason);
  if (lost.shuffle) {
    say(Tone::loss, "Lost the shuffle output of ", lost.partition,
        fmt::format(" of stage {} {}", lost.data, where));
  } else {
    if (lost_cached_.size() == kMostRemembered) lost_cached_.erase(lost_cached_.begin());
    lost_cached_.emplace(lost.data, lost.partition);
    say(Tone::loss, "Lost cached ", lost.partition, fmt::format(" of {} {}", data_name(lost.data), where));
  }
}

void Narrator::on(const event::FaultInjected& injected) { say(Tone::fault, sentence(injected)); }

void Narrator::say(Tone tone, std::string text) {
  drafts_.push_back({.before = {now_, tone, std::move(text)}, .after = {}, .partitions = {}});
}

void Narrator::say(Tone tone, std::string before, PartitionIndex partition, std::string after) {
  const auto same = std::ranges::find_if(
      drafts_, [&](const Draft& draft) { return draft.before.text == before && draft.after == after; });
  if (same != drafts_.end())
    same->partitions.insert(partition);
  else if (drafts_.size() < kMostDrafts)
    drafts_.push_back({{now_, tone, std::move(before)}, std::move(after), {partition}});
}

std::string Narrator::data_name(DataId data) const {
  const auto found = names_.find(data);
  return found == names_.end() ? fmt::format("RDD {}", data) : fmt::format("“{}”", found->second);
}

}  // namespace troupe::detail
