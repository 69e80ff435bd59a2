// Whatever decodes must encode to bytes that then stay the same.
#include "harness.hpp"

#include <troupe/messages/codec.hpp>
#include <troupe/operators/files/json_value.hpp>
#include <troupe/shuffle/run_codec.hpp>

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

void decode_count_twice(const std::vector<char>& bytes) {
  using Count = std::pair<std::string, std::int64_t>;
  Reader in{{bytes.data(), bytes.size()}};
  const auto count = decode_in_run<Count>(in);
  Writer out;
  encode_in_run(count, out);
  Reader again{out.view()};
  require(decode_in_run<Count>(again) == count);
}

}  // namespace

void fuzz(FuzzedDataProvider& input) {
  const auto decode_as = input.PickValueInArray(
      {decode_twice<std::vector<Mixed>>, decode_twice<Json>, decode_twice<std::vector<std::vector<bool>>>,
       decode_twice<std::unordered_set<std::string>>, decode_twice<std::vector<std::tuple<>>>,
       decode_twice<std::vector<std::chrono::year_month_day>>, decode_count_twice});
  decode_as(input.ConsumeRemainingBytes<char>());
}
