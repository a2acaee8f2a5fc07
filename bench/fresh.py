"""The time from a commit on the source until a query in another process has seen it."""

import math
import sqlite3
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median
from typing import NamedTuple

from bench.live import S3_DELAY_MS, SECONDS, Live, live_mirror
from bench.load import Mark
from bench.report import note, verdict
from bench.session import Session
from bench.upkeep import Upkeep
from harness.tarn import Tarn

WATCHED_TABLES = 5  # Querying a hundred after every commit would take the mirror's cores.
POLL_SECONDS = 0.02
_POINTER = "SELECT metadata_location FROM iceberg_tables WHERE table_name = ?"


class Figures(NamedTuple):
    p50: float
    p99: float
    rate: float
    puts: float  # For each table commit, the mirror's or maintenance's.
    puts_all_told: float  # The same requests, for each of the mirror's alone.
    kept_up: bool


def watch(tarn: Tarn, table: str, sightings: list[Mark], stop: threading.Event) -> None:
    """Queries the table whenever the catalog shows a new version of it."""
    with (
        Session(tarn) as session,
        closing(sqlite3.connect(tarn.lake.catalog_file, timeout=30)) as catalog,
    ):
        known, seen = None, 0
        while not stop.wait(POLL_SECONDS):
            pointer = catalog.execute(_POINTER, [table.partition(".")[2]]).fetchall()
            if pointer != known:
                known = pointer
                ((top,),) = session.run(f"SELECT max(id) FROM {table} WHERE id > {seen}")
                if top is not None:
                    seen = int(top)
                    sightings.append(Mark(seen, time.time()))


def delays(live: Live, seconds: float) -> list[float]:
    """Runs the load, and returns the delay of every transaction on a watched table, sorted."""
    tables = list(live.load.tops)
    step = math.ceil(len(tables) / WATCHED_TABLES)
    sightings: dict[str, list[Mark]] = {table: [] for table in tables[step // 2 :: step]}
    stop = threading.Event()
    with ThreadPoolExecutor(len(sightings)) as pool:
        watchers = [pool.submit(watch, live.tarn, t, s, stop) for t, s in sightings.items()]

        def is_level() -> bool:
            for watcher in watchers:
                if watcher.done():
                    watcher.result()
            return all(s and s[-1].top == live.load.tops[t] for t, s in sightings.items())

        try:
            live.running.wait_until(is_level, "the first queries")
            with live.load:
                live.load.run_until(seconds)
            live.running.wait_until(is_level, "the last changes to show", timeout=1800)
        finally:
            stop.set()
    return sorted(
        seen[bisect_left(seen, commit.top, key=lambda mark: mark.top)].time - commit.time
        for table, seen in sightings.items()
        for commit in live.load.commits[table]
    )


def counts(live: Live) -> tuple[int, int, int]:
    """PUTs, all table commits, and the mirror's. A metadata file's name starts with its version."""
    files = live.tarn.lake.metadata_locations().values()
    return (
        live.requests["PUT"],
        sum(int(file.rpartition("/")[2].partition("-")[0]) for file in files),
        live.tarn.value("SELECT table_commits FROM system.mirrors"),
    )


def measure(upkeep: Upkeep, table_count: int) -> Figures:
    with live_mirror(upkeep, table_count) as live:
        before = counts(live)
        times = delays(live, upkeep.seconds or SECONDS)
        live.running.stop()  # So that the counts are final.
        puts, commits, own = (new - old for new, old in zip(counts(live), before, strict=True))
        p99 = times[math.ceil(0.99 * len(times)) - 1]
        note(f"{len(times):,} transactions: p99 {p99:.2f} s, slowest {times[-1]:.2f} s")
        note(f"{commits:,} table commits, {own:,} by the mirror; requests: {dict(live.requests)}")
    load = live.load
    return Figures(median(times), p99, load.reached_rate, puts / commits, puts / own, load.kept_up)


def fresh(upkeep: Upkeep) -> Iterator[str]:
    """A limit counts as met only if the source kept to the rate."""
    for table_count in upkeep.tables:
        runs = [measure(upkeep, table_count) for _ in range(upkeep.settings.runs)]
        p50, p99, rate, puts, all_told, _ = map(median, zip(*runs, strict=True))
        kept_up = all(run.kept_up for run in runs)
        place, limit = "one table", 3
        if table_count > 1:
            place, limit = f"{table_count} tables on S3 with {S3_DELAY_MS} ms added", 5
        head = f"fresh    {rate:,.0f} changes a second, {place}"
        met = verdict(kept_up and p99 <= limit)
        yield f"{head}: median {p50:.2f} s, p99 {p99:.2f} s (at most {limit} s: {met})"
        if table_count > 1:
            met = verdict(kept_up and puts <= 6)
            yield f"{head}: {puts:.2f} PUTs a table commit (at most 6: {met})"
            yield f"{head}: {all_told:.2f} for each of the mirror's commits, with maintenance's"
