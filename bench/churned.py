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


def scan(session: Session, name: str, source: str) -> Scan:
    start = time.perf_counter()
    answer = session.run(f"SELECT {SCANS[name]} FROM {source}")
    return Scan(time.perf_counter() - start, source, answer)


def time_compacted(session: Session, name: str, sample: Scan, runs: int) -> float:
    session.run(f"CREATE TABLE compacted AS SELECT * FROM {sample.source}")
    session.run(
        "CALL system.rewrite_data_files('compacted', options => map('rewrite-all', 'true'))"
    )
    if scan(session, name, "compacted").answer != sample.answer:
        sys.exit(f"error: {sample.source} and its compacted copy give different answers")
    seconds = median(scan(session, name, "compacted").seconds for _ in range(max(runs, 5)))
    session.run("DROP TABLE compacted PURGE")
    return seconds


def churned(upkeep: Upkeep) -> Iterator[str]:
    """The scan of median time is set against a copy of its rows, scanned under the same load."""
    samples: dict[str, list[Scan]] = {name: [] for name in SCANS}
    turns = list(SCANS) * SAMPLES
    with live_mirror(upkeep) as live, Session(live.tarn) as session:
        for name in SCANS:
            scan(session, name, ORDERS)
        with live.load:
            for turn, name in enumerate(turns, 1):
                live.load.run_until((upkeep.seconds or SECONDS) * turn / len(turns))
                session.run(f"ALTER TABLE {ORDERS} CREATE TAG scan_{turn}")
                samples[name].append(scan(session, name, f"{ORDERS} VERSION AS OF 'scan_{turn}'"))
                note(f"{name}: {samples[name][-1].seconds:.3f} s")
            middle = {name: sorted(scans)[SAMPLES // 2] for name, scans in samples.items()}
            runs = upkeep.settings.runs
            compacted = {name: time_compacted(session, name, middle[name], runs) for name in SCANS}
    for name, scans in samples.items():
        ratio = middle[name].seconds / compacted[name]
        yield (
            f"churned  {name}, at {live.load.reached_rate:,.0f} changes a second: "
            f"{middle[name].seconds:.3f} s (slowest {max(scans).seconds:.3f} s), "
            f"compacted {compacted[name]:.3f} s: {ratio:.2f}x its time "
            f"(at most 2x: {verdict(live.load.kept_up and ratio <= 2)})"
        )
