"""A steady stream of changes to tables like `orders`: 60% updates, 30% inserts and 10% deletes."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

from harness.postgres import Database

TRANSACTIONS_PER_SECOND = 20
TABLES_PER_TRANSACTION = 5


class Mark(NamedTuple):
    """A table's highest id at a time. Every transaction raises it, so it tells them apart."""

    top: int
    time: float


def _statements(table: str, top: int, changes: int, inserts: int) -> list[str]:
    def any_of(share: float) -> str:
        count = round(share * changes)
        keys = f"SELECT 1 + floor(random() * {top})::bigint FROM generate_series(1, {count})"
        return f"id = ANY(ARRAY({keys}))"

    return [
        f"UPDATE {table} SET status = 'paid', amount = amount + 1 WHERE {any_of(0.6)}",
        f"""INSERT INTO {table}
            SELECT i, i % 1048576, 'new', 1.5, 1, 0.1, false, date '2026-06-01', now(),
                   md5(i::text)::uuid, 'city-1', 'order note ' || md5((i * 7)::text)
            FROM generate_series({top + 1}::bigint, {top + inserts}) i""",
        f"DELETE FROM {table} WHERE {any_of(0.1)}",
    ]


class Load:
    """It runs inside a `with`. Each table starts with the ids from 1 to `rows`."""

    def __init__(self, db: Database, tables: list[str], rows: int, rate: int) -> None:
        self.tops = dict.fromkeys(tables, rows)
        self.commits: dict[str, list[Mark]] = {table: [] for table in tables}
        self._db = db
        self._rate = rate
        self._changes = 0
        self._seconds = 0.0
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        self._start = time.monotonic()
        self._pool = ThreadPoolExecutor()
        self._writer = self._pool.submit(self._write)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._seconds = self.elapsed()
        self._pool.shutdown()
        self._writer.result()

    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def run_until(self, seconds: float) -> None:
        """Waits until so long after the start, and raises at once if the source fails."""
        if self._stop.wait(max(0, seconds - self.elapsed())):
            self._writer.result()

    @property
    def reached_rate(self) -> float:
        return self._changes / self._seconds

    @property
    def kept_up(self) -> bool:
        return self.reached_rate >= 0.98 * self._rate

    def _write(self) -> None:
        groups = itertools.cycle(itertools.batched(list(self.tops), TABLES_PER_TRANSACTION))
        try:
            with self._db.connect() as connection:
                # Pacing by the rows really changed makes up for keys that are already deleted.
                while not self._stop.wait(max(0, self._changes / self._rate - self.elapsed())):
                    tables = next(groups)
                    ((changes, at),) = connection.execute(self._transaction(tables)).fetchall()
                    self._changes += changes
                    for table in tables:
                        self.commits[table].append(Mark(self.tops[table], at))
        finally:
            self._stop.set()

    def _transaction(self, tables: tuple[str, ...]) -> bytes:
        """One statement. It gives the rows that it changed, and the time just before its commit."""
        changes = self._rate // (TRANSACTIONS_PER_SECOND * len(tables))
        inserts = max(1, round(0.3 * changes))
        statements = []
        for table in tables:
            statements += _statements(table, self.tops[table], changes, inserts)
            self.tops[table] += inserts
        steps = ", ".join(f"s{n} AS ({sql} RETURNING 1)" for n, sql in enumerate(statements))
        total = " + ".join(f"(SELECT count(*) FROM s{n})" for n in range(len(statements)))
        return f"WITH {steps} SELECT {total}, date_part('epoch', clock_timestamp())".encode()
