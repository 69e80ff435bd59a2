#include <troupe/dashboard/history.hpp>

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::uint64_t kMostAccumulators = 1024;

std::size_t weight(const Event& event) {
  std::size_t bytes = sizeof event;
  if (const auto* task = std::get_if<event::TaskEnded>(&event.what))
    bytes += task->error.size() + (task->fetched.size() * sizeof(Transfer));
  if (const auto* job = std::get_if<event::JobStarted>(&event.what)) bytes += job->name.size();
  if (const auto* job = std::get_if<event::JobEnded>(&event.what)) bytes += job->error.size();
  if (const auto* sum = std::get_if<event::AccumulatorChanged>(&event.what))
    bytes += sum->name.size() + sum->value.size();
  if (const auto* stage = std::get_if<event::StagePlanned>(&event.what))
    for (const auto& step : stage->operators) bytes += sizeof step + step.label.size() + step.file.size();
  return bytes;
}

}  // namespace

// Folds one event into the digest. Whatever ends takes its entries with it, which is what bounds the digest.
struct History::Folder {
  History& history;
  const Event& event;

  void operator()(const event::WorkerJoined& e) const { keep({Kind::worker, e.worker, 0, 0}); }
  void operator()(const event::WorkerUsage& e) const { keep({Kind::usage, e.worker, 0, 0}); }
  void operator()(const event::WorkerLost& e) const {
    forget(Kind::worker, e.worker);
    forget(Kind::usage, e.worker);
    forget(Kind::fault, e.worker);
    std::erase_if(history.digest_, [&](const auto& entry) {
      return std::get<0>(entry.first) == Kind::block && std::get<3>(entry.first) == e.worker;
    });
  }

  void operator()(const event::JobStarted& e) const { keep({Kind::job, e.job, 0, 0}); }
  void operator()(const event::StagePlanned& e) const { keep({Kind::stage, e.job, e.stage, 0}); }
  void operator()(const event::JobEnded& e) const {
    for (const Kind kind : {Kind::job, Kind::stage, Kind::task}) forget(kind, e.job);
    auto& finished = history.finished_;
    finished.erase(finished.lower_bound({e.job, 0}), finished.lower_bound({e.job + 1, 0}));
  }

  void operator()(const event::TaskStarted& e) const { keep({Kind::task, e.job, e.task, 0}); }
  void operator()(const event::TaskEnded& e) const {
    const bool job_is_running = history.digest_.erase({Kind::task, e.job, e.task, 0}) > 0;
    if (job_is_running && e.outcome == Outcome::succeeded)
      history.finished_[{e.job, e.stage}].emplace_back(e.partition, e.worker);
  }

  void operator()(const event::BlockStored& e) const { keep({Kind::block, e.data, e.partition, e.worker}); }
  void operator()(const event::BlockLost& e) const {
    history.digest_.erase({Kind::block, e.data, e.partition, e.worker});
  }
  void operator()(const event::DataReleased& e) const { forget(Kind::block, e.data); }

  // No event says that an accumulator has gone, so later ones take the places of earlier ones.
  void operator()(const event::AccumulatorChanged& e) const {
    keep({Kind::accumulator, e.accumulator % kMostAccumulators, 0, 0});
  }

  // Keeps the last position of each switch.
  void operator()(const event::FaultInjected& e) const {
    if (e.fault == "pause" || e.fault == "resume") keep({Kind::fault, kDriver, 0, 0});
    if (e.fault == "chaos") keep({Kind::fault, kDriver, 1, 0});
    if (e.fault == "freeze" || e.fault == "thaw") keep({Kind::fault, e.worker, 2, 0});
    if (e.fault == "slow") keep({Kind::fault, e.worker, 3, 0});
  }

  void keep(const Key& key) const { history.digest_.insert_or_assign(key, event); }
  void forget(Kind kind, std::uint64_t id) const {
    auto& digest = history.digest_;
    digest.erase(digest.lower_bound({kind, id, 0, 0}), digest.lower_bound({kind, id + 1, 0, 0}));
  }
};

void History::add(const Event& event) {
  recent_.push_back(event);
  bytes_ += weight(event);
  while (bytes_ > limit_bytes_) {
    const Event& oldest = recent_.front();
    std::visit(Folder{.history = *this, .event = oldest}, oldest.what);
    bytes_ -= weight(oldest);
    recent_.pop_front();
    ++first_;
  }
}

History::Page History::read(std::uint64_t cursor, std::size_t most_events) const {
  const std::uint64_t end = first_ + recent_.size();
  Page page;
  if (cursor < first_ || cursor > end) {
    cursor = first_;
    page.reset = true;
    for (const auto& [key, event] : digest_) page.digest.push_back(event);
    for (const auto& [key, partitions] : finished_)
      page.finished.push_back({.job = key.first, .stage = key.second, .partitions = partitions});
  }
  page.next = std::min(end, cursor + most_events);
  page.more = page.next < end;
  page.events.assign(recent_.begin() + static_cast<std::ptrdiff_t>(cursor - first_),
                     recent_.begin() + static_cast<std::ptrdiff_t>(page.next - first_));
  return page;
}

}  // namespace troupe::detail
