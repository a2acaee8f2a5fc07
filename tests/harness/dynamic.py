"""Dynamic tables for tests."""

from pathlib import Path
from typing import Any

from harness.tarn import Tarn


def differences(table: str, query: str) -> str:
    """A query for the rows that only one of the two has. It tells 0.0 from -0.0."""
    ours, theirs = (f"SELECT COLUMNS(*)::VARCHAR FROM {rows}" for rows in (table, f"({query}\n)"))
    return f"""SELECT '{table}' AS "table", 'extra' AS fault, * FROM ({ours} EXCEPT ALL {theirs})
               UNION ALL SELECT '{table}', 'missing', * FROM ({theirs} EXCEPT ALL {ours})"""


def bytes_read(tarn: Tarn, *arguments: object) -> int:
    """Runs a command, and returns all that it read, from any file. A parent inherits that count."""

    def so_far() -> int:
        return int(Path("/proc/self/io").read_text().split()[1])

    before = so_far()
    tarn.run(*arguments)
    return so_far() - before


class Dynamic:
    """The dynamic table `name`, which it creates."""

    def __init__(
        self, tarn: Tarn, query: str, name: str = "d", lag: str = "'1 second'", clauses: str = ""
    ) -> None:
        self.tarn, self.query, self.name = tarn, query, name
        self.refresh_sql = f"ALTER DYNAMIC TABLE {name} REFRESH"
        create = f"CREATE DYNAMIC TABLE {name} TARGET_LAG = {lag} {clauses} AS {query}"
        self.notices = tarn.run("sql", "-c", create).stderr

    def status(self) -> dict[str, Any]:
        (row,) = self.tarn.sql(
            f"FROM system.dynamic_tables WHERE table_name = 'default.{self.name}'"
        )
        return row

    def is_level(self) -> bool:
        return not self.tarn.sql(differences(self.name, self.query))

    def follow(self, *changes: str, full: str | None = None) -> None:
        """Refreshes after `changes`: incrementally, or else for a reason that holds `full`."""
        script = [*changes, self.refresh_sql, differences(self.name, self.query)]
        assert [row for row in self.tarn.sql(";\n".join(script)) if "fault" in row] == []
        status = self.status()
        assert status["last_refresh_mode"] == ("full" if full else "incremental"), status
        assert (full or "") in (status["last_refresh_reason"] or ""), status

    def rows(self) -> list[tuple[Any, ...]]:
        return self.tarn.tuples(f"FROM {self.name} ORDER BY ALL")

    def version(self) -> str:
        return self.tarn.lake.metadata_locations()[f"default.{self.name}"]
