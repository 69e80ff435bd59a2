#include <troupe/operators/files/json_tokens.hpp>

#include <troupe/operators/files/line_reader.hpp>

#include <fmt/core.h>
#include <simdjson.h>

#include <array>
#include <vector>

namespace troupe::detail {
namespace {

static_assert(simdjson::SIMDJSON_PADDING <= kPadding, "lines are parsed where they lie");

constexpr std::size_t kQuotedBytes = 100;  // Of input, in an error.

std::string_view trimmed(std::string_view line) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return line;
}

// Hands out one line at a time, and counts them.
class CountedLines {
 public:
  explicit CountedLines(const FileSplit& split) : reader_{split} {}

  // Empty at the end.
  std::string_view next_not_blank() {
    for (;;) {
      if (batch_.empty()) batch_ = std::span{lines_}.first(reader_.next(lines_));
      if (batch_.empty()) return {};
      std::string_view line = batch_.front();
      batch_ = batch_.subspan(1);
      ++count_;
      // Files that were joined end to end keep their byte-order marks.
      if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; line.starts_with(kMark))
        line.remove_prefix(kMark.size());
      if (line = trimmed(line); !line.empty()) return line;
    }
  }
  std::uint64_t count() const { return count_; }

 private:
  LineReader reader_;
  std::array<std::string_view, 256> lines_;
  std::span<std::string_view> batch_;
  std::uint64_t count_ = 0;
};

std::uint64_t lines_before(const FileSplit& split) {
  if (split.start == 0) return 0;
  CountedLines lines{{split.file, 0, split.start}};
  while (!lines.next_not_blank().empty()) continue;
  return lines.count();
}

// Judges by the first two lines, so that every split of a file comes to the same verdict.
void refuse_other_layouts(const InputFile& file) {
  CountedLines lines{{file, 0, file.size}};
  const std::string_view first = lines.next_not_blank();
  if (first.empty()) return;
  const char opening = first.front();
  const char last = first.back();
  const std::string_view second = lines.next_not_blank();
  const auto is_one_of = [](char c, std::string_view set) { return set.find(c) != std::string_view::npos; };
  const bool goes_on = !second.empty() && is_one_of(second.front(), "\",]}");

  if (opening == '[' && (second.empty() || goes_on || is_one_of(last, "[{,")))
    throw Fatal{
        fmt::format("{} is one JSON array, but json_file reads one value a line; "
                    "convert it with: jq -c '.[]'",
                    file.path)};
  if (opening == '{' && last != '}' && (goes_on || last == '['))
    throw Fatal{
        fmt::format("{} is pretty-printed JSON, but json_file reads one value a line; "
                    "convert it with: jq -c .",
                    file.path)};
}

[[noreturn]] void throw_not_json(std::string_view line, std::string_view reason) {
  // Python writes these words by default.
  const bool has_nan =
      line.find("NaN") != std::string_view::npos || line.find("Infinity") != std::string_view::npos;
  throw BadJson{fmt::format("not valid JSON: {:?} ({}){}", line.substr(0, kQuotedBytes), reason,
                            has_nan ? "; NaN and Infinity need quotes" : "")};
}

class Tokenizer {
 public:
  Tokenizer() {
    if (parser_.allocate(0, kDeepestJson) != simdjson::SUCCESS) throw std::bad_alloc{};
  }

  const JsonToken* parse(std::string_view padded_line) {
    simdjson::dom::element root;
    if (const auto failure = parser_.parse(padded_line.data(), padded_line.size(), false).get(root)) {
      if (failure == simdjson::MEMALLOC) throw std::bad_alloc{};
      throw_not_json(padded_line, simdjson::error_message(failure));
    }
    used_ = 0;
    add({}, root);
    return tokens_.data();
  }

 private:
  void add(std::string_view key, simdjson::dom::element value) {
    using Type = simdjson::dom::element_type;
    const std::size_t index = used_++;
    if (index == tokens_.size()) tokens_.emplace_back();
    JsonToken& token = tokens_[index];  // Until more are added.
    token.key = key;
    switch (value.type()) {
      case Type::NULL_VALUE:
        token.kind = JsonKind::null;
        break;
      case Type::BOOL:
        token.kind = JsonKind::boolean;
        token.boolean = value.get_bool().value_unsafe();
        break;
      case Type::INT64:
        token.kind = JsonKind::integer;
        token.integer = value.get_int64().value_unsafe();
        break;
      case Type::UINT64:
        token.kind = JsonKind::large_integer;
        token.large_integer = value.get_uint64().value_unsafe();
        break;
      case Type::DOUBLE:
        token.kind = JsonKind::real;
        token.real = value.get_double().value_unsafe();
        break;
      case Type::STRING:
        token.kind = JsonKind::string;
        token.text = value.get_string().value_unsafe();
        break;
      case Type::ARRAY:
        token.kind = JsonKind::array;
        for (const auto element : simdjson::dom::array{value.get_array().value_unsafe()}) add({}, element);
        break;
      case Type::OBJECT:
        token.kind = JsonKind::object;
        for (const auto member : simdjson::dom::object{value.get_object().value_unsafe()})
          add(member.key, member.value);
        break;
    }
    tokens_[index].span = static_cast<std::uint32_t>(used_ - index);
  }

  simdjson::dom::parser parser_;
  std::vector<JsonToken> tokens_;
  std::size_t used_ = 0;
};

std::string describe(const JsonToken& token) {
  switch (token.kind) {
    case JsonKind::null:
      return "null";
    case JsonKind::boolean:
      return token.boolean ? "true" : "false";
    case JsonKind::integer:
      return std::to_string(token.integer);
    case JsonKind::large_integer:
      return std::to_string(token.large_integer);
    case JsonKind::real:
      return fmt::format("{}", token.real);
    case JsonKind::string:
      return fmt::format("the string {:?}", token.text.substr(0, kQuotedBytes));
    case JsonKind::array:
      return "an array";
    default:
      return "an object";
  }
}

}  // namespace

void throw_mismatch(const JsonToken& token, std::string_view expected) {
  const std::string subject =
      token.key.empty() ? "a value" : fmt::format("{:?}", token.key.substr(0, kQuotedBytes));
  throw BadJson{fmt::format("{} is {}, but should be {}{}", subject, describe(token), expected,
                            token.kind == JsonKind::null ? "; a std::optional takes null" : "")};
}

void throw_missing(std::string_view member) {
  throw BadJson{fmt::format("\"{}\" is missing; make that member a std::optional if it may be", member)};
}

struct JsonLineReader::State {
  explicit State(FileSplit owned) : split{std::move(owned)}, lines{split} {}

  FileSplit split;
  CountedLines lines;
  Tokenizer tokenizer;
  std::string_view line;
  bool layout_checked = false;
};

JsonLineReader::JsonLineReader(FileSplit split) : state_{std::make_unique<State>(std::move(split))} {}
JsonLineReader::~JsonLineReader() = default;

const JsonToken* JsonLineReader::next() {
  state_->line = state_->lines.next_not_blank();
  return state_->line.empty() ? nullptr : state_->tokenizer.parse(state_->line);
}

std::size_t JsonLineReader::line_bytes() const { return state_->line.size(); }

void JsonLineReader::reject_line(const BadJson& problem, bool skip) {
  if (!std::exchange(state_->layout_checked, true)) refuse_other_layouts(state_->split.file);
  if (skip) return;
  throw Fatal{fmt::format("{}, line {}: {}", state_->split.file.path,
                          lines_before(state_->split) + state_->lines.count(), problem.what())};
}

}  // namespace troupe::detail
