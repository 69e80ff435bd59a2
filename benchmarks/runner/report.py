"""Compares the engines' results, and lays out their figures."""

import json
import re
from dataclasses import asdict
from itertools import combinations

from .engines import Measurement
from .options import Options
from .processes import BenchmarkError
from .workloads import ENGINES, Workload

Row = dict[str, Measurement]
Table = dict[Workload, Row]

TITLES = {"troupe": "Troupe", "floor": "Floor", "duckdb": "DuckDB", "spark": "Spark"}
DECIMAL = re.compile(r"\d+\.\d{4}")


def agree(a: str, b: str) -> bool:
    """The order of summation may move a decimal's last digit by one. All else must be equal."""
    if DECIMAL.split(a) != DECIMAL.split(b):
        return False
    pairs = zip(DECIMAL.findall(a), DECIMAL.findall(b), strict=True)
    return all(abs(float(x) - float(y)) < 1.5e-4 for x, y in pairs)


def check_agreement(table: Table) -> None:
    for workload, row in table.items():
        for (one, a), (other, b) in combinations(row.items(), 2):
            if not agree(a.result, b.result):
                raise BenchmarkError(f"{workload.name}: {one} gives '{a.result}' but {other} '{b.result}'")


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.5 else f"1/{1 / ratio:.{0 if ratio < 0.1 else 1}f}"


def verdict(measured: float, limit: float) -> str:
    return "met" if measured <= limit else "MISSED"


def time_cells(workload: Workload, row: Row, options: Options) -> dict[str, str]:
    cells = {TITLES[engine]: f"{row[engine].seconds:.3g}" for engine in row}
    if "troupe" not in row:
        return cells
    ratios = {engine: row["troupe"].seconds / row[engine].seconds for engine in row if engine != "troupe"}
    cells |= {f"÷ {TITLES[engine]}": ratio_text(ratio) for engine, ratio in ratios.items()}
    if (target := workload.target) and target.engine in ratios and not options.kill_worker:
        limit = target.ratio * (2 if options.workers else 1)
        cells["Target"] = (
            f"{ratio_text(limit)} of {TITLES[target.engine]}: {verdict(ratios[target.engine], limit)}"
        )
    return cells


def memory_cells(row: Row) -> dict[str, str]:
    cells = {TITLES[engine]: str(row[engine].peak_rss_mb) for engine in row}
    if "troupe" in row and "floor" in row:
        limit = 1.5 * row["floor"].peak_rss_mb + 64
        cells["Target"] = f"{limit:.0f}: {verdict(row['troupe'].peak_rss_mb, limit)}"
    return cells


def markdown(corner: str, rows: dict[str, dict[str, str]]) -> str:
    titles = [TITLES[engine] for engine in ENGINES]
    order = [*titles, *(f"÷ {title}" for title in titles), "Target"]
    columns = [column for column in order if any(column in cells for cells in rows.values())]
    lines = [[corner, *columns]]
    lines += [[name, *(cells.get(column, "") for column in columns)] for name, cells in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def as_text(table: Table, options: Options) -> str:
    times = {workload.name: time_cells(workload, row, options) for workload, row in table.items()}
    memory = {workload.name: memory_cells(row) for workload, row in table.items()}
    figures = "\n".join(
        f"{workload.name} on {TITLES[engine]}: {name} = {value:.4g}"
        for workload, row in table.items()
        for engine, measurement in row.items()
        for name, value in measurement.figures.items()
    )
    return "\n\n".join([markdown("Seconds", times), markdown("Peak MiB", memory), figures]).strip()


def as_json(table: Table) -> str:
    return "\n".join(
        json.dumps({"workload": workload.name, "engine": engine} | asdict(measurement))
        for workload, row in table.items()
        for engine, measurement in row.items()
    )
