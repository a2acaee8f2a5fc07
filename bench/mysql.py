"""The MySQL mirror against MySQL's own clients."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.orders import Bench, Digest, OrdersMirror, digest_of
from bench.report import note, verdict
from harness.mysql import USER, MySql, Schema, program
from harness.postgres import PASSWORD
from harness.system import LOOPBACK

WORKLOAD = Path(__file__).with_name("mysql-orders.sql")
SERVER_SETTINGS = {"innodb-buffer-pool-size": "2G", "innodb-redo-log-capacity": "1G"}

# A number from each column, in SQL that both sides take.
_TERMS = [
    "id",
    "customer_id",
    "length(status) + ascii(status)",
    "round(amount * 100)",
    "quantity",
    "cast(round(discount * 100) AS decimal)",
    "paid",
    "dayofyear(ship_date)",
    "dayofyear(created_at) * 3600 + minute(created_at) * 60 + second(created_at)",
    "ascii(token)",
    "length(city) + ascii(right(city, 1))",
    "length(note) + ascii(right(note, 1))",
]
DIGEST = digest_of(_TERMS, "shop.orders")


def settle(db: Schema) -> Digest:
    """Leaves the table in memory and no write pending, and returns its digest."""
    digest = tuple(map(int, db.query(DIGEST)[0]))
    db.execute("FLUSH TABLES orders FOR EXPORT")
    os.sync()
    return digest


def _load(folder: Path, rows: int) -> None:
    note(f"loading {rows:,} rows")
    shutil.rmtree(folder, ignore_errors=True)  # From a run that was interrupted.
    with MySql(folder, SERVER_SETTINGS) as server, WORKLOAD.open() as script:
        server.create_database("shop")
        start = f"--init-command=SET @rows = {rows}, sql_log_bin = 0"
        client = [program("mysql"), "--no-defaults", "-uroot", f"-S{server.socket}", start, "shop"]
        subprocess.run(client, stdin=script, check=True)
        server.admin.execute("ANALYZE TABLE shop.orders")
        server.stop()


@contextmanager
def source(bench: Bench) -> Iterator[tuple[Schema, list[OrdersMirror]]]:
    """A fresh server, and a mirror of it for each run, not yet started."""
    loaded = bench.folder / f"mysql-{bench.rows}"
    if not loaded.exists():
        _load(bench.folder / "mysql-loading", bench.rows)
        (bench.folder / "mysql-loading").rename(loaded)
    with (
        tempfile.TemporaryDirectory(dir=bench.folder) as scratch,
        MySql(shutil.copytree(loaded, Path(scratch, "mysql")), SERVER_SETTINGS) as server,
    ):
        db = Schema(server, "shop")
        lakes = (Path(scratch, str(n)) for n in range(bench.runs))
        yield db, [OrdersMirror(lake, db.url, bench.options, DIGEST) for lake in lakes]


def churn(bench: Bench, db: Schema) -> tuple[str, int]:
    """Makes the backlog in a file of its own. Returns its name, and the number of changes."""
    counts = "SHOW GLOBAL STATUS WHERE variable_name RLIKE '^Innodb_rows_(ins|upd|del)'"
    before = sum(int(count) for _, count in db.query(counts))
    db.execute("FLUSH BINARY LOGS")
    file = db.server.head()[0]
    db.execute(bench.churn_statement())
    return file, sum(int(count) for _, count in db.query(counts)) - before


def time_client(db: Schema, name: str, *arguments: str) -> float:
    login = ["--no-defaults", f"-h{LOOPBACK}", f"-P{db.server.port}", f"-u{USER}"]
    environment = os.environ | {"MYSQL_PWD": PASSWORD}
    start = time.perf_counter()
    command = [program(name), *login, *arguments]
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - start
    note(f"{name}: {seconds:.2f} s")
    return seconds


def mysql(bench: Bench) -> Iterator[str]:
    """The first load and a backlog, against clients that discard what they read."""
    with source(bench) as (db, mirrors):
        yield f"mysql    MySQL {db.value('SELECT VERSION()')} over TCP loopback, with TLS"
        digest = settle(db)
        select = ("--quick", "--batch", "--execute=SELECT * FROM shop.orders")
        runs = [(time_client(db, "mysql", *select), m.catch_up(digest).seconds) for m in mirrors]
        peer, tarn = map(median, zip(*runs, strict=True))
        yield (
            f"mysql    {bench.rows:,} rows: Tarn {tarn:.2f} s, mysql --quick {peer:.2f} s: "
            f"{tarn / peer:.2f}x its time (at most 1.5x: {verdict(tarn <= 1.5 * peer)})"
        )
        file, changes = churn(bench, db)
        digest = settle(db)
        read = ("-v", "--read-from-remote-server", file)
        runs = [
            (time_client(db, "mysqlbinlog", *read), m.catch_up(digest).seconds) for m in mirrors
        ]
        peer, tarn = map(median, zip(*runs, strict=True))
        yield (
            f"mysql    {changes:,} changes: Tarn {tarn:.2f} s, mysqlbinlog -v {peer:.2f} s: "
            f"{peer / tarn:.2f}x its rate (at least 2x: {verdict(peer >= 2 * tarn)})"
        )
