// The user's functions, in a form that can run on any node.
//
// Every operator passes its function through portable(). The result has a codec, and each task works on a
// copy of its own, so a mutable lambda starts afresh in every attempt.
#pragma once

#include <troupe/actors/plan.hpp>
#include <troupe/messages/codec.hpp>

#include <mutex>

namespace troupe {
namespace detail {

void write_code_address(const void* code, Writer& out);
void* read_code_address(Reader& in);
void refuse_captured_addresses(const void* captures, std::size_t size);

template <class F>
using BytesOf = std::array<unsigned char, sizeof(F)>;

// Only a type with no pointer, reference or union in it can be made from bytes at compile time.
template <class F>
concept SelfContained = std::is_empty_v<F> || std::is_member_object_pointer_v<F> || requires {
  typename std::integral_constant<int, (static_cast<void>(std::bit_cast<F>(BytesOf<F>{})), 0)>;
};

template <class F>
concept CodePointer = std::is_function_v<std::remove_pointer_t<F>> || std::is_member_function_pointer_v<F>;

template <class T>
inline constexpr Needs needs_of{};
template <class T>
  requires requires { T::kNeeds; }
inline constexpr Needs needs_of<T> = T::kNeeds;

// A function that travels as its bytes.
template <class F>
class Plain {
 public:
  static constexpr Needs kNeeds{};
  explicit Plain(F fn) : fn_{std::move(fn)} {}

  template <class... Args>
  std::invoke_result_t<F&, Args...> operator()(Args&&... args) {
    return std::invoke(fn_, std::forward<Args>(args)...);
  }

  void encode(Writer& out) const {
    if constexpr (std::is_trivially_copyable_v<F>) out.write(&fn_, std::is_empty_v<F> ? 0 : sizeof fn_);
    if constexpr (CodePointer<F>) write_code_address(code_in(&fn_), out);
  }
  static Plain decode(Reader& in) {
    alignas(F) BytesOf<F> bytes{};
    in.read(bytes.data(), std::is_empty_v<F> ? 0 : sizeof(F));
    if constexpr (CodePointer<F>) {
      if (const void* code = read_code_address(in)) std::memcpy(bytes.data(), &code, sizeof code);
    }
    return Plain{std::move(*std::launder(reinterpret_cast<F*>(bytes.data())))};
  }

 private:
  // A pointer to a virtual member holds a small table offset there instead, which travels as it is.
  static const void* code_in(const F* pointer) {
    constexpr std::uintptr_t kLargestOffset = 0xFFFF;
    const void* code = nullptr;
    std::memcpy(&code, pointer, sizeof code);
    return reinterpret_cast<std::uintptr_t>(code) > kLargestOffset ? code : nullptr;
  }

  F fn_;
};

// A function that stays in the driver. Tasks share it, unless it is mutable and can be copied.
template <class F>
class Local {
 public:
  static constexpr Needs kNeeds{.driver = true, .one_copy = true};
  explicit Local(F fn) : fn_{std::make_shared<F>(std::move(fn))} {}

  template <class... Args>
  std::invoke_result_t<F&, Args...> operator()(Args&&... args) {
    if constexpr (std::is_copy_constructible_v<F> && !std::is_invocable_v<const F&, Args...>) {
      if (!std::exchange(is_own_copy_, true)) fn_ = std::make_shared<F>(*fn_);
    }
    return std::invoke(*fn_, std::forward<Args>(args)...);
  }

  // Never called: a step that needs the driver is not sent anywhere.
  void encode(Writer& /*out*/) const {}
  static Local decode(Reader& /*in*/) { Reader::fail("a local function left the driver"); }

 private:
  std::shared_ptr<F> fn_;
  bool is_own_copy_ = false;
};

template <class F>
concept Portable = requires { F::kNeeds; };

template <class F>
auto portable(F fn) {
  if constexpr (Portable<F>) {
    return fn;
  } else {
    constexpr bool can_travel = SelfContained<F> || CodePointer<F>;
    static_assert(
        can_travel,
        "troupe: this function captures something that cannot be sent to a worker (a reference, pointer, "
        "string, container, pair or optional). Pass the value with troupe::with(fn, value), or keep the "
        "stage in the "
        "driver with troupe::local(fn).");
#if !defined(__clang__)  // g++ 12 overlooks an array of pointers or views.
    if constexpr (std::is_class_v<F> && std::is_trivially_copyable_v<F> && alignof(F) >= alignof(void*)) {
      __builtin_clear_padding(&fn);
      refuse_captured_addresses(&fn, sizeof fn);
    }
#endif
    return Plain<F>{std::move(fn)};
  }
}

// A value of with(): shared by the tasks of a process, and read-only.
template <class V>
class SharedArgument {
 public:
  static constexpr Needs kNeeds{};
  explicit SharedArgument(V value) : value_{std::make_shared<const V>(std::move(value))} {}
  const V& get() const { return *value_; }

  void encode(Writer& out) const { troupe::encode(*value_, out); }
  static SharedArgument decode(Reader& in) { return SharedArgument{troupe::decode<V>(in)}; }

 private:
  std::shared_ptr<const V> value_;
};

// A value of with() that a task borrows from a pool, which builds one when it has none to spare.
template <class Factory>
class PerThread {
 public:
  static constexpr Needs kNeeds = Factory::kNeeds | Needs{.one_copy = true};
  using Value = std::remove_cvref_t<std::invoke_result_t<Factory&>>;

  explicit PerThread(Factory factory) : pool_{std::make_shared<Pool>(std::move(factory))} {}
  PerThread(const PerThread& other) : pool_{other.pool_} {}
  PerThread& operator=(const PerThread&) = delete;
  ~PerThread() {
    if (!borrowed_) return;
    const std::lock_guard lock{pool_->mutex};
    pool_->idle.push_back(std::move(borrowed_));
  }

  Value& get() {
    if (!borrowed_) [[unlikely]]
      borrow();
    return *borrowed_;
  }

  void encode(Writer& out) const { pool_->factory.encode(out); }
  static PerThread decode(Reader& in) { return PerThread{Factory::decode(in)}; }

 private:
  struct Pool {
    explicit Pool(Factory maker) : factory{std::move(maker)} {}
    const Factory factory;
    std::mutex mutex;
    std::vector<std::unique_ptr<Value>> idle;
  };

  void borrow() {
    if (const std::lock_guard lock{pool_->mutex}; !pool_->idle.empty()) {
      borrowed_ = std::move(pool_->idle.back());
      pool_->idle.pop_back();
      return;
    }
    borrowed_.reset(new Value(Factory{pool_->factory}()));  // make_unique would need Value to be movable.
  }

  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Value> borrowed_;
};

template <class V>
auto as_argument(V&& value) {
  using Given = std::decay_t<V>;
  if constexpr (is_instance<Given, PerThread>) {
    return Given{value};
  } else if constexpr (std::is_convertible_v<Given, const char*>) {
    return SharedArgument<std::string>{value};
  } else {
    static_cast<void>(require_codec<Given>());
    return SharedArgument<Owned<Given>>{to_owned(std::forward<V>(value))};
  }
}

// A function with trailing arguments.
template <class F, class... Arguments>
class With {
 public:
  static constexpr Needs kNeeds = (F::kNeeds | ... | Arguments::kNeeds);
  explicit With(F fn, Arguments... arguments) : fn_{std::move(fn)}, arguments_{std::move(arguments)...} {}

  template <class... Args>
  std::invoke_result_t<F&, Args..., decltype(std::declval<Arguments&>().get())...> operator()(
      Args&&... args) {
    return std::apply(
        [&](Arguments&... extra) -> decltype(auto) {
          return fn_(std::forward<Args>(args)..., extra.get()...);
        },
        arguments_);
  }

  void encode(Writer& out) const {
    fn_.encode(out);
    std::apply([&](const Arguments&... extra) { (extra.encode(out), ...); }, arguments_);
  }
  static With decode(Reader& in) { return With{F::decode(in), Arguments::decode(in)...}; }

 private:
  F fn_;
  std::tuple<Arguments...> arguments_;
};

}  // namespace detail

template <detail::Portable F>
struct Codec<F> {
  static void encode(const F& fn, Writer& out) { fn.encode(out); }
  static F decode(Reader& in) { return F::decode(in); }
};

// Passes `values` to `fn` after its usual arguments, as const references. They may be of any type with a
// codec. They reach each process once, and are freed with the RDD.
//
//   words.filter(troupe::with([](std::string_view word, const auto& stop) { ... }, stop_words))
template <std::move_constructible F, class... Values>
auto with(F fn, Values&&... values) {
  using Fn = decltype(detail::portable(std::move(fn)));
  return detail::With<Fn, decltype(detail::as_argument(std::forward<Values>(values)))...>{
      detail::portable(std::move(fn)), detail::as_argument(std::forward<Values>(values))...};
}

// A value for with() that `factory(values...)` builds where it is first used: a connection, a compiled regex.
// One task uses it at a time, and later tasks of the process use it again.
template <std::move_constructible Factory, class... Values>
auto per_thread(Factory factory, Values&&... values) {
  return detail::PerThread{with(std::move(factory), std::forward<Values>(values)...)};
}

// Lets `fn` capture anything, by running its stage in the driver's process. Several tasks may call it at
// once.
template <std::move_constructible F>
auto local(F fn) {
  return detail::Local<F>{std::move(fn)};
}

}  // namespace troupe
