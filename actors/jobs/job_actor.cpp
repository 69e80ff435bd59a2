// The actor that runs one action: its preparations, its rounds, and the continuations between them.
#include <troupe/actors/engine.hpp>
#include <troupe/actors/jobs/action.hpp>
#include <troupe/actors/jobs/update_ledger.hpp>
#include <troupe/actors/node_actor.hpp>
#include <troupe/actors/scheduler/scheduler_actor.hpp>
#include <troupe/actors/shared_variables.hpp>
#include <troupe/actors/worker/task.hpp>
#include <troupe/messages/error.hpp>

#include <fmt/core.h>

#include <numeric>

namespace troupe::detail {
namespace {

struct JobSpec {
  std::shared_ptr<Engine> engine;
  std::shared_ptr<JobState> state;
  std::string name;
  int priority;
  std::optional<Time> deadline;
  bool on_waiting_thread;
  std::function<void(Action&)> begin;
};

class JobActor final : public NodeActor, Action {
 public:
  JobActor(std::shared_ptr<Node> node, const Address& self, JobSpec spec)
      : NodeActor{std::move(node), self}, spec_{std::move(spec)} {}
  ~JobActor() override {
    if (!ended_) spec_.state->finish(nullptr, std::make_exception_ptr(Cancelled{"the context has ended"}));
  }

  void start() override {
    announce(event::JobStarted{id(), spec_.name});
    if (spec_.state->cancel_requested()) cancellation_ = "was cancelled";
    if (spec_.deadline && !await_deadline()) cancellation_ = "timed out";
    proceed([this] { std::exchange(spec_.begin, nullptr)(*this); });
  }

 private:
  JobId id() const { return self().id; }

  void handle(Incoming in, const Message& message) override {
    if (message.from.node != kDriver) unexpected(in);
    if (in.isRoundEnded()) return round_ended(*attached<order::EndRound>(in, message));
    if (in.isPrepared()) return proceed([this] { std::exchange(resume_, nullptr)(); });
    if (in.isTick() && await_deadline()) return;
    if (cancellation_.empty()) cancellation_ = in.isTick() ? "timed out" : to_string(in.getCancelJob());
    if (round_ == 0) return proceed([] {});
    send(kScheduler, [this](Outgoing out) { out.setAbandon(round_); });
  }

  // False once it has passed. A timer cannot be taken back, so it is set in short hops: otherwise each quick
  // job with a long timeout would leave one behind.
  bool await_deadline() {
    constexpr Duration kLongestHop = std::chrono::milliseconds{250};
    const Duration left = *spec_.deadline - runtime().now();
    if (left <= Duration{}) return false;
    tick_after(std::min(left, kLongestHop));
    return true;
  }

  // Runs a continuation, and ends the job if that has settled it.
  template <class F>
  void proceed(F continuation) {
    std::exception_ptr error;
    try {
      if (cancellation_.empty()) continuation();
      if (cancellation_.empty() && !finished_) return;
    } catch (const Error&) {
      error = std::current_exception();
    } catch (const std::exception& other) {
      error = std::make_exception_ptr(
          JobError{fmt::format("{} failed in the driver: {}", spec_.name, other.what())});
    } catch (...) {
      error = std::make_exception_ptr(JobError{fmt::format("{} failed in the driver", spec_.name)});
    }
    // A closing context refuses a continuation's calls before its cancellation arrives.
    if (error && !spec_.engine->is_open()) cancellation_ = "was cancelled";
    if (!cancellation_.empty()) error = std::make_exception_ptr(Cancelled{spec_.name + ' ' + cancellation_});
    end(error);
  }

  void finish(std::shared_ptr<void> value) override {
    value_ = std::move(value);
    finished_ = true;
  }

  void prepare(const LineagePtr& node, std::function<void()> then) override {
    with_prepared(node, [then = std::move(then)](std::vector<LineagePtr>& /*nodes*/,
                                                 std::unique_lock<std::mutex>& lock) {
      lock.unlock();
      then();
    });
  }

  void run(Round round, Then then) override {
    const LineagePtr root = round.root;
    with_prepared(root, [this, round = std::move(round), then = std::move(then)](
                            std::vector<LineagePtr>& nodes, std::unique_lock<std::mutex>& lock) mutable {
      std::shared_ptr<Plan> plan = make_plan(nodes);
      lock.unlock();
      nodes_ = std::move(nodes);
      then_ = std::move(then);
      submit(round, std::move(plan));
    });
  }

  using Prepared = std::function<void(std::vector<LineagePtr>& nodes, std::unique_lock<std::mutex>& lock)>;

  // Runs the preparations that `root` needs, inputs first. One that another job is running is waited for.
  void with_prepared(const LineagePtr& root, Prepared then) {
    auto lock = root->lock_surveyed();
    std::vector<LineagePtr> nodes = resolve(root);
    const auto found = std::ranges::find_if(nodes, [this](const LineagePtr& node) {
      return !node->preparations.empty() && node->preparing_job != id();
    });
    if (found == nodes.end()) return then(nodes, lock);

    const LineagePtr& node = *found;
    std::function<void()> again = [this, root, then = std::move(then)] { with_prepared(root, then); };
    if (node->preparing_job != 0) {
      node->waiting_jobs.push_back(id());
      resume_ = std::move(again);
      return;
    }
    node->preparing_job = id();
    preparing_.push_back(node);
    const Preparation preparation = node->preparations.front();
    lock.unlock();
    preparation(*this, node, [this, again = std::move(again)] {
      stop_preparing(true);
      again();
    });
  }

  void stop_preparing(bool done) {
    const LineagePtr node = std::move(preparing_.back());
    preparing_.pop_back();
    const std::lock_guard lock{spec_.engine->lineage_mutex()};
    if (done) node->preparations.erase(node->preparations.begin());
    node->preparing_job = 0;
    for (const JobId waiter : std::exchange(node->waiting_jobs, {}))
      send({kDriver, Role::job, waiter}, [](Outgoing out) { out.setPrepared(); });
  }

  void submit(Round& round, std::shared_ptr<Plan> plan) {
    if (!round.partitions) {
      round.partitions.emplace(plan->steps.back().partitions);
      std::iota(round.partitions->begin(), round.partitions->end(), 0);
    }
    if (spec_.on_waiting_thread && preparing_.empty())
      plan->host = [state = spec_.state](const std::function<void()>& work) { state->run_on_waiter(work); };
    round_ = plan->id;
    counts_ = round.counts;
    send(
        kScheduler, [](Outgoing out) { out.setSubmit(); }, {},
        std::make_shared<Submission>(
            Submission{{id(), std::move(plan), std::move(*round.partitions), spec_.priority}, spec_.state}));
  }

  void round_ended(order::EndRound& ended) {
    round_ = 0;
    if (!ended.updates.empty()) {
      const std::lock_guard lock{spec_.engine->lineage_mutex()};
      ledger_.add(ended.updates, nodes_, counts_);
    }
    if (cancellation_.empty() && spec_.state->cancel_requested()) cancellation_ = "was cancelled";
    proceed([&] {
      const std::vector<LineagePtr> nodes = std::exchange(nodes_, {});
      if (ended.outcome != Outcome::succeeded) throw JobError{ended.error};
      std::vector<Block> results = std::move(ended.results);
      std::exchange(then_, nullptr)(results);
    });
  }

  void end(const std::exception_ptr& error) {
    ended_ = true;
    stop();
    while (!preparing_.empty()) stop_preparing(false);
    spec_.begin = nullptr;
    then_ = nullptr;
    resume_ = nullptr;
    nodes_.clear();
    for (const auto& [accumulator, values] : ledger_.take()) add_to_accumulator(node(), accumulator, values);

    event::JobEnded ended{id(), Outcome::succeeded, {}};
    try {
      if (error) std::rethrow_exception(error);
    } catch (const std::exception& cause) {
      ended = {id(), cancellation_.empty() ? Outcome::failed : Outcome::cancelled, cause.what()};
    }
    announce(std::move(ended));
    // The progress bar is wiped before the program can print its result.
    if (node().config.progress.value_or(false)) spec_.engine->events().flush();
    spec_.engine->end_job(id());
    spec_.state->finish(std::move(value_), error);
  }

  void announce(decltype(Event::what) what) {
    Event event{runtime().now(), std::move(what)};
    spec_.state->record(event);
    spec_.engine->events().append(std::move(event));
  }

  JobSpec spec_;
  std::string cancellation_;
  bool finished_ = false;
  bool ended_ = false;
  std::shared_ptr<void> value_;

  std::vector<LineagePtr> preparing_;
  std::function<void()> resume_;

  RoundId round_ = 0;
  std::vector<LineagePtr> nodes_;  // Kept, so that no block of the running round is freed.
  bool counts_ = true;
  Then then_;
  UpdateLedger ledger_;
};

}  // namespace

std::shared_ptr<JobState> start_job(const std::shared_ptr<Engine>& engine, Call call, JobOptions options,
                                    std::function<void(Action&)> begin, bool on_waiting_thread) {
  if (running.task != nullptr) {
    throw Fatal{
        fmt::format("the action {} was called inside a task; only the driver can run jobs, so join or "
                    "broadcast the other data instead",
                    call.name)};
  }
  auto state = std::make_shared<JobState>();
  const Address address{kDriver, Role::job, engine->begin_job(state)};
  if (options.name.empty())
    options.name = fmt::format("{} at {}:{}", call.name, call.site.file, call.site.line);
  std::optional<Time> deadline;
  if (options.timeout)
    deadline = engine->node().runtime->now() + std::chrono::ceil<Duration>(*options.timeout);
  spawn<JobActor>(engine->shared_node(), address,
                  JobSpec{engine, state, std::move(options.name), options.priority, deadline,
                          on_waiting_thread, std::move(begin)});
  return state;
}

}  // namespace troupe::detail
