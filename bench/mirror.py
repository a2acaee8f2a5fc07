"""The PostgreSQL mirror against PostgreSQL's own clients, and against a memory limit."""

import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from statistics import median

from bench.orders import Bench, OrdersMirror, settle
from bench.report import note, verdict
from harness.postgres import Database, program

# The most that each budget may lead to, in MB.
MEMORY_LIMITS = {512: 600, 256: 256}


def time_peer(name: str, *arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([program(name), *arguments], stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - start
    note(f"{name}: {seconds:.2f} s")
    return seconds


def copy(bench: Bench) -> Iterator[str]:
    """The first load, against one binary COPY that is discarded."""
    peer_times, tarn_times = [], []
    with bench.source(bench.rows) as (db, mirrors):
        digest = settle(db)
        for mirror in mirrors:
            statement = "COPY orders TO STDOUT (FORMAT binary)"
            peer_times.append(time_peer("psql", "-qX", "-c", statement, db.url))
            tarn_times.append(mirror.catch_up(digest).seconds)
    peer, tarn = median(peer_times), median(tarn_times)
    yield (
        f"copy     {bench.rows:,} rows: Tarn {tarn:.2f} s, COPY {peer:.2f} s: "
        f"{tarn / peer:.2f}x its time (at most 1.5x: {verdict(tarn <= 1.5 * peer)})"
    )


def receive_backlog(db: Database, slot: str, end: str) -> float:
    options = ["-oproto_version=1", "-obinary=true", "-opublication_names=peer"]
    options += [f"--file={os.devnull}", "--fsync-interval=0", "--no-loop", f"--endpos={end}"]
    return time_peer("pg_recvlogical", "--start", f"--slot={slot}", *options, f"--dbname={db.url}")


def backlog(bench: Bench) -> Iterator[str]:
    """One backlog, read by every run from a slot of its own, against pg_recvlogical."""
    peer_times, tarn_times = [], []
    with bench.source(bench.rows) as (db, mirrors):
        note("copying, which is not measured")
        digest = settle(db)
        for mirror in mirrors:
            mirror.catch_up(digest)
        db.execute("CREATE PUBLICATION peer FOR TABLE orders")
        for n in range(bench.runs):
            db.execute(f"SELECT pg_create_logical_replication_slot('peer{n}', 'pgoutput')")
        changes = bench.churn(db)
        end = db.value("SELECT pg_current_wal_flush_lsn()")
        digest = settle(db)
        for n, mirror in enumerate(mirrors):
            peer_times.append(receive_backlog(db, f"peer{n}", end))
            tarn_times.append(mirror.catch_up(digest).seconds)
    peer, tarn = median(peer_times), median(tarn_times)
    yield (
        f"backlog  {changes:,} changes: Tarn {tarn:.2f} s, pg_recvlogical {peer:.2f} s: "
        f"{peer / tarn:.2f}x its rate (at least 1.5x: {verdict(peer >= 1.5 * tarn)})"
    )


def peak_memory(work: str, db: Database, mirrors: list[OrdersMirror], budget: int) -> str:
    digest, limit = settle(db), MEMORY_LIMITS[budget]
    peaks = [m.catch_up(digest, "--memory", f"{budget}MB").peak_bytes / 1e6 for m in mirrors]
    return (
        f"memory   {work}: {median(peaks):.0f} MB, highest {max(peaks):.0f} MB "
        f"(at most {limit} MB: {verdict(max(peaks) <= limit)})"
    )


def memory(bench: Bench) -> Iterator[str]:
    """Peak anonymous RSS under a budget, sampled every 10 ms."""
    for rows in filter(None, (bench.rows, bench.large_rows)):
        with bench.source(rows) as (db, mirrors):
            peak = partial(peak_memory, db=db, mirrors=mirrors, budget=bench.budget_mb)
            yield peak(f"copy of {rows:,} rows")
            yield peak(f"backlog of {bench.churn(db):,} changes to {rows:,} rows")
            if rows == bench.rows:
                count = db.value("SELECT count(*) FROM orders")
                db.execute("UPDATE orders SET amount = amount + 1")
                yield peak(f"one transaction that updates {count:,} rows")
