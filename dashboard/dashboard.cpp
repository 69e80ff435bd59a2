#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <troupe/dashboard/assets.hpp>
#include <troupe/dashboard/dashboard.hpp>
#include <troupe/dashboard/event_json.hpp>
#include <troupe/messages/error.hpp>

#include <array>
#include <charconv>
#include <thread>

namespace troupe::detail {
namespace {

constexpr std::size_t kMostNotes = 300;
constexpr std::size_t kEventsPerUpdate = 20'000;
constexpr std::string_view kAssets = "/assets/";
constexpr std::string_view kUpdates = "/updates/";
constexpr std::array kTones{"info", "lesson", "fault", "loss", "repair", "success"};

std::string make_token() {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw Error{"ui: no random bytes for the token"};
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

bool same_secret(std::string_view given, std::string_view expected) {
  return given.size() == expected.size() && CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

// Any port will do, so that an SSH tunnel works. Another name means that a site has pointed its DNS here.
bool is_loopback(std::string_view host) {
  if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

HttpResponse not_found() { return {.status = 404, .body = "There is no such page.\n"}; }

HttpResponse asset(std::string_view name) {
  static const std::map<std::string_view, std::string> types{{".html", "text/html; charset=utf-8"},
                                                             {".css", "text/css; charset=utf-8"},
                                                             {".js", "text/javascript; charset=utf-8"},
                                                             {".svg", "image/svg+xml"}};
  const auto text = find_asset(name);
  if (!text) return not_found();
  return {.body = std::string{*text}, .type = types.at(name.substr(name.rfind('.')))};
}

// Reads "NUMBER/" from the front of `text`.
std::optional<std::uint64_t> take_cursor(std::string_view& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  if (text.starts_with('/')) text.remove_prefix(1);
  return number;
}

std::string json_array(const auto& items, auto to_text) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += to_text(item);
  }
  text += ']';
  return text;
}

std::string note_json(const Note& note) {
  return fmt::format(R"({{"time":{},"tone":"{}","text":{}}})", note.time.count(),
                     kTones.at(static_cast<std::size_t>(note.tone)), json_string(note.text));
}

std::string finished_json(const History::Finished& finished) {
  const auto pair = [](const auto& done) { return fmt::format("[{},{}]", done.first, done.second); };
  return fmt::format(R"({{"job":{},"stage":{},"partitions":{}}})", finished.job, finished.stage,
                     json_array(finished.partitions, pair));
}

std::future<HttpResponse> at_once(HttpResponse response) {
  std::promise<HttpResponse> promise;
  promise.set_value(std::move(response));
  return promise.get_future();
}

// A fault takes as long as it takes, and may hold the last reference to the engine that owns the dashboard.
std::future<HttpResponse> run_detached(std::function<void(std::string_view)> command, std::string line) {
  std::packaged_task<HttpResponse()> task{[command = std::move(command), line = std::move(line)] {
    try {
      command(line);
      return HttpResponse{.body = "Done.\n"};
    } catch (const std::exception& error) {
      return HttpResponse{.status = 400, .body = fmt::format("{}\n", error.what())};
    }
  }};
  auto response = task.get_future();
  std::thread{std::move(task)}.detach();
  return response;
}

}  // namespace

Dashboard::Dashboard(DashboardOptions options)
    : options_{std::move(options)},
      token_{make_token()},
      history_{options_.history_bytes},
      server_{options_.port, [this](const HttpRequest& request) { return respond(request); }} {}

std::string Dashboard::url() const {
  return fmt::format("http://127.0.0.1:{}/?token={}", server_.port(), token_);
}

void Dashboard::observe(std::span<const Event> events) {
  if (events.empty()) return;
  const std::scoped_lock lock{mutex_};
  if (options_.recording.empty()) origin_ = std::min(origin_, Clock::now() - events.back().time);
  for (const Event& event : events) {
    history_.add(event);
    metrics_.add(event);
  }
  for (Note& note : narrator_.narrate(events)) add_note(std::move(note));
}

void Dashboard::say(Tone tone, std::string text) {
  const std::scoped_lock lock{mutex_};
  add_note({.time = now(), .tone = tone, .text = std::move(text)});
}

void Dashboard::show_demo(std::string json) {
  const std::scoped_lock lock{mutex_};
  demo_ = std::move(json);
}

void Dashboard::add_note(Note note) {
  if (options_.on_note) options_.on_note(note);
  notes_.push_back(std::move(note));
  ++notes_made_;
  if (notes_.size() > kMostNotes) notes_.pop_front();
}

std::chrono::microseconds Dashboard::now() const {
  return std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - origin_);
}

std::future<HttpResponse> Dashboard::respond(const HttpRequest& request) const {
  if (auto refused = refusal(request)) return at_once(std::move(*refused));
  if (request.path == "/command") return run_detached(options_.command, request.body);
  return at_once(get(request.path));
}

std::optional<HttpResponse> Dashboard::refusal(const HttpRequest& request) const {
  const auto refuse = [](unsigned status, std::string why) { return HttpResponse{status, std::move(why)}; };
  if (!is_loopback(request.host)) return refuse(403, "The Host must be 127.0.0.1 or localhost.\n");
  if (request.origin && *request.origin != "http://" + request.host)
    return refuse(403, "Requests from other sites are refused.\n");
  // The scripts and styles are the same in every run, and a browser asks for them without the token.
  if (!request.path.starts_with(kAssets) && !same_secret(request.query, "token=" + token_) &&
      !same_secret(request.authorization, "Bearer " + token_))
    return refuse(403, "This needs the run's token. Open the whole address that the program printed.\n");

  const bool is_command = request.path == "/command";
  if (request.method != (is_command ? "POST" : "GET"))
    return refuse(405, "Use POST for /command, and GET for the rest.\n");
  if (is_command && !options_.command)
    return refuse(403, "Fault controls are off. A live run turns them on with --troupe.ui-controls=true.\n");
  return std::nullopt;
}

HttpResponse Dashboard::get(std::string_view path) const {
  if (path == "/") return asset("index.html");
  if (path.starts_with(kAssets)) return asset(path.substr(kAssets.size()));
  if (path == "/metrics") {
    const std::scoped_lock lock{mutex_};
    return {.body = metrics_.prometheus_text(), .type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path.starts_with(kUpdates)) {
    path.remove_prefix(kUpdates.size());
    const auto events = take_cursor(path);
    const auto notes = take_cursor(path);
    if (events && notes && path.empty()) return update(*events, *notes);
  }
  return not_found();
}

HttpResponse Dashboard::update(std::uint64_t event_cursor, std::uint64_t note_cursor) const {
  std::unique_lock lock{mutex_};
  const History::Page page = history_.read(event_cursor, kEventsPerUpdate);
  const std::uint64_t unread = std::min(notes_made_ - std::min(note_cursor, notes_made_), notes_.size());
  const std::vector<Note> notes(notes_.end() - static_cast<std::ptrdiff_t>(unread), notes_.end());
  const std::string status =
      fmt::format(R"("next_note":{},"now":{},"demo":{})", notes_made_, now().count(), demo_);
  lock.unlock();  // The slow part must not hold up the monitor.

  return {.body = fmt::format(R"({{{},"controls":{},"recording":{},"next":{},"more":{},"reset":{},)"
                              R"("notes":{},"digest":{},"finished":{},"events":{}}})",
                              status, options_.command != nullptr, json_string(options_.recording), page.next,
                              page.more, page.reset, json_array(notes, note_json),
                              json_array(page.digest, to_json), json_array(page.finished, finished_json),
                              json_array(page.events, to_json)),
          .type = "application/json"};
}

}  // namespace troupe::detail
