"""The lag of a mirror in `tarn serve` while fifty clients query its table without a pause."""

import math
import random
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench.fresh import delays
from bench.live import ORDERS, live_mirror
from bench.report import note, verdict
from bench.upkeep import Upkeep
from harness.server import Server

CLIENTS = 50
SECONDS = 60
LIMIT_SECONDS = 5
WIDTH = 10_000


def query(server: Server, rows: int, seed: int, stop: threading.Event) -> list[float]:
    """Returns the time of each query. A row that an update doubled would show in it."""
    draws = random.Random(seed)
    times = []
    with server.connect() as connection:
        while not stop.is_set():
            first = draws.randint(1, rows)
            start = time.perf_counter()
            ((count, distinct, _),) = connection.execute(
                f"SELECT count(*), count(DISTINCT id), sum(amount) FROM {ORDERS}"
                " WHERE id >= %s AND id < %s",
                [first, first + WIDTH],
            ).fetchall()
            times.append(time.perf_counter() - start)
            if not 0 < count == distinct:
                sys.exit(f"error: {count} rows have {distinct} ids from {first}")
    return times


def measure(upkeep: Upkeep) -> tuple[float, float, float, float, float]:
    seconds = upkeep.seconds or SECONDS
    stop = threading.Event()
    with live_mirror(upkeep, runner="serve") as live, ThreadPoolExecutor(CLIENTS) as pool:
        assert live.server
        start = time.perf_counter()
        rows = upkeep.source.rows
        clients = [pool.submit(query, live.server, rows, seed, stop) for seed in range(CLIENTS)]
        try:
            lags = delays(live, seconds)
        finally:
            stop.set()
        times = [each for client in clients for each in client.result()]
        rate = len(times) / (time.perf_counter() - start)
    p99 = lags[math.ceil(0.99 * len(lags)) - 1]
    note(f"{len(times):,} queries; lag p99 {p99:.2f} s, slowest {lags[-1]:.2f} s")
    return live.load.reached_rate, median(lags), lags[-1], rate, median(times)


def clients(upkeep: Upkeep) -> Iterator[str]:
    runs = [measure(upkeep) for _ in range(upkeep.settings.runs)]
    changes, p50, _, rate, seconds = map(median, zip(*runs, strict=True))
    worst = max(run[2] for run in runs)
    met = verdict(changes >= 0.98 * upkeep.rate and worst < LIMIT_SECONDS)
    head = f"clients  {CLIENTS} clients, {changes:,.0f} changes a second"
    yield f"{head}: median lag {p50:.2f} s, worst {worst:.2f} s (under {LIMIT_SECONDS} s: {met})"
    yield f"{head}: {rate:.1f} queries a second, median {seconds:.2f} s"
