// The code that stands in front of a persisted step. It reads a partition from the cache, or else computes it
// whole and stores it. A partition that turns out not to fit is passed on all the same.
#pragma once

#include <troupe/operators/core/kernel.hpp>
#include <troupe/shuffle/run_writer.hpp>

namespace troupe::detail {

// A partition's share of the memory budget, while it is being cached and afterwards.
class CacheRoom {
 public:
  CacheRoom(const Storage& storage, DataId rdd);
  ~CacheRoom();
  Buffer allocate(std::size_t bytes);
  // Each says whether the budget still holds. Growth is charged in steps, since that takes the pool's lock.
  bool grow(std::size_t bytes);
  bool settle();
  std::size_t bytes() const;

  static bool is_overdrawn(const Storage& storage);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class T>
class ObjectChunks final : public CachedObjects {
 public:
  ObjectChunks(const Storage& storage, DataId rdd) : room_{storage, rdd} {}

  // Says whether they still fit in memory.
  bool add(Batch<T> batch) {
    const bool needs_chunk = chunks_.empty() || chunks_.back().records().room() < batch.size;
    if (needs_chunk) {
      // Chunks grow, so that a small partition takes little memory and a large one few allocations.
      chunk_bytes_ =
          std::max(batch.size * sizeof(T) + alignof(T), std::min(2 * chunk_bytes_, kRunBytes - kPadding));
      chunks_.emplace_back(room_.allocate(chunk_bytes_));
    }
    const std::size_t before = chunks_.back().bytes();
    chunks_.back().add(batch);
    const std::size_t heap = chunks_.back().bytes() - before - batch.size * sizeof(T);
    return room_.grow(heap) && (!needs_chunk || room_.settle());
  }
  void finish() { room_.settle(); }

  const std::vector<KeptRecords<T>>& chunks() const { return chunks_; }
  void write(RunWriter& writer) const {
    for (const auto& chunk : chunks_) writer.add(chunk.records().batch());
  }

  Runs encode(const std::shared_ptr<Storage>& storage, Residence residence) const override {
    RunWriter writer{storage, 1, residence};
    write(writer);
    return writer.finish();
  }
  std::size_t bytes() const override { return room_.bytes(); }

 private:
  CacheRoom room_;
  std::vector<KeptRecords<T>> chunks_;
  std::size_t chunk_bytes_ = 0;
};

// Lends cached records where they lie.
template <class T>
class ChunkCursor final : public Cursor<T> {
 public:
  explicit ChunkCursor(std::shared_ptr<const CachedObjects> objects) : objects_{std::move(objects)} {}

  Batch<T> next(std::size_t /*wanted*/) override {
    const auto& chunks = static_cast<const ObjectChunks<T>&>(*objects_).chunks();
    if (rest_.empty() && next_ < chunks.size()) rest_ = chunks[next_++].records().batch();
    rest_.owned = false;
    return rest_.take_front(kBatchRecords);
  }

 private:
  std::shared_ptr<const CachedObjects> objects_;
  std::size_t next_ = 0;
  Batch<T> rest_;
};

// What was gathered before the memory ran out, and then the rest.
template <class T>
class OverflowCursor final : public Cursor<T> {
 public:
  OverflowCursor(CursorPtr<T> gathered, CursorPtr<T> rest)
      : gathered_{std::move(gathered)}, rest_{std::move(rest)} {}
  // A cached partition is computed whole, however much of it is read, so its accumulators count the same.
  ~OverflowCursor() override {
    try {
      drain(*rest_, [](Batch<T>) {});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the task has noted it, and fails.
    }
  }

  Batch<T> next(std::size_t wanted) override {
    if (gathered_) {
      if (const Batch<T> batch = gathered_->next(wanted); !batch.empty()) return batch;
      gathered_.reset();
    }
    return rest_->next(wanted);
  }

 private:
  CursorPtr<T> gathered_;
  CursorPtr<T> rest_;
};

template <class T>
CursorPtr<T> read_kept(KeptPartition kept, const Task& task) {
  if (kept.objects) return std::make_unique<ChunkCursor<T>>(std::move(kept.objects));
  return std::make_unique<Decoder<T>>(std::move(kept.runs), task);
}

// Reads `input` into the form that the level asks for. Says whether it reached the end.
template <class T>
bool gather_partition(Opening at, Cursor<T>& input, KeptPartition& kept) {
  const StorageTraits& level = traits_of(at.step.level);
  const std::shared_ptr<Storage>& storage = at.task.storage();
  const bool may_spill = level.residence != Residence::memory || storage->force_spill;
  RunWriter writer{storage, 1, level.residence};
  Batch<T> batch;
  bool fits = true;
  // A reader would move from records that cannot be copied, so those are kept encoded.
  if (level.objects && Lendable<T> && !storage->force_spill) {
    const auto objects = std::make_shared<ObjectChunks<T>>(*storage, at.step.id);
    while (fits && !(batch = input.next(kBatchRecords)).empty()) fits = objects->add(batch);
    if (fits) objects->finish();
    if (fits || !may_spill) {
      kept.objects = objects;
      return fits;
    }
    objects->write(writer);
    fits = true;
  }
  while (fits && !(batch = input.next(kBatchRecords)).empty()) {
    writer.add(batch);
    fits = may_spill || !CacheRoom::is_overdrawn(*storage);
  }
  kept.runs = writer.finish();
  return fits;
}

template <class T>
Code keeper_code() {
  static_cast<void>(require_codec<T>());
  return make_code([](Opening at) -> CursorPtr<T> {
    CachedPartition found = at.task.find_cached(at.step, at.partition);
    if (found.objects) return std::make_unique<ChunkCursor<T>>(std::move(found.objects));
    if (found.pieces) return std::make_unique<Decoder<T>>(PieceReader{std::move(found.pieces), at.task});

    CursorPtr<T> input = at.task.compute<T>(at.step, at.partition);
    KeptPartition kept;
    const bool whole = gather_partition(at, *input, kept);
    at.task.keep(at.step, at.partition, whole ? std::optional{kept} : std::nullopt);
    CursorPtr<T> gathered = read_kept<T>(std::move(kept), at.task);
    return whole ? std::move(gathered)
                 : std::make_unique<OverflowCursor<T>>(std::move(gathered), std::move(input));
  });
}

}  // namespace troupe::detail
