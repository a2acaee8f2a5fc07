"""TPC-H over Iceberg tables in a bucket, with the cache warm, against engines' own storage."""

import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing
from statistics import median

from pyarrow.fs import copy_files

from bench import tpch
from bench.engines import ClickHouse, DuckDbParquet, TarnEngine
from bench.query import PATIENCE, Contestant, note_each_query, run_paced, run_together
from bench.report import note, verdict
from bench.session import Rows
from bench.settings import Settings
from bench.slow_store import SlowStore
from harness.lake import Lake, local_path
from harness.minio import Minio
from harness.rows import quote_text
from harness.tarn import Tarn

DELAY_SECONDS = 0.02
KEYS = {
    "region": "r_regionkey",
    "nation": "n_nationkey",
    "supplier": "s_suppkey",
    "customer": "c_custkey",
    "part": "p_partkey",
    "partsupp": "(ps_partkey, ps_suppkey)",
    "orders": "o_orderkey",
    "lineitem": "(l_orderkey, l_linenumber)",
}


class DuckDbNative(DuckDbParquet):
    def attach(self, lake: Lake) -> None:
        super().attach(lake)
        self._connection.execute(f"ATTACH {quote_text(self.scratch / 'tpch.duckdb')} AS native")
        for table in tpch.TABLES:
            self._connection.execute(f"CREATE TABLE native.{table} AS FROM {table}")
        self._connection.execute("USE native; CHECKPOINT")


class MergeTree(ClickHouse):
    def attach(self, lake: Lake) -> None:
        super().attach(lake)
        for table in tpch.TABLES:
            described = self._session.query(f"DESCRIBE {table}", "TSV").bytes().decode()
            names = (line.partition("\t")[0] for line in described.splitlines())
            columns = ", ".join(f"assumeNotNull({name}) AS {name}" for name in names)
            self._session.query(
                f"""CREATE TABLE own ENGINE = MergeTree ORDER BY {KEYS[table]}
                    AS SELECT {columns} FROM {table};
                    OPTIMIZE TABLE own FINAL; DROP TABLE {table}; RENAME TABLE own TO {table}"""
            )


def link_in_bucket(local: Lake, minio: Minio, remote: Lake) -> None:
    bucket = minio.create_bucket()
    script = "CREATE NAMESPACE tpch;"
    for table in tpch.TABLES:
        folder = local_path(local.metadata_locations()[f"tpch.{table}"]).partition("/metadata/")[0]
        target = f"{bucket.removeprefix('s3://')}/{table}"
        copy_files(folder, target, destination_filesystem=minio.access.filesystem())
        script += f"CREATE TABLE tpch.{table} ENGINE = IcebergS3('s3://{target}');"
    Tarn(remote).sql(script)


def cached(settings: Settings) -> Iterator[str]:
    local = tpch.load(settings.folder, settings.scale)
    queries = tpch.queries(settings.scale)
    answers: dict[int, Rows] = {}
    scratch = settings.folder / "scratch"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        minio = stack.enter_context(Minio(scratch / "minio"))
        store = stack.enter_context(SlowStore(minio.access, DELAY_SECONDS))
        remote = Lake(scratch / "lake", store.access)
        note("loading each engine's storage, and warming it, which is not measured")
        link_in_bucket(local, minio, remote)
        engines = {
            "DuckDB's tables": DuckDbNative(settings),
            "Tarn": TarnEngine(settings),
            "chdb": MergeTree(settings),
        }
        contestants = [
            Contestant(name, stack.enter_context(closing(engine)))
            for name, engine in engines.items()
        ]
        native, tarn, merge_tree = contestants
        for contestant in contestants:
            contestant.engine.attach(remote if contestant is tarn else local)
        run_together([native, tarn], queries, answers)
        for _ in range(settings.runs):
            for contestant, timings in zip(
                (native, tarn), run_together([native, tarn], queries, answers), strict=True
            ):
                contestant.record(timings)
            merge_tree.record(run_paced(merge_tree, queries, answers, tarn.passes[-1]))
    numbers = set(queries)
    note_each_query(contestants, numbers)
    for name, peer in (("DuckDB's own tables", native), ("MergeTree", merge_tree)):
        ours, theirs = (
            median(peer.total(timings, numbers) for timings in c.passes) for c in (tarn, peer)
        )
        result = (
            f"over {PATIENCE}x Tarn's time"
            if math.isinf(theirs)
            else f"{theirs:.2f} s: {ours / theirs:.2f}x its time"
        )
        yield (
            f"cached   TPC-H SF{settings.scale:g}, {len(numbers - peer.failures.keys())} queries: "
            f"Tarn {ours:.2f} s, {name} {result} (at most 2x: {verdict(ours <= 2 * theirs)})"
        )
        for number, reason in sorted(peer.failures.items()):
            yield f"cached   left out for {name}: query {number}: {reason}"
