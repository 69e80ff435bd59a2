#include <troupe/shuffle/run_writer.hpp>

#include <troupe/shuffle/run.hpp>

namespace troupe::detail {
namespace {

// A run ends at the first record past its size less this, so that it nearly always fits its buffer.
constexpr std::size_t kSlackBytes = 16 << 10;
// Bounds the lists of buckets and offsets, which would outgrow a run of very small records.
constexpr std::size_t kRunBytesPerListByte = 2;

struct Staged {
  const char* bytes;
  std::size_t size;
  std::span<const Bucket> buckets;
  const std::uint32_t* starts;
  std::size_t record_bytes;

  std::size_t end_of(std::size_t i) const { return i + 1 < buckets.size() ? starts[i + 1] : size; }
};

std::vector<Extent> make_index(const Staged& staged, Bucket bucket_count) {
  const std::size_t count = staged.buckets.size();
  if (bucket_count == 1) return {{0, static_cast<std::uint32_t>(count), staged.size}};

  std::vector<std::uint32_t> records(bucket_count);
  std::vector<std::uint64_t> bytes;
  for (const Bucket bucket : staged.buckets) ++records[bucket];
  if (staged.record_bytes == kVariableSize) {
    bytes.resize(bucket_count);
    for (std::size_t i = 0; i < count; ++i) bytes[staged.buckets[i]] += staged.end_of(i) - staged.starts[i];
  }

  std::vector<Extent> index;
  index.reserve(bucket_count - std::ranges::count(records, 0U));
  std::uint64_t end = 0;
  for (Bucket bucket = 0; bucket < bucket_count; ++bucket) {
    if (records[bucket] == 0) continue;
    end += bytes.empty() ? records[bucket] * staged.record_bytes : bytes[bucket];
    index.push_back({bucket, records[bucket], end});
  }
  return index;
}

// The buckets' write positions are too many for the processor's own prefetcher.
void prefetch_for_write(const char* position) { __builtin_prefetch(position + 128, 1); }

// `Size` is a constant for the common sizes, which makes each copy a single move.
template <class Size>
void scatter_packed(const Staged& staged, Size size, char** heads) {
  const char* from = staged.bytes;
  for (const Bucket bucket : staged.buckets) {
    char* to = std::exchange(heads[bucket], heads[bucket] + size);
    prefetch_for_write(to);
    std::memcpy(to, std::exchange(from, from + size), size);
  }
}

// A short record is copied with a fixed size, unless that would run into the next bucket.
void scatter_variable(const Staged staged, char** heads, char* const* ends) {
  constexpr std::size_t kShortBytes = 32;
  for (std::size_t i = 0; i < staged.buckets.size(); ++i) {
    const Bucket bucket = staged.buckets[i];
    const std::size_t size = staged.end_of(i) - staged.starts[i];
    char* to = std::exchange(heads[bucket], heads[bucket] + size);
    prefetch_for_write(to + size);
    if (size <= kShortBytes && to + kShortBytes <= ends[bucket]) {
      std::memcpy(to, staged.bytes + staged.starts[i], kShortBytes);
    } else {
      prefetch_for_write(to + size - 64);
      std::memcpy(to, staged.bytes + staged.starts[i], size);
    }
  }
}

template <std::size_t... kSizes>
void scatter_by_size(const Staged& staged, char** heads) {
  const bool done = ((staged.record_bytes == kSizes &&
                      (scatter_packed(staged, std::integral_constant<std::size_t, kSizes>{}, heads), true)) ||
                     ...);
  if (!done) scatter_packed(staged, staged.record_bytes, heads);
}

void scatter(const Staged& staged, const std::vector<Extent>& index, char* out) {
  if (index.size() == 1) {
    std::copy_n(staged.bytes, staged.size, out);
    return;
  }
  std::vector<char*> heads(index.back().bucket + 1);
  std::uint64_t begin = 0;
  for (const Extent& extent : index) heads[extent.bucket] = out + std::exchange(begin, extent.end);
  if (staged.record_bytes == kVariableSize) {
    std::vector<char*> ends(heads.size());
    for (const Extent& extent : index) ends[extent.bucket] = out + extent.end;
    scatter_variable(staged, heads.data(), ends.data());
  } else {
    scatter_by_size<4, 8, 12, 16, 20, 24, 32>(staged, heads.data());
  }
}

}  // namespace

RunWriter::RunWriter(std::shared_ptr<Storage> storage, Bucket buckets, Residence residence)
    : storage_{std::move(storage)},
      file_{std::make_shared<SpillFile>(storage_)},
      bucket_count_{buckets},
      most_bytes_{(buckets == 1 ? kChunkBytes : kRunBytes) - kSlackBytes},
      residence_{residence} {}

void RunWriter::set_tag(RunTag tag) {
  if (tag != tag_) end_run();
  tag_ = tag;
}

void RunWriter::begin_run(std::size_t record_bytes) {
  const std::size_t run_bytes = most_bytes_ + kSlackBytes;
  if (staging_memory_.size() == 0) staging_memory_ = storage_->pool->allocate(run_bytes - kPadding);
  if (list_memory_.size() == 0)
    list_memory_ = storage_->pool->allocate(run_bytes / kRunBytesPerListByte - kPadding);
  staging_ = Writer{staging_memory_};
  record_bytes_ = record_bytes;
  most_records_ = list_memory_.size() / sizeof(Bucket);
  if (record_bytes == kVariableSize) {
    most_records_ /= 2;
  } else if (record_bytes != 0) {
    most_records_ = std::clamp<std::size_t>(most_bytes_ / record_bytes, 1, most_records_);
  }
  buckets_ = reinterpret_cast<Bucket*>(list_memory_.data());
  starts_ = buckets_ + most_records_;
}

void RunWriter::end_run() {
  if (staged_ == 0) return;
  const Staged staged{
      staging_.view().data(), staging_.size(), {buckets_, std::exchange(staged_, 0)}, starts_, record_bytes_};
  std::vector<Extent> index = make_index(staged, bucket_count_);
  Block sorted;
  if (index.size() == 1 && staged.size >= most_bytes_ / 8 * 7 && staged.bytes == staging_memory_.data()) {
    sorted = std::exchange(staging_memory_, {}).share(staged.size);  // It is in order, and nearly full.
  } else {
    const Buffer out = storage_->pool->allocate(staged.size);
    scatter(staged, index, out.data());
    sorted = out.share();
  }
  if (digest_ != 0) {
    digest_ = checksum({reinterpret_cast<const char*>(index.data()), index.size() * sizeof(Extent)}, digest_);
    digest_ = (digest_ ^ checksum(sorted.view())) | 1;
  }
  staging_ = Writer{};
  runs_.push_back(Run::make(std::move(sorted), std::move(index), tag_, file_, residence_));
}

Runs RunWriter::finish() {
  end_run();
  staging_memory_ = list_memory_ = Buffer{};
  return std::exchange(runs_, {});
}

ValueWriter::ValueWriter(std::shared_ptr<Storage> storage)
    : file_{std::make_shared<SpillFile>(std::move(storage))}, out_{Buffer{kSlackBytes}, this} {}

void ValueWriter::store(Block bytes) {
  const Extent whole{0, 1, bytes.size()};
  runs_.push_back(Run::make(std::move(bytes), {whole}, {}, file_));
}

Buffer ValueWriter::exchange(Block full) {
  store(std::move(full));
  return file_->storage().pool->allocate(kChunkBytes - kPadding);
}

Runs ValueWriter::finish() {
  if (out_.size() != 0) store(out_.finish());
  return std::move(runs_);
}

}  // namespace troupe::detail
