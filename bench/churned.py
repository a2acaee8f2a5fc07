"""Scans of a mirror's table under the load of `fresh`, against the same rows fully compacted."""

import sys
import time
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from bench.live import ORDERS, SECONDS, live_mirror
from bench.report import note, verdict
from bench.session import Rows, Session
from bench.upkeep import Upkeep

# Little work for each value, so that the time is the scan's. Metadata can answer neither.
SCANS = {
    "every column": """sum(id), sum(customer_id), sum(strlen(status)), sum(amount), sum(quantity),
        sum((discount > 0.1)::int), sum(paid::int), sum((ship_date > DATE '2026-07-01')::int),
        sum(epoch_us(created_at)), bit_xor(hash(token)), sum(strlen(city)), sum(strlen(note))""",
    "two columns": "sum(amount), sum(quantity)",
}
SAMPLES = 15  # Of each scan, spread over the run.


class Scan(NamedTuple):
    seconds: float
    source: str
    answer: Rows


class Compacted(NamedTuple):
    """Median seconds. A scan after a pause finds the processor's caches cold."""

    repeated: float
    after_pause: float


def scan(session: Session, name: str, source: str) -> Scan:
    start = time.perf_counter()
    answer = session.run(f"SELECT {SCANS[name]} FROM {source}")
    return Scan(time.perf_counter() - start, source, answer)


def time_compacted(session: Session, name: str, sample: Scan, runs: int, pause: float) -> Compacted:
    session.run(f"CREATE TABLE compacted AS SELECT * FROM {sample.source}")
    session.run(
        "CALL system.rewrite_data_files('compacted', options => map('rewrite-all', 'true'))"
    )
    if scan(session, name, "compacted").answer != sample.answer:
        sys.exit(f"error: {sample.source} and its compacted copy give different answers")

    def after(wait: float) -> float:
        time.sleep(wait)
        return scan(session, name, "compacted").seconds

    times = [median(after(wait) for _ in range(max(runs, 5))) for wait in (0, pause)]
    session.run("DROP TABLE compacted PURGE")
    return Compacted(*times)


def churned(upkeep: Upkeep) -> Iterator[str]:
    """The scan of median time is set against a copy of its rows, scanned under the same load."""
    samples: dict[str, list[Scan]] = {name: [] for name in SCANS}
    turns = list(SCANS) * SAMPLES
    pause = (upkeep.seconds or SECONDS) / len(turns)
    with live_mirror(upkeep) as live, Session(live.tarn) as session:
        for name in SCANS:
            scan(session, name, ORDERS)
        with live.load:
            for turn, name in enumerate(turns, 1):
                live.load.run_until(pause * turn)
                session.run(f"ALTER TABLE {ORDERS} CREATE TAG scan_{turn}")
                samples[name].append(scan(session, name, f"{ORDERS} VERSION AS OF 'scan_{turn}'"))
                note(f"{name}: {samples[name][-1].seconds:.3f} s")
            middle = {name: sorted(scans)[SAMPLES // 2] for name, scans in samples.items()}
            runs = upkeep.settings.runs
            compacted = {
                name: time_compacted(session, name, middle[name], runs, pause) for name in SCANS
            }
    for name, scans in samples.items():
        seconds, (repeated, after_pause) = middle[name].seconds, compacted[name]
        ratio = seconds / repeated
        yield (
            f"churned  {name}, at {live.load.reached_rate:,.0f} changes a second: "
            f"{seconds:.3f} s (slowest {max(scans).seconds:.3f} s), "
            f"compacted {repeated:.3f} s: {ratio:.2f}x its time "
            f"(at most 2x: {verdict(live.load.kept_up and ratio <= 2)}); "
            f"after the same pause {after_pause:.3f} s: {seconds / after_pause:.2f}x"
        )
