// The web dashboard: an observer that serves the page, its events, /metrics and the fault controls.
//
// The page polls with a cursor, so nothing is queued for any client, and events become JSON only when asked
// for, on the server's thread. Every member is thread-safe.
#pragma once

#include <troupe/actors/events.hpp>
#include <troupe/dashboard/history.hpp>
#include <troupe/dashboard/http_server.hpp>
#include <troupe/dashboard/metrics.hpp>
#include <troupe/dashboard/narrator.hpp>

#include <deque>
#include <functional>
#include <mutex>
#include <string>

namespace troupe::detail {

struct DashboardOptions {
  int port = 0;
  // Carries out a typed command, or throws. Unset, the controls are off. Each call has a thread of its own
  // that is never joined, so the function must own what it uses.
  std::function<void(std::string_view)> command{};
  std::function<void(const Note&)> on_note{};  // Must not wait, or call the dashboard.
  std::string recording{};                     // The log's name, when the events are not live.
  std::size_t history_bytes = History::kDefaultBytes;
};

class Dashboard final : public Observer {
 public:
  explicit Dashboard(DashboardOptions options);

  std::string url() const;  // With the token.
  void observe(std::span<const Event> events) override;

  // For the demo: a sentence of its own, and the JSON object that describes it to the page.
  void say(Tone tone, std::string text);
  void show_demo(std::string json);

 private:
  using Clock = std::chrono::steady_clock;

  std::future<HttpResponse> respond(const HttpRequest& request) const;
  std::optional<HttpResponse> refusal(const HttpRequest& request) const;
  HttpResponse get(std::string_view path) const;
  HttpResponse update(std::uint64_t event_cursor, std::uint64_t note_cursor) const;
  void add_note(Note note);
  std::chrono::microseconds now() const;

  const DashboardOptions options_;
  const std::string token_;

  mutable std::mutex mutex_;
  History history_;
  Metrics metrics_;
  Narrator narrator_;
  std::deque<Note> notes_;
  std::uint64_t notes_made_ = 0;
  std::string demo_ = "null";
  Clock::time_point origin_ = Clock::now();  // When the events' clock read zero.

  HttpServer server_;  // Last, so that its thread ends first.
};

}  // namespace troupe::detail
