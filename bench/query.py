"""TPC-H over Iceberg tables, against DuckDB on the same Parquet files and against other engines."""

import math
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from statistics import median

from bench import tpch
from bench.engines import ENGINES, Engine
from bench.report import note, verdict
from bench.session import Rows
from bench.settings import QUERY_PEERS, Settings
from harness.lake import Lake

REFERENCE = "read_parquet"
REHEARSAL_SCALE = 0.1
PACED_PEERS = ["chdb", "spark"]
PATIENCE = 2  # Their pass is stopped at this many times Tarn's.

type Pass = dict[int, float]  # Seconds for each query that was answered.


@dataclass
class Contestant:
    name: str
    engine: Engine
    passes: list[Pass] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)

    def total(self, timings: Pass, numbers: set[int]) -> float:
        """Of the queries that this engine can run. Infinite for a pass that was stopped."""
        return sum(timings.get(number, math.inf) for number in numbers - self.failures.keys())

    def record(self, timings: Pass) -> None:
        self.passes.append(timings)
        note(f"{self.name}: {len(timings)} queries in {sum(timings.values()):.2f} s")


def run_query(
    contestant: Contestant, number: int, query: str, answers: dict[int, Rows], allowed: float
) -> float | None:
    """The seconds taken, unless it failed or was stopped. The first engine fills `answers`."""
    if number in contestant.failures or allowed <= 0:
        return None
    start = time.perf_counter()
    try:
        rows = contestant.engine.run(query, allowed)
    except Exception as error:
        if contestant.name not in QUERY_PEERS:
            raise
        if time.perf_counter() - start < allowed:
            contestant.failures[number] = str(error).strip().splitlines()[0][:160]
        return None
    seconds = time.perf_counter() - start
    if tpch.same_answer(rows, answers.setdefault(number, rows)):
        return seconds
    if contestant.name not in QUERY_PEERS:
        raise RuntimeError(f"{contestant.name}'s answer to query {number} is wrong")
    contestant.failures[number] = "its answer differs from DuckDB's"
    return None


def run_together(
    contestants: list[Contestant], queries: dict[int, str], answers: dict[int, Rows]
) -> list[Pass]:
    """A pass for each. They take turns at every query, so a slow spell of the machine is shared."""
    passes: list[Pass] = [{} for _ in contestants]
    for number, query in queries.items():
        for contestant, timings in zip(contestants, passes, strict=True):
            if (seconds := run_query(contestant, number, query, answers, math.inf)) is not None:
                timings[number] = seconds
    return passes


def run_paced(
    peer: Contestant, queries: dict[int, str], answers: dict[int, Rows], pace: Pass
) -> Pass:
    """A pass that is stopped once it is far behind `pace`, which is Tarn's."""
    timings: Pass = {}
    for number, query in queries.items():
        allowed = PATIENCE * peer.total(pace, set(queries)) - sum(timings.values())
        if (seconds := run_query(peer, number, query, answers, allowed)) is not None:
            timings[number] = seconds
        elif number not in peer.failures:
            break
    return timings


def rehearse(contestants: list[Contestant], settings: Settings) -> None:
    """Warms the JVM, and finds the queries that a peer cannot run, on little data."""
    scale = min(REHEARSAL_SCALE, settings.scale)
    lake = tpch.load(settings.folder, scale)
    answers: dict[int, Rows] = {}
    for contestant in contestants:
        note(f"warming {contestant.name}, which is not measured")
        contestant.engine.attach(lake)
        run_together([contestant], tpch.queries(scale), answers)


def warm_page_cache(lake: Lake) -> None:
    for path in lake.folder.rglob("*.parquet"):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def measure(contestants: list[Contestant], settings: Settings) -> set[int]:
    """Returns the numbers of the queries."""
    lake = tpch.load(settings.folder, settings.scale)
    warm_page_cache(lake)
    queries = tpch.queries(settings.scale)
    answers: dict[int, Rows] = {}
    tarn = contestants[1]
    for contestant in contestants:
        contestant.engine.attach(lake)
    paced = [c for c in contestants if c.name in PACED_PEERS and not settings.patient]
    together = [c for c in contestants if c not in paced]
    for _ in range(settings.runs):
        passes = run_together(together, queries, answers)
        for contestant, timings in zip(together, passes, strict=True):
            contestant.record(timings)
        for peer in paced:
            totals = [peer.total(timings, set(queries)) for timings in peer.passes]
            if 2 * totals.count(math.inf) <= settings.runs:  # Or else its median is settled.
                peer.record(run_paced(peer, queries, answers, tarn.passes[-1]))
    return set(queries)


def compare(peer: Contestant, tarn: Contestant, numbers: set[int]) -> str:
    if not numbers - peer.failures.keys():
        return f"{peer.name} ran no query"
    ours = median(peer.total(timings, numbers) for timings in tarn.passes)
    theirs = median(peer.total(timings, numbers) for timings in peer.passes)
    head = f"{len(numbers - peer.failures.keys())} queries: Tarn {ours:.2f} s, {peer.name}"
    if peer.name == REFERENCE:
        met = verdict(ours <= 1.1 * theirs)
        return f"{head} {theirs:.2f} s: {ours / theirs:.2f}x its time (at most 1.10x: {met})"
    if math.isinf(theirs):
        return f"{head} stopped: more than {PATIENCE}x its speed (ahead: met)"
    return (
        f"{head} {theirs:.2f} s: {theirs / ours:.2f}x its speed (ahead: {verdict(ours < theirs)})"
    )


def note_each_query(contestants: list[Contestant], numbers: set[int]) -> None:
    note("query" + "".join(f"{contestant.name:>16}" for contestant in contestants))
    for number in sorted(numbers):
        times = ([p[number] for p in c.passes if number in p] for c in contestants)
        note(f"{number:5}" + "".join(f"{median(t):16.3f}" if t else f"{'-':>16}" for t in times))


def query(settings: Settings) -> Iterator[str]:
    names = [REFERENCE, "Tarn", *(peer for peer in QUERY_PEERS if peer in settings.peers)]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, settings.folder / "scratch", ignore_errors=True)
        contestants = [
            Contestant(name, stack.enter_context(closing(ENGINES[name](settings))))
            for name in names
        ]
        rehearse(contestants, settings)
        numbers = measure(contestants, settings)
    note_each_query(contestants, numbers)
    reference, tarn, *peers = contestants
    for peer in (reference, *peers):
        yield f"query    TPC-H SF{settings.scale:g}, {compare(peer, tarn, numbers)}"
        for number, reason in sorted(peer.failures.items()):
            yield f"query    left out for {peer.name}: query {number}: {reason}"
