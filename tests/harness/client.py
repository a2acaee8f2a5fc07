"""One `tarn sql` session, driven a statement at a time."""

import json
import subprocess
from typing import Any, Self

from harness.tarn import Tarn

_END = {"end": "of the reply"}


class Client:
    """Use it in a `with`. An error ends the session, as it ends any script."""

    def __init__(self, tarn: Tarn) -> None:
        self._process = subprocess.Popen(
            tarn.command("sql", "--format", "jsonl"),
            env=tarn.full_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, statements: str) -> list[dict[str, Any]] | None:
        assert self._process.stdout
        marker = f"SELECT '{_END['end']}' AS \"end\""
        print(f"{statements}; {marker};", file=self._process.stdin, flush=True)
        rows: list[dict[str, Any]] = []
        for line in self._process.stdout:
            if (row := json.loads(line)) == _END:
                return rows
            rows.append(row)
        return None

    def sql(self, statements: str) -> list[dict[str, Any]]:
        rows = self._send(statements)
        assert rows is not None, self._process.communicate()[1]
        return rows

    def value(self, statements: str) -> Any:
        (row,) = self.sql(statements)
        (value,) = row.values()
        return value

    def error(self, statements: str) -> str:
        assert self._send(statements) is None, f"{statements} did not fail"
        assert self._process.stderr
        return str(self._process.stderr.read())
