#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <troupe/dashboard/progress_bar.hpp>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace troupe::detail {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kRedrawEvery{200};
constexpr std::string_view kWipe = "\r\x1b[K";
constexpr std::uint64_t kBarWidth = 24;

class ProgressBar final : public Observer {
 public:
  ProgressBar(int terminal, std::chrono::milliseconds patience) : terminal_{terminal}, patience_{patience} {}

  void observe(std::span<const Event> events) override {
    const std::scoped_lock lock{mutex_};
    for (const Event& event : events) std::visit([this](const auto& what) { this->on(what); }, event.what);
    if (jobs_.empty()) wipe();
  }

 private:
  struct Progress {
    Clock::time_point started = Clock::now();
    std::uint64_t tasks = 0;
    std::uint64_t done = 0;
    std::uint64_t reruns = 0;
  };

  void on(const event::JobStarted& started) { jobs_[started.job] = {}; }
  void on(const event::JobEnded& ended) { jobs_.erase(ended.job); }
  void on(const event::StagePlanned& planned) {
    if (Progress* job = find(planned.job)) job->tasks += planned.tasks;
  }
  void on(const event::TaskStarted& started) {
    Progress* job = find(started.job);
    if (job == nullptr || started.cause == Cause::first_run) return;
    ++job->reruns;
    if (started.cause == Cause::output_lost) ++job->tasks;
  }
  void on(const event::TaskEnded& ended) {
    if (Progress* job = find(ended.job); job != nullptr && ended.outcome == Outcome::succeeded) ++job->done;
  }
  void on(const auto& /*other*/) {}

  Progress* find(JobId id) {
    const auto found = jobs_.find(id);
    return found == jobs_.end() ? nullptr : &found->second;
  }

  // A long task makes no events, so the line has a clock of its own.
  void keep_drawing(const std::stop_token& stop) {
    std::condition_variable_any sleeper;
    std::unique_lock lock{mutex_};
    while (!sleeper.wait_for(lock, stop, kRedrawEvery, [&] { return stop.stop_requested(); }))
      if (!jobs_.empty() && Clock::now() - jobs_.begin()->second.started >= patience_) draw();
    wipe();
  }

  void draw() {
    const auto& [id, job] = *jobs_.begin();
    const std::uint64_t done = std::min(job.done, job.tasks);
    const std::string filled(done * kBarWidth / std::max<std::uint64_t>(job.tasks, 1), '=');
    std::string line = fmt::format("job {} [{:{}}] {}/{} tasks, {} s", id, filled, kBarWidth, done, job.tasks,
                                   (Clock::now() - job.started) / std::chrono::seconds{1});
    if (job.reruns > 0) line += fmt::format(", {} run again", job.reruns);
    if (jobs_.size() > 1) line += fmt::format(", and {} more", jobs_.size() - 1);
    // A line that wrapped could not be wiped.
    if (winsize size{}; ::ioctl(terminal_, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
      line = line.substr(0, size.ws_col - 1U);
    shown_ |= write(fmt::format("{}{}\r", kWipe, line));
  }

  void wipe() {
    if (shown_) shown_ = !write(kWipe);
  }

  // A terminal that is stopped, as by Ctrl-S, misses the update instead of holding up the monitor.
  bool write(std::string_view text) const {
    pollfd ready{.fd = terminal_, .events = POLLOUT, .revents = 0};
    return ::poll(&ready, 1, 0) == 1 && ready.revents == POLLOUT &&
           ::write(terminal_, text.data(), text.size()) > 0;
  }

  int terminal_;
  std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::map<JobId, Progress> jobs_;
  bool shown_ = false;
  std::jthread painter_{[this](const std::stop_token& stop) { keep_drawing(stop); }};
};

}  // namespace

std::shared_ptr<Observer> make_progress_bar(int terminal, std::chrono::milliseconds patience) {
  return std::make_shared<ProgressBar>(terminal, patience);
}

}  // namespace troupe::detail
