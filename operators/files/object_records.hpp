// Records into and out of the frames of an object file, for saved datasets and reliable checkpoints.
#pragma once

#include <troupe/operators/core/dataset.hpp>
#include <troupe/operators/files/object_format.hpp>
#include <troupe/operators/files/save_round.hpp>

namespace troupe::detail {

// Gives each partition an ObjectPart, for open_object_part().
Survey by_object_parts(std::string path, std::string schema);
ObjectReader open_object_part(Opening at, std::string_view schema);
// Makes `node` read the checkpoint that was just written for it, and drops its inputs.
void cut_to_checkpoint(Lineage& node, Code reading, const std::string& folder, std::string_view schema);

template <class T>
class ObjectCursor final : public Cursor<T> {
 public:
  explicit ObjectCursor(Opening at) : part_{open_object_part(at, schema_of<T>())} {}

  Batch<T> next(std::size_t wanted) override {
    records_.clear();
    while (frame_.records == 0) {
      if (!in_.empty()) part_.fail("a frame has more bytes than its records");
      std::optional<Frame> frame = part_.next();
      if (!frame) return {};
      frame_ = std::move(*frame);
      in_ = Reader{frame_.bytes.view()};
    }
    const std::size_t count = std::min<std::uint64_t>({wanted, batch_capacity<T>, frame_.records});
    frame_.records -= count;
    records_.make_room(count);
    try {
      typename Records<T>::Appender out{records_};
      for (std::size_t i = 0; i < count; ++i) out.add([this] { return decode<T>(in_); });
    } catch (const DamagedData& damage) {
      part_.fail(damage.what());
    }
    return records_.batch();
  }

 private:
  ObjectReader part_;
  Frame frame_;  // Counts the records that are left.
  Reader in_;
  Records<T> records_;
};

template <class T>
Code object_reading_code() {
  return make_code([](Opening at) { return CursorPtr<T>{new ObjectCursor<T>{at}}; });
}

template <class T>
Save object_save(const LineagePtr& input, Call call, std::string destination, Compression compression,
                 std::string_view manifest_name) {
  // Frames end where the records say, not the batches, so the same records give the same bytes.
  const auto kernel = [](Opening at, const OutputPlace& place, Compression format) {
    ObjectWriter part{place, at.partition, schema_of<T>(), format};
    Writer frame;
    std::uint64_t records = 0;
    drain(*at.input<T>(), [&](Batch<T> batch) {
      for (const T& record : batch) {
        encode(record, frame);
        if (++records < kFrameRecords && frame.size() < kFrameBytes) continue;
        part.write_frame(frame.view(), std::exchange(records, 0));
        frame.clear();
      }
    });
    if (records > 0) part.write_frame(frame.view(), records);
    return part.finish();
  };
  return {std::move(destination),
          [=](const OutputPlace& place) { return make_result(input, call, kernel, place, compression); },
          [=](std::span<const WrittenPart> parts) {
            return FolderLayout{.marker_name = manifest_name,
                                .marker_content = object_manifest(schema_of<T>(), parts)};
          }};
}

// Writes the records of `source` to `folder`, cuts the lineage of `node` so that it reads them from there,
// and calls `done`. The two may be one node.
template <class T>
void write_checkpoint(Action& action, const LineagePtr& source, const LineagePtr& node, Call call,
                      const std::string& folder, std::function<void()> done) {
  run_save(action, object_save<T>(source, call, folder, Compression::none, kHiddenManifest),
           [node, folder, done = std::move(done)] {
             cut_to_checkpoint(*node, object_reading_code<T>(), folder, schema_of<T>());
             done();
           });
}

}  // namespace troupe::detail
