// What the recovery tests share. Each test makes its own Context, inside a Scene.
//
// Accumulators hide repeated work on purpose, so tasks leave notes in the scene's folder instead. Every
// process sees those, so a task can also wait there for a word from its test.
#pragma once

#include "../files/folder.hpp"
#include "../support/waiting.hpp"

#include <troupe/troupe.hpp>

#include <numeric>
#include <set>

namespace troupe::test {

using namespace std::chrono_literals;

// The tests keep to a few types of record and of function, since each new one takes long to compile.
using Number = std::int64_t;
using Numbers = std::vector<Number>;
using NumberPair = std::pair<Number, Number>;
using Step = Number (*)(Number);

inline constexpr std::size_t kMiB = 1 << 20;
// For the tests that wait for a worker to be given up. A loaded machine must not come near it.
inline constexpr auto kShortTimeout = 4s;

void note(const std::string& topic);
// The process of each note on the topic, in order.
std::vector<int> notes(const std::string& topic);
void await_note(const std::string& topic);

// Passes a number on, and notes "computed". It owns up to that side effect, so that a task which a loaded
// machine holds up gets no speculative copy, and the notes can be counted.
struct Computed {
  static constexpr detail::Needs kNeeds{.one_copy = true};
  Number operator()(Number x) const;
  void encode(Writer& /*out*/) const {}
  static Computed decode(Reader& /*in*/) { return {}; }
};
inline constexpr Computed computed;

// Passes a number on. The first attempt at a 0 notes "held", and waits for "go".
Number held_at_zero(Number x);

// Passes its numbers on, and counts them.
struct Count {
  Number operator()(Number x) const {
    total.add(1);
    return x;
  }
  Accumulator<Number> total;
};

Numbers first_numbers(Number count);
Numbers sorted(Numbers numbers);
bool contains(const std::string& text, std::string_view part);

// A figure from a file of /proc/PID, such as "VmHWM:" in "status".
std::size_t process_figure(int pid, const std::string& file, const std::string& label);
std::set<int> worker_pids(const Context& ctx);
int worker_with_pid(const Context& ctx, int pid);

// Lets a paused job finish `count` more tasks, one at a time.
template <class R>
void run_tasks(const Context& ctx, const Job<R>& job, int count) {
  for (int i = 0; i < count; ++i) {
    const std::int64_t finished = job.progress().finished_tasks;
    ctx.faults().step();
    REQUIRE(eventually([&] { return job.progress().finished_tasks > finished; }));
  }
}

// Returns once all slots have run a task at the same time, so that no cancelled attempt is left in any.
void await_free_slots(const Context& ctx);

// Tasks that were launched again, for any reason.
std::int64_t repeated_tasks(const JobReport& report);

// A process that the test started. It is killed if it outlives the test.
class Child {
 public:
  explicit Child(Strings command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }
  void signal(int number) const;  // Waits for a SIGSTOP to take effect.
  int wait();                     // Its exit status, or 128 and the signal that ended it.
  std::string output() const { return folder_.read("output"); }

 private:
  TempFolder folder_;
  int pid_ = 0;
  std::optional<int> status_;
};

// Runs a command, which must succeed.
void run(Strings command);
// The path of a program that was built beside this one, or of this one.
std::string program(const std::string& name = "");

struct Scene {
  Scene();
  ~Scene();

  // Adds the scene's spill folder and log, and one slot for each process unless more are asked for.
  Config settings(Config config) const;
  bool logged(std::string_view words) const { return contains(folder.read("log"), words); }
  std::vector<std::filesystem::path> spill_files() const;

  // Makes credentials, and returns their folder.
  std::string keygen(const std::string& name = "keys") const;
  // The command of a worker with one slot.
  Strings join_command(const std::string& address, const std::string& keys = "keys") const;

  TempFolder folder;
};

}  // namespace troupe::test
