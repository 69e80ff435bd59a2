// What the demo can run. Each program runs twice: as a rehearsal at full speed with no workers and no faults,
// and then as the performance that is watched. The two results must be the same bytes.
#pragma once

#include <troupe/dashboard/dashboard.hpp>
#include <troupe/troupe.hpp>

#include <span>
#include <stop_token>

namespace demo {

// A program's surroundings. In a rehearsal, the members that tell or break things do nothing.
struct Show {
  const troupe::Context& context;
  troupe::detail::Dashboard* audience = nullptr;  // Null in a rehearsal.
  double pace = 0;
  std::string name{};
  std::stop_token stop{};

  // Tells one step of a lesson, and leaves time to read it.
  void explain(std::string text) const;
  void kill_a_worker() const;
  // Slows a worker until the result is destroyed.
  [[nodiscard]] std::shared_ptr<void> slow_a_worker() const;

  // Throws Cancelled once another program is chosen.
  template <class T>
  auto collect(const troupe::Rdd<T>& rdd) const {
    const auto job = rdd.async({.name = name}).collect();
    const std::stop_callback cancel{stop, [&job] { job.cancel(); }};
    return job.get();
  }
};

struct Result {
  std::size_t records;
  std::string text;  // All of them, in order, with every digit.
};

struct Program {
  std::string_view name;
  std::string_view title;
  bool is_lesson;
  Result (*run)(const Show&);
};

std::span<const Program> programs();

}  // namespace demo
