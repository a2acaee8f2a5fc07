"""Queues for tests: files of numbered rows, and the statements that load them."""

import json
from collections.abc import Iterable
from typing import Any

from harness.tarn import Tarn


def lines(numbers: Iterable[object]) -> str:
    return "".join(json.dumps({"n": n}) + "\n" for n in numbers)


class Queue:
    """The queue `inbox`, whose view fills `events`."""

    def __init__(self, tarn: Tarn, engine: str, **settings: object) -> None:
        self.tarn = tarn
        settings = {"polling_min_timeout_ms": 50, "polling_max_timeout_ms": 50} | settings
        given = ", ".join(f"{name} = {value!r}" for name, value in settings.items())
        tarn.sql(
            f"""CREATE TABLE inbox (n Int64) ENGINE = {engine} SETTINGS {given};
                CREATE TABLE events (n BIGINT, _path STRING);
                CREATE MATERIALIZED VIEW feed TO events AS SELECT n, _path FROM inbox"""
        )

    def once(self, status: int = 0) -> str:
        return self.tarn.run("run", "--once", status=status).stderr

    def numbers(self, table: str = "events") -> list[int]:
        return [n for (n,) in self.tarn.tuples(f"SELECT n FROM {table} ORDER BY n")]

    def log(self, columns: str = "file_name, status") -> list[tuple[Any, ...]]:
        return self.tarn.tuples(f"SELECT {columns} FROM system.s3queue_log")

    def status(self) -> dict[str, Any]:
        (row,) = self.tarn.sql("FROM system.queues")
        return row
