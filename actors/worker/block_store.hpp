// The blocks that one process holds: map outputs, cached partitions, broadcasts and what the driver was
// given. Thread-safe. Tasks of this process use it directly, and the block manager serves it to the others.
#pragma once

#include <troupe/actors/runtime.hpp>
#include <troupe/actors/worker/cached_records.hpp>
#include <troupe/actors/worker/tally.hpp>
#include <troupe/shuffle/memory_pool.hpp>

#include <optional>

namespace troupe::detail {

struct BlockKey {
  DataId data = 0;
  PartitionIndex partition = 0;
  TaskId writer = 0;  // Only for a map output. A stale attempt's can then never be taken for the real one.
  auto operator<=>(const BlockKey&) const = default;
};

enum class BlockKind : std::uint8_t {
  map_output,
  cached,
  broadcast,   // A worker's copy.
  checkpoint,  // One of the copies of a local checkpoint.
  original,    // Given to the driver by the program.
};

class StoredBlock final : public Evictable {
 public:
  // A block whose residence is memory is forgotten when it is evicted.
  StoredBlock(std::shared_ptr<Storage> storage, BlockKind kind, KeptPartition records,
              Residence residence = Residence::memory_then_disk);

  BlockKind kind() const { return kind_; }
  std::uint64_t bytes() const { return bytes_; }
  std::optional<KeptPartition> records() const;  // Empty once it is forgotten.
  bool append_encoded(Runs& runs);               // False once it is forgotten.
  void forget_encoding();                        // If it can be made again from the decoded records.

  // For a broadcast: decodes it the first time.
  std::shared_ptr<const void> value(ValueDecoder decoder);

  void evict() override;
  bool flip_a_byte();

  std::vector<Update> updates;  // Made while a cached partition was computed. Set before it is stored.

 private:
  const std::shared_ptr<Storage> storage_;
  const BlockKind kind_;
  const Residence residence_;
  const std::uint64_t bytes_;

  mutable std::mutex mutex_;
  std::optional<KeptPartition> records_;
  std::mutex converting_;
  std::shared_ptr<const void> value_;
};

class BlockStore {
 public:
  using BlockPtr = std::shared_ptr<StoredBlock>;

  BlockPtr find(const BlockKey& key) const;
  std::size_t size() const;
  // Unless `writer` was cancelled: its data may have been released since, and the block would never be freed.
  void put(const BlockKey& key, BlockPtr block, const Workspace* writer = nullptr);

  // Makes the caller the one that computes a cached partition. If someone else is, returns false, and
  // notifies the signal when they have finished.
  bool claim(const BlockKey& key, const std::shared_ptr<Signal>& signal);
  void end_claim(const BlockKey& key);

  // These return what they removed, since freeing it may take a while.
  std::vector<BlockPtr> remove(const BlockKey& key);
  std::vector<BlockPtr> remove(DataId data, bool keep_originals);
  std::vector<BlockPtr> remove_map_outputs();
  void close();  // Frees everything, and stores nothing more.

  // Damages the newest block that can be recomputed or fetched again, or else any copy if `any` allows.
  bool corrupt_one(bool any);

 private:
  template <class Test>
  std::vector<BlockPtr> remove_from(const BlockKey& first, const BlockKey& last, Test test);

  mutable std::mutex mutex_;
  bool closed_ = false;
  std::map<BlockKey, BlockPtr> blocks_;
  std::map<BlockKey, std::vector<std::shared_ptr<Signal>>> claims_;
};

}  // namespace troupe::detail
