// What the families of operators are written with. Each family is a base class of Rdd<T>, in a file of its
// own.
#pragma once

#include <troupe/actors/jobs/action.hpp>
#include <troupe/messages/error.hpp>
#include <troupe/operators/core/kernel.hpp>
#include <troupe/operators/core/resolvers.hpp>
#include <troupe/operators/core/signatures.hpp>
#include <troupe/operators/job.hpp>

namespace troupe {

template <class T>
class Rdd;

namespace detail {

template <class T>
concept Pair = is_instance<T, std::pair>;

// A value that takes no space, for keyed operators that need only the keys.
using Nothing = std::monostate;

template <class Made>
struct RecordsOf;
template <class U>
struct RecordsOf<CursorPtr<U>> {
  using Type = U;
};

// An RDD whose kernel returns a CursorPtr. Its record type is that cursor's.
template <class Kernel, class... Values>
auto make_rdd(std::shared_ptr<Engine> engine, Call call, std::vector<LineagePtr> inputs, Resolver resolver,
              Kernel kernel, Values... values) {
  using U = typename RecordsOf<std::invoke_result_t<Kernel, Opening, const Values&...>>::Type;
  return Rdd<U>{Lineage::make(std::move(engine), call, make_code(kernel, std::move(values)...),
                              std::move(inputs), std::move(resolver))};
}

// The same, over one input.
template <class Kernel, class... Values>
auto derive(const LineagePtr& input, Call call, Resolver resolver, Kernel kernel, Values... values) {
  return make_rdd(input->engine(), call, {input}, std::move(resolver), kernel, std::move(values)...);
}

// The root of a round. Its kernel returns any value with a codec, which the driver reads with from_block(),
// or a Block, which it gets as it is.
template <class Kernel, class... Values>
LineagePtr make_result(const LineagePtr& input, Call call, Kernel /*kernel*/, Values... values) {
  const auto encoding = [](Opening at, const Values&... arguments) {
    auto value = Kernel{}(at, arguments...);
    if constexpr (std::same_as<decltype(value), Block>)
      return std::make_unique<Result>(std::move(value));
    else
      return std::make_unique<Result>(to_block(value));
  };
  return Lineage::make(input->engine(), call, make_code(encoding, std::move(values)...), {input}, like_input,
                       StepKind::result);
}

// Calls fn(batch) on all of a kernel's input, in portions short enough that a slow function can be cancelled.
template <class T, class F>
void drain_paced(Opening at, F&& fn) {
  Input<T> input{at.input<T>()};
  for (Batch<T> batch; !(batch = input.take(kBatchRecords)).empty(); at.task.stop_if_cancelled()) fn(batch);
}

// For an action that has no answer without a record.
[[noreturn]] void refuse_empty(Call call);

template <class R>
void finish(Action& action, R value) {
  action.finish(std::make_shared<R>(std::move(value)));
}

// The base of each family of transformations.
template <class T, class Family>
class Transformations {
 protected:
  const Rdd<T>& self() const { return static_cast<const Rdd<T>&>(static_cast<const Family&>(*this)); }
  const LineagePtr& lineage() const { return self().node(); }
};

// The base of each family of actions. `Self` is Rdd<T>, whose actions wait and return their result, or
// AsyncRdd<T>, whose actions return a Job.
template <class T, class Self, class Family>
class Actions {
 protected:
  const Self& self() const { return static_cast<const Self&>(static_cast<const Family&>(*this)); }
  const LineagePtr& lineage() const { return self().node(); }
  Rdd<T> rdd() const { return Rdd<T>{lineage()}; }

  // An action of any number of rounds. `begin` runs on the job's actor, and must lead to finish() with an R.
  template <class R>
  auto launch(Call call, std::function<void(Action&)> begin) const {
    return Self::template deliver<R>(
        start_job(lineage()->engine(), call, self().job_options(), std::move(begin)));
  }

  // An action of one round over all the partitions of `root`. merge(std::vector<Block>&) gives its result.
  template <class Merge>
  auto gather(Call call, LineagePtr root, Merge merge) const {
    using R = std::invoke_result_t<Merge&, std::vector<Block>&>;
    return launch<R>(call, [root = std::move(root), merge = std::move(merge)](Action& action) {
      action.run({root}, [&action, merge = merge](std::vector<Block>& results) mutable {
        if constexpr (std::is_void_v<R>) {
          merge(results);
          action.finish(nullptr);
        } else {
          finish(action, merge(results));
        }
      });
    });
  }
};

}  // namespace detail
}  // namespace troupe
