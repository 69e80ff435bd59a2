// Broadcasts and accumulators, without their types. A handle is a plain id, and these find the rest from it.
// In the driver they throw Error for an id that was destroyed, or whose context has ended.
#pragma once

#include <troupe/actors/worker/cached_records.hpp>
#include <troupe/actors/worker/tally.hpp>

#include <atomic>
#include <span>

namespace troupe::detail {

class Engine;
struct Node;

// An accumulator's total, which its actor owns.
class AccumulatorTotal {
 public:
  virtual ~AccumulatorTotal() = default;
  virtual void merge(std::string_view encoded) = 0;
  virtual void reset() = 0;
  virtual Block encode() const = 0;
  virtual std::string text() const = 0;  // For the dashboard.
};

// An accumulator's merge function travels as a broadcast does, under the accumulator's id.
DataId add_broadcast(const std::shared_ptr<Engine>& engine, std::shared_ptr<const CachedObjects> value);
void start_accumulator(DataId id, std::string name, std::unique_ptr<AccumulatorTotal> total);

// Changes whenever a shared variable is destroyed.
extern std::atomic<std::uint64_t> broadcast_epoch;
// From a task or the driver. It leaves a short cut in `running`.
const void* find_shared_value(DataId id, ValueDecoder decoder);
void unpersist_broadcast(DataId id);
void destroy_shared_variable(DataId id);
void destroy_if_alive(DataId id);
void forget_shared_variables(const Engine& engine);

void add_to_accumulator(Node& driver, DataId id, std::span<const std::string> values);
void add_from_driver(DataId id, const Block& value);
Block read_accumulator(DataId id);
void reset_accumulator(DataId id);

// Counts memory against the driver's budget while it lives.
std::shared_ptr<void> charge_driver(const Engine& engine, std::size_t bytes);

}  // namespace troupe::detail
