#include <troupe/shuffle/memory_pool.hpp>

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

namespace troupe::detail {
namespace {

constexpr std::size_t kSmallestMapping = std::size_t{64} << 10;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

// Four sizes for each doubling, so that buffers are reused often and waste little.
std::size_t mapping_size(std::size_t bytes) { return round_up(bytes, std::bit_floor(bytes) / 4); }

char* map_pages(std::size_t bytes) {
  const std::size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapped = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  char* pages = static_cast<char*>(mapped);
  if (slack == 0) return pages;

  const auto address = reinterpret_cast<std::uintptr_t>(pages);
  const std::size_t lead = round_up(address, kHugePage) - address;
  if (lead != 0) munmap(pages, lead);
  munmap(pages + lead + bytes, slack - lead);
  madvise(pages + lead, bytes, MADV_HUGEPAGE);
  return pages + lead;
}

}  // namespace

Evictable::~Evictable() {
  const std::lock_guard lock{pool_->mutex_};
  if (listed_) pool_->by_last_use_.erase(place_);
}

void Evictable::mark_used(DataId owner) {
  const std::lock_guard lock{pool_->mutex_};
  auto& list = pool_->by_last_use_;
  if (listed_) {
    list.splice(list.end(), list, place_);
  } else {
    place_ = list.insert(list.end(), this);
  }
  listed_ = true;
  owner_ = owner;
}

Charge::~Charge() {
  if (bytes_ != 0) pool_->give_back(bytes_);
}

bool Charge::add(std::size_t bytes, DataId spared) {
  const bool fits = pool_->take(bytes, spared);
  bytes_ += bytes;
  return fits;
}

Charge MemoryPool::charge(std::size_t bytes) {
  Charge charge{shared_from_this()};
  if (bytes != 0) charge.add(bytes);
  return charge;
}

Buffer MemoryPool::allocate(std::size_t size, DataId spared) {
  if (size + kPadding < kSmallestMapping) {
    const auto owner = std::make_shared<std::pair<Charge, Buffer>>(charge(), size);
    owner->first.add(size + kPadding, spared);
    return {std::shared_ptr<char>{owner, owner->second.data()}, size};
  }
  const std::size_t bytes = mapping_size(size + kPadding);
  const auto give_back = [pool = shared_from_this(), bytes](char* pages) { pool->recycle(pages, bytes); };
  return {std::shared_ptr<char>{take_pages(bytes, spared), give_back}, size};
}

char* MemoryPool::take_spare_pages(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  std::vector<char*>& spare = spare_[bytes];
  if (spare.empty()) return nullptr;
  char* pages = spare.back();
  spare.pop_back();
  spare_bytes_ -= bytes;
  used_ += bytes;
  return pages;
}

char* MemoryPool::take_pages(std::size_t bytes, DataId spared) {
  do {  // An eviction usually frees pages of the very size that is wanted.
    if (char* pages = take_spare_pages(bytes)) return pages;
  } while (used() + bytes > budget_ && evict_one(spared));
  take(bytes, spared);
  if (char* pages = map_pages(bytes)) return pages;
  give_back(bytes);
  throw std::bad_alloc{};
}

bool MemoryPool::take(std::size_t bytes, DataId spared) {
  std::unique_lock lock{mutex_};
  for (bool evicted = true; evicted && used_ + bytes > budget_; lock.lock()) {
    lock.unlock();
    evicted = evict_one(spared);
  }
  used_ += bytes;
  const bool fits = used_ <= budget_;
  const std::size_t room = fits ? budget_ - used_ : 0;
  const bool crowded = spare_bytes_ + heap_freed_ > room;
  lock.unlock();
  if (crowded) {
    unmap_spare_pages(room);
    trim_heap(std::max(room, budget_ / 8));
  }
  return fits;
}

bool MemoryPool::evict_one(DataId spared) {
  // Encoding a victim takes a little memory, which must not set off the eviction of everything else.
  thread_local bool evicting = false;
  const std::shared_ptr<Evictable> victim = evicting ? nullptr : pick_victim(spared);
  if (!victim) return false;
  evicting = true;
  try {
    victim->evict();
  } catch (...) {
    evicting = false;
    victim->mark_used();
    throw;
  }
  evicting = false;
  return true;
}

std::shared_ptr<Evictable> MemoryPool::pick_victim(DataId spared) {
  const std::lock_guard lock{mutex_};
  for (Evictable* candidate : by_last_use_) {
    if (spared != 0 && candidate->owner_ == spared) continue;
    if (auto victim = candidate->weak_from_this().lock()) {  // Else its destructor is waiting for the mutex.
      by_last_use_.erase(victim->place_);
      victim->listed_ = false;
      return victim;
    }
  }
  return nullptr;
}

void MemoryPool::give_back(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  used_ -= bytes;
}

void MemoryPool::recycle(char* pages, std::size_t bytes) {
  std::unique_lock lock{mutex_};
  used_ -= bytes;
  if (used_ + spare_bytes_ + bytes > budget_) {
    lock.unlock();
    munmap(pages, bytes);
    return;
  }
  spare_[bytes].push_back(pages);
  spare_bytes_ += bytes;
}

void MemoryPool::unmap_spare_pages(std::size_t keep_bytes) {
  std::vector<std::pair<char*, std::size_t>> doomed;
  {
    const std::lock_guard lock{mutex_};
    for (auto& [bytes, spare] : spare_) {
      for (; spare_bytes_ > keep_bytes && !spare.empty(); spare.pop_back()) {
        doomed.emplace_back(spare.back(), bytes);
        spare_bytes_ -= bytes;
      }
    }
  }
  for (const auto& [pages, bytes] : doomed) munmap(pages, bytes);
}

void MemoryPool::note_heap_freed(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  heap_freed_ += bytes;
}

void MemoryPool::trim_heap(std::size_t tolerated_bytes) {
  std::unique_lock lock{mutex_};
  if (heap_freed_ <= tolerated_bytes) return;
  heap_freed_ = 0;
  lock.unlock();
  malloc_trim(0);
}

void MemoryPool::trim() {
  unmap_spare_pages(0);
  trim_heap(kHugePage);
}

}  // namespace troupe::detail
