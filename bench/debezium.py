"""Both mirrors against Debezium's embedded engine, which discards its events."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench import mysql, orders
from bench.orders import Bench, Digest, OrdersMirror
from bench.report import note, verdict
from harness.mysql import USER
from harness.postgres import PASSWORD, SUPERUSER
from harness.system import LOOPBACK, installed

type Properties = dict[str, object]
type Drain = Callable[[int, Properties], float]

TUNING: Properties = {
    "max.batch.size": 8192,
    "max.queue.size": 65536,
    "poll.interval.ms": 5,
    "tombstones.on.delete": "false",
    "include.schema.changes": "false",
    "snapshot.max.threads": 2,
    "offset.flush.interval.ms": 1000,
}


@contextmanager
def engine() -> Iterator[Drain]:
    """One JVM serves every run, so that only the first is cold."""
    java = [f"{os.environ['JAVA_HOME']}/bin/java", "-Xmx4g", "-XX:+UseParallelGC"]
    java += [
        "-cp",
        f"{installed('TARN_DEBEZIUM_JARS')}/*",
        str(Path(__file__).with_name("Drain.java")),
    ]
    with subprocess.Popen(
        java, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def drain(events: int, properties: Properties) -> float:
            assert process.stdin and process.stdout
            settings = (f"{name}={value}" for name, value in (TUNING | properties).items())
            print(events, *settings, sep="\t", file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith("seconds "):
                    note(f"debezium: {float(line.split()[1]):.2f} s")
                    return float(line.split()[1])
            sys.exit("error: Debezium failed")

        yield drain


def race(
    what: str,
    events: int,
    digest: Digest,
    drain: Drain,
    runs: list[tuple[Properties, OrdersMirror]],
) -> str:
    times = [(drain(events, peer), mirror.catch_up(digest).seconds) for peer, mirror in runs]
    peer, tarn = map(median, zip(*times, strict=True))
    return (
        f"debezium {events:,} {what}: Tarn {tarn:.2f} s, Debezium {peer:.2f} s: "
        f"{peer / tarn:.2f}x its rate (at least 2x: {verdict(peer >= 2 * tarn)})"
    )


def connector(folder: str, name: str, port: int, user: str) -> Properties:
    return {
        "name": name,
        "topic.prefix": name,
        "offset.storage": "org.apache.kafka.connect.storage.FileOffsetBackingStore",
        "offset.storage.file.filename": f"{folder}/{name}.offsets",
        "database.hostname": LOOPBACK,
        "database.port": port,
        "database.user": user,
        "database.password": PASSWORD,
    }


def from_postgres(bench: Bench, drain: Drain, folder: str) -> Iterator[str]:
    with bench.source(bench.rows) as (db, mirrors):
        runs = []
        for n, mirror in enumerate(mirrors):
            peer = connector(folder, f"postgres{n}", db.server.port, SUPERUSER) | {
                "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
                "database.dbname": db.name,
                "plugin.name": "pgoutput",
                "slot.name": f"peer{n}",
            }
            runs.append((peer, mirror))
        yield race("rows of PostgreSQL", bench.rows, orders.settle(db), drain, runs)
        changes = bench.churn(db)
        yield race("changes of PostgreSQL", changes, orders.settle(db), drain, runs)


def from_mysql(bench: Bench, drain: Drain, folder: str) -> Iterator[str]:
    with mysql.source(bench) as (db, mirrors):
        db.execute(f"GRANT RELOAD, SHOW DATABASES ON *.* TO {USER}")
        runs = []
        for n, mirror in enumerate(mirrors):
            peer = connector(folder, f"mysql{n}", db.server.port, USER) | {
                "connector.class": "io.debezium.connector.mysql.MySqlConnector",
                "database.server.id": n + 1,
                "database.include.list": db.name,
                "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
                "schema.history.internal.file.filename": f"{folder}/mysql{n}.history",
            }
            runs.append((peer, mirror))
        yield race("rows of MySQL", bench.rows, mysql.settle(db), drain, runs)
        _, changes = mysql.churn(bench, db)
        yield race("changes of MySQL", changes, mysql.settle(db), drain, runs)


def debezium(bench: Bench) -> Iterator[str]:
    with engine() as drain, tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        yield from from_postgres(bench, drain, folder)
        yield from from_mysql(bench, drain, folder)
