"""Includes point one way. The arguments are the library's folders, the lowest first."""

import re
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = sys.argv[1:]


def includes(layer: str) -> list[tuple[str, str]]:
    """Each (file, header that it includes) of one layer."""
    found = [
        (str(path.relative_to(ROOT)), header)
        for path in (ROOT / layer).rglob("*.[ch]pp")
        for header in re.findall(r'^#include ([<"].*[>"])', path.read_text(), re.MULTILINE)
    ]
    assert found, f"{layer} has no source files"
    return found


class Layers(unittest.TestCase):
    def test_a_layer_includes_only_itself_and_those_below(self) -> None:
        self.assertGreater(len(LAYERS), 1)
        for height, layer in enumerate(LAYERS, 1):
            allowed = tuple(f"<troupe/{lower}/" for lower in LAYERS[:height])
            ours = [entry for entry in includes(layer) if entry[1].startswith(("<troupe/", '"'))]
            self.assertEqual([entry for entry in ours if not entry[1].startswith(allowed)], [])

    def test_only_the_adapter_includes_caf(self) -> None:
        users = {file for layer in LAYERS for file, header in includes(layer) if header.startswith("<caf/")}
        self.assertEqual({str(Path(file).parent) for file in users}, {"actors/caf"})


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
