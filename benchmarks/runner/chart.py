"""Draws each engine's seconds for the workloads that move data, with gnuplot."""

import subprocess
from pathlib import Path

from .prepare import ROOT
from .processes import call
from .report import TITLES, Table
from .workloads import ENGINES

COLOURS = {"troupe": "#0b7285", "floor": "#adb5bd", "duckdb": "#f59f00", "spark": "#c2255c"}

STYLE = """
set terminal svg size 860,380 font "sans-serif,13" background "white"
set title "Seconds on two cores: shorter is better, and each line is ten times the one below"
set style data histograms
set style histogram clustered gap 1
set style fill solid noborder
set logscale y
set border 3
set tics nomirror
set mytics 1
set xtics scale 0
set grid ytics
set key outside bottom horizontal center
"""


def draw(table: Table, path: Path) -> None:
    call(ROOT / "tools/install-packages", "chart")
    rows = {workload.name: row for workload, row in table.items() if "floor" in workload.engines}
    engines = [engine for engine in ENGINES if all(engine in row for row in rows.values())]
    data = [" ".join([name, *(str(row[engine].seconds) for engine in engines)]) for name, row in rows.items()]
    bars = [
        f'$times using {column}:xtic(1) title "{TITLES[engine]}" linecolor "{COLOURS[engine]}"'
        for column, engine in enumerate(engines, start=2)
    ]
    script = "\n".join([STYLE, "$times << END", *data, "END", f"plot {', '.join(bars)}"])
    path.write_text(subprocess.check_output(["gnuplot"], input=script, text=True))
