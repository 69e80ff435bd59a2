"""The workloads of docs/workloads.md in DuckDB SQL. Started by benchmarks/run.

Prints "RESULT <seconds> <result>" once per repetition. SQL has no wrapping multiplication, so DuckDB
pays far more for random numbers than compiled code does: they are loaded into tables outside the timing.
"""

import os
import sys
import time

import duckdb

M = 1000000007


def key(j: str) -> str:
    return f"({j}) * 2654435761"


def mix(a: str, b: str) -> str:
    return f"(({a}) % {M} + 1) * (({b}) % {M} + 1) % {M}"


class Peer:
    def __init__(self, scale: float, seed: int, data: str, out: str) -> None:
        self.scale, self.seed, self.data, self.out = scale, seed, data, out
        self.untimed = 0.0
        self.db = duckdb.connect(
            config={
                "threads": 2,
                "temp_directory": out + ".spill",
                "autoinstall_known_extensions": False,
            }
        )
        self.db.execute("SET enable_progress_bar = false")

    def describe(self, pattern: str, sql: str) -> str:
        """Fills the pattern with the query's one row."""
        return pattern.format(*self.db.execute(sql).fetchone())

    def n(self, size: float) -> int:
        return max(1, int(size * self.scale + 0.5))

    def r(self, stream: int, count: int) -> str:
        """A table (i, x) with x = r(stream, i)."""
        base = (self.seed << 40) + (stream << 36) + 0x9E3779B97F4A7C15
        # range() runs on one thread, so two halves keep both busy.
        indices = f"FROM range({count // 2}) t(i) UNION ALL FROM range({count // 2}, {count})"
        rows = f"SELECT i, i::UBIGINT + {base}::UBIGINT AS z FROM ({indices})"
        for shift, constant in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            product = f"xor(z, z >> {shift})::UHUGEINT * {constant}::UHUGEINT"  # SQL has no wrapping product
            rows = f"SELECT i, ({product} & {2**64 - 1}::UHUGEINT)::UBIGINT AS z FROM ({rows})"
        rows = f"SELECT i, (xor(z, z >> 31) >> 1)::BIGINT AS x FROM ({rows})"
        start = time.perf_counter()
        self.db.execute(f"CREATE TABLE stream{stream} AS {rows}")
        self.untimed += time.perf_counter() - start
        return f"stream{stream}"

    def pairs(self, stream: int, rows: float, keys: float) -> str:
        k = key(f"x % {self.n(keys)}")
        return f"(SELECT {k} AS k, x >> 43 AS v FROM {self.r(stream, self.n(rows))})"

    def csv(self, name: str, columns: dict[str, str], delimiter: str) -> str:
        path = os.path.join(self.data, name).replace("'", "''")
        return (
            f"read_csv('{path}', columns = {columns}, delim = '{delimiter}',"
            " header = false, quote = '', escape = '', auto_detect = false)"
        )

    def wordcount(self) -> str:
        lines = self.csv("wordcount.txt", {"line": "VARCHAR"}, ",")
        h = "strlen(w) * 65536 + ascii(w) * 256 + ascii(w[-1])"
        return self.describe(
            "words={} distinct={} checksum={}",
            f"""
            SELECT sum(c), count(*), sum({mix(h, "c")})
            FROM (SELECT w, count(*) AS c
                  FROM (SELECT unnest(string_split(line, ' ')) AS w FROM {lines}) GROUP BY w)""",
        )

    def sort(self) -> str:
        lines = self.csv("sort.txt", {"line": "VARCHAR"}, ",")
        os.makedirs(self.out, exist_ok=True)
        self.db.sql(f"SELECT line FROM {lines} ORDER BY left(line, 10)").write_csv(
            os.path.join(self.out, "part-00000"), header=False
        )
        return "written"

    def reduce(self) -> str:
        return self.describe(
            "keys={} checksum={}",
            f"""
            SELECT count(*), sum({mix("k", "s")})
            FROM (SELECT k, sum(v)::BIGINT AS s FROM {self.pairs(1, 30e6, 5e6)} GROUP BY k)""",
        )

    def group(self) -> str:
        return self.describe(
            "keys={} checksum={}",
            f"""
            SELECT count(*), sum({mix("k", "m")})
            FROM (SELECT k, quantile_disc(v, 0.5) AS m FROM {self.pairs(2, 20e6, 1e6)} GROUP BY k)""",
        )

    def join(self) -> str:
        right = f"(SELECT {key('i')} AS k, x >> 43 AS b FROM {self.r(4, self.n(2e6))})"
        return self.describe(
            "rows={} checksum={}",
            f"""
            SELECT count(*), sum({mix("k + v", "b")})
            FROM {self.pairs(3, 10e6, 2.5e6)} JOIN {right} USING (k)""",
        )

    def pagerank(self) -> str:
        edges = self.csv("pagerank.txt", {"src": "BIGINT", "dst": "BIGINT"}, " ")
        self.db.execute(f"""
            CREATE TABLE edges AS FROM {edges};
            CREATE TABLE degrees AS SELECT src AS id, count(*) AS degree FROM edges GROUP BY src;
            CREATE TABLE ranks AS SELECT id, 1.0::DOUBLE AS rank FROM degrees""")
        for _ in range(10):
            self.db.execute("""
                CREATE OR REPLACE TABLE ranks AS
                WITH shares AS MATERIALIZED
                  (SELECT id, rank / degree AS share FROM ranks JOIN degrees USING (id))
                SELECT dst AS id, 0.15::DOUBLE + 0.85::DOUBLE * sum(share) AS rank
                FROM edges JOIN shares ON src = id GROUP BY dst""")
        return self.describe(
            "vertices={} max={:.4f} checksum={:.4f}",
            "SELECT count(*), max(rank), avg(rank * (id % 1000 + 1)) FROM ranks",
        )

    def kmeans(self) -> str:
        dims = range(8)
        pivot = ", ".join(f"max(v) FILTER (i & 7 = {d}) AS x{d}" for d in dims)
        self.db.execute(f"""
            CREATE TABLE points AS SELECT i >> 3 AS id, {pivot}
            FROM (SELECT i, (x >> 43) / 1024 AS v FROM {self.r(5, 8 * self.n(4e6))}) GROUP BY id""")
        centres = self.db.execute("SELECT * EXCLUDE id FROM points WHERE id < 16 ORDER BY id").fetchall()
        for _ in range(10):
            distances = ", ".join(
                " + ".join(f"(x{d} - {c[d]:.17e}) * (x{d} - {c[d]:.17e})" for d in dims) + f" AS d{j}"
                for j, c in enumerate(centres)
            )
            least = ", ".join(f"d{j}" for j in range(16))
            nearest = " ".join(f"WHEN d{j} THEN {j}" for j in range(16))
            totals = self.db.execute(f"""
                SELECT CASE best {nearest} END AS j, count(*), {", ".join(f"sum(x{d})" for d in dims)}
                FROM (SELECT *, least({least}) AS best FROM (SELECT *, {distances} FROM points))
                GROUP BY j""").fetchall()
            for j, count, *sums in totals:
                centres[j] = [s / count for s in sums]
        checksum = sum((j + 1) * sum(c) for j, c in enumerate(centres))
        return f"largest={max(t[1] for t in totals)} checksum={checksum:.4f}"

    def topk(self) -> str:
        top = [
            y
            for (y,) in self.db.execute(f"""
            SELECT y FROM (SELECT x % 1000000000039 AS y FROM {self.r(6, self.n(100e6))})
            WHERE y % 3 != 0 ORDER BY y LIMIT 100""").fetchall()
        ]
        return f"first={top[0]} last={top[-1]} checksum={sum((p + 1) * y for p, y in enumerate(top))}"

    def coldstart(self) -> str:
        return self.describe("count={}", "SELECT count(*) FROM range(2)")


def main(workload: str, seed: str, out: str, *repetitions: str) -> None:
    for scale, data in zip(repetitions[::2], repetitions[1::2], strict=True):
        if os.path.exists(previous := os.path.join(out, "part-00000")):
            os.remove(previous)
        peer = Peer(float(scale), int(seed), data, out)
        start = time.perf_counter()
        result = getattr(peer, workload)()
        print("RESULT", time.perf_counter() - start - peer.untimed, result, flush=True)
        peer.db.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
