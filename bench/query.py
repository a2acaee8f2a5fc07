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
PATIENCE = 2  # A peer's pass is stopped at this many times Tarn's.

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


def run_pass(
    contestant: Contestant, queries: dict[int, str], answers: dict[int, Rows], pace: Pass | None
) -> Pass:
    """The first engine fills `answers`. With Tarn's pass as `pace`, this one may stop early."""
    timings: Pass = {}
    for number, query in queries.items():
        if number in contestant.failures:
            continue
        allowed = PATIENCE * contestant.total(pace, set(queries)) if pace else math.inf
        left = allowed - sum(timings.values())
        if left <= 0:
            break
        start = time.perf_counter()
        try:
            rows = contestant.engine.run(query, left)
        except Exception as error:
            if contestant.name not in QUERY_PEERS:
                raise
            if time.perf_counter() - start >= left:
                break
            contestant.failures[number] = str(error).strip().splitlines()[0][:160]
            continue
        seconds = time.perf_counter() - start
        if tpch.same_answer(rows, answers.setdefault(number, rows)):
            timings[number] = seconds
        elif contestant.name in QUERY_PEERS:
            contestant.failures[number] = "its answer differs from DuckDB's"
        else:
            raise RuntimeError(f"{contestant.name}'s answer to query {number} is wrong")
    return timings


def rehearse(contestants: list[Contestant], settings: Settings) -> None:
    """Warms the JVM, and finds the queries that a peer cannot run, on little data."""
    scale = min(REHEARSAL_SCALE, settings.scale)
    lake = tpch.load(settings.folder, scale)
    answers: dict[int, Rows] = {}
    for contestant in contestants:
        note(f"warming {contestant.name}, which is not measured")
        contestant.engine.attach(lake)
        run_pass(contestant, tpch.queries(scale), answers, None)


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
    for _ in range(settings.runs):
        for contestant in contestants:
            totals = [contestant.total(timings, set(queries)) for timings in contestant.passes]
            if 2 * totals.count(math.inf) > settings.runs:
                continue  # Its median is settled.
            paced = contestant.name in QUERY_PEERS and not settings.patient
            timings = run_pass(contestant, queries, answers, tarn.passes[-1] if paced else None)
            contestant.passes.append(timings)
            note(f"{contestant.name}: {len(timings)} queries in {sum(timings.values()):.2f} s")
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
