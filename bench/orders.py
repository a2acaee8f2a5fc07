"""The `orders` workload: its database, its changes, and mirrors whose contents are checked."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench.report import note
from harness.lake import Lake
from harness.postgres import Database, Postgres
from harness.tarn import Tarn

WORKLOAD = Path(__file__).with_name("postgres-orders.sql")
SERVER_SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "8GB", "autovacuum": "off"}

# A number from each column, in SQL that both sides take. Weights tie each value to its row.
_TERMS = [
    "id",
    "customer_id",
    "length(status) + ascii(status)",
    "(amount * 100)::bigint",
    "quantity",
    "(discount * 100)::bigint",
    "paid::int",
    "ship_date - date '2026-01-01'",
    "floor(date_part('epoch', created_at))::bigint",
    "ascii(token::text)",
    "length(city) + ascii(right(city, 1))",
    "length(note) + ascii(right(note, 1))",
]


def digest_of(terms: list[str], table: str) -> str:
    sums = ", ".join(f"sum((id % 1009 + 1) * ({term})) AS s{i}" for i, term in enumerate(terms))
    return f"SELECT count(*) AS n, {sums} FROM {table}"


DIGEST = digest_of(_TERMS, "public.orders")

type Digest = tuple[int, ...]


def settle(db: Database) -> Digest:
    """Leaves the table in the page cache and no write pending, and returns its digest."""
    digest = tuple(map(int, db.query(DIGEST)[0]))
    db.execute("CHECKPOINT")
    os.sync()
    return digest


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int


class OrdersMirror:
    """A mirror of `url` in a lake of its own. `digest` is the query that checks it."""

    def __init__(self, folder: Path, url: str, options: list[str], digest: str = DIGEST) -> None:
        self._digest = digest
        self._tarn = Tarn(Lake(folder))
        self._arguments = ["mirror", url, "--once", *(f"--set={option}" for option in options)]

    def catch_up(self, expected: Digest, *flags: str) -> Run:
        """Measures the whole process, from its start to its exit after the commit."""
        start = time.perf_counter()
        with self._tarn.start(*flags, *self._arguments) as running:
            peak_bytes = running.finish(timeout=3600)
        run = Run(time.perf_counter() - start, peak_bytes)
        note(f"tarn: {run.seconds:.2f} s, {peak_bytes / 1e6:.0f} MB")

        (row,) = self._tarn.sql(self._digest)
        if (found := tuple(map(int, row.values()))) != expected:
            sys.exit(f"error: the lake differs from the source: {found} against {expected}")
        if self._tarn.value("SELECT count(*) FROM system.mirror_events WHERE kind = 'copy'") != 1:
            sys.exit("error: the mirror copied the table again instead of reading its changes")
        return run


@dataclass
class Bench:
    folder: Path
    rows: int
    large_rows: int
    runs: int
    options: list[str]
    budget_mb: int = 512

    @cached_property
    def server(self) -> Postgres:
        return Postgres(self.folder / "postgres", SERVER_SETTINGS)

    def _exists(self, name: str) -> bool:
        return bool(self.server.admin.query("SELECT 1 FROM pg_database WHERE datname = %s", [name]))

    def _drop(self, name: str) -> None:
        if self._exists(name):
            Database(self.server, name).drop()

    def _loaded(self, rows: int) -> str:
        """The name of a database that holds `rows` orders and is never changed."""
        name = f"orders_{rows}"
        if not self._exists(name):
            note(f"loading {rows:,} rows")
            self._drop("loading")  # From a run that was interrupted.
            db = self.server.create_database("loading")
            db.run("psql", "-qX", "-vON_ERROR_STOP=1", f"-vrows={rows}", f"--file={WORKLOAD}")
            self.server.admin.execute(f"ALTER DATABASE loading RENAME TO {name}")
        return name

    @contextmanager
    def source(self, rows: int) -> Iterator[tuple[Database, list[OrdersMirror]]]:
        """A fresh database, and a mirror of it for each run, not yet started."""
        self._drop("shop")
        self.server.admin.execute(
            f"CREATE DATABASE shop TEMPLATE {self._loaded(rows)} STRATEGY file_copy"
        )
        db = Database(self.server, "shop")
        with tempfile.TemporaryDirectory(dir=self.folder) as lakes:
            yield (
                db,
                [OrdersMirror(Path(lakes, str(n)), db.url, self.options) for n in range(self.runs)],
            )
        db.drop()

    def churn_statement(self) -> str:
        """The backlog is smaller for a trial with few rows."""
        transactions = max(1, min(10_000, self.rows // 500))
        note(f"making a backlog of {transactions:,} transactions")
        return f"CALL churn({transactions})"

    def churn(self, db: Database) -> int:
        """Makes the backlog. Returns the number of changes."""
        db.execute(self.churn_statement(), "SELECT pg_stat_force_next_flush()")
        sql = "SELECT n_tup_ins + n_tup_upd + n_tup_del FROM pg_stat_user_tables"
        return int(db.value(sql))
