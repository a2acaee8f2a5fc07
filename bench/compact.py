"""`rewrite_data_files` on many small files with a tenth of their rows deleted, against Spark's."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from bench.engines import Spark
from bench.orders import DIGEST
from bench.report import note, verdict
from bench.session import Session
from bench.settings import THREADS
from bench.upkeep import Upkeep
from harness.lake import Lake
from harness.tarn import Tarn

TABLE = "public.orders"
ROWS_PER_FILE = 10_000
REHEARSAL_FILES = 200

# Both engines take the codec and its level from the table.
CREATE = f"""CREATE TABLE {TABLE} (id BIGINT, customer_id INT, status STRING,
      amount DECIMAL(12, 2), quantity INT, discount DOUBLE, paid BOOLEAN, ship_date DATE,
      created_at TIMESTAMP, token UUID, city STRING, note STRING) USING ICEBERG
    TBLPROPERTIES ('format-version' = '2', 'write.delete.mode' = 'merge-on-read',
      'write.parquet.compression-codec' = 'zstd', 'write.parquet.compression-level' = '1')"""
INSERT = f"""INSERT INTO {TABLE}
    SELECT i, hash(i) % 1048576, ['new', 'paid', 'packed', 'shipped', 'done'][1 + i % 5],
           (hash(i + 1) % 1048576) / 100.0, i % 50, (i % 30) / 100.0, i % 3 = 0,
           DATE '2026-01-01' + (i % 365)::int, to_timestamp(1767225600 + i), md5(i::text)::uuid,
           'city-' || (hash(i + 2) % 1024), 'order note ' || md5((i * 7)::text)
    FROM range({{}}, {{}}) r(i)"""
EXPIRE = f"CALL system.expire_snapshots('{TABLE}', TIMESTAMP '2999-01-01 00:00:00', 1)"
REWRITE = f"CALL tarn.system.rewrite_data_files(table => '{TABLE}')"


class SparkCompactor(Spark):
    def attach(self, lake: Lake) -> None:
        self._open(lake, cached=False)  # Tarn rolls the table back between runs.


class SmallFiles:
    """A table that every run finds in the same state."""

    def __init__(self, folder: Path, files: int) -> None:
        note(f"writing {files:,} files, which is not measured")
        self.tarn = Tarn(Lake(folder))
        with Session(self.tarn) as session:
            session.run(f"CREATE NAMESPACE IF NOT EXISTS public; {CREATE}")
            for n in range(files):
                session.run(INSERT.format(n * ROWS_PER_FILE + 1, (n + 1) * ROWS_PER_FILE + 1))
                if n % 100 == 99:
                    session.run(EXPIRE)
            session.run(f"DELETE FROM {TABLE} WHERE hash(id + 3) % 10 = 0; {EXPIRE}")
        (self._snapshot,) = self.tarn.lake.snapshots(TABLE)
        if int(self._snapshot["summary"]["total-data-files"]) != files:
            sys.exit(f"error: the table to compact does not have {files} files")
        self._digest = self.tarn.sql(DIGEST)  # This also fills the page cache.

    def time_rewrite(self, name: str, rewrite: Callable[[], object]) -> float:
        os.sync()
        start = time.perf_counter()
        rewrite()
        seconds = time.perf_counter() - start
        before, after = self._snapshot["summary"], self.tarn.lake.snapshots(TABLE)[-1]["summary"]
        kept = int(before["total-records"]) - int(before["total-position-deletes"])
        if int(after["total-records"]) != kept or self.tarn.sql(DIGEST) != self._digest:
            sys.exit(f"error: {name} did not leave exactly the rows that were not deleted")
        megabytes = int(after["added-files-size"]) / 1e6
        note(f"{name}: {seconds:.2f} s, {after['total-data-files']} files, {megabytes:,.0f} MB")
        rollback = f"CALL system.rollback_to_snapshot('{TABLE}', {self._snapshot['snapshot-id']})"
        self.tarn.sql(f"{rollback}; {EXPIRE}")
        return seconds


def compact(upkeep: Upkeep) -> Iterator[str]:
    """Tarn's time is that of a whole process. Spark's is that of the call, in a warm JVM."""
    settings, files = upkeep.settings, upkeep.small_files
    limits = ("--threads", THREADS, "--memory", f"{settings.memory_gb}GB")
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, settings.folder / "scratch", ignore_errors=True)
        settings.folder.mkdir(parents=True, exist_ok=True)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=settings.folder)))
        table = SmallFiles(folder / "lake", files)
        rewrites: dict[str, Callable[[], object]] = {
            "Tarn": lambda: table.tarn.run(*limits, "sql", "-c", REWRITE, timeout=3600)
        }
        if "spark" in settings.peers:
            spark = stack.enter_context(closing(SparkCompactor(settings)))
            rewrites["Spark"] = lambda: spark.run(REWRITE, 3600)
            rehearsal = SmallFiles(folder / "rehearsal", min(files, REHEARSAL_FILES))
            spark.attach(rehearsal.tarn.lake)
            for _ in range(2):
                rehearsal.time_rewrite("Spark, warming up", rewrites["Spark"])
            spark.attach(table.tarn.lake)
        runs = [
            {name: table.time_rewrite(name, rewrite) for name, rewrite in rewrites.items()}
            for _ in range(settings.runs)
        ]
    ours = median(run["Tarn"] for run in runs)
    line = f"compact  {files:,} files, {files * ROWS_PER_FILE:,} rows: Tarn {ours:.2f} s"
    if "Spark" in rewrites:
        theirs = median(run["Spark"] for run in runs)
        met = verdict(theirs >= 3 * ours)
        line += f", Spark {theirs:.2f} s: {theirs / ours:.2f}x its rate (at least 3x: {met})"
    yield line
