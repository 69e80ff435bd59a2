// A persisted partition, as it passes between the typed code that makes and reads it and the block store.
#pragma once

#include <troupe/shuffle/piece.hpp>
#include <troupe/shuffle/workspace.hpp>

namespace troupe::detail {

// Decoded records. Immutable once stored, so any number of tasks read them in place.
class CachedObjects {
 public:
  virtual ~CachedObjects() = default;
  virtual Runs encode(const std::shared_ptr<Storage>& storage, Residence residence) const = 0;
  virtual std::size_t bytes() const = 0;
  virtual const void* value() const { return nullptr; }  // Of a broadcast.
};

// Either objects, or else runs.
struct KeptPartition {
  std::shared_ptr<const CachedObjects> objects;
  Runs runs;
};

// Objects, pieces, or neither.
struct CachedPartition {
  std::shared_ptr<const CachedObjects> objects;
  std::unique_ptr<PieceSource> pieces;
};

}  // namespace troupe::detail
