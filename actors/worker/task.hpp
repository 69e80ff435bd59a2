// One attempt at one partition, as its operators see it. Only the thread that runs it may use it.
//
// Any exception that leaves a step fails the attempt, even if a function further on catches it: the step's
// cursor would otherwise carry on with records missing.
#pragma once

#include <troupe/actors/events.hpp>
#include <troupe/actors/plan.hpp>
#include <troupe/actors/worker/cached_records.hpp>
#include <troupe/actors/worker/tally.hpp>
#include <troupe/shuffle/piece_reader.hpp>

namespace troupe::detail {

// One evaluation of one partition of one step. Accumulators count by it.
struct Visit {
  const Step* step = nullptr;
  PartitionIndex partition = 0;
  BlockName feeds;  // The map output or cached block that it helps to make, if any.
  bool exhausted = false;
  std::vector<std::pair<DataId, std::unique_ptr<Tally>>> tallies;
};

// What this thread is running, with short cuts that make shared variables cheap in a hot loop.
struct Running {
  static constexpr std::size_t kShortCuts = 8;
  struct ShortCut {
    DataId id;
    void* target;
  };

  Task* task;
  Visit* visit;
  bool has_tallies;
  std::uint64_t broadcast_epoch;  // The short cuts to broadcasts are void once any has been destroyed.
  ShortCut tallies[kShortCuts];
  ShortCut broadcasts[kShortCuts];
};
extern thread_local constinit Running running __attribute__((tls_model("initial-exec")));

class Task : public Workspace {
 public:
  using Workspace::Workspace;
  virtual ~Task() = default;

  // Opens a partition of a step that makes records, from the cache if it is there.
  template <class T>
  CursorPtr<T> open(const Step& step, PartitionIndex partition);
  // For a keeper: computes the partition that is to be cached.
  template <class T>
  CursorPtr<T> compute(const Step& step, PartitionIndex partition);

  // One partition of an exchange, with buckets counted from its first slice.
  virtual PieceReader read_exchange(const Step& exchange, PartitionIndex partition) = 0;
  // One bucket of what the driver stored for a step.
  virtual PieceReader read_from_driver(const Step& step, Bucket bucket) = 0;

  // Finds a cached partition here or on another worker. If there is none, the caller must compute it, and
  // other tasks of this process that want it wait until keep() has been called, with or without records.
  virtual CachedPartition find_cached(const Step& step, PartitionIndex partition) = 0;
  virtual void keep(const Step& step, PartitionIndex partition, std::optional<KeptPartition> records) = 0;

  // The value of a broadcast, or an accumulator's merge function. It is valid until the task ends.
  virtual const void* shared_value(DataId id, ValueDecoder decoder) = 0;

  // Throws Fatal if a result of this size would be too much for the driver.
  virtual void check_result_size(std::size_t bytes) const = 0;

  virtual TaskId id() const = 0;
  virtual PartitionIndex partition() const = 0;
  virtual int attempt() const = 0;

  TaskMetrics metrics;
  std::string input_file;  // A source sets it, for this_task() and for error messages.

 protected:
  // Calls fn as part of a visit.
  template <class F>
  decltype(auto) within(Visit& visit, F&& fn) {
    const Entered entered{visit};
    try {
      stop_if_cancelled();
      return fn();
    } catch (...) {
      blame(*visit.step);
      throw;
    }
  }
  std::unique_ptr<Product> make(const Operator* op, Visit& visit);

  virtual Visit& begin_visit(const Step& step, PartitionIndex partition, bool feeds_own_block) = 0;
  // Notes the current exception, if it is the first.
  virtual void blame(const Step& step) noexcept = 0;

  bool failed_ = false;
  const Step* counted_step_ = nullptr;  // The one whose records are metrics.rows.

 private:
  class Entered {
   public:
    explicit Entered(Visit& visit) : outer_{running.visit} { switch_to(&visit); }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered() { switch_to(outer_); }

   private:
    static void switch_to(Visit* visit) {
      running.visit = visit;
      if (!std::exchange(running.has_tallies, false)) return;
      for (Running::ShortCut& cut : running.tallies) cut.id = 0;
    }
    Visit* outer_;
  };

  template <class T>
  class StepCursor final : public Cursor<T> {
   public:
    StepCursor(Task& task, const Operator* op, Visit& visit, bool counted)
        : task_{task},
          visit_{visit},
          counted_{counted},
          inner_{product_as<Cursor<T>>(task.make(op, visit))} {}

    Batch<T> next(std::size_t wanted) override {
      if (visit_.exhausted || task_.failed_) return {};
      const Batch<T> batch = task_.within(visit_, [&] { return inner_->next(wanted); });
      visit_.exhausted = batch.empty();
      if (counted_) task_.metrics.rows += batch.size;
      return batch;
    }

   private:
    Task& task_;
    Visit& visit_;
    bool counted_;
    CursorPtr<T> inner_;
  };
};

template <class T>
CursorPtr<T> Task::open(const Step& step, PartitionIndex partition) {
  const Operator* op = (step.persisted() ? step.code.keeper : step.code.op).get();
  return std::make_unique<StepCursor<T>>(*this, op, begin_visit(step, partition, false),
                                         &step == counted_step_);
}

template <class T>
CursorPtr<T> Task::compute(const Step& step, PartitionIndex partition) {
  return std::make_unique<StepCursor<T>>(*this, step.code.op.get(), begin_visit(step, partition, true),
                                         false);
}

}  // namespace troupe::detail
