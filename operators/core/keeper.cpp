#include <troupe/operators/core/keeper.hpp>

#include <troupe/shuffle/memory_pool.hpp>

namespace troupe::detail {

struct CacheRoom::State {
  Charge charge;
  DataId rdd;
};

CacheRoom::CacheRoom(const Storage& storage, DataId rdd) : state_{new State{storage.pool->charge(), rdd}} {}
CacheRoom::~CacheRoom() = default;

bool CacheRoom::grow(std::size_t bytes) { return state_->charge.add(bytes, state_->rdd); }
std::size_t CacheRoom::bytes() const { return state_->charge.bytes(); }
bool CacheRoom::is_overdrawn(const Storage& storage) { return storage.pool->used() > storage.pool->budget(); }

}  // namespace troupe::detail
