// Accumulator<T>: a total that tasks add to and the driver reads. docs/memory.md says exactly what counts.
#pragma once

#include <troupe/operators/broadcast.hpp>

namespace troupe {
namespace detail {

// An accumulator's merge function, with its type erased. It travels as its decoder's address and its bytes.
template <class T>
class Merger {
 public:
  static constexpr Needs kNeeds{};

  template <class F>
  explicit Merger(F fn)
      : erased_{std::make_shared<const Typed<F>>(std::move(fn))},
        is_plus_{std::same_as<F, Plain<std::plus<>>>} {}

  void operator()(T& total, const T& more) const { erased_->merge(total, more); }
  bool is_plus() const { return is_plus_; }

  void encode(Writer& out) const { erased_->encode(out); }
  static Merger decode(Reader& in) {
    return reinterpret_cast<Merger (*)(Reader&)>(read_code_address(in))(in);
  }

 private:
  struct Erased {
    virtual ~Erased() = default;
    virtual void merge(T& total, const T& more) const = 0;
    virtual void encode(Writer& out) const = 0;
  };
  template <class F>
  struct Typed final : Erased {
    explicit Typed(F function) : fn{std::move(function)} {}
    void merge(T& total, const T& more) const override {
      F own = fn;
      fold_step(own, total, more);
    }
    void encode(Writer& out) const override {
      write_code_address(reinterpret_cast<const void*>(+[](Reader& in) { return Merger{F::decode(in)}; }),
                         out);
      fn.encode(out);
    }
    F fn;
  };

  std::shared_ptr<const Erased> erased_;
  bool is_plus_;
};

// It starts from the first value, so the zero counts once, in the driver.
template <class T>
class TypedTally final : public Tally {
 public:
  TypedTally(const Merger<T>& merger, const T& first)
      : merger_{merger}, is_plus_{merger.is_plus()}, total_{first} {}

  void add(const T& more) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (is_plus_) [[likely]]
        return static_cast<void>(total_ = static_cast<T>(total_ + more));
    }
    merger_(total_, more);
  }
  Block encode() const override { return to_block(total_); }

 private:
  const Merger<T>& merger_;
  bool is_plus_;
  T total_;
};

template <class T>
class TypedTotal final : public AccumulatorTotal {
 public:
  TypedTotal(T zero, Merger<T> merger) : zero_{std::move(zero)}, total_{zero_}, merger_{std::move(merger)} {}

  void merge(std::string_view encoded) override {
    Reader in{encoded};
    merger_(total_, decode<T>(in));
  }
  void reset() override { total_ = zero_; }
  Block encode() const override { return to_block(total_); }
  std::string text() const override {
    if constexpr (std::is_arithmetic_v<T>)
      return std::to_string(total_);
    else if constexpr (requires { total_.size(); })
      return std::to_string(total_.size()) + " elements";
    else
      return std::to_string(encode().size()) + " bytes";
  }

 private:
  const T zero_;
  T total_;
  Merger<T> merger_;
};

}  // namespace detail

// A plain id, so a function may capture it by value.
template <class T>
class Accumulator {
 public:
  constexpr Accumulator() = default;
  constexpr explicit Accumulator(std::uint64_t id) : id_{id} {}

  void add(const T& more) const {
    const detail::Running::ShortCut& cut = detail::running.tallies[id_ % detail::Running::kShortCuts];
    if (cut.id != id_) [[unlikely]]
      return add_slowly(more);
    static_cast<detail::TypedTally<T>*>(cut.target)->add(more);
  }

  // These are for the driver.
  T value() const { return detail::from_block<T>(detail::read_accumulator(id_)); }
  void reset() const { detail::reset_accumulator(id_); }
  void destroy() const { detail::destroy_shared_variable(id_); }
  constexpr std::uint64_t id() const { return id_; }

 private:
  [[gnu::noinline]] void add_slowly(T more) const {
    using namespace detail;
    if (running.visit == nullptr) return add_from_driver(id_, to_block(more));
    auto& tallies = running.visit->tallies;
    auto tally = std::find_if(tallies.begin(), tallies.end(),
                              [this](const auto& entry) { return entry.first == id_; });
    if (tally == tallies.end()) {
      tally =
          tallies.emplace(tally, id_, std::make_unique<TypedTally<T>>(shared_value<Merger<T>>(id_), more));
    } else {
      static_cast<TypedTally<T>&>(*tally->second).add(more);
    }
    running.tallies[id_ % Running::kShortCuts] = {id_, static_cast<TypedTally<T>*>(tally->second.get())};
    running.has_tallies = true;
  }

  std::uint64_t id_ = ~std::uint64_t{0};
};

template <class T>
struct Codec<Accumulator<T>> : detail::IdCodec<Accumulator<T>> {};

namespace detail {

template <class T, class F>
Accumulator<T> make_accumulator(const std::shared_ptr<Engine>& engine, T zero, F merge, std::string name) {
  static_cast<void>(require_codec<T>());
  static_assert(!F::kNeeds.driver,
                "troupe: an accumulator's merge function runs on the workers too, so it cannot be local.");
  const Merger<T> merger{std::move(merge)};
  const DataId id = make_broadcast(engine, merger).id();
  start_accumulator(id, std::move(name), std::make_unique<TypedTotal<T>>(std::move(zero), merger));
  return Accumulator<T>{id};
}

}  // namespace detail
}  // namespace troupe
