"""Starts an engine's process and looks at it through /proc."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO


class BenchmarkError(Exception):
    """A failure that one line explains."""


def call(*command: object) -> None:
    """Runs a step of the set-up, keeping its chatter off stdout."""
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)


@contextmanager
def launch(
    command: Sequence[object], scratch: Path, env: Mapping[str, object] | None = None
) -> Iterator[tuple[int, IO[str]]]:
    """Gives the process's id and output, then waits for it to succeed. Its temporary files go to scratch."""
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    variables["TMPDIR"] = str(scratch)
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=scratch, env=variables, text=True, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield process.pid, process.stdout
    if process.returncode:
        raise BenchmarkError(f"{Path(words[0]).name} failed with status {process.returncode}")


def read_proc(path: str | Path) -> str:
    try:
        return Path("/proc", path).read_text()
    except OSError:  # The process has ended.
        return ""


def process_tree(pid: int) -> Iterator[int]:
    yield pid
    for task in Path(f"/proc/{pid}/task").glob("*"):
        for child in read_proc(task / "children").split():
            yield from process_tree(int(child))


def peak_rss_mb(root: int) -> int:
    """The sum of the high-water marks of the live processes under root."""
    marks = (re.search(r"VmHWM:\s*(\d+)", read_proc(f"{pid}/status")) for pid in process_tree(root))
    return round(sum(int(mark[1]) for mark in marks if mark) / 1024)
