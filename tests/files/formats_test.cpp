#include "folder.hpp"

#include <troupe/messages/codec.hpp>
#include <troupe/operators/files/json_write.hpp>

#include <chrono>
#include <cmath>
#include <map>
#include <unordered_set>

using namespace troupe;
using namespace troupe::detail;
using namespace troupe::test;
using namespace std::literals;

namespace {

enum class Level : std::uint8_t { low, high };

struct Person {
  std::string name;
  std::optional<int> age;
  bool operator==(const Person&) const = default;
};

struct Team {
  std::vector<Person> people;
  std::map<std::string, double> scores;
  std::pair<Level, bool> state;
  std::variant<int, std::string> id;
  std::chrono::seconds time;
  bool operator==(const Team&) const = default;
};

class Opaque {
  friend std::ostream& operator<<(std::ostream& stream, const Opaque& opaque) {
    return stream << '#' << opaque.id_;
  }
  int id_ = 7;
};

std::string text_of(const auto& record) {
  Writer scratch;
  return std::string{as_text(record, scratch)};
}

std::string json_of(const auto& record) {
  Writer out;
  append_json(record, out);
  return std::string{out.view()};
}

template <class T>
std::vector<T> parsed(std::string_view text, std::size_t splits = 1, bool skip = false) {
  const TempFolder folder;
  std::vector<T> records;
  for (const FileSplit& split : split_files(list_files(folder.write("data", text)), splits)) {
    for (JsonLineReader reader{split};;) {
      try {
        const JsonToken* token = reader.next();
        if (token == nullptr) break;
        records.push_back(read_json<T>(*token));
      } catch (const BadJson& problem) {
        reader.reject_line(problem, skip);
      }
    }
  }
  return records;
}

}  // namespace

TEST_CASE("records are spelled as in Spark") {
  CHECK(text_of(std::pair{1, std::pair{2.0, true}}) == "(1,(2.0,true))");
  CHECK(text_of(std::tuple{std::optional{1}, std::optional<int>{}, 'c', "s"}) == "(Some(1),None,c,s)");
  CHECK(text_of(std::vector{0.1, 1e7, -0.0, std::nan(""), -HUGE_VAL}) == "[0.1,1e+07,-0.0,NaN,-Infinity]");
  CHECK(text_of(std::tuple{0.1F, std::int8_t{-3}, Level::high, 2s}) == "(0.1,-3,1,2)");
  CHECK(text_of(Person{"Ann", 31}) == "(Ann,Some(31))");
  CHECK(text_of(std::unordered_set{3, 1, 2}) == "[1,2,3]");
  CHECK(text_of(std::pair{Opaque{}, ""s}) == "(#7,)");
}

TEST_CASE("member names are found for local structs too") {
  struct Local {
    int first_1;
    std::string größe;
  };
  CHECK(member_names<Local> == std::array{"first_1"sv, "größe"sv});
}

TEST_CASE("a nested struct goes to JSON and back") {
  const Team team{
      {{"A\"\n\1é", 3}, {"Bo", {}}}, {{"x", 0.1}, {"y", HUGE_VAL}}, {Level::high, true}, "seven", 5s};
  const std::string line = json_of(team);
  CHECK(line == R"({"people":[{"name":"A\"\n\u0001é","age":3},{"name":"Bo","age":null}],)"
                R"("scores":{"x":0.1,"y":"Infinity"},"state":[1,true],"id":"seven","time":5})");
  CHECK(parsed<Team>(line) == std::vector{team});
  CHECK_ERROR(json_of("caf\xE9"s), "not valid UTF-8");
}

TEST_CASE("JSON members come in any order, and blank lines and unknown members are skipped") {
  CHECK(parsed<Person>(
            "\n{\"age\":31.0,\"x\":[{\"name\":1}],\"n\\u0061me\":\"Ann\"}\r\n \t\n{\"name\":\"Bo\"}") ==
        std::vector<Person>{{"Ann", 31}, {"Bo", {}}});
}

TEST_CASE("a JSON value that does not fit is named") {
  CHECK_ERROR(parsed<Person>(R"({"age":1})"), R"("name" is missing)");
  CHECK_ERROR(parsed<Person>(R"({"name":"A","age":"1"})"),
              R"("age" is the string "1", but should be an integer)");
  CHECK_ERROR(parsed<int>("1.5"), "should be an integer");
  CHECK_ERROR(parsed<std::uint8_t>("256"), "from 0 to 255");
  CHECK_ERROR(parsed<std::uint64_t>("-1"), "from 0 to");
  CHECK_ERROR(parsed<std::uint64_t>("18446744073709551616"), "line 1");
  CHECK_ERROR((parsed<std::pair<int, int>>("[1,2]\n[1]")), "length 2");
  CHECK(parsed<std::uint64_t>("18446744073709551615") == std::vector{UINT64_MAX});
}

TEST_CASE("a bad JSON line is reported by number from any split, or skipped") {
  const auto text = "1\n\n2\r\n3\n{oops\n4\n"sv;
  for (const std::size_t splits : {1, 3, 20}) {
    CHECK_ERROR(parsed<int>(text, splits), "data, line 5: not valid JSON");
    CHECK(parsed<int>(text, splits, true) == std::vector{1, 2, 3, 4});
  }
  CHECK(parsed<Person>("{\"name\":\n{\"name\":\"Bo\"}", 1, true).size() == 1);
}

TEST_CASE("a JSON array or pretty-printed file is refused in those words, even when skipping") {
  for (const bool skip : {false, true}) {
    CHECK_ERROR(parsed<Person>(R"([{"name":"A"},{"name":"B"}])", 2, skip), "is one JSON array");
    CHECK_ERROR(parsed<Json>("[\n  {\"name\":\"A\"}\n]\n", 2, skip), "is one JSON array");
    CHECK_ERROR(parsed<Person>("{\n  \"name\": \"A\"\n}\n", 2, skip), "pretty-printed");
  }
}

TEST_CASE("a dynamic JSON value can be looked into, encoded and written") {
  const auto line = R"({"user":{"id":7,"tags":["a",null,1.5,true]},"big":18446744073709551615})"sv;
  const Json json = parsed<Json>(line).at(0);
  CHECK(json["user"]["id"].as_integer() == 7);
  CHECK(json["user"]["tags"][0].as_string() == "a");
  CHECK(json["nobody"]["id"].is_null());
  CHECK_ERROR(json["user"]["id"].as_string(), "7 is not a string");
  CHECK(from_block<Json>(to_block(json)) == json);
  CHECK(text_of(json) == line);
}

TEST_CASE("JSON nested past the limit is refused") {
  const auto nested = [](std::size_t depth) {
    return "1\n" + std::string(depth, '[') + "1" + std::string(depth, ']');
  };
  const Json deepest = parsed<Json>(nested(kDeepestJson - 1)).at(1);
  CHECK(from_block<Json>(to_block(deepest)) == deepest);
  CHECK_ERROR(parsed<Json>(nested(kDeepestJson)), "too deep");
}
