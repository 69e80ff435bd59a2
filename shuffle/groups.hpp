// A cursor over groups, which the grouping operators then map like any other record.
#pragma once

#include <troupe/shuffle/group_table.hpp>

namespace troupe::detail {

// One key and its values in input order. Valid as long as its batch, and readable once.
template <class K, class V>
class Group {
 public:
  Group(K& key, Batch<V> values) : key_{&key}, values_{values} {}
  Group(K& key, Cursor<V>& stream, StoredSize size) : key_{&key}, stream_{&stream}, stream_size_{size} {}

  K& key() const { return *key_; }
  std::size_t size() const { return values_.size + stream_size_.records; }
  // Either all the values, however many, or none and a stream of them.
  Batch<V> values() const { return values_; }
  Cursor<V>* stream() const { return stream_; }
  StoredSize stream_size() const { return stream_size_; }

 private:
  K* key_;
  Batch<V> values_;
  Cursor<V>* stream_ = nullptr;
  StoredSize stream_size_;
};

// The values of a cursor's pairs.
template <class K, class V>
class ValuesCursor final : public Cursor<V> {
 public:
  explicit ValuesCursor(Cursor<std::pair<K, V>>& input) : input_{&input} {}
  Batch<V> next(std::size_t wanted) override {
    const auto batch = input_->next(wanted);
    values_.reset(batch.size);
    for (auto& record : batch) values_.emplace(extract(record.second, batch.owned));
    return values_.batch();
  }

 private:
  Cursor<std::pair<K, V>>* input_;
  Records<V> values_;
};

template <class K, class V>
class GroupCursor final : public Cursor<Group<K, V>> {
 public:
  GroupCursor(SlicesPtr<std::pair<K, V>> input, const Workspace& workspace)
      : parts_{std::move(input), nullptr, workspace} {}

  Batch<Group<K, V>> next(std::size_t /*wanted*/) override {
    GroupTable<K, V>& table = parts_.table();
    if (emitted_ == table.keys().size()) {
      if (!parts_.advance()) return {};
      emitted_ = 0;
    }
    const std::size_t end = std::min(table.keys().size(), emitted_ + kBatchRecords);
    out_.reset(end - emitted_);
    for (; emitted_ < end; ++emitted_) {
      K& key = table.keys().key(emitted_);
      if (parts_.hot()) {
        out_.emplace(key, stream_.emplace(*(hot_ = parts_.open_hot())), parts_.measure_hot());
      } else {
        out_.emplace(key, table.values_of(emitted_));
      }
    }
    return out_.batch();
  }

 private:
  KeyedParts<K, V, V> parts_;
  KeyId emitted_ = 0;
  CursorPtr<std::pair<K, V>> hot_;
  std::optional<ValuesCursor<K, V>> stream_;
  Records<Group<K, V>> out_;
};

// Two sides as one, for a co-group: within each slice, the left's records and then the right's.
template <class K, class V, class W>
class BothSlices final : public Slices<std::pair<K, std::variant<V, W>>> {
 public:
  using Either = std::variant<V, W>;

  BothSlices(SlicesPtr<std::pair<K, V>> left, SlicesPtr<std::pair<K, W>> right)
      : left_{std::move(left)}, right_{std::move(right)} {}

  Bucket peek() override { return std::min(left_->peek(), right_->peek()); }
  Batch<std::pair<K, Either>> read() override {
    return left_->peek() <= right_->peek() ? tag<0>(left_->read()) : tag<1>(right_->read());
  }

 private:
  template <std::size_t kSide, class R>
  Batch<std::pair<K, Either>> tag(Batch<R> batch) {
    out_.reset(batch.size);
    for (R& record : batch) {
      out_.emplace(extract(record.first, batch.owned),
                   Either{std::in_place_index<kSide>, extract(record.second, batch.owned)});
    }
    return out_.batch();
  }

  SlicesPtr<std::pair<K, V>> left_;
  SlicesPtr<std::pair<K, W>> right_;
  Records<std::pair<K, Either>> out_;
};

}  // namespace troupe::detail
