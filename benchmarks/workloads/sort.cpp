#include "workloads/workloads.hpp"

namespace bench {

Outcome sort(troupe::Context& ctx, const Input& input, troupe::Partitions partitions) {
  ctx.text_file(input.file("sort.txt"), partitions)
      .sort_by([](std::string_view line) { return line.substr(0, 10); }, true, partitions)
      .save_as_text_file(input.output_folder);
  return std::string{"written"};
}

}  // namespace bench
