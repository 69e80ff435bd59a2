// Generator<T>: a coroutine as an input range, for flat_map and its kin to walk.
//
//   lines.flat_map([](std::string_view line) -> troupe::Generator<std::string> { co_yield ...; })
//
// The body runs only as far as its values are read. A yielded view must stay valid until the body resumes.
#pragma once

#include <coroutine>
#include <iterator>
#include <optional>
#include <ranges>
#include <utility>

namespace troupe {

template <class T>
class [[nodiscard]] Generator : public std::ranges::view_base {
 public:
  struct promise_type {
    Generator get_return_object() { return Generator{Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    template <std::convertible_to<T> Value = T>
    std::suspend_always yield_value(Value&& value) {
      current.emplace(std::forward<Value>(value));
      return {};
    }
    void return_void() {}
    [[noreturn]] void unhandled_exception() { throw; }
    void await_transform() = delete;  // Nothing would resume a co_await.

    std::optional<T> current{};
  };
  using Handle = std::coroutine_handle<promise_type>;

  struct Iterator {
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    T& operator*() const { return *body.promise().current; }
    Iterator& operator++() {
      body.resume();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return body.done(); }

    Handle body;
  };

  Generator(Generator&& other) noexcept : body_{std::exchange(other.body_, {})} {}
  Generator& operator=(Generator&& other) noexcept {
    std::swap(body_, other.body_);
    return *this;
  }
  ~Generator() {
    if (body_) body_.destroy();
  }

  // Starts the body, the first time.
  Iterator begin() {
    if (!body_.done() && !body_.promise().current) body_.resume();
    return {body_};
  }
  std::default_sentinel_t end() const { return {}; }

 private:
  explicit Generator(Handle body) : body_{body} {}
  Handle body_;
};

}  // namespace troupe
