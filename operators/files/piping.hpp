// Sends records through another program.
#pragma once

#include <troupe/operators/core/dataset.hpp>
#include <troupe/operators/files/text_format.hpp>

namespace troupe::detail {

// The lines that the program prints. feed() appends more of its input, or returns false if there is none.
CursorPtr<std::string_view> open_pipe(const std::vector<std::string>& argv,
                                      std::function<bool(std::string&)> feed, Task& task);

template <class T>
class PipingOperators : public Transformations<T, PipingOperators<T>> {
 public:
  // Runs a program once for each partition, with no shell. It reads the records as lines of text, and the
  // lines that it prints are the new records, as std::string_views. It must exit with status 0.
  auto pipe(std::vector<std::string> argv, Site site = {}) const {
    if (argv.empty()) throw PlanError{"pipe: no program was given"};
    const auto kernel = [](Opening at, const std::vector<std::string>& command, SideEffects /*tag*/) {
      const auto feed = [input = std::shared_ptr<Cursor<T>>{at.input<T>()}](std::string& text) {
        const Batch<T> batch = input->next(kBatchRecords);
        Writer scratch;
        for (const T& record : batch) text.append(as_text(record, scratch)) += '\n';
        return !batch.empty();
      };
      return open_pipe(command, feed, at.task);
    };
    return derive(this->lineage(), {"pipe", site}, like_input, kernel, std::move(argv), SideEffects{});
  }
};

}  // namespace troupe::detail
