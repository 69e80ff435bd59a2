// What the operators that bring equal keys together have in common: the two ends of an exchange.
#pragma once

#include <troupe/operators/core/dataset.hpp>
#include <troupe/operators/core/picking.hpp>
#include <troupe/shuffle/routing.hpp>

namespace troupe::detail {

// The map side of an exchange, for the kernel that writes it.
class ExchangeWriter {
 public:
  explicit ExchangeWriter(Opening at) : at_{at}, runs_{at.task.storage(), at.step.slicing.buckets()} {
    runs_.set_tag({at.partition, false});
    if (at.step.kind == StepKind::shuffle) runs_.keep_digest();
  }

  RunWriter& runs() { return runs_; }
  // Null when keys are placed by hash.
  template <class Placer>
  std::unique_ptr<Placer> placer() const {
    if (at_.step.inputs.size() < 2) return nullptr;
    const Step& step = *at_.step.inputs[1];
    return product_as<Placer>(step.code.op->open(step, 0, at_.task));
  }
  template <class K>
  Router<K> router() const {
    return Router<K>{at_.step.slicing, placer<KeyPlacer<K>>()};
  }
  std::unique_ptr<MapOutput> finish() {
    Runs runs = runs_.finish();
    return std::make_unique<MapOutput>(std::move(runs), runs_.digest());
  }

 private:
  Opening at_;
  RunWriter runs_;
};

// Makes each record a key, with no value.
template <class T>
Rdd<std::pair<T, Nothing>> as_keys(const Rdd<T>& input, Call call, Resolver resolver = like_input) {
  return derive(input.node(), call, std::move(resolver), [](Opening at) {
    return pick_cursor<std::pair<T, Nothing>>(at.input<T>(), PickAsKey<std::identity, Nothing{}>{});
  });
}

template <class K, class V>
Rdd<K> keys_of(const Rdd<std::pair<K, V>>& input, Call call, Resolver resolver = like_input) {
  return derive(input.node(), call, std::move(resolver),
                [](Opening at) { return pick_cursor<K>(at.input<std::pair<K, V>>(), PickKey{}); });
}

// An exchange that sends each pair as it is.
template <Pair R>
LineagePtr keyed_exchange(const LineagePtr& input, Call call) {
  static_cast<void>(require_codec<R>());
  const auto kernel = [](Opening at) {
    ExchangeWriter writer{at};
    auto router = writer.router<typename R::first_type>();
    drain(*at.input<R>(), [&](Batch<R> batch) { router.write(writer.runs(), batch); });
    return writer.finish();
  };
  return make_exchange(call, make_code(kernel), input);
}

// The reduce side of an exchange of pairs, slice by slice.
template <Pair R>
SlicesPtr<R> open_slices(Opening at, std::size_t input = 0) {
  const Step& exchange = *at.step.inputs[input];
  if (exchange.kind == StepKind::in_order) {
    return std::make_unique<OrderedSlices<R>>(at.task.open<R>(*exchange.inputs[0], at.partition),
                                              exchange.slicing);
  }
  return std::make_unique<Decoder<R>>(at.task.read_exchange(exchange, at.partition));
}

// The reduce side of an exchange that has no slices: by map partition, then in input order.
template <class R>
CursorPtr<R> open_as_sent(Opening at) {
  const Step& exchange = *at.step.inputs[0];
  if (exchange.kind == StepKind::in_order) return at.task.open<R>(*exchange.inputs[0], at.partition);
  return std::make_unique<Decoder<R>>(at.task.read_exchange(exchange, at.partition));
}

// Moves records that have no key. `write` is the kernel of the exchange, with a bucket for each partition.
template <class T, class Kernel>
Rdd<T> redistribute(const LineagePtr& input, Call call, std::int64_t partitions, Kernel write) {
  static_cast<void>(require_codec<T>());
  return derive(
      make_exchange(call, make_code(write), input), call,
      exchanged({.arrangement = Arrangement::as_sent, .partitions = partitions, .by_key = false}, call.name),
      [](Opening at) { return open_as_sent<T>(at); });
}

}  // namespace troupe::detail
