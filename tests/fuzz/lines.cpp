// Any file gives the lines that a plain loop finds in its text, at any split and buffer size.
#include "../files/folder.hpp"
#include "harness.hpp"

#include <troupe/operators/files/line_reader.hpp>

using namespace troupe::detail;
using namespace troupe::test;

namespace {

Strings plain_lines(std::string_view text) {
  Strings lines;
  while (!text.empty()) {
    text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

}  // namespace

void fuzz(FuzzedDataProvider& input) {
  static const TempFolder folder;
  const auto splits = input.ConsumeIntegralInRange<std::size_t>(1, 16);
  const LineLimits limits{input.ConsumeIntegralInRange<std::size_t>(1, 200)};
  std::vector<std::string_view> batch(input.ConsumeIntegralInRange(1, 9));
  const char* name = input.PickValueInArray({"x", "x", "x.gz", "x.zst", "x.bz2"});
  std::filesystem::remove(folder / name);  // Overwriting would make ext4 flush.
  const InputFile file = describe_file(folder.write(name, input.ConsumeRemainingBytesAsString()));

  Strings lines;
  for (const FileSplit& split : split_files({file}, splits))
    for (LineReader reader{split, limits}; const std::size_t count = reader.next(batch);)
      lines.insert(lines.end(), batch.data(), batch.data() + count);
  require(lines == plain_lines(open_text(file).bytes->read_all(0)));
}
