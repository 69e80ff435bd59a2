#include <troupe/actors/worker/block_store.hpp>

#include <troupe/shuffle/piece_reader.hpp>
#include <troupe/shuffle/run.hpp>

namespace troupe::detail {
namespace {

constexpr BlockKey last_key_of(DataId data) { return {data, ~PartitionIndex{0}, ~TaskId{0}}; }

}  // namespace

StoredBlock::StoredBlock(std::shared_ptr<Storage> storage, BlockKind kind, KeptPartition records,
                         Residence residence)
    : Evictable{storage->pool},
      storage_{std::move(storage)},
      kind_{kind},
      residence_{residence},
      bytes_{records.objects ? records.objects->bytes() : measure_runs(records.runs).bytes},
      records_{std::move(records)} {}

std::optional<KeptPartition> StoredBlock::records() const {
  const std::lock_guard lock{mutex_};
  return records_;
}

bool StoredBlock::append_encoded(Runs& runs) {
  if (kind_ == BlockKind::map_output) {  // Asked for by every reducer, and never changed.
    runs.insert(runs.end(), records_->runs.begin(), records_->runs.end());
    return true;
  }
  const std::lock_guard one_encoder{converting_};
  std::optional<KeptPartition> held = records();
  if (!held) return false;
  if (held->objects && held->runs.empty()) {
    held->runs = held->objects->encode(storage_, Residence::memory_then_disk);
    const std::lock_guard lock{mutex_};
    if (kind_ == BlockKind::original) records_ = held;  // Every worker will ask for it.
  }
  runs.insert(runs.end(), held->runs.begin(), held->runs.end());
  return true;
}

void StoredBlock::forget_encoding() {
  Runs forgotten;
  const std::lock_guard lock{mutex_};
  if (records_ && records_->objects) forgotten.swap(records_->runs);
}

std::shared_ptr<const void> StoredBlock::value(ValueDecoder decoder) {
  const KeptPartition held = records().value_or(KeptPartition{});
  if (held.objects) return {held.objects, held.objects->value()};
  const std::lock_guard one_decoder{converting_};
  if (!value_) {
    const auto owner =
        std::make_shared<std::pair<Charge, std::shared_ptr<const void>>>(pool().charge(bytes_), nullptr);
    owner->second = decoder(ValueReader{held.runs}.in());
    value_ = {owner, owner->second.get()};
  }
  return value_;
}

void StoredBlock::evict() {
  std::optional<KeptPartition> next = records();
  if (residence_ == Residence::memory) {
    next.reset();
  } else if (next && next->objects) {
    next = KeptPartition{nullptr, next->objects->encode(storage_, Residence::disk)};
  }
  const std::lock_guard lock{mutex_};
  std::swap(records_, next);
}

bool StoredBlock::flip_a_byte() {
  // Memory has no checksum, so the block goes to disk first, as it might at any moment.
  Runs runs;
  if (!append_encoded(runs) || runs.empty()) return false;
  runs.front()->flip_a_byte_on_disk();
  if (kind_ == BlockKind::map_output) return true;
  std::optional<KeptPartition> damaged = KeptPartition{nullptr, std::move(runs)};
  const std::lock_guard lock{mutex_};
  std::swap(records_, damaged);
  return true;
}

BlockStore::BlockPtr BlockStore::find(const BlockKey& key) const {
  const std::lock_guard lock{mutex_};
  const auto found = blocks_.find(key);
  return found == blocks_.end() ? nullptr : found->second;
}

std::size_t BlockStore::size() const {
  const std::lock_guard lock{mutex_};
  return blocks_.size();
}

void BlockStore::put(const BlockKey& key, BlockPtr block, const Workspace* writer) {
  if (block->kind() == BlockKind::cached || block->kind() == BlockKind::checkpoint)
    block->mark_used(key.data);
  const std::lock_guard lock{mutex_};
  if (!closed_ && (writer == nullptr || !writer->cancelled())) std::swap(blocks_[key], block);
}

bool BlockStore::claim(const BlockKey& key, const std::shared_ptr<Signal>& signal) {
  const std::lock_guard lock{mutex_};
  const auto [claim, is_new] = claims_.try_emplace(key);
  if (!is_new) claim->second.push_back(signal);
  return is_new;
}

void BlockStore::end_claim(const BlockKey& key) {
  const std::lock_guard lock{mutex_};
  if (const auto claim = claims_.extract(key)) {
    for (const auto& signal : claim.mapped()) signal->notify();
  }
}

template <class Test>
std::vector<BlockStore::BlockPtr> BlockStore::remove_from(const BlockKey& first, const BlockKey& last,
                                                          Test test) {
  std::vector<BlockPtr> removed;
  const std::lock_guard lock{mutex_};
  for (auto at = blocks_.lower_bound(first); at != blocks_.end() && at->first <= last;) {
    if (test(at->second->kind())) {
      removed.push_back(std::move(at->second));
      at = blocks_.erase(at);
    } else {
      ++at;
    }
  }
  return removed;
}

std::vector<BlockStore::BlockPtr> BlockStore::remove(const BlockKey& key) {
  return remove_from(key, key, [](BlockKind kind) { return kind != BlockKind::original; });
}

std::vector<BlockStore::BlockPtr> BlockStore::remove(DataId data, bool keep_originals) {
  return remove_from({data}, last_key_of(data),
                     [=](BlockKind kind) { return !keep_originals || kind != BlockKind::original; });
}

std::vector<BlockStore::BlockPtr> BlockStore::remove_map_outputs() {
  return remove_from({}, last_key_of(~DataId{0}),
                     [](BlockKind kind) { return kind == BlockKind::map_output; });
}

void BlockStore::close() {
  std::map<BlockKey, BlockPtr> blocks;
  const std::lock_guard lock{mutex_};
  closed_ = true;
  blocks.swap(blocks_);
}

bool BlockStore::corrupt_one(bool any) {
  std::vector<BlockPtr> candidates;
  {
    const std::lock_guard lock{mutex_};
    for (auto at = blocks_.rbegin(); at != blocks_.rend(); ++at) {
      if (at->second->kind() < (any ? BlockKind::original : BlockKind::checkpoint))
        candidates.push_back(at->second);
    }
  }
  std::ranges::stable_sort(candidates, {},
                           [](const BlockPtr& block) { return std::max(block->kind(), BlockKind::cached); });
  return std::ranges::any_of(candidates, &StoredBlock::flip_a_byte);
}

}  // namespace troupe::detail
