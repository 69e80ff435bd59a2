#include <troupe/operators/core/keeper.hpp>

#include <troupe/shuffle/memory_pool.hpp>

namespace troupe::detail {

struct CacheRoom::State {
  Charge charge;
  std::shared_ptr<MemoryPool> pool;
  DataId rdd;
  std::size_t allocated = 0;
  std::size_t uncharged = 0;
};

CacheRoom::CacheRoom(const Storage& storage, DataId rdd)
    : state_{new State{storage.pool->charge(), storage.pool, rdd}} {}
CacheRoom::~CacheRoom() { state_->pool->note_heap_freed(state_->charge.bytes()); }

Buffer CacheRoom::allocate(std::size_t bytes) {
  state_->allocated += bytes;
  return state_->pool->allocate(bytes, state_->rdd);
}
bool CacheRoom::grow(std::size_t bytes) {
  state_->uncharged += bytes;
  return state_->uncharged < kChunkBytes || settle();
}
bool CacheRoom::settle() { return state_->charge.add(std::exchange(state_->uncharged, 0), state_->rdd); }
std::size_t CacheRoom::bytes() const { return state_->allocated + state_->charge.bytes(); }
bool CacheRoom::is_overdrawn(const Storage& storage) { return storage.pool->used() > storage.pool->budget(); }

}  // namespace troupe::detail
