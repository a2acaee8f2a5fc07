"""An aggregate over many small files in a bucket, against ClickHouse's s3()."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
from chdb.session import Session as ChdbSession

from bench.report import note, verdict
from bench.session import Session
from bench.settings import THREADS, Settings
from bench.slow_store import SlowStore
from harness.files import Bucket, parquet
from harness.lake import Lake
from harness.minio import Minio
from harness.tarn import Tarn

ROWS = 2_000  # In each file.
FOLDER_FILES = 50
DELAY_SECONDS = 0.02
# ClickHouse reads as many files at once as it has threads, so it is also tried with Tarn's 64.
CLICKHOUSE_THREADS = [THREADS, 64]


def load(bucket: Bucket, count: int) -> tuple[int, int]:
    """Returns what the aggregate must add up to: rows, and amounts."""
    random = np.random.default_rng(1)
    total = 0
    for start in range(0, count, FOLDER_FILES):
        batch = {}
        for n in range(start, min(start + FOLDER_FILES, count)):
            amounts = random.integers(0, 10_000, ROWS)
            total += int(amounts.sum())
            columns = {
                "id": np.arange(ROWS) + n * ROWS,
                "kind": random.integers(0, 20, ROWS),
                "amount": amounts,
            }
            batch[f"events/{n // FOLDER_FILES:03}/{n:05}.parquet"] = parquet(columns)
        bucket.put(batch)
    return count * ROWS, total


def files(settings: Settings) -> Iterator[str]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        minio = stack.enter_context(Minio(folder / "minio"))
        bucket = Bucket(minio, minio.create_bucket())
        note(f"writing {settings.bucket_files:,} files, which is not measured")
        expected = load(bucket, settings.bucket_files)
        store = stack.enter_context(SlowStore(minio.access, DELAY_SECONDS))
        url = f"{store.access.endpoint}/{bucket.name}/events/*/*.parquet"
        source = f"s3('{url}', {bucket.credentials}, Parquet)"
        query = f"SELECT kind, count(), sum(amount) FROM {source} GROUP BY kind"
        lake = Lake(settings.folder / "files-lake")
        stack.callback(shutil.rmtree, lake.folder, ignore_errors=True)
        clickhouse = stack.enter_context(ChdbSession())

        def measure(ask: Callable[[], list[tuple[int, ...]]]) -> tuple[float, int]:
            before, start = store.requests.total(), time.perf_counter()
            rows = ask()
            seconds = time.perf_counter() - start
            if (sum(row[1] for row in rows), sum(row[2] for row in rows)) != expected:
                raise RuntimeError("the aggregate is wrong")
            return seconds, store.requests.total() - before

        def of_tarn() -> tuple[float, int]:
            shutil.rmtree(lake.folder / "cache", ignore_errors=True)
            with Session(Tarn(lake), "--threads", THREADS) as session:
                return measure(lambda: session.run(query))

        def of_clickhouse(threads: int) -> tuple[float, int]:
            def ask() -> list[tuple[int, ...]]:
                text = clickhouse.query(f"{query} SETTINGS max_threads = {threads}", "CSV").bytes()
                return [tuple(map(int, line.split(b","))) for line in text.splitlines()]

            return measure(ask)

        ours = []
        theirs: dict[int, list[tuple[float, int]]] = {threads: [] for threads in CLICKHOUSE_THREADS}
        for _ in range(settings.runs):
            ours.append(of_tarn())
            for threads, runs in theirs.items():
                runs.append(of_clickhouse(threads))
            note(f"Tarn {ours[-1]}, ClickHouse {[runs[-1] for runs in theirs.values()]}")
    seconds, requests = (median(values) for values in zip(*ours, strict=True))
    for threads, runs in theirs.items():
        peer_seconds, peer_requests = (median(values) for values in zip(*runs, strict=True))
        met = verdict(seconds < peer_seconds and requests <= peer_requests)
        yield (
            f"files    {settings.bucket_files:,} files: Tarn {seconds:.2f} s and {requests:,} "
            f"requests, ClickHouse with {threads} threads {peer_seconds:.2f} s and "
            f"{peer_requests:,}: {peer_seconds / seconds:.2f}x its speed "
            f"(ahead, with no more requests: {met})"
        )
