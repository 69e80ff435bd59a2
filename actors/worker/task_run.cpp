#include <troupe/actors/worker/task_run.hpp>

#include <troupe/actors/worker/broadcast_holder.hpp>
#include <troupe/shuffle/run.hpp>

#include <fmt/core.h>

namespace troupe::detail {
namespace {

using Status = wire::TaskEnded::Status;

// For tables, batches and network buffers, which are not counted one by one.
constexpr std::size_t kHeapShareBytes = 6 * kMiB;

// Reads a block of this process, and says which one it is if it is damaged.
class NamedPieces final : public PieceSource {
 public:
  NamedPieces(std::unique_ptr<PieceSource> pieces, Node& node, const BlockKey& key)
      : pieces_{std::move(pieces)}, node_{node}, key_{key} {}

  Piece next() override {
    try {
      return pieces_->next();
    } catch (const DamagedData&) {
      node_.blocks.remove(key_);
      throw InputLost{LossKind::DAMAGED, key_.data, key_.partition, node_.runtime->node()};
    }
  }

 private:
  std::unique_ptr<PieceSource> pieces_;
  Node& node_;
  BlockKey key_;
};

}  // namespace

std::chrono::steady_clock::time_point task_clock() {
  if (running.task == nullptr) return std::chrono::steady_clock::now();
  return std::chrono::steady_clock::time_point{static_cast<const TaskRun*>(running.task)->now()};
}

TaskRun::TaskRun(std::shared_ptr<Node> node, TaskOrder order)
    : Task{node->storage},
      node_{std::move(node)},
      order_{std::move(order)},
      signal_{node_->runtime->make_signal()} {
  counted_step_ = order_.root->inputs.empty() ? nullptr : order_.root->inputs[0];
}

void TaskRun::interrupt() {
  cancel();
  signal_->notify();
}

void TaskRun::run() {
  const Time started = now();
  const std::uint64_t spilled = spilled_by_this_thread();
  const Running outer = std::exchange(running, Running{});
  running.task = this;
  try {
    produce();
  } catch (...) {
    blame(*order_.root);
  }
  for (const Claim& claim : claims_) node_->blocks.end_claim(claim.key);
  visits_.clear();
  values_.clear();
  running = outer;
  metrics.spill_bytes = spilled_by_this_thread() - spilled;
  metrics.run_us = (now() - started).count();
}

void TaskRun::produce() {
  if (order_.must_fail) throw Error{"an injected failure"};
  const Charge share = storage()->pool->charge(kHeapShareBytes);
  const Step& root = *order_.root;
  const bool is_map = root.kind == StepKind::shuffle;
  std::unique_ptr<Product> product = make(root.code.op.get(), begin_visit(root, order_.partition, is_map));
  visits_.front().exhausted = true;
  if (failed_) return;
  stop_if_cancelled();  // A function that saw it may have given up half way.

  if (const std::vector<Update> updates = updates_since(0, 0); !updates.empty()) updates_ = to_block(updates);
  if (!is_map) {
    result_ = product_as<Result>(std::move(product))->bytes;
    return check_result_size(result_.size());
  }
  const auto output = product_as<MapOutput>(std::move(product));
  auto block = std::make_shared<StoredBlock>(storage(), BlockKind::map_output,
                                             KeptPartition{nullptr, std::move(output->runs)});
  digest_ = output->digest;
  metrics.shuffle_write_bytes = block->bytes();
  node_->blocks.put({root.id, order_.partition, order_.id}, std::move(block), this);
}

Visit& TaskRun::begin_visit(const Step& step, PartitionIndex partition, bool feeds_own_block) {
  const BlockName inherited = running.visit == nullptr ? BlockName{} : running.visit->feeds;
  return visits_.emplace_back(
      Visit{&step, partition, feeds_own_block ? BlockName{step.id, partition} : inherited, false, {}});
}

void TaskRun::blame(const Step& step) noexcept {
  if (std::exchange(failed_, true)) return;
  error_ = std::current_exception();
  blamed_ = &step;
  blamed_file_ = input_file;
}

std::vector<Update> TaskRun::updates_since(std::size_t first_visit, std::size_t first_update) const {
  std::vector<Update> updates{found_updates_.begin() + static_cast<std::ptrdiff_t>(first_update),
                              found_updates_.end()};
  for (std::size_t i = first_visit; i < visits_.size(); ++i) {
    const Visit& visit = visits_[i];
    // A block may be made from a cache that is later unpersisted, and making it again must still add nothing.
    if (visit.feeds.data == visit.step->id) updates.push_back({0, visit.feeds, visit.feeds, true, {}});
    for (const auto& [accumulator, tally] : visit.tallies) {
      updates.push_back({accumulator,
                         {visit.step->id, visit.partition},
                         visit.feeds,
                         visit.exhausted,
                         std::string{tally->encode().view()}});
    }
  }
  return updates;
}

void TaskRun::wait() {
  stop_if_cancelled();
  const Time started = now();
  signal_->wait();
  metrics.fetch_wait_us += (now() - started).count();
  stop_if_cancelled();
}

StreamClient TaskRun::client(bool is_shuffle) {
  return {signal_, [this] { wait(); },
          [this, is_shuffle](NodeId from, std::uint64_t bytes) {
            fetched_[from] += bytes;
            (is_shuffle ? metrics.shuffle_read_bytes : metrics.input_bytes) += bytes;
          }};
}

PieceReader TaskRun::read_exchange(const Step& exchange, PartitionIndex partition) {
  if (exchange.kind == StepKind::local_sort) {
    const auto output =
        product_as<MapOutput>(make(exchange.code.op.get(), begin_visit(exchange, partition, false)));
    return {read_runs(std::move(output->runs)), *this};
  }
  const auto locations = order_.shuffles.find(exchange.id);
  if (locations == order_.shuffles.end() || !locations->second->complete) {
    // The scheduler counted on a cached block that has since been evicted.
    throw InputLost{LossKind::MISSING, 0, 0, node_->runtime->node()};
  }
  const BucketRange buckets = exchange.slicing.buckets_of(partition);
  return {open_streams(node_, exchange.id, locations->second->holders, buckets, client(true)), *this,
          buckets.begin};
}

std::unique_ptr<PieceSource> TaskRun::read_here(const BlockKey& key, Runs runs, BucketRange buckets) {
  return std::make_unique<NamedPieces>(read_runs(std::move(runs), buckets), *node_, key);
}

PieceReader TaskRun::read_from_driver(const Step& step, Bucket bucket) {
  const BlockKey key{step.id, kOriginal};
  Runs runs;
  if (const auto block = node_->blocks.find(key); block && block->append_encoded(runs)) {
    return {read_here(key, std::move(runs), BucketRange::only(bucket)), *this};
  }
  return {
      open_streams(node_, step.id, {{kDriver, {kOriginal}, {0}}}, BucketRange::only(bucket), client(false)),
      *this};
}

std::optional<CachedPartition> TaskRun::find_here(const BlockName& name) {
  const BlockKey key{name.data, name.partition};
  const auto block = node_->blocks.find(key);
  std::optional<KeptPartition> records = block ? block->records() : std::nullopt;
  if (!records) return std::nullopt;
  block->mark_used(name.data);
  if (!order_.cached.contains(name)) {
    for (const Update& update : block->updates) found_updates_.emplace_back(update).found_in = name;
    stored_.push_back({name, block->bytes()});
  }
  if (records->objects) return CachedPartition{std::move(records->objects), nullptr};
  return CachedPartition{nullptr, read_here(key, std::move(records->runs), {})};
}

CachedPartition TaskRun::find_cached(const Step& step, PartitionIndex partition) {
  const BlockName name{step.id, partition};
  const BlockKey key{step.id, partition};
  if (auto found = find_here(name)) return std::move(*found);
  if (const auto known = order_.cached.find(name); known != order_.cached.end()) {
    if (known->second != node_->runtime->node())
      return {nullptr, open_streams(node_, step.id, {{known->second, {partition}, {0}}}, {}, client(false))};
    evicted_.push_back(name);
    if (step.irreplaceable) throw InputLost{LossKind::MISSING, step.id, partition, known->second};
  }
  // The scheduler counted on a cached block further on, and so did not say where this checkpoint is.
  if (step.code.op == nullptr && !evicted_.empty())
    throw InputLost{LossKind::MISSING, 0, 0, node_->runtime->node()};
  while (!node_->blocks.claim(key, signal_)) wait();
  if (auto found = find_here(name)) {
    node_->blocks.end_claim(key);
    return std::move(*found);
  }
  claims_.push_back({key, visits_.size(), found_updates_.size()});
  return {};
}

void TaskRun::keep(const Step& step, PartitionIndex partition, std::optional<KeptPartition> records) {
  const Claim claim = claims_.back();
  if (records && !failed_) {
    const BlockKind kind = step.irreplaceable ? BlockKind::checkpoint : BlockKind::cached;
    auto block = std::make_shared<StoredBlock>(
        storage(), kind, std::move(*records),
        storage()->force_spill ? Residence::disk : traits_of(step.level).residence);
    block->updates = updates_since(claim.first_visit, claim.first_update);
    stored_.push_back({{step.id, partition}, block->bytes()});
    node_->blocks.put(claim.key, std::move(block), this);
  }
  claims_.pop_back();
  node_->blocks.end_claim(claim.key);
}

const void* TaskRun::shared_value(DataId id, ValueDecoder decoder) {
  const BlockKey key{id, kOriginal};
  std::shared_ptr<const void>& value = values_[id];
  for (int damaged = 0; !value;) {
    try {
      if (const auto block = node_->blocks.find(key)) {
        value = block->value(decoder);
        continue;
      }
      if (node_->runtime->node() == kDriver) throw Error{kDestroyedValue};
      ask(*node_, node_->address(Role::block_manager),
          make_head([id](Outgoing out) { out.setWantValue(id); }), nullptr, signal_,
          [this] { stop_if_cancelled(); });
    } catch (const DamagedData&) {
      if (node_->blocks.remove(key).empty() || ++damaged > 1) throw;
    }
  }
  return value.get();
}

void TaskRun::check_result_size(std::size_t bytes) const {
  if (bytes > order_.max_result_bytes) throw Fatal{result_too_large(order_.max_result_bytes)};
}

Block TaskRun::report(wire::TaskEnded::Builder out) {
  const auto fail = [&](Status status, std::string_view what) {
    out.setStatus(status);
    const std::string file = blamed_file_.empty() ? "" : ", reading " + blamed_file_;
    out.setError(to_text(
        fmt::format("{} failed in partition {}{}: {}", blamed_->describe(), order_.partition, file, what)));
  };
  try {
    if (error_) std::rethrow_exception(error_);
  } catch (const InputLost& loss) {
    fail(Status::INPUT_LOST, loss.what());
    loss.write(out.initLost());
  } catch (const Fatal& error) {
    fail(Status::FATAL, error.what());
  } catch (const std::exception& error) {
    fail(Status::FAILED, error.what());
  } catch (...) {
    fail(Status::FAILED, "an exception that is not a std::exception");
  }
  if (cancelled()) out.setStatus(Status::CANCELLED);

  out.setTask(order_.id);
  out.setDigest(digest_);
  out.setUpdates(to_data(updates_.view()));
  const auto write_name = [](wire::BlockName::Builder entry, const BlockName& name) {
    entry.setData(name.data);
    entry.setPartition(name.partition);
  };
  fill_list(out.initEvicted(evicted_.size()), evicted_, write_name);
  fill_list(out.initStored(stored_.size()), stored_, [&](auto entry, const Stored& block) {
    write_name(entry, block.name);
    entry.setBytes(block.bytes);
  });
  fill_list(out.initFetched(fetched_.size()), fetched_, [](auto entry, const auto& transfer) {
    entry.setFrom(transfer.first);
    entry.setBytes(transfer.second);
  });
  out.setRows(metrics.rows);
  out.setInputBytes(metrics.input_bytes);
  out.setShuffleReadBytes(metrics.shuffle_read_bytes);
  out.setShuffleWriteBytes(metrics.shuffle_write_bytes);
  out.setSpillBytes(metrics.spill_bytes);
  out.setFetchWaitUs(metrics.fetch_wait_us);
  out.setRunUs(metrics.run_us);
  return std::move(result_);
}

}  // namespace troupe::detail
