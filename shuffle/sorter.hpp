// A stable sort by key, at any size. What does not fit in a table is cut into sorted sequences, which may
// spill, and merged a bounded number at a time.
#pragma once

#include <troupe/shuffle/piece_reader.hpp>
#include <troupe/shuffle/prefix_sort.hpp>
#include <troupe/shuffle/run_writer.hpp>

namespace troupe::detail {

struct SortOrder {
  template <class K>
  std::uint64_t prefix(const K& key) const {
    return SortPrefix::of(key) ^ (ascending ? 0 : ~std::uint64_t{0});
  }
  template <class K>
  bool before(const K& a, const K& b) const {
    const int order = compare(a, b);
    return ascending ? order < 0 : order > 0;
  }
  // Of equal keys, the one with the lower index comes first.
  template <class K>
  bool before(const K& a, std::uint32_t a_index, const K& b, std::uint32_t b_index) const {
    return a_index < b_index ? !before(b, a) : before(a, b);
  }

  bool ascending = true;
};

// Merges sorted sequences. Of equal keys, the earlier sequence's come first.
template <class R>
class MergeCursor final : public Cursor<R> {
 public:
  MergeCursor(std::span<Runs> sequences, SortOrder order, const Workspace& workspace) : order_{order} {
    for (Runs& runs : sequences) {
      lanes_.push_back({std::make_unique<Decoder<R>>(std::move(runs), workspace), {}});
      if (refill(lanes_.back())) heap_.push_back(entry_of(lanes_.size() - 1));
    }
    for (std::size_t at = heap_.size(); at-- > 0;) sift_down(at);
  }

  // A batch ends where a lane runs dry, since refilling it would pull the bytes from under the views.
  Batch<R> next(std::size_t /*wanted*/) override {
    out_.reset(batch_capacity<R>);
    while (!heap_.empty() && out_.size() < batch_capacity<R>) {
      Lane& lane = lanes_[heap_[0].index];
      if (!lane.rest.empty()) out_.emplace(extract(lane.rest.take_front(1)[0], lane.rest.owned));
      if (lane.rest.empty() && !out_.empty()) break;
      if (!lane.rest.empty() || refill(lane)) {
        heap_[0] = entry_of(heap_[0].index);
      } else {
        heap_[0] = heap_.back();
        heap_.pop_back();
      }
      sift_down(0);
    }
    return out_.batch();
  }

 private:
  struct Lane {
    CursorPtr<R> cursor;
    Batch<R> rest;
  };

  static bool refill(Lane& lane) { return !(lane.rest = lane.cursor->next(kBatchRecords)).empty(); }
  const auto& head_of(std::size_t lane) const { return lanes_[lane].rest[0].first; }
  SortEntry entry_of(std::size_t lane) const {
    return {order_.prefix(head_of(lane)), static_cast<std::uint32_t>(lane)};
  }

  bool before(SortEntry a, SortEntry b) const {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return order_.before(head_of(a.index), a.index, head_of(b.index), b.index);
  }
  void sift_down(std::size_t at) {
    for (std::size_t child = 0; (child = 2 * at + 1) < heap_.size(); at = child) {
      child += child + 1 < heap_.size() && before(heap_[child + 1], heap_[child]);
      if (!before(heap_[child], heap_[at])) break;
      std::swap(heap_[child], heap_[at]);
    }
  }

  SortOrder order_;
  std::vector<Lane> lanes_;
  std::vector<SortEntry> heap_;
  Records<R> out_;
};

// Sorts pairs: add() them all, call sort(), then read with next(). After clear() it can be filled again.
template <class R>
class Sorter final : public Cursor<R> {
 public:
  Sorter(SortOrder order, const Workspace& workspace) : order_{order}, workspace_{workspace} {}

  void clear() {
    kept_.clear();
    merge_.reset();
    entries_.clear();
    emitted_ = 0;
  }

  void add(Batch<R> batch) {
    kept_.add(batch);
    if (kept_.bytes() + 2 * sizeof(SortEntry) * kept_.records().size() > kTableBytes) write_sequence();
  }

  void sort() {
    if (sequences_.empty()) return sort_kept();
    write_sequence();
    while (sequences_.size() > kMostLanes) {
      std::vector<Runs> longer;
      for (std::size_t first = 0; first < sequences_.size(); first += kMostLanes) {
        MergeCursor<R> merge{
            {&sequences_[first], std::min(kMostLanes, sequences_.size() - first)}, order_, workspace_};
        longer.push_back(write_all(merge));
      }
      sequences_ = std::move(longer);
    }
    merge_.emplace(sequences_, order_, workspace_);
    sequences_.clear();
  }

  Batch<R> next(std::size_t wanted) override {
    if (merge_) return merge_->next(wanted);
    const std::size_t end = std::min(entries_.size(), emitted_ + batch_capacity<R>);
    out_.reset(end - emitted_);
    {
      typename Records<R>::Appender out{out_};
      R* records = kept_.records().begin();
      for (std::size_t i = std::exchange(emitted_, end); i < end; ++i)
        out.add([&] { return std::move(records[entries_[i].index]); });
    }
    return out_.batch();
  }

 private:
  using K = typename R::first_type;
  static constexpr std::size_t kMostLanes = kTableBytes / kChunkBytes;

  const K& key_of(SortEntry entry) const { return kept_.records()[entry.index].first; }

  void sort_kept() {
    entries_.resize(kept_.records().size());
    spare_.resize(entries_.size());
    for (std::uint32_t i = 0; i < entries_.size(); ++i)
      entries_[i] = {order_.prefix(kept_.records()[i].first), i};
    sort_entries(entries_, 0);
  }

  // The prefixes were taken `depth` bytes into the keys, which are equal up to there.
  void sort_entries(std::span<SortEntry> entries, std::size_t depth) {
    sort_by_prefix(entries, spare_.data());
    if constexpr (!prefix_is_whole_key<K>) {
      for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
        while (++end < entries.size() && entries[end].prefix == entries[begin].prefix) {
        }
        if (end - begin > 1) break_tie(entries.subspan(begin, end - begin), depth + sizeof(std::uint64_t));
      }
    }
  }

  void break_tie(std::span<SortEntry> tied, std::size_t depth) {
    // The radix sort is stable, so copies of one key are already in order.
    const auto is_same = [&](SortEntry entry) { return compare(key_of(entry), key_of(tied[0])) == 0; };
    if (std::all_of(tied.begin() + 1, tied.end(), is_same)) return;
    if constexpr (shape_of<K> ==
                  Shape::text) {  // Long texts often share a start, so take the bytes after it.
      constexpr std::size_t kDeepest = 256;
      const auto goes_on = [&](SortEntry entry) { return key_of(entry).size() > depth; };
      if (depth < kDeepest && std::any_of(tied.begin(), tied.end(), goes_on)) {
        depth = shared_length(tied, depth);
        for (SortEntry& entry : tied) {
          const std::string_view key = key_of(entry);
          entry.prefix = order_.prefix(key.substr(std::min(depth, key.size())));
        }
        return sort_entries(tied, depth);
      }
    }
    const auto before = [&](SortEntry a, SortEntry b) {
      return order_.before(key_of(a), a.index, key_of(b), b.index);
    };
    if (!std::is_sorted(tied.begin(), tied.end(), before)) std::sort(tied.begin(), tied.end(), before);
  }

  // How far texts agree that are known to agree up to `depth`.
  std::size_t shared_length(std::span<const SortEntry> tied, std::size_t depth) const {
    const auto rest_of = [&](SortEntry entry) {
      return std::string_view{key_of(entry)}.substr(std::min(depth, key_of(entry).size()));
    };
    std::string_view shared = rest_of(tied[0]);
    for (std::size_t i = 1; i < tied.size() && !shared.empty(); ++i) {
      const std::string_view rest = rest_of(tied[i]);
      if (!rest.starts_with(shared)) shared = {shared.begin(), std::ranges::mismatch(shared, rest).in1};
    }
    return depth + shared.size();
  }

  Runs write_all(Cursor<R>& sorted) {
    RunWriter writer{workspace_.storage()};
    drain(sorted, [&writer](Batch<R> batch) { writer.add(batch); });
    return writer.finish();
  }

  [[gnu::noinline]] void write_sequence() {
    sort_kept();
    sequences_.push_back(write_all(*this));
    clear();
  }

  SortOrder order_;
  const Workspace& workspace_;
  KeptRecords<R> kept_;
  std::vector<SortEntry> entries_;
  std::vector<SortEntry> spare_;
  std::size_t emitted_ = 0;
  Records<R> out_;
  std::vector<Runs> sequences_;
  std::optional<MergeCursor<R>> merge_;
};

// Sorts each slice in turn. Slices that are key ranges make that a sort of the whole.
template <class R>
class SortCursor final : public Cursor<R> {
 public:
  SortCursor(SlicesPtr<R> input, SortOrder order, const Workspace& workspace)
      : input_{std::move(input)}, sorter_{order, workspace} {}

  Batch<R> next(std::size_t wanted) override {
    if (const Batch<R> batch = sorter_.next(wanted); !batch.empty()) return batch;
    sorter_.clear();
    const Bucket slice = input_->peek();
    if (slice == kNoBucket) return {};
    while (input_->peek() == slice) sorter_.add(input_->read());
    sorter_.sort();
    return sorter_.next(wanted);
  }

 private:
  SlicesPtr<R> input_;
  Sorter<R> sorter_;
};

}  // namespace troupe::detail
