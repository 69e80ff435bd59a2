"""Builds the programs, installs the peers and generates the inputs, each only when it is missing."""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

from .processes import BenchmarkError, call
from .workloads import Workload

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "benchmarks/peers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "troupe-benchmarks"


@cache
def program(name: str, target: str | None = None) -> Path:
    call(ROOT / "tools/build", target or name)
    return ROOT / "build/bin" / name


def conda_prefix() -> Path:
    prefix = CACHE / "env"
    if not (prefix / "bin/python").exists():
        if not shutil.which("micromamba"):
            raise BenchmarkError("put micromamba on PATH to install the peers, or use --engines troupe,floor")
        print(f"Installing Spark and DuckDB from conda-forge into {prefix}", file=sys.stderr)
        packages = ["python=3.12", "pyspark=4.1.2", "python-duckdb=1.5"]
        call("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", *packages)
    return prefix


def data_folder(workload: Workload, scale: float, seed: int) -> Path:
    folder = CACHE / "data" / f"scale{scale:.15g}-seed{seed}"
    if workload.reads_files and not (folder / "stamp").exists():
        print(f"Generating {folder}", file=sys.stderr)
        call(program("generate_inputs"), folder, scale, seed)
    return folder
