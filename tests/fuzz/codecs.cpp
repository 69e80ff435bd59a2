// Whatever decodes must encode to bytes that then stay the same.
#include "harness.hpp"

#include <troupe/messages/codec.hpp>
#include <troupe/operators/files/json_value.hpp>

#include <chrono>
#include <map>
#include <unordered_set>

using namespace troupe;
using namespace troupe::detail;

namespace {

struct Mixed {
  std::optional<std::string> name;
  std::variant<std::monostate, bool, std::vector<double>> value;
  std::map<std::string_view, std::array<std::int16_t, 3>> table;
  std::chrono::milliseconds time;
};

template <class T>
void decode_twice(const std::vector<char>& bytes) {
  Reader in{{bytes.data(), bytes.size()}};
  const Block encoded = to_block(decode<T>(in));
  require(to_block(from_block<T>(encoded)).view() == encoded.view());
}

}  // namespace

void fuzz(FuzzedDataProvider& input) {
  const auto decode_as = input.PickValueInArray(
      {decode_twice<std::vector<Mixed>>, decode_twice<Json>, decode_twice<std::vector<std::vector<bool>>>,
       decode_twice<std::unordered_set<std::string>>, decode_twice<std::vector<std::tuple<>>>});
  decode_as(input.ConsumeRemainingBytes<char>());
}
