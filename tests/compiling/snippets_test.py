"""Compiles the C++ snippets of README.md and docs/, as one translation unit.

The arguments are a compiler command that reads its source from stdin.
docs/contributing.md says how to write a snippet.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *```cpp *(?P<kind>.*)\n(?P<code>(?s:.*?))^ *```", re.MULTILINE)
INCLUDE = re.compile(r"^ *#include.*$", re.MULTILINE)
PRELUDE = ["<troupe/troupe.hpp>", "<chrono>", "<iostream>", "<map>", "<numeric>", "<set>"]


def translate(page: Path, name: str) -> str:
    """Gives a page's snippets as C++ whose errors point at the page's own lines."""
    text = page.read_text()
    declarations = INCLUDE.findall("".join(match["code"] for match in FENCE.finditer(text)))
    statements = []
    for index, match in enumerate(FENCE.finditer(text)):
        line = text.count("\n", 0, match.start("code")) + 1
        code = f'\n#line {line} "{page}"\n{INCLUDE.sub("", match["code"])}'
        if match["kind"] not in ("", "file-scope"):
            sys.exit(f"{page}:{line - 1}: mark a snippet `cpp` or `cpp file-scope`")
        if "int main(" in code:
            declarations.append(f"namespace {name}_program_{index} {{{code}}}")
        elif match["kind"] == "file-scope":
            declarations.append(code)
        else:
            statements.append("{" + code)
    body = "".join(statements) + "}" * len(statements)
    return "\n".join(
        [*declarations, f"void {name}(troupe::Context& ctx, int argc, char** argv) {{{body}}}\n"]
    )


def main() -> int:
    pages = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
    source = "".join(f"#include {header}\n" for header in PRELUDE) + "using namespace std::chrono_literals;\n"
    source += "".join(translate(page, f"page_{index}") for index, page in enumerate(pages))
    if "#line" not in source:
        sys.exit(f"no snippet was found under {ROOT}")
    return subprocess.run(
        [*sys.argv[1:], "-Wno-return-type"], input=source, text=True, check=False
    ).returncode


if __name__ == "__main__":
    sys.exit(main())
