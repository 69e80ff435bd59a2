"""The command line."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from .workloads import BY_NAME, ENGINES, REFERENCE, Workload


@dataclass(frozen=True)
class Options:
    workloads: list[Workload]
    engines: list[str]
    scale: float
    seed: int
    runs: int
    partitions: int
    workers: int
    link: str
    kill_worker: bool
    chart: Path | None
    json: bool
    troupe_flags: list[str]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Runs workloads on Troupe and its peers, checks the results and prints the ratios.",
        epilog="Any other --troupe.NAME=VALUE is passed to Troupe. See docs/benchmarks.md.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(BY_NAME)} (default: up to coldstart)")
    add("--engines", default=",".join(ENGINES), help="default: %(default)s")
    add("--scale", type=float, default=1.0, help="multiplies the sizes (default: 1)")
    add("--seed", type=int, default=1, help="changes the data (default: 1)")
    add("--runs", type=int, default=2, help="timed runs after the warm-up; the best counts (default: 2)")
    add("--partitions", type=int, default=8, help="Troupe's count, or 0 for its defaults (default: 8)")
    add("--troupe.workers", dest="workers", type=int, default=0, help="one-slot workers; also for Spark")
    add("--link", choices=("unix", "tcp", "tls"), default="unix", help="between Troupe's processes")
    add("--chart", type=Path, metavar="FILE", help="also draw the times as SVG")
    add("--kill-worker", action="store_true", help="report a last run in which a worker is killed halfway")
    add("--json", action="store_true", help="print JSON Lines instead of the table")
    return parser


def parse_options() -> Options:
    parser = make_parser()
    args, troupe_flags = parser.parse_known_intermixed_args(sys.argv[1:])
    engines = args.engines.split(",")
    unknown = [
        *(flag for flag in troupe_flags if not flag.startswith("--troupe.")),
        *(name for name in args.workloads if name not in BY_NAME),
        *(name for name in engines if name not in ENGINES),
    ]
    if unknown:
        parser.error(f"unknown option, workload or engine: {' '.join(unknown)}")
    if not (args.scale > 0 and args.runs > 0 and args.partitions >= 0 and args.workers >= 0):
        parser.error("--scale and --runs must be positive; --partitions and --troupe.workers may also be 0")
    if not 0 <= args.seed < 1 << 22:
        parser.error("--seed must be from 0 to 2^22 - 1")
    if args.link != "unix" and (args.kill_worker or not args.workers or "coldstart" in args.workloads):
        parser.error("--link needs --troupe.workers, and suits neither --kill-worker nor coldstart")
    if args.kill_worker and args.workers < 2:
        parser.error("--kill-worker needs --troupe.workers=2 or more")

    workloads = [BY_NAME[name] for name in args.workloads] or REFERENCE
    if args.link != "unix":
        workloads = [workload for workload in workloads if workload.name != "coldstart"]
    if args.kill_worker:
        workloads = [workload for workload in workloads if args.workloads or "floor" in workload.engines]
        if not all("floor" in workload.engines for workload in workloads):
            parser.error("--kill-worker applies to the workloads from wordcount to topk")
    return Options(**vars(args) | {"workloads": workloads, "engines": engines, "troupe_flags": troupe_flags})
