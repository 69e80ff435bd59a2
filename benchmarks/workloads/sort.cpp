#include "workloads/workloads.hpp"

namespace bench {

Outcome sort(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  ctx.text_file(input.file("sort.txt"), partitions)
      .map([](std::string_view line) { return std::pair{line.substr(0, 10), line.substr(10)}; })
      .sort_by_key(true, partitions)
      .map([](const auto& record) {
        std::string line;
        line.reserve(record.first.size() + record.second.size());
        line.append(record.first).append(record.second);
        return line;
      })
      .save_as_text_file(input.output_folder);
  return std::string{"written"};
}

}  // namespace bench
