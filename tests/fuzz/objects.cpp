// Reads object files that are arbitrary but for their checksums, which would otherwise turn every input away.
#include "../files/folder.hpp"
#include "harness.hpp"

#include <troupe/messages/codec.hpp>
#include <troupe/operators/files/object_format.hpp>

#include <fmt/core.h>

using namespace troupe::detail;

void fuzz(FuzzedDataProvider& input) {
  const troupe::test::TempFolder folder;
  std::string part;
  std::uint64_t chain = 0;
  const auto add_chunk = [&](std::string_view bytes) {
    chain = checksum(bytes, chain);
    part.append(bytes).append(to_block(chain).view());
  };
  const auto usually = [&](std::uint64_t right) {
    return input.ConsumeBool() ? input.ConsumeIntegral<std::uint64_t>() : right;
  };

  const std::string extra_lines = input.ConsumeRandomLengthString();
  add_chunk(to_block(std::array{'T', 'R', 'P', 'O'}, std::uint16_t{1},
                     input.ConsumeIntegralInRange<std::uint16_t>(0, 4), usually(checksum("char")))
                .view());
  while (input.remaining_bytes() > 0) {
    const std::string frame = input.ConsumeRandomLengthString();
    add_chunk(to_block(usually(frame.size()), std::uint64_t{frame.size()}).view());
    add_chunk(frame);
  }
  const std::string manifest =
      fmt::format("troupe-objects 1\ntype char\npart-00000 {} {:x}\n{}", part.size(), chain, extra_lines);
  folder.write("part-00000", part);
  folder.write("_SUCCESS", fmt::format("{}checksum {:016x}\n", manifest, checksum(manifest)));

  for (const ObjectPart& listed : list_object_parts(folder.path(), "char"))
    for (ObjectReader reader{listed, "char"}; const auto frame = reader.next();)
      require(frame->records <= part.size());
}
