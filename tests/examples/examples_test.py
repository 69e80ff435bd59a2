"""Runs the examples in $BIN. The text is the first $TEXT_MB (25) megabytes of the headers in $BOOST."""

import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "examples" / "data"
BIN = Path(os.environ["BIN"])
THREADS = ["--troupe.threads=2"]
WORKERS = ["--troupe.workers=2", "--troupe.threads=1"]


class Example(unittest.TestCase):
    """Gives each test a folder, and checks that the programs leave no temporary files."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = os.environ | {"TMPDIR": str(self.temporary), "LC_ALL": "C"}

    def tearDown(self) -> None:
        self.assertEqual(list(self.temporary.iterdir()), [])

    def start(self, program: str, *arguments: str | Path) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [BIN / program, *arguments], cwd=self.folder, env=self.env, stdout=pipe, stderr=pipe
        )

    def output(self, program: str, *arguments: str | Path) -> str:
        process = self.start(program, *arguments)
        out, errors = process.communicate()
        self.assertEqual((process.returncode, errors), (0, b""))
        return out.decode("latin-1")

    def refused(self, words: str, program: str, *arguments: str | Path) -> None:
        process = self.start(program, *arguments)
        out, errors = process.communicate()
        self.assertEqual((process.returncode, out, errors.count(b"\n")), (1, b"", 1), errors)
        self.assertIn(words, errors.decode())

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name


class Text(Example):
    def setUp(self) -> None:
        super().setUp()
        limit = int(os.environ.get("TEXT_MB", "25")) * 10**6
        with open(self.folder / "text", "wb") as text:
            text.write(b"dos line\r\nold mac\rline\n\n\v\f tab\t\xff\xfe\x00 bytes\n")
            for header in sorted(Path(os.environ["BOOST"]).rglob("*")):
                if header.is_file() and text.tell() < limit:
                    text.write(header.read_bytes())
            text.write(b"no end of line")
            self.assertGreater(text.tell(), 10**7)

    def shell(self, command: str) -> None:
        subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self.folder, env=self.env, check=True)

    def test_wordcount_equals_tr_sort_uniq(self) -> None:
        self.shell(r"tr -s '[:space:]' '\n' <text | sort | uniq -c >counted")
        self.shell(r"sed -E 's/^ *([0-9]+) (.*)/\2 \1/' counted | sort >expected")
        for mode in THREADS, WORKERS:
            counts = self.output("wordcount", "text", *mode)
            numbers = [int(line.rpartition(" ")[2]) for line in counts.split("\n")[:-1]]
            self.assertTrue(numbers == sorted(numbers, reverse=True))
            (self.folder / "counts").write_bytes(counts.encode("latin-1"))
            self.shell("sort counts | cmp - expected")

    def test_sort_equals_sort(self) -> None:
        # A line also ends at CRLF or CR, which sort(1) does not know.
        self.shell(r"sed 's/\r$//' text | tr '\r' '\n' | sort >expected")
        for name, mode in ("threads", THREADS), ("workers", WORKERS):
            self.output("sort", "text", name, *mode)
            self.assertGreater(len(list((self.folder / name).glob("part-*"))), 1)
            self.shell(f"cat {name}/part-* | cmp - expected")


class Programs(Example):
    def in_every_mode(self, program: str, *arguments: str | Path) -> str:
        out = self.output(program, *arguments, *THREADS)
        self.assertEqual(self.output(program, *arguments, *WORKERS), out)
        return out

    def test_the_tour_prints_what_it_says(self) -> None:
        self.assertEqual(self.in_every_mode("tour"), (DATA / "tour.txt").read_text())

    def test_pagerank_equals_a_plain_power_iteration(self) -> None:
        links = [line.split() for line in (DATA / "links.txt").read_text().splitlines()[1:]]
        pages = {page for link in links for page in link}
        targets = {page: [to for source, to in links if source == page] or list(pages) for page in pages}
        ranks = dict.fromkeys(pages, 1 / len(pages))
        for _ in range(20):
            ranks = {
                page: 0.15 / len(pages)
                + 0.85 * sum(ranks[p] / len(targets[p]) for p in pages if page in targets[p])
                for page in pages
            }
        printed = self.in_every_mode("pagerank", DATA / "links.txt").splitlines()
        self.assertCountEqual(printed, [f"{rank:.6f} {page}" for page, rank in ranks.items()])
        self.assertEqual(printed, sorted(printed, key=lambda line: -float(line.split()[0])))

    def test_kmeans_finds_the_three_clusters(self) -> None:
        self.assertEqual(
            self.in_every_mode("kmeans", DATA / "points.txt", "3"),
            "5 points around 1 1\n4 points around 5 9\n3 points around 10 1\n",
        )

    def test_visits_follow_time_order_across_zones(self) -> None:
        self.assertEqual(
            self.in_every_mode("visits", DATA / "access.log").splitlines(),
            [
                "192.0.2.7 2026-10-10T09:00:00Z 240s 3 /",
                "198.51.100.4 2026-10-10T09:01:10Z 1800s 2 /blog/launch",
                "203.0.113.9 2026-10-10T09:15:00Z 0s 1 -",
                "192.0.2.7 2026-10-10T14:00:00Z 1200s 2 /docs/reference",
                "2001:db8::1 2026-10-10T23:59:50Z 30s 2 /download",
            ],
        )
        self.assertEqual(self.output("visits", DATA / "access.log", "2").count("\n"), 8)

    def test_an_empty_file_gives_an_empty_answer(self) -> None:
        for program in "wordcount", "pagerank", "visits":
            self.assertEqual(self.output(program, self.write("empty", "")), "")

    def test_wordcount_includes_no_caf_or_capnp_header(self) -> None:
        command = [os.environ["CXX"], "-std=c++20", "-M", "-Iinclude", "examples/wordcount.cpp"]
        headers = subprocess.check_output(command, cwd=ROOT, text=True)
        self.assertIn("troupe/operators/rdd.hpp", headers)
        self.assertNotRegex(headers, r"/(caf|capnp|kj)/|\.capnp\.h")


class Mistakes(Example):
    def test_a_missing_file_or_a_bad_flag(self) -> None:
        programs = [
            ["wordcount"],
            ["sort", "out"],
            ["pagerank"],
            ["kmeans", "2"],
            ["visits"],
            ["query_service"],
        ]
        for program, *rest in programs:
            with self.subTest(program):
                self.refused("usage: " + program, program)
                self.refused("troupe.thread", program, "absent", *rest, "--troupe.thread=2")
                self.refused("lots", program, "absent", *rest, "--troupe.memory=lots")
                for mode in THREADS, WORKERS:
                    self.refused("absent", program, "absent", *rest, *mode)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_bad_arguments(self) -> None:
        self.refused("usage", "wordcount", DATA / "links.txt", "--all")
        self.refused("usage", "wordcount", DATA / "links.txt", "3x")
        self.refused("ROUNDS, but got '0'", "pagerank", DATA / "links.txt", "0")
        self.refused("12 distinct points", "kmeans", DATA / "points.txt", "13")
        self.refused("--prot", "query_service", DATA / "access.log", "--prot=1")
        self.refused("usage", "query_client")

    def test_the_client_gives_up_on_a_silent_port(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            port = f"--port={silent.getsockname()[1]}"
            self.refused("no service answers", "query_client", port, "--connect-timeout=100ms", "count")

    def test_sort_never_writes_over_data(self) -> None:
        self.write("precious", "keep")
        self.refused("precious", "sort", DATA / "links.txt", "precious")
        self.assertEqual((self.folder / "precious").read_text(), "keep")

    def test_a_bad_line_is_quoted(self) -> None:
        for mode in THREADS, WORKERS:
            self.refused("'a b c'", "pagerank", self.write("links", "a b\na b c\n"), *mode)
            self.refused("'1 nan'", "kmeans", self.write("points", "1 2\n1 nan\n"), "1", *mode)
            self.refused("2 coordinates", "kmeans", self.write("points", "1 2\n1 2 3\n"), "1", *mode)
            self.refused("no points", "kmeans", self.write("points", "\n"), "1", *mode)
            self.refused("'me [today]'", "visits", self.write("log", "me [today]\n"), *mode)


class QueryService(Example):
    def setUp(self) -> None:
        super().setUp()
        self.paths = self.replace_log(20_000)
        self.service = self.enterContext(
            self.start("query_service", "log", "--port=0", "--timeout=60s", *WORKERS)
        )
        self.addCleanup(self.service.kill)
        assert self.service.stdout
        ready = re.fullmatch(rb"serving 20000 hits at 127\.0\.0\.1:(\d+)\n", self.service.stdout.readline())
        assert ready
        self.port = f"--port={int(ready[1])}"

    def tearDown(self) -> None:
        workers = self.workers()
        self.service.terminate()
        self.assertEqual(self.service.wait(60), 0)
        self.assertEqual([pid for pid in workers if Path(f"/proc/{pid}").exists()], [])
        super().tearDown()

    def replace_log(self, hits: int) -> Counter[str]:
        paths = [f"/{'docs' if n % 3 else 'blog'}/{int(n**0.25)}" for n in range(hits)]
        lines = (
            f'192.0.2.1 - - [10/Oct/2026:09:00:00 +0000] "GET {path} HTTP/1.1" 200 1\n' for path in paths
        )
        self.write("next", "".join(lines)).replace(self.folder / "log")
        return Counter(paths)

    def ask(self, *words: str) -> str:
        return self.output("query_client", self.port, "--timeout=60s", *words)

    def workers(self) -> set[int]:
        found = subprocess.run(["pgrep", "--parent", str(self.service.pid)], capture_output=True, check=False)
        return {int(pid) for pid in found.stdout.split()}

    def answers_during(self, event: Callable[[], object]) -> set[str]:
        """What four clients are told, who keep asking from before the event until after it."""
        answers: list[str] = []
        enough = float("inf")

        def keep_asking() -> None:
            while len(answers) < enough:
                answers.append(self.ask("count"))

        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(keep_asking) for _ in range(4)]
            try:
                while len(answers) < 4 and not any(client.done() for client in clients):
                    time.sleep(0.01)
                event()
            finally:
                enough = len(answers) + 12
            for client in clients:
                client.result()
        return set(answers)

    def test_queries_are_answered_from_memory(self) -> None:
        (self.folder / "log").unlink()
        blog = Counter({path: hits for path, hits in self.paths.items() if path.startswith("/blog")})
        self.assertEqual(self.ask("count", "/blog"), f"{blog.total()}\n")
        self.assertEqual(
            self.ask("top", "/blog"), "".join(f"{n} {path}\n" for path, n in blog.most_common(10))
        )
        self.refused("the commands are", "query_client", self.port, "dance")
        self.refused("cannot listen", "query_service", DATA / "access.log", self.port)

    def test_a_refresh_swaps_in_all_of_the_new_data_or_none(self) -> None:
        self.replace_log(30_000)
        answers = self.answers_during(lambda: self.assertEqual(self.ask("refresh"), "loaded 30000 hits\n"))
        self.assertEqual(answers, {"20000\n", "30000\n"})
        self.write("log", "not a log\n")
        self.refused("'not a log'", "query_client", self.port, "refresh")
        self.assertEqual(self.ask("count"), "30000\n")

    def test_it_keeps_answering_while_a_worker_is_killed(self) -> None:
        self.replace_log(5)  # So the lost partitions cannot be read again.
        victim = min(self.workers())
        self.assertEqual(self.answers_during(lambda: os.kill(victim, signal.SIGKILL)), {"20000\n"})
        while len(self.workers() - {victim}) < 2:
            time.sleep(0.01)
        self.assertEqual(self.ask("top").count("\n"), 10)

    def test_a_query_times_out_while_the_workers_are_frozen(self) -> None:
        workers = self.workers()
        for pid in workers:
            os.kill(pid, signal.SIGSTOP)
        self.refused("count timed out", "query_client", self.port, "--timeout=100ms", "count")
        for pid in workers & self.workers():
            os.kill(pid, signal.SIGCONT)
        self.assertEqual(self.ask("count"), "20000\n")


if __name__ == "__main__":
    unittest.main()
