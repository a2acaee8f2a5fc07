"""A running mirror of `orders`, or of many such tables on S3, which is checked when it ends."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench.load import Load
from bench.orders import DIGEST
from bench.report import note
from bench.session import Session
from bench.slow_store import SlowStore
from bench.upkeep import Upkeep
from harness.agent import Agent
from harness.lake import Lake
from harness.minio import Minio
from harness.mirror import Mirror
from harness.postgres import Database
from harness.server import Server
from harness.tarn import Running, Tarn

ORDERS = "public.orders"
SECONDS = 300
S3_DELAY_MS = 20


@dataclass(frozen=True)
class Live:
    tarn: Tarn
    running: Running
    load: Load  # Not yet started.
    requests: Counter[str]  # To S3, by method.
    server: Server | None


def _multiply(db: Database, count: int) -> list[str]:
    tables = [f"{ORDERS}_{n:03}" for n in range(count)]
    for table in tables:
        db.execute(
            f"CREATE TABLE {table} (LIKE orders INCLUDING ALL)", f"INSERT INTO {table} TABLE orders"
        )
    db.execute("DROP TABLE orders", "VACUUM (FREEZE, ANALYZE)", "CHECKPOINT")
    return tables


def _room_for_s3(fallback: Path) -> Path:
    """Memory, if there is enough. A real store's file system takes none of the mirror's cores."""
    memory = Path("/dev/shm")
    return memory if memory.is_dir() and shutil.disk_usage(memory).free > 8 << 30 else fallback


def _catch_up(mirror: Mirror) -> None:
    mirror.tarn.run(*mirror.arguments(), "--once", timeout=3600)


def _check(mirror: Mirror, tables: list[str]) -> None:
    with Session(Tarn(mirror.lake)) as session:
        for table in tables:
            digest = DIGEST.replace(ORDERS, table)
            found = [int(number) for number in session.run(digest)[0]]
            expected = [int(number) for number in mirror.db.query(digest)[0]]
            if found != expected:
                sys.exit(f"error: {table} differs from its source: {found} against {expected}")
    if mirror.copies() != Counter(tables):
        sys.exit("error: the mirror copied a table again instead of reading its changes")
    for row in mirror.tarn.sql("FROM system.maintenance_log WHERE error IS NOT NULL"):
        note(f"{row['action']} failed on {row['table_name']}: {row['error']}")


@contextmanager
def live_mirror(
    upkeep: Upkeep,
    table_count: int = 1,
    options: Mapping[str, str] | None = None,
    runner: Literal["mirror", "serve", "agent"] = "mirror",
) -> Iterator[Live]:
    """The tables share the rows. More than one go to S3. `runner` is the command that runs it."""
    source = upkeep.source
    rows = max(1, source.rows // table_count)
    with source.server, source.source(rows) as (db, _), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=source.folder)))
        tarn = Tarn(Lake(folder / "lake"))
        mirror = Mirror(tarn, db)
        mirror.options = {"commit_interval": "2s", **(options or {})}
        mirror.flags = [f"--set={option}" for option in source.options]
        for option in source.options:
            mirror.options.pop(option.partition("=")[0], None)
        tables = [ORDERS]
        requests: Counter[str] = Counter()
        if table_count > 1:
            tables = _multiply(db, table_count)
            objects = stack.enter_context(tempfile.TemporaryDirectory(dir=_room_for_s3(folder)))
            minio = stack.enter_context(Minio(Path(objects)))
            store = stack.enter_context(SlowStore(minio.access, S3_DELAY_MS / 1000))
            tarn.lake.s3, requests = minio.access, store.requests
            tarn.environment |= store.access.environment()
            mirror.flags += ["--to", f"{minio.create_bucket()}/shop"]
        stack.callback(tarn.close)

        note("copying, which is not measured")
        if runner != "agent":
            _catch_up(mirror)
        server = None if runner == "mirror" else Server(tarn)
        running = server.running if server else mirror.stream()
        if server and runner == "agent":
            agent = Agent(tarn, server.url, {"db": db.url})
            running = agent.connect()
            agent.create_mirror(mirror)
            agent.await_streaming(mirror)
        os.sync()
        mirror.await_acknowledgement(running)
        yield Live(tarn, running, Load(db, tables, rows, upkeep.rate), requests, server)
        if runner == "agent":
            mirror.await_acknowledgement(running)
        if running.stop() != 0:
            sys.exit(f"error: the mirror failed:\n{running.output[-4000:]}")
        if runner != "agent":
            _catch_up(mirror)
        _check(mirror, tables)
