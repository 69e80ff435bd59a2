// Where broadcasts and accumulators come from: a Context, or a Scope that destroys them when it ends.
#pragma once

#include <troupe/operators/accumulator.hpp>

namespace troupe {
namespace detail {

// `Owner` has engine(), and adopt(id), which is told of each new variable.
template <class Owner>
class SharedVariableMaker {
  template <class T>
  using Stored = Owned<RecordOf<T>>;

 public:
  template <std::move_constructible T>
  Broadcast<Stored<T>> broadcast(T value) const {
    return adopted(make_broadcast(owner().engine(), convert<Stored<T>>(std::move(value))));
  }

  // Merges with +.
  template <std::copyable T>
  auto accumulator(T zero, std::string name = "") const {
    constexpr bool adds = requires(Stored<T> total) { total + total; };
    static_assert(adds, "troupe: this type has no +, so pass the accumulator a merge function.");
    if constexpr (adds) return accumulator(std::move(zero), std::plus<>{}, std::move(name));
  }
  // `merge` is associative, and is `T(T, const T&)` or `void(T&, const T&)`.
  template <std::copyable T, std::move_constructible F>
    requires(!std::convertible_to<F, std::string_view>)
  Accumulator<Stored<T>> accumulator(T zero, F merge, std::string name = "") const {
    static_cast<void>(require_reducer<F, Stored<T>>());
    return adopted(make_accumulator(owner().engine(), convert<Stored<T>>(std::move(zero)),
                                    portable(std::move(merge)), std::move(name)));
  }

 private:
  const Owner& owner() const { return static_cast<const Owner&>(*this); }
  template <class Handle>
  Handle adopted(Handle handle) const {
    owner().adopt(handle.id());
    return handle;
  }
};

}  // namespace detail

// For the variables of one request or one iteration. Thread-safe.
class Scope : public detail::SharedVariableMaker<Scope> {
 public:
  explicit Scope(std::shared_ptr<detail::Engine> engine) : engine_{std::move(engine)} {}
  const std::shared_ptr<detail::Engine>& engine() const { return engine_; }

 private:
  friend SharedVariableMaker;

  struct Made {
    ~Made() {
      for (const detail::DataId id : ids) detail::destroy_if_alive(id);
    }
    std::mutex mutex;
    std::vector<detail::DataId> ids;
  };

  void adopt(detail::DataId id) const {
    const std::lock_guard lock{made_->mutex};
    made_->ids.push_back(id);
  }

  std::shared_ptr<detail::Engine> engine_;
  std::unique_ptr<Made> made_ = std::make_unique<Made>();
};

}  // namespace troupe
