// Broadcast<T>: a read-only value that reaches each process once, and is decoded there once.
#pragma once

#include <troupe/actors/shared_variables.hpp>
#include <troupe/operators/sources.hpp>

namespace troupe {
namespace detail {

// The driver's own copy. It is encoded only when a worker first asks for it.
template <class T>
class BroadcastValue final : public CachedObjects {
 public:
  BroadcastValue(const Engine& engine, T value)
      : value_{std::move(value)}, bytes_{footprint(value_)}, charge_{charge_driver(engine, bytes_)} {}

  Runs encode(const std::shared_ptr<Storage>& storage, Residence /*residence*/) const override {
    ValueWriter writer{storage};
    troupe::encode(value_, writer.out());
    return writer.finish();
  }
  std::size_t bytes() const override { return bytes_; }
  const void* value() const override { return &value_; }

 private:
  T value_;
  std::size_t bytes_;
  std::shared_ptr<void> charge_;
};

template <class T>
const T& shared_value(DataId id) {
  const Running::ShortCut& cut = running.broadcasts[id % Running::kShortCuts];
  if (cut.id == id && running.broadcast_epoch == broadcast_epoch.load(std::memory_order_relaxed)) [[likely]] {
    return *static_cast<const T*>(cut.target);
  }
  const ValueDecoder decoder = [](Reader& in) -> std::shared_ptr<const void> {
    return std::make_shared<const T>(decode<T>(in));
  };
  return *static_cast<const T*>(find_shared_value(id, decoder));
}

// The codec of a handle that is only an id.
template <class Handle>
struct IdCodec {
  static void encode(const Handle& handle, Writer& out) { troupe::encode(handle.id(), out); }
  static Handle decode(Reader& in) { return Handle{troupe::decode<DataId>(in)}; }
};

}  // namespace detail

// A plain id, so a function may capture it by value. The value lives until destroy(), or until its scope or
// context ends.
template <class T>
class Broadcast {
 public:
  constexpr Broadcast() = default;
  constexpr explicit Broadcast(std::uint64_t id) : id_{id} {}

  // In a task, valid until the task ends. In the driver, until the broadcast is destroyed.
  const T& value() const { return detail::shared_value<T>(id_); }
  // Frees the workers' copies. They fetch it again if they need it.
  void unpersist() const { detail::unpersist_broadcast(id_); }
  void destroy() const { detail::destroy_shared_variable(id_); }
  constexpr std::uint64_t id() const { return id_; }

 private:
  std::uint64_t id_ = ~std::uint64_t{0};
};

template <class T>
struct Codec<Broadcast<T>> : detail::IdCodec<Broadcast<T>> {};

namespace detail {

template <class T>
Broadcast<T> make_broadcast(const std::shared_ptr<Engine>& engine, T value) {
  static_cast<void>(require_codec<T>());
  return Broadcast<T>{add_broadcast(engine, std::make_shared<BroadcastValue<T>>(*engine, std::move(value)))};
}

}  // namespace detail
}  // namespace troupe
