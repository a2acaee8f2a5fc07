"""Many gzipped JSON files from a bucket into a table, against ClickHouse's INSERT from s3()."""

import gzip
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
from chdb.session import Session as ChdbSession

from bench.report import note, verdict
from bench.settings import THREADS, Settings
from harness.files import Bucket
from harness.lake import Lake
from harness.minio import Minio
from harness.tarn import Tarn

ROWS = 1_000  # In each file.
COLUMNS = "id Int64, ts DateTime, kind String, amount Int64, note String"
TOTALS = "SELECT count(), sum(amount) FROM events"
CLICKHOUSE_THREADS = [THREADS, 32]  # Tarn fetches 32 files at once.


def load(bucket: Bucket, count: int) -> tuple[int, int]:
    """Returns what the table must add up to: rows, and amounts."""
    random = np.random.default_rng(1)
    total = 0
    for n in range(count):
        amounts = random.integers(0, 100_000, ROWS).tolist()
        total += sum(amounts)
        text = "".join(
            f'{{"id": {n * ROWS + row}, "ts": "2026-01-01 {n % 24:02}:{row % 60:02}:00", '
            f'"kind": "k{amount % 20}", "amount": {amount}, "note": "order {amount * 7919}"}}\n'
            for row, amount in enumerate(amounts)
        )
        bucket.put({f"in/{n:05}.json.gz": gzip.compress(text.encode(), 3)})
    return count * ROWS, total


def of_tarn(lake: Lake, source: str) -> tuple[float, tuple[int, ...]]:
    shutil.rmtree(lake.folder, ignore_errors=True)
    tarn = Tarn(lake)
    tarn.sql(
        f"""CREATE TABLE inbox ({COLUMNS}) ENGINE = S3Queue({source});
            CREATE TABLE events ({COLUMNS}) ENGINE = MergeTree ORDER BY tuple();
            CREATE MATERIALIZED VIEW feed TO events AS FROM inbox"""
    )
    start = time.perf_counter()
    tarn.run("--threads", THREADS, "run", "--once", timeout=None)
    return time.perf_counter() - start, tarn.tuples(TOTALS)[0]


def of_clickhouse(session: ChdbSession, source: str, threads: int) -> tuple[float, tuple[int, ...]]:
    session.query(f"CREATE OR REPLACE TABLE events ({COLUMNS}) ENGINE = MergeTree ORDER BY tuple()")
    start = time.perf_counter()
    session.query(
        f"""INSERT INTO events SELECT * FROM s3({source}, '{COLUMNS}')
            SETTINGS max_threads = {threads}, max_insert_threads = {THREADS}"""
    )
    seconds = time.perf_counter() - start
    totals = tuple(map(int, session.query(TOTALS, "CSV").bytes().split(b",")))
    session.query("DROP TABLE events SYNC")  # Or it merges while Tarn runs.
    return seconds, totals


def queue(settings: Settings) -> Iterator[str]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        minio = stack.enter_context(Minio(folder / "minio"))
        bucket = Bucket(minio, minio.create_bucket())
        note(f"writing {settings.bucket_files:,} files, which is not measured")
        expected = load(bucket, settings.bucket_files)
        source = f"'{bucket.http}/in/*.json.gz', {bucket.credentials}, 'JSONEachRow'"
        lake = Lake(settings.folder / "queue-lake")
        stack.callback(shutil.rmtree, lake.folder, ignore_errors=True)
        clickhouse = stack.enter_context(ChdbSession())
        rounds = []
        for _ in range(settings.runs):
            results = [of_tarn(lake, source)]
            results += [of_clickhouse(clickhouse, source, n) for n in CLICKHOUSE_THREADS]
            if any(totals != expected for _, totals in results):
                raise RuntimeError("a table has the wrong rows")
            rounds.append([seconds for seconds, _ in results])
            note(
                "Tarn, then ClickHouse: " + ", ".join(f"{seconds:.2f} s" for seconds in rounds[-1])
            )
    ours, *theirs = map(median, zip(*rounds, strict=True))
    for threads, peer in zip(CLICKHOUSE_THREADS, theirs, strict=True):
        yield (
            f"queue    {settings.bucket_files:,} files, {expected[0]:,} rows: Tarn {ours:.2f} s, "
            f"ClickHouse with {threads} threads {peer:.2f} s: {peer / ours:.2f}x its rate "
            f"(at least 1x: {verdict(ours <= peer)})"
        )
