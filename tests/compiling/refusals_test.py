"""Checks that each mistake in a user's code is one compile error in Troupe's own words, which fits a screen.

The arguments are a compiler command that reads its source from stdin.
"""

import re
import subprocess
import sys
import unittest

COMPILER = sys.argv[1:]
LONGEST_MESSAGE = 300
SCREEN_COLUMNS = 100
SCREEN_ROWS = 40
PRELUDE = """
#include <troupe/troupe.hpp>
extern troupe::Context ctx;
extern troupe::Rdd<int> numbers;
extern troupe::Rdd<std::string_view> lines;
extern troupe::Rdd<std::pair<int, int>> pairs;
"""
# The compiler reports each type once, so every mistake declares its own.
SECRET = "class Secret { int n = 0; }; auto secrets = numbers.map([](int) { return Secret{}; });"


class Refusals(unittest.TestCase):
    def check(self, mistakes: dict[str, list[str]]) -> None:
        """Takes function bodies, under a pattern that their message must match."""
        cases = [(pattern, body) for pattern, bodies in mistakes.items() for body in bodies]
        source = PRELUDE + "".join(f"void f{index}() {{ {body} }}\n" for index, (_, body) in enumerate(cases))
        output = subprocess.run(COMPILER, input=source, text=True, capture_output=True, check=False).stderr
        self.assertEqual(output.count("error: "), len(cases), output)
        reports = re.findall(r"(?s:.*?)error: .*\n(?: +\d* \|.*\n|.*: note: .*\n)*", output)
        # They come out of order, but each names the line that it was required from.
        by_line = {int(re.findall(r"<stdin>:(\d+):\d+: +required", report)[-1]): report for report in reports}
        for line_number, (pattern, body) in enumerate(cases, PRELUDE.count("\n") + 1):
            report = by_line[line_number]
            with self.subTest(body):
                self.assertRegex(report, f"error: .*troupe: (?=.{{,{LONGEST_MESSAGE}}}\n).*{pattern}")
                rows = sum(len(line) // SCREEN_COLUMNS + 1 for line in report.splitlines())
                self.assertLessEqual(rows, SCREEN_ROWS, report)

    def test_an_unsafe_capture_names_the_ways_out(self) -> None:
        captures = [
            "int n = 1; numbers.map([&n](int x) { return x + n; });",
            "int* p = nullptr; numbers.filter([p](int x) { return x < *p; });",
            "std::string s; numbers.key_by([s](int) { return s; });",
            "std::string_view s; numbers.for_each([s](int) { return s; });",
            "std::vector<int> v; numbers.top(1, [v](int x) { return v[x]; });",
            "std::optional<int> o; numbers.reduce([o](int, int) { return *o; });",
            "struct Job { int n; void run() { numbers.map([this](int) { return n; }); } };",
        ]
        self.check({"troupe::with.*troupe::local": captures})

    def test_a_type_that_will_not_do_says_what_it_lacks(self) -> None:
        calls = [
            "collect()",
            "repartition(2)",
            "cache()",
            "take(1)",
            "distinct()",
            "max()",
            "count_by_value()",
        ]
        self.check(
            {
                "no codec.*troupe::Codec<T>": [
                    *(f"{SECRET} secrets.{call};" for call in calls),
                    f"{SECRET} pairs.join(secrets.key_by([](auto&) {{ return 1; }}));",
                ],
                "no order": [f"{SECRET} numbers.top(1, [](int) {{ return Secret{{}}; }});"],
                "make that member a std::string": [
                    "struct Word { std::string_view text; }; numbers.map([](int) { return Word{}; }).first();"
                ],
                "keys of the same type": [
                    "pairs.join(lines.zip(lines));",
                    "numbers.subtract(ctx.range(0, 1));",
                ],
                "lookup takes a key": ['pairs.lookup("one");'],
                "merge function": ["ctx.accumulator(std::vector<int>{});"],
            }
        )

    def test_wrong_parameters_say_what_to_take(self) -> None:
        self.check(
            {
                "must take one T.*a pair is one": [
                    "pairs.map([](int key, int value) { return key + value; });",
                    "pairs.map_values([](std::pair<int, int> pair) { return pair; });",
                    "numbers.sort_by([](int a, int b) { return a < b; });",
                    "numbers.group_by([] { return 1; });",
                    "numbers.for_each([](std::string) {});",
                    "numbers.map(troupe::with([](int x, std::string&) { return x; }, 1));",
                ],
                "std::string_view and not a std::string": [
                    "lines.filter([](std::string line) { return line.empty(); });",
                    "lines.flat_map([](const std::string& line) { return troupe::split(line); });",
                ],
                "take it as `auto`": [
                    "numbers.map_partitions([](std::vector<int> records) { return records; });",
                    "numbers.map_partitions_with_index([](auto records) { return records; });",
                    "numbers.zip_partitions(lines, [](auto records) { return records; });",
                    "numbers.for_each_partition([](int) {});",
                    "pairs.map_groups([](auto) { return 1; });",
                ],
                "State and then a Value": [
                    "pairs.reduce([](int a, int b) { return a + b; });",
                    "pairs.reduce_by_key([](int a) { return a; });",
                    "numbers.aggregate(std::string{}, [](int, std::string s) { return s; }, std::plus{});",
                    "pairs.aggregate_by_key(std::vector<int>{}, [](auto&, int) {}, std::plus{});",
                ],
                "take two and compare": ["numbers.min([](std::string text) { return text; });"],
            }
        )

    def test_a_wrong_result_says_what_to_return(self) -> None:
        self.check(
            {
                "return a value": ["numbers.map([](int) {});"],
                "return a bool": ["numbers.filter([](int) { return std::string{}; });"],
                "return a range": [
                    "numbers.flat_map([](int x) { return x; });",
                    "numbers.map_partitions([](auto) { return 1L; });",
                    "pairs.flat_map_values([](int) { return 1.0; });",
                    "pairs.flat_map_groups(std::identity{}, [](int, auto) {});",
                ],
                "return an integer": ["pairs.partition_by(2, [](int key) { return key / 2.0; });"],
                "return the new State": [
                    "pairs.reduce_by_key([](int, int) { return std::string{}; });",
                    "numbers.fold(0, [](int total, int x) { total += x; });",
                ],
            }
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
