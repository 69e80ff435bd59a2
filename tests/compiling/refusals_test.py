"""Checks that each mistake in a user's code is one compile error, in Troupe's own words.

The arguments are a compiler command that reads its source from stdin.
"""

import subprocess
import sys
import unittest

COMPILER = sys.argv[1:]
WAYS_OUT = ("troupe::with", "troupe::local")
LONGEST_MESSAGE = 300


class Refusals(unittest.TestCase):
    def check(self, mistakes: list[str], *words: str) -> None:
        """Each mistake is a function body, in which `numbers` is an Rdd<int>."""
        source = "#include <troupe/troupe.hpp>\n" + "".join(
            f"void mistake_{index}(troupe::Rdd<int> numbers) {{ {body} }}\n"
            for index, body in enumerate(mistakes)
        )
        output = subprocess.run(COMPILER, input=source, text=True, capture_output=True, check=False).stderr
        errors = [line.partition("error: ")[2] for line in output.splitlines() if "error: " in line]
        self.assertEqual(len(errors), len(mistakes), output)
        for error in errors:
            message = error[error.index("troupe: ") :]
            self.assertLess(len(message), LONGEST_MESSAGE)
            for word in words:
                self.assertIn(word, message)

    def test_an_unsafe_capture_names_the_ways_out(self) -> None:
        self.check(
            [
                "int n = 1; numbers.map([&n](int x) { return x + n; });",
                "int* p = nullptr; numbers.filter([p](int x) { return x < *p; });",
                "std::string s; numbers.key_by([s](int) { return s; });",
                "std::string_view s; numbers.for_each([s](int) { return s; });",
                "std::vector<int> v; numbers.top(1, [v](int x) { return v[x]; });",
                "std::optional<int> o; numbers.reduce([o](int, int) { return *o; });",
            ],
            *WAYS_OUT,
        )

    def test_a_missing_codec_names_the_specialisation(self) -> None:
        self.check(
            [
                f"class Secret {{ int n = 0; }}; numbers.map([](int) {{ return Secret{{}}; }}).{call};"
                for call in ("collect()", "repartition(2)", "cache()", "take(1)", "distinct()")
            ],
            "no codec",
            "troupe::Codec<T>",
        )

    def test_a_view_in_a_collected_struct_names_the_member_type_to_use(self) -> None:
        mistake = "struct Word { std::string_view text; }; numbers.map([](int) { return Word{}; }).first();"
        self.check([mistake], "std::string")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
