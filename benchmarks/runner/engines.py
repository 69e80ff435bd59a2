"""Measures one workload on each engine."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import spark
from .cluster import worker_flags
from .options import Options
from .prepare import CACHE, PEERS, conda_prefix, data_folder, program
from .processes import BenchmarkError, launch, peak_rss_mb
from .workloads import Workload


@dataclass
class Measurement:
    seconds: float
    peak_rss_mb: int
    result: str
    figures: dict[str, float] = field(default_factory=dict)


def best(measurements: Sequence[Measurement]) -> Measurement:
    if len(results := {measurement.result for measurement in measurements}) > 1:
        raise BenchmarkError(f"results differ between runs: {sorted(results)}")
    return min(measurements, key=lambda measurement: measurement.seconds)


def run_native(name: str, workload: Workload, options: Options, scratch: Path, *more: object) -> Measurement:
    """Runs a C++ program, which measures itself and prints one JSON line."""
    data = data_folder(workload, options.scale, options.seed)
    command = [program(name), workload.name, options.scale, options.seed, data, *more]
    launched = time.perf_counter()
    with launch(command, scratch) as (_, output):
        line = output.readline()
        answered = time.perf_counter()
    report = json.loads(line)
    seconds = answered - launched if workload.name == "coldstart" else report["seconds"]
    return Measurement(seconds, report["peak_rss_mb"], report["result"], report["figures"])


def measure_floor(workload: Workload, options: Options, scratch: Path) -> Measurement:
    runs = [run_native("floor_workloads", workload, options, scratch) for _ in range(1 + options.runs)]
    return best(runs[1:])


def measure_troupe(workload: Workload, options: Options, scratch: Path) -> Measurement:
    flags = list(options.troupe_flags)
    if not any(flag.startswith("--troupe.threads=") for flag in flags):
        flags.append(f"--troupe.threads={1 if options.workers else 2}")
    if options.kill_worker:
        flags.append("--kill-worker")
    data_folder(workload, options.scale, options.seed)  # Joining workers would not wait for it to be made.

    def run_once() -> Measurement:
        with worker_flags(options, scratch) as workers:
            arguments = [options.partitions, options.runs, *workers, *flags]
            return run_native("troupe_workloads", workload, options, scratch, *arguments)

    return best([run_once() for _ in range(options.runs if workload.name == "coldstart" else 1)])


def repetitions(workload: Workload, options: Options, timed_runs: int) -> list[object]:
    """A peer's scale and data folder for each run: first the warm-up, on less data where there is data."""
    warm_up = options.scale if workload.name in ("latency", "tasks") else float(f"{options.scale / 10:g}")
    scales = [options.scale] if workload.name == "coldstart" else [warm_up] + [options.scale] * timed_runs
    return [word for scale in scales for word in (scale, data_folder(workload, scale, options.seed))]


def run_peer(
    command: Sequence[object],
    env: Mapping[str, object],
    workload: Workload,
    scratch: Path,
    kill_after_runs: int | None = None,
) -> Measurement:
    """Runs a peer, which prints a RESULT line for each repetition and sorts into scratch/out."""
    runs: list[Measurement] = []
    launched = time.perf_counter()
    with launch(command, scratch, env) as (pid, output):
        for line in output:
            if line == "START\n" and len(runs) - 1 == kill_after_runs:
                threading.Timer(best(runs[1:]).seconds / 2, spark.kill_one_executor, [pid]).start()
            elif line.startswith("RESULT "):
                _, reported, result = line.strip().split(" ", 2)
                seconds = time.perf_counter() - launched if workload.name == "coldstart" else float(reported)
                runs.append(Measurement(seconds, peak_rss_mb(pid), result))

    if kill_after_runs:
        measurement = runs[-1]
        measurement.figures["undisturbed_seconds"] = best(runs[1:-1]).seconds
    else:
        measurement = best(runs[1:] or runs)
    measurement.peak_rss_mb = max(run.peak_rss_mb for run in runs)
    if workload.name == "sort":
        checker = program("generate_inputs")
        measurement.result = subprocess.check_output(
            [checker, "check-sort", scratch / "out"], text=True
        ).strip()
    return measurement


def measure_duckdb(workload: Workload, options: Options, scratch: Path) -> Measurement:
    command = [
        conda_prefix() / "bin/python",
        PEERS / "duckdb_peer.py",
        workload.name,
        options.seed,
        scratch / "out",
    ]
    return run_peer([*command, *repetitions(workload, options, options.runs)], {}, workload, scratch)


def measure_spark(workload: Workload, options: Options, scratch: Path) -> Measurement:
    command, env = spark.submit_command(options.workers, scratch)
    command += [workload.name, options.seed, scratch / "out", spark.partitions(workload.name)]
    command += repetitions(workload, options, options.runs + options.kill_worker)
    return run_peer(command, env, workload, scratch, options.runs if options.kill_worker else None)


MEASURE: dict[str, Callable[[Workload, Options, Path], Measurement]] = {
    "troupe": measure_troupe,
    "floor": measure_floor,
    "duckdb": measure_duckdb,
    "spark": measure_spark,
}


def measure_all(workload: Workload, options: Options) -> dict[str, Measurement]:
    CACHE.mkdir(parents=True, exist_ok=True)
    row = {}
    for engine in workload.engines:
        if engine in options.engines:
            with tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE) as scratch:
                row[engine] = MEASURE[engine](workload, options, Path(scratch))
            if row[engine].seconds <= row[engine].figures.get("undisturbed_seconds", 0) / 2:
                raise BenchmarkError(f"{engine} finished before its worker was killed; raise --scale")
            print(f"{workload.name} on {engine}: {row[engine].seconds:.3g} s", file=sys.stderr)
    return row
