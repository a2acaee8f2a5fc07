"""One mirror of one database, and the means to compare its tables with their source."""

import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from harness.mysql import Schema
from harness.postgres import Database
from harness.readers import Reader, TarnReader
from harness.rows import Row, quote_table, quote_text, select
from harness.tarn import Running, Tarn

_SOURCE_TABLES = """
    SELECT nspname || '.' || relname, relkind = 'p'
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND NOT relispartition
      AND nspname NOT IN ('pg_catalog', 'information_schema')"""


class AnyMirror[Db: (Database, Schema)](ABC):
    def __init__(self, tarn: Tarn, db: Db) -> None:
        self.tarn = tarn
        self.lake = tarn.lake
        self.db: Db = db
        self.name = db.name
        self.url = db.url
        self.flags: list[str] = []  # Such as --to and --tables.
        self.options = {"commit_interval": "200ms"}

    @abstractmethod
    def await_acknowledgement(self, running: Running) -> None:
        """Waits until the mirror is done with all that the source has written so far."""

    @abstractmethod
    def source_tables(self) -> Collection[str]: ...

    @abstractmethod
    def source_rows(self, table: str) -> list[Row]: ...

    def arguments(self) -> list[str]:
        settings: list[str] = []
        for name, value in self.options.items():
            settings += ["--set", f"{name}={value}"]
        return ["mirror", self.url, *self.flags, *settings]

    def once(
        self, status: int | None = 0, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        return self.tarn.run(*self.arguments(), "--once", status=status, env=env)

    def start(self, env: Mapping[str, str] | None = None) -> Running:
        return self.tarn.start(*self.arguments(), env=env)

    def stream(self, env: Mapping[str, str] | None = None) -> Running:
        """Starts the mirror, and waits until it is connected and no table is being copied."""
        running = self.start(env)
        running.wait_until(self.lake.tables, "the first commit")
        self.await_acknowledgement(running)
        running.wait_until(lambda: "copying" not in self.states().values(), "the copy to end")
        return running

    def await_equal(self, running: Running) -> None:
        running.wait_until(lambda: not self._differences(TarnReader()), "the lake to be level")

    def states(self) -> dict[str, str]:
        rows = self.tarn.sql("FROM system.mirror_tables")
        return {row["table_name"]: row["state"] for row in rows}

    def error(self, table: str) -> Any:
        return self.tarn.value(
            f"SELECT error FROM system.mirror_tables WHERE table_name = {quote_text(table)}"
        )

    def events(self, kind: str) -> list[dict[str, Any]]:
        return self.tarn.sql(f"FROM system.mirror_events WHERE kind = {quote_text(kind)}")

    def copies(self) -> Counter[str]:
        """How often each table was copied. A fresh copy would hide a fault in the stream.

        A copy that starts over because the table was truncated under it counts once.
        """
        events = (e for e in self.events("copy") if "during its copy" not in e["message"])
        return Counter(event["table_name"] for event in events)

    def resync(self, table: str) -> None:
        self.tarn.sql(f"ALTER MIRROR {self.name} RESYNC TABLE {quote_text(table)}")

    def alter(self, action: str) -> None:
        self.tarn.sql(f"ALTER MIRROR {self.name} {action}")

    def verify(self) -> dict[str, dict[str, Any]]:
        return {row["table_name"]: row for row in self.tarn.sql(f"VERIFY MIRROR {self.name}")}

    def assert_verified(self) -> None:
        verdicts = self.verify()
        assert verdicts.keys() == set(self.source_tables()), verdicts
        assert all(verdict["ok"] for verdict in verdicts.values()), verdicts

    def columns(self, table: str) -> list[str]:
        """Of the source's."""
        names = (row["column_name"] for row in self.tarn.sql(f"DESCRIBE {quote_table(table)}"))
        return [name for name in names if not name.startswith("_tarn")]

    def rows(self, table: str, columns: list[str] | None = None) -> list[Row]:
        return TarnReader().rows(self.lake, table, columns)

    def assert_equal(self, reader: Reader | None = None) -> None:
        differences = self._differences(reader or TarnReader())
        assert not differences, "\n".join(differences)

    def _differences(self, reader: Reader) -> list[str]:
        differences = []
        for table in self.source_tables():
            if table not in self.lake.tables():
                differences.append(f"{table} is not in the lake")
                continue
            ours, theirs = Counter(reader.rows(self.lake, table)), Counter(self.source_rows(table))
            for what, rows in (("lacks", theirs - ours), ("has no source for", ours - theirs)):
                if rows:
                    sample = ", ".join(f"{row!r:.120}" for row in list(rows)[:3])
                    count = rows.total()
                    differences.append(f"{table} by {reader.name} {what} {count} rows: {sample}")
        return differences


class Mirror(AnyMirror[Database]):
    def await_acknowledgement(self, running: Running) -> None:
        """Waits until the mirror has told the source that it needs nothing written so far."""
        # This transaction's commit lies past `head`, so an earlier runner's word cannot count.
        ((_, head),) = self.db.query("SELECT txid_current(), pg_current_wal_insert_lsn()")
        sql = """SELECT 1 FROM pg_replication_slots WHERE database = current_database()
                 AND NOT temporary AND confirmed_flush_lsn > %s::pg_lsn"""
        running.wait_until(lambda: self.db.query(sql, [head]), f"the acknowledgement of {head}")

    def source_tables(self) -> dict[str, bool]:
        """Each table that a mirror of everything holds, and whether it is partitioned."""
        return dict(self.db.query(_SOURCE_TABLES))

    def source_rows(
        self, table: str, columns: list[str] | None = None, where: str | None = None
    ) -> list[Row]:
        source = ("" if self.source_tables()[table] else "ONLY ") + quote_table(table)
        if columns:
            return self.db.rows(select(columns, source, where))
        return self.db.rows(f"SELECT * FROM {source} WHERE {where or 'true'}")


class MySqlMirror(AnyMirror[Schema]):
    def await_acknowledgement(self, running: Running) -> None:
        head = self.db.server.head()

        def has_passed() -> bool:
            rows = self.tarn.sql("SELECT position FROM system.mirrors WHERE position IS NOT NULL")
            places = (row["position"].split(":") for row in rows)
            return any((file, int(offset)) >= head for file, offset in places)

        running.wait_until(has_passed, f"the mirror to pass {head}")

    def source_tables(self) -> list[str]:
        return [f"{self.db.name}.{name}" for (name,) in self.db.query("SHOW TABLES")]

    def source_rows(self, table: str) -> list[Row]:
        return self.db.rows(f"SELECT * FROM {quote_table(table, '`')}")

    def table(self, name: str) -> str:
        return f"{self.db.name}.{name}"
