#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <troupe/dashboard/event_json.hpp>
#include <troupe/dashboard/event_log.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/messages/owned_fd.hpp>

#include <boost/iostreams/device/file_descriptor.hpp>
#include <cerrno>
#include <fstream>
#include <utility>

namespace troupe::detail {
namespace {

constexpr std::string_view kHeader = R"({"type":"troupe_event_log","version":)";
constexpr std::string_view kVersion = "1,";

std::string read_at(int file, off_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(0, ::pread(file, bytes.data(), size, offset))));
  return bytes;
}

class EventLog final : public Observer {
 public:
  explicit EventLog(const Config& config) : path_{config.event_log}, log_{config.log} {
    const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600);
    if (file < 0) refuse(describe_errno());
    file_.open(file, boost::iostreams::close_handle);

    struct stat status{};
    // A pipe or a terminal could make the monitor wait.
    if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) refuse("it is not a regular file");
    if (::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) refuse("another run is writing it");
    if (status.st_size > 0 && read_at(file, 0, kHeader.size()) != kHeader)
      refuse("it holds something other than an event log");

    const bool cut_short = status.st_size > 0 && read_at(file, status.st_size - 1, 1) != "\n";
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    write(fmt::format("{}{}{}\"unix_time_ms\":{}}}\n", cut_short ? "\n" : "", kHeader, kVersion,
                      now / std::chrono::milliseconds{1}));
  }

  void observe(std::span<const Event> events) override {
    std::string lines;
    for (const Event& event : events) (lines += to_json(event)) += '\n';
    write(lines);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw ConfigError{fmt::format("event-log: cannot write {}: {}", path_, why)};
  }

  void write(std::string_view text) {
    while (!text.empty() && file_.is_open()) {
      const ssize_t written = ::write(file_.handle(), text.data(), text.size());
      if (written >= 0) {
        text.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno != EINTR) {
        if (log_)
          log_(LogLevel::warning, fmt::format("the event log {} ends here: {}", path_, describe_errno()));
        file_.close();
      }
    }
  }

  std::string path_;
  decltype(Config::log) log_;
  boost::iostreams::file_descriptor file_;
};

int count_runs(std::ifstream& file, const std::string& path) {
  // Looks at a few bytes first, so that a huge file of another kind is refused at once.
  std::string line(kHeader.size(), '\0');
  file.read(line.data(), std::ssize(line));
  if (line != kHeader) throw Error{fmt::format("{} is not an event log of Troupe's", path)};
  int runs = 1;
  while (std::getline(file, line)) runs += line.starts_with(kHeader) ? 1 : 0;
  file.clear();
  file.seekg(0);
  return runs;
}

}  // namespace

std::shared_ptr<Observer> open_event_log(const Config& config) { return std::make_shared<EventLog>(config); }

Replayed replay_event_log(const std::string& path, std::optional<int> run, Observer& observer) {
  std::ifstream file{path};
  if (!file) throw Error{fmt::format("cannot read {}: {}", path, describe_errno())};
  const int runs = count_runs(file, path);
  const int wanted = run.value_or(runs);
  if (wanted < 1 || wanted > runs)
    throw Error{fmt::format("{} has no run {}: its runs are 1 to {}", path, wanted, runs)};

  std::vector<Event> batch;
  std::string damage;  // Forgiven if the run ends there.
  std::string line;
  int current = 0;
  for (std::uint64_t number = 1; std::getline(file, line); ++number) {
    if (line.starts_with(kHeader)) {
      if (++current > wanted) break;
      if (current == wanted && !line.substr(kHeader.size()).starts_with(kVersion))
        throw Error{fmt::format("{}:{}: this troupe reads only version 1 of the event log", path, number)};
    } else if (current == wanted) {
      if (!damage.empty()) throw Error{damage};
      try {
        if (auto event = event_from_json(line)) batch.push_back(std::move(*event));
      } catch (const Error& error) {
        damage = fmt::format("{}:{}: this line is not an event: {}", path, number, error.what());
      }
      if (batch.size() == 4096) observer.observe(std::exchange(batch, {}));
    }
  }
  observer.observe(batch);
  return {.run = wanted, .runs = runs, .cut_short = !damage.empty()};
}

}  // namespace troupe::detail
