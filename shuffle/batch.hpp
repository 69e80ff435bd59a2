// Records move through a stage in batches: one virtual call for each, and the user's function inlined in a
// loop over it. No result may depend on where one batch ends and the next begins.
#pragma once

#include <troupe/messages/views.hpp>

#include <algorithm>
#include <memory>
#include <new>

namespace troupe::detail {

inline constexpr std::size_t kBatchRecords = 1024;
inline constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

template <class T>
inline constexpr std::size_t batch_capacity =
    std::clamp<std::size_t>(kBatchBytes / sizeof(T), 1, kBatchRecords);

// From a cursor, at most kBatchRecords records. They, and the padded bytes that their views point to, stay
// valid until the next call on that cursor.
template <class T>
struct Batch {
  T* data = nullptr;
  std::size_t size = 0;
  bool owned = false;  // The reader may change or move from the records. A cached batch is only lent.

  bool empty() const { return size == 0; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
  T& operator[](std::size_t index) const { return data[index]; }

  // Removes up to `count` records from the front, and returns them.
  Batch take_front(std::size_t count) {
    count = std::min(count, size);
    size -= count;
    return {std::exchange(data, data + count), count, owned};
  }
};

// Whatever an operator makes for one partition: a cursor, a map output, a result or a key placer.
class Product {
 public:
  virtual ~Product() = default;
};

template <class T>
class Cursor : public Product {
 public:
  // An empty batch marks the end, after which there is no further call. `wanted` is at least 1, and asks the
  // cursor to do no more work than that many records need; it may still return more, or fewer.
  virtual Batch<T> next(std::size_t wanted) = 0;
};

template <class T>
using CursorPtr = std::unique_ptr<Cursor<T>>;

// Calls fn(batch) on all that a cursor has left.
template <class T, class F>
void drain(Cursor<T>& cursor, F&& fn) {
  for (Batch<T> batch; !(batch = cursor.next(kBatchRecords)).empty();) fn(batch);
}

// Only encodable records are ever lent, and a container of move-only values wrongly claims to be copyable.
template <class T>
concept Lendable = Encodable<T> && std::is_copy_constructible_v<T>;

// A record that a batch owns is moved out, and one that it lends is copied.
template <class T>
T extract(T& record, bool owned) {
  if constexpr (Lendable<T> && !std::is_trivially_destructible_v<T>) {
    if (!owned) return record;
  }
  return std::move(record);
}

// About how much memory a record takes once it is kept, views included.
template <class T>
std::size_t footprint(const T& record) {
  std::size_t bytes = sizeof(T) + heap_bytes(record);
  for_each_view(record, [&bytes](std::string_view view) { bytes += view.size(); });
  return bytes;
}

// Makes room in a vector that may grow very large.
template <class T>
void reserve_more(std::vector<T>& values, std::size_t extra) {
  if (values.size() + extra <= values.capacity()) return;
  std::vector<T> larger;
  larger.reserve(std::max(values.size() + extra, 2 * values.size()));
  if constexpr (!std::same_as<T, bool>) {
    if (larger.capacity() * sizeof(T) >= kLargeBytes)
      prefer_huge_pages(larger.data(), larger.capacity() * sizeof(T));
  }
  for (auto&& value : values) larger.push_back(std::move(value));
  values.swap(larger);
}

// A vector that also suits bool and unassignable types, and that a hot loop can fill without checks.
template <class T>
class Records {
 public:
  // Appends into room that was made before. Its position lives in a register, and is stored when it ends.
  class Appender {
   public:
    explicit Appender(Records& records) : records_{records}, at_{records.end()} {}
    Appender(const Appender&) = delete;
    Appender& operator=(const Appender&) = delete;
    ~Appender() { records_.size_ = static_cast<std::size_t>(at_ - records_.data_); }

    // Builds the result of make() in place.
    template <class Make>
    T& add(Make&& make) {
      T* record = ::new (static_cast<void*>(at_)) T(make());
      ++at_;
      return *record;
    }
    // Appends a trivial record, or not, without a branch.
    void add_if(bool wanted, const T& record) {
      ::new (static_cast<void*>(at_)) T(record);
      at_ += wanted;
    }
    const T* position() const { return at_; }

   private:
    Records& records_;
    T* at_;
  };

  Records() = default;
  // Starts in memory that was got elsewhere.
  explicit Records(Buffer memory) : memory_{std::move(memory)} {
    void* start = memory_.data();
    std::size_t size = memory_.size();
    data_ = static_cast<T*>(std::align(alignof(T), sizeof(T), start, size));
    capacity_ = data_ == nullptr ? 0 : size / sizeof(T);
  }
  Records(Records&& other) noexcept { swap(other); }
  Records& operator=(Records&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Records() {
    clear();
    if (data_ != nullptr && memory_.data() == nullptr) std::allocator<T>{}.deallocate(data_, capacity_);
  }

  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) const { return data_[index]; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t room() const { return capacity_ - size_; }
  Batch<T> batch() const { return {data_, size_, true}; }

  void clear() { std::destroy_n(data_, std::exchange(size_, 0)); }
  void make_room(std::size_t extra) {
    if (size_ + extra > capacity_) [[unlikely]]
      grow(size_ + extra);
  }
  // Empties it, with room for `count`.
  void reset(std::size_t count) {
    clear();
    make_room(count);
  }
  template <class... Args>
  T& emplace(Args&&... args) {
    make_room(1);
    T* record = ::new (static_cast<void*>(end())) T(std::forward<Args>(args)...);
    ++size_;
    return *record;
  }
  // Takes `count` records that were built in place at end().
  void adopt(std::size_t count) { size_ += count; }

 private:
  [[gnu::noinline]] void grow(std::size_t at_least) {
    Records larger;
    const std::size_t capacity = std::max(at_least, 2 * capacity_);
    larger.data_ = std::allocator<T>{}.allocate(capacity);
    larger.capacity_ = capacity;
    std::uninitialized_move_n(data_, size_, larger.data_);
    larger.size_ = size_;
    swap(larger);
  }
  void swap(Records& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  Buffer memory_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// Records that outlive their batches, with the bytes of their views.
template <class T>
class KeptRecords {
 public:
  KeptRecords() = default;
  explicit KeptRecords(Buffer memory) : records_{std::move(memory)} {}

  void add(Batch<T> batch) {
    records_.make_room(batch.size);
    typename Records<T>::Appender out{records_};
    std::size_t bytes = 0;
    for (T& record : batch) {
      T& kept = out.add([&] { return extract(record, batch.owned); });
      keep_views(kept, arena_);
      bytes += footprint(kept);
    }
    bytes_ += bytes;
  }
  void clear() {
    records_.clear();
    arena_.clear();
    bytes_ = 0;
  }

  const Records<T>& records() const { return records_; }
  std::size_t bytes() const { return bytes_; }

 private:
  Records<T> records_;
  Arena arena_;
  std::size_t bytes_ = 0;
};

}  // namespace troupe::detail
