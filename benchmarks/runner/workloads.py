"""Which engines run each workload, and Troupe's target for it."""

from dataclasses import dataclass

ENGINES = ("troupe", "floor", "duckdb", "spark")


@dataclass(frozen=True)
class Target:
    """Troupe on two threads takes at most `ratio` times as long as `engine`."""

    engine: str
    ratio: float


@dataclass(frozen=True)
class Workload:
    name: str
    target: Target | None = None
    engines: tuple[str, ...] = ENGINES
    reads_files: bool = False


REFERENCE = [
    Workload("wordcount", Target("floor", 2), reads_files=True),
    Workload("sort", Target("floor", 2.5), reads_files=True),
    Workload("reduce", Target("floor", 2)),
    Workload("group", Target("floor", 2)),
    Workload("join", Target("floor", 2.5)),
    Workload("pagerank", Target("floor", 4), reads_files=True),
    Workload("kmeans", Target("floor", 1.1)),
    Workload("topk", Target("floor", 2)),
    Workload("latency", Target("spark", 1 / 40), ("troupe", "spark")),
    Workload("tasks", Target("spark", 1 / 40), ("troupe", "spark")),
    Workload("coldstart", Target("spark", 1 / 200), ("troupe", "duckdb", "spark")),
]
TROUPE_ONLY = [Workload(name, engines=("troupe",)) for name in ("query", "soak", "wide-shuffle", "shared")]
BY_NAME = {workload.name: workload for workload in REFERENCE + TROUPE_ONLY}
