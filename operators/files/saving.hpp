// Actions that write a folder with one part for each partition. It appears whole or not at all, and never in
// the place of anything that exists.
#pragma once

#include <troupe/operators/files/json_write.hpp>
#include <troupe/operators/files/object_records.hpp>
#include <troupe/operators/files/save_round.hpp>

namespace troupe::detail {

template <class T, class Self>
class SavingActions : public Actions<T, Self, SavingActions<T, Self>> {
 public:
  // One line for each record. A pair is spelled (a,1).
  auto save_as_text_file(const std::string& path, Compression compression = Compression::none,
                         Site site = {}) const {
    const auto spell = [](const T& record, Writer& scratch) { return as_text(record, scratch); };
    return save_lines({"save_as_text_file", site}, path, compression, spell);
  }

  // One JSON value a line. A struct becomes an object with its members' names.
  auto save_as_json_file(const std::string& path, Compression compression = Compression::none,
                         Site site = {}) const {
    const auto spell = [](const T& record, Writer& scratch) {
      scratch.clear();
      append_json(record, scratch);
      return scratch.view();
    };
    return save_lines({"save_as_json_file", site}, path, compression, spell);
  }

  // Encoded and checksummed records, for Context::object_file.
  auto save_as_object_file(const std::string& path, Compression compression = Compression::none,
                           Site site = {}) const {
    const Call call{"save_as_object_file", site};
    return save(call, object_save<T>(this->lineage(), call, path, compression, kSuccessFile));
  }

 private:
  template <class Spell>
  auto save_lines(Call call, const std::string& path, Compression compression, Spell /*spell*/) const {
    const auto kernel = [](Opening at, const OutputPlace& place, Compression format) {
      PartWriter part{place, format};
      Writer scratch;
      drain(*at.input<T>(), [&](Batch<T> batch) {
        for (const T& record : batch) part.write_line(Spell{}(record, scratch));
      });
      return part.finish();
    };
    const auto root = [=, input = this->lineage()](const OutputPlace& place) {
      return make_result(input, call, kernel, place, compression);
    };
    const auto layout = [compression](std::span<const WrittenPart>) {
      return FolderLayout{.extension = extension_of(compression)};
    };
    return save(call, {path, root, layout});
  }

  auto save(Call call, Save plan) const {
    return this->template launch<void>(call, [plan = std::move(plan)](Action& action) {
      run_save(action, plan, [&action] { action.finish(nullptr); });
    });
  }
};

}  // namespace troupe::detail
