#include <troupe/shuffle/run.hpp>

#include <troupe/messages/error.hpp>

#include <lz4.h>

#include <algorithm>

namespace troupe::detail {
namespace {

thread_local std::uint64_t spilled_bytes = 0;

// Returns the compressed size, or 0 if it would not be smaller than `room`.
std::size_t compress(std::string_view bytes, char* out, std::size_t room) {
  if (bytes.size() > LZ4_MAX_INPUT_SIZE || room == 0) return 0;
  return LZ4_compress_default(bytes.data(), out, static_cast<int>(bytes.size()), static_cast<int>(room - 1));
}

// LZ4 is several times slower than the page cache, so it pays only where it saves most of the bytes.
bool compression_pays(std::string_view bytes, std::size_t pieces) {
  constexpr std::size_t kSampleBytes = 4096;
  if (bytes.size() / pieces < kSampleBytes / 4) return false;
  const std::string_view sample = bytes.substr(bytes.size() / 2, kSampleBytes);
  char out[kSampleBytes];
  return compress(sample, out, sample.size() / 4) != 0;
}

class RunReader final : public PieceSource {
 public:
  RunReader(Runs runs, BucketRange range) : runs_{std::move(runs)}, scan_{runs_, range} {}
  Piece next() override {
    const auto [run, piece] = scan_.next();
    return run == nullptr ? Piece{} : run->read(piece);
  }

 private:
  const Runs runs_;
  PieceScan scan_;
};

}  // namespace

std::uint64_t spilled_by_this_thread() { return spilled_bytes; }

std::uint64_t SpillFile::append(std::string_view bytes) {
  const std::lock_guard lock{mutex_};
  if (!file_) file_ = storage_->disk->create();
  file_->write(size_, bytes);
  storage_->disk_bytes += bytes.size();
  spilled_bytes += bytes.size();
  return std::exchange(size_, size_ + bytes.size());
}

std::shared_ptr<Run> Run::make(Block bytes, std::vector<Extent> index, RunTag tag,
                               std::shared_ptr<SpillFile> file, Residence residence) {
  if (file->storage().force_spill) residence = Residence::disk;
  auto run = std::make_shared<Run>(std::move(bytes), std::move(index), tag, std::move(file));
  if (residence == Residence::disk) run->evict();
  if (residence == Residence::memory_then_disk) run->mark_used();
  return run;
}

Run::Run(Block bytes, std::vector<Extent> index, RunTag tag, std::shared_ptr<SpillFile> file)
    : Evictable{file->storage().pool},
      index_{std::move(index)},
      tag_{tag},
      file_{std::move(file)},
      index_charge_{pool().charge(index_.size() * (sizeof(Extent) + sizeof(Spilled)))},
      bytes_{std::move(bytes)} {}

Piece Run::read(std::size_t piece) const {
  Piece result{index_[piece].bucket, index_[piece].records, tag_, {}};
  std::unique_lock lock{mutex_};
  if (in_memory_) {
    result.bytes = bytes_.slice(begin_of(piece), size_of(piece));
  } else {
    lock.unlock();
    result.bytes = read_from_disk(piece);
  }
  return result;
}

std::optional<Block> Run::pin() const {
  const std::lock_guard lock{mutex_};
  return in_memory_ ? std::optional{bytes_} : std::nullopt;
}

Piece PieceLoader::read(const Run& run, std::size_t piece) {
  constexpr std::size_t kSmallestWorthPinning = 256;
  if (!run.may_stay_pinned()) {
    if (!pinned_.empty()) pinned_.clear();
    return run.read(piece);
  }
  auto found = pinned_.find(&run);
  if (found == pinned_.end()) {
    const auto bytes = run.size_of(piece) < kSmallestWorthPinning ? std::nullopt : run.pin();
    if (!bytes) return run.read(piece);
    // Its slices count references in a place of their own.
    found = pinned_.emplace(&run, Block{std::make_shared<Block>(*bytes), bytes->view()}).first;
  }
  const Extent& extent = run.index()[piece];
  return {extent.bucket, extent.records, run.tag(),
          found->second.slice(run.begin_of(piece), run.size_of(piece))};
}

Block Run::read_from_disk(std::size_t piece) const {
  const std::uint64_t begin = piece == 0 ? 0 : spilled_[piece - 1].end;
  const Buffer stored{spilled_[piece].end - begin};
  file_->file().read(file_offset_ + begin, {stored.data(), stored.size()});
  Block bytes = stored.share();
  if (checksum(bytes.view()) != spilled_[piece].checksum)
    throw DamagedData{"a spilled block does not match its checksum"};
  if (stored.size() == size_of(piece)) return bytes;

  const Buffer plain{size_of(piece)};
  const int size = static_cast<int>(plain.size());
  if (LZ4_decompress_safe(stored.data(), plain.data(), static_cast<int>(stored.size()), size) != size) {
    throw DamagedData{"a spilled block does not decompress"};
  }
  return plain.share();
}

void Run::evict() {
  const std::lock_guard only_evictor{evicting_};
  if (!in_memory_) return;

  const bool compressing = compression_pays(bytes_.view(), index_.size());
  const Buffer packed{compressing ? bytes_.size() : 0};
  std::vector<Spilled> spilled;
  spilled.reserve(index_.size());
  std::uint64_t end = 0;
  for (std::size_t piece = 0; piece < index_.size(); ++piece) {
    std::string_view bytes = bytes_.view().substr(begin_of(piece), size_of(piece));
    if (compressing) {  // A piece that would not shrink is stored as it is, and known by its size.
      char* out = packed.data() + end;
      const std::size_t size = compress(bytes, out, bytes.size());
      bytes = {out, size != 0 ? size : bytes.copy(out, bytes.size())};
    }
    end += bytes.size();
    spilled.push_back({end, checksum(bytes)});
  }
  file_offset_ = file_->append(compressing ? std::string_view{packed.data(), end} : bytes_.view());
  spilled_ = std::move(spilled);

  Block released;
  const std::lock_guard lock{mutex_};
  in_memory_ = false;
  std::swap(released, bytes_);
}

void Run::flip_a_byte_on_disk() {
  evict();
  if (spilled_.back().end == 0) return;
  const std::uint64_t offset = file_offset_ + spilled_.back().end / 2;
  char byte = 0;
  file_->file().read(offset, {&byte, 1});
  ++byte;
  file_->file().write(offset, {&byte, 1});
}

PieceScan::PieceScan(const Runs& runs, BucketRange range) : bucket_{range.begin} {
  for (const auto& run : runs) {
    const std::span index = run->index();
    const auto begin = std::ranges::lower_bound(index, range.begin, {}, &Extent::bucket);
    const auto end =
        std::find_if(begin, index.end(), [&](const Extent& extent) { return extent.bucket >= range.end; });
    if (begin != end) lanes_.push_back({run.get(), std::to_address(begin), std::to_address(end)});
  }
}

PieceScan::Place PieceScan::next() {
  while (bucket_ != kNoBucket) {
    while (lane_ < lanes_.size()) {
      Lane& lane = lanes_[lane_++];
      if (lane.at == lane.end) continue;
      const Extent* found = lane.at->bucket == bucket_ ? lane.at++ : nullptr;
      if (lane.at != lane.end) next_bucket_ = std::min(next_bucket_, lane.at->bucket);
      if (found != nullptr) return {lane.run, static_cast<std::size_t>(found - lane.run->index().data())};
    }
    lane_ = 0;
    bucket_ = std::exchange(next_bucket_, kNoBucket);
  }
  return {};
}

std::unique_ptr<PieceSource> read_runs(Runs runs, BucketRange range) {
  return std::make_unique<RunReader>(std::move(runs), range);
}

StoredSize measure_runs(const Runs& runs, BucketRange range) {
  StoredSize size;
  PieceScan scan{runs, range};
  for (auto place = scan.next(); place.run != nullptr; place = scan.next()) {
    size.bytes += place.run->size_of(place.piece);
    size.records += place.run->index()[place.piece].records;
  }
  return size;
}

}  // namespace troupe::detail
