"""Workers that join over loopback TCP, as those of other machines would."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .options import Options
from .prepare import program
from .processes import call, launch


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def worker_flags(options: Options, scratch: Path) -> Iterator[list[str]]:
    """Gives the flags with which a driver gets its workers. Joined ones end when that driver does."""
    if options.link == "unix":
        yield [f"--troupe.workers={options.workers}"]
        return
    credentials = scratch / "keys" if options.link == "tls" else "none"
    if options.link == "tls":
        call(program("troupe", target="troupe_command"), "keygen", credentials)
    address = free_address()
    shared = [f"--troupe.credentials={credentials}"]
    worker = [program("troupe_workloads"), f"--troupe.join={address}", "--troupe.threads=1", *shared]
    with ExitStack() as workers:
        for _ in range(options.workers):
            workers.enter_context(launch([*worker, *options.troupe_flags], scratch))
        yield [f"--troupe.listen={address}", f"--troupe.min-workers={options.workers}", *shared]
