"""Finding one day's files in a large table, against PyIceberg and Iceberg Java."""

import datetime as dt
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import resources
from pathlib import Path
from statistics import median

from pyiceberg.manifest import clear_manifest_cache

from bench.report import note, verdict
from bench.session import Session
from bench.settings import Settings
from harness.lake import Lake
from harness.readers import pyiceberg_catalog
from harness.system import installed
from harness.tarn import Tarn

FIRST_DAY = 19_000
FILES_A_DAY = 100
MANIFESTS = 100
# Java plans again and again for this long before it is timed, given 100,000 files.
WARMING_SECONDS = 15
LAYOUTS = {"clustered": "manifests clustered by day", "spread": "every manifest has every day"}
REQUIRED_SPEED = {"pyiceberg": 10, "java": 2}

type Planned = tuple[float, set[str]]  # Seconds, and the files.


class Java:
    """Planner.java, in one JVM."""

    def __init__(self, lake: Lake) -> None:
        spark_jars = Path(str(resources.files("pyspark"))) / "jars"
        jars = [installed("TARN_SPARK_JARS") / "*", spark_jars / "*"]
        command = [str(installed("JAVA_HOME") / "bin" / "java"), "-XX:+UseParallelGC", "-Xms2g"]
        command += ["-Dlog4j2.level=ERROR", "-cp", os.pathsep.join(map(str, jars))]
        self._process = subprocess.Popen(
            [*command, Path(__file__).with_name("Planner.java"), lake.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *words: object) -> list[str]:
        assert self._process.stdin and self._process.stdout
        print(*words, file=self._process.stdin, flush=True)
        answer: str = self._process.stdout.readline()
        if not answer:
            raise RuntimeError("Planner.java failed")
        return answer.removesuffix("\n").split("\t")

    def plan(self, table: str, day: int) -> Planned:
        seconds, *files = self.ask("plan", table, day)
        return float(seconds), set(files)

    def close(self) -> None:
        self._process.communicate()


def make_lake(settings: Settings, days: int) -> Lake:
    lake = Lake(settings.folder / f"plan-{settings.files}")
    ready = lake.folder / "ready"
    if not ready.exists():
        note(f"describing {settings.files:,} files twice, which is not measured")
        shutil.rmtree(lake.folder, ignore_errors=True)
        Tarn(lake).run("sql", "-c", "CREATE NAMESPACE bench")
        manifests = min(MANIFESTS, days)
        with closing(Java(lake)) as java:
            for layout in LAYOUTS:
                shape = (days, settings.files, manifests, layout == "clustered")
                java.ask("create", f"bench.{layout}", FIRST_DAY, *shape)
        ready.touch()
    return lake


def one_day(day: int) -> str:
    start, end = (dt.datetime(1970, 1, 1) + dt.timedelta(days=day + n) for n in (0, 1))
    return f"ts >= '{start.isoformat()}' AND ts < '{end.isoformat()}'"


def plan_with_pyiceberg(lake: Lake, table: str, day: int) -> Planned:
    clear_manifest_cache()
    with pyiceberg_catalog(lake) as catalog:
        start = time.perf_counter()
        tasks = list(catalog.load_table(table).scan(one_day(day)).plan_files())
        return time.perf_counter() - start, {task.file.file_path for task in tasks}


def plan_with_tarn(lake: Lake, table: str, day: int, count: int) -> tuple[float, float]:
    """The seconds of the statement alone, and of a new process that runs it and ends."""
    launch = time.perf_counter()
    with Session(Tarn(lake)) as session:
        start = time.perf_counter()
        plan = session.lines(f"EXPLAIN SELECT * FROM {table} WHERE {one_day(day)}")
    whole = time.perf_counter() - launch
    if re.findall(r"Files Kept: (\d+)", "".join(plan)) != [str(count)]:
        raise RuntimeError(f"Tarn's plan does not keep {count} files")
    return session.last_row_at - start, whole


def measure(settings: Settings, lake: Lake, java: Java, layout: str, day: int) -> Iterator[str]:
    table = f"bench.{layout}"
    found = Tarn(lake).sql(f"SELECT DISTINCT _file FROM {table} WHERE {one_day(day)}")
    files = {row["_file"] for row in found}
    planners: dict[str, Callable[[], Planned]] = {
        "pyiceberg": lambda: plan_with_pyiceberg(lake, table, day),
        "java": lambda: java.plan(table, day),
    }
    times: dict[str, list[float]] = {name: [] for name in planners if name in settings.peers}
    warm_at = time.monotonic() + WARMING_SECONDS * min(settings.files / 100_000, 1)
    while "java" in times and time.monotonic() < warm_at:
        java.plan(table, day)
    ours = []
    for _ in range(settings.runs):
        ours.append(plan_with_tarn(lake, table, day, len(files)))
        for name, seconds in times.items():
            taken, planned = planners[name]()
            if not files or planned != files:
                raise RuntimeError(f"{name} and Tarn find different files")
            seconds.append(taken)
    statement, whole = (median(column) for column in zip(*ours, strict=True))
    head = f"plan     {len(files)} of {settings.files:,} files, {LAYOUTS[layout]}:"
    yield f"{head} Tarn {statement * 1000:.1f} ms; {whole * 1000:.0f} ms with its start and exit"
    for name, seconds in times.items():
        speed, required = median(seconds) / statement, REQUIRED_SPEED[name]
        yield (
            f"{head} {name} {median(seconds) * 1000:.1f} ms: "
            f"{speed:.1f}x its speed (at least {required}x: {verdict(speed >= required)})"
        )


def plan(settings: Settings) -> Iterator[str]:
    days = max(settings.files // FILES_A_DAY, 1)
    lake = make_lake(settings, days)
    if "pyiceberg" in settings.peers:
        plan_with_pyiceberg(lake, "bench.clustered", FIRST_DAY)  # It imports much on first use.
    with closing(Java(lake)) as java:
        for layout in LAYOUTS:
            yield from measure(settings, lake, java, layout, FIRST_DAY + days // 2)
