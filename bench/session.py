"""One `tarn sql` process that is given statements one at a time."""

import json
import subprocess
import time
from typing import Any, Self

from harness.tarn import Tarn

type Rows = list[tuple[Any, ...]]

_END = "end_of_result"


class Session:
    """It has started, and is waiting for a statement, once it has been made."""

    def __init__(self, tarn: Tarn, *options: object) -> None:
        self._process = subprocess.Popen(
            tarn.command(*options, "sql", "--format", "jsonl"),
            env=tarn.full_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.last_row_at = 0.0  # By time.perf_counter().
        self.run("SELECT 1")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def lines(self, statement: str) -> list[str]:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{statement};\nSELECT 1 AS {_END};\n")
        self._process.stdin.flush()
        lines: list[str] = []
        for line in self._process.stdout:
            if _END in line:
                return lines
            lines.append(line)
            self.last_row_at = time.perf_counter()
        raise RuntimeError(f"tarn failed on {statement}")

    def run(self, statement: str) -> Rows:
        return [tuple(json.loads(line).values()) for line in self.lines(statement)]

    def close(self) -> None:
        self._process.communicate()
