// A kernel is a lambda with no captures that makes one partition: `(Opening at, const Values&...)`.
// make_code() pairs it with its values, such as the user's function, as an operator that can be sent
// anywhere. A placer's kernel takes its prepared Block in the place of the Opening.
#pragma once

#include <troupe/actors/jobs/lineage.hpp>
#include <troupe/actors/worker/task.hpp>
#include <troupe/operators/core/function.hpp>

namespace troupe::detail {

// The partition that a kernel is asked for. All of it outlives whatever the kernel returns, as do the values.
struct Opening {
  const Step& step;
  PartitionIndex partition;
  Task& task;

  // The same partition of an input.
  template <class T>
  CursorPtr<T> input(std::size_t index = 0) const {
    return task.open<T>(*step.inputs[index], partition);
  }
};

template <class Kernel, class... Values>
class KernelOperator final : public Operator {
 public:
  explicit KernelOperator(Values... values) : values_{std::move(values)...} {}

  std::unique_ptr<Product> open(const Step& step, PartitionIndex partition, Task& task) const override {
    if constexpr (kIsPlacer)
      return make_placer(step.code.prepared);
    else
      return run(Opening{step, partition, task});
  }
  std::unique_ptr<Product> make_placer([[maybe_unused]] const Block& prepared) const override {
    if constexpr (kIsPlacer)
      return run(prepared);
    else
      return nullptr;
  }
  Factory encode(Writer& out) const override {
    std::apply([&](const Values&... values) { (troupe::encode(values, out), ...); }, values_);
    return &decode;
  }

 private:
  static constexpr bool kIsPlacer = std::is_invocable_v<Kernel, const Block&, const Values&...>;

  template <class First>
  std::unique_ptr<Product> run(const First& first) const {
    return std::apply([&](const Values&... values) { return Kernel{}(first, values...); }, values_);
  }

  static std::shared_ptr<const Operator> decode([[maybe_unused]] Reader& in) {
    // Braces evaluate from left to right, which make_shared's arguments need not.
    return std::shared_ptr<const Operator>{
        static_cast<Operator*>(new KernelOperator{troupe::decode<Values>(in)...})};
  }

  std::tuple<Values...> values_;
};

template <class Kernel, class... Values>
Code make_code(Kernel /*kernel*/, Values... values) {
  static_assert(std::is_empty_v<Kernel>,
                "a kernel gets its values as arguments, since captures would not reach a worker");
  return {std::shared_ptr<const Operator>{
              static_cast<Operator*>(new KernelOperator<Kernel, Values...>{std::move(values)...})},
          (Needs{} | ... | needs_of<Values>)};
}

// A value for a kernel that says only that it has side effects.
struct SideEffects {
  static constexpr Needs kNeeds{.one_copy = true};
  void encode(Writer& /*out*/) const {}
  static SideEffects decode(Reader& /*in*/) { return {}; }
};

}  // namespace troupe::detail
