// A running action. Copies share it, any thread may use them, and destroying them neither waits nor cancels.
#pragma once

#include <troupe/actors/jobs/job_state.hpp>

#include <concepts>

namespace troupe {

template <class R>
class Job {
 public:
  using Value = R;
  explicit Job(std::shared_ptr<detail::JobState> state) : state_{std::move(state)} {}

  // Waits for the result. Throws what the blocking action would, or Cancelled.
  R get() const {
    [[maybe_unused]] const std::shared_ptr<void>& value = state_->get();
    if constexpr (!std::is_void_v<R>) return *static_cast<const R*>(value.get());
  }
  // The same, without a copy of the result.
  void wait() const { state_->get(); }
  bool ready() const { return state_->ready(); }
  // Says whether the job has ended.
  template <class Rep, class Period>
  bool wait_for(std::chrono::duration<Rep, Period> limit) const {
    constexpr std::chrono::duration<double> kLongest = std::chrono::hours{24 * 365 * 100};
    return state_->wait_for(std::chrono::duration_cast<std::chrono::nanoseconds>(
        std::min<std::chrono::duration<double>>(limit, kLongest)));
  }

  // Calls fn(job) once, however the job ends: at once if it has, and else on a thread of the context's, which
  // it should not hold for long.
  template <std::invocable<Job&> F>
  const Job& on_done(F fn) const {
    state_->on_done([job = *this, fn = std::make_shared<F>(std::move(fn))]() mutable { (*fn)(job); });
    return *this;
  }
  // Returns at once. A job that has already ended keeps its result.
  void cancel() const { state_->cancel(); }

  JobProgress progress() const { return state_->progress(); }
  JobReport report() const { return state_->report(); }

 private:
  std::shared_ptr<detail::JobState> state_;
};

}  // namespace troupe
