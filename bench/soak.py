"""Whether a mirror's files, metadata, commit time and memory level off under a long load."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any

from bench.live import ORDERS, Live, live_mirror
from bench.plot import plot
from bench.report import note, verdict
from bench.session import Session
from bench.upkeep import Upkeep
from harness.lake import local_path

SECONDS = 45 * 60
RETENTION_SECONDS = 60  # Less in a short run.
SAMPLES_PER_RETENTION = 6
MEMORY_READINGS_PER_SAMPLE = 37  # Memory swings with every commit, so a sample is a mean.
LEVEL = 1.25  # The most that a mean may grow from the middle third of the run to the last.
LAG = "Lag, s"  # Shown, but too often zero for a ratio.

type Summaries = dict[int, dict[str, Any]]  # Of snapshots, by sequence number.


def stored_sizes(folder: Path) -> list[int]:
    sizes = []
    for path in folder.rglob("*.*"):
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return sizes


def anonymous_bytes(pid: int) -> int:
    found = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    if not found:
        raise RuntimeError("the mirror has exited")
    return int(found[1]) << 10


def watch_memory(live: Live, start: float, end: float) -> list[int]:
    readings = []
    for n in range(1, MEMORY_READINGS_PER_SAMPLE + 1):
        live.load.run_until(start + (end - start) * n / MEMORY_READINGS_PER_SAMPLE)
        readings.append(anonymous_bytes(live.running.process.pid))
    return readings


def sample(
    live: Live, session: Session, summaries: Summaries, memory: list[int]
) -> dict[str, float]:
    lake = live.tarn.lake
    text = lake.read(lake.metadata_locations()[ORDERS])
    metadata = json.loads(text)
    summaries |= {s["sequence-number"]: s["summary"] for s in metadata["snapshots"]}
    totals = summaries[max(summaries)]
    sizes = stored_sizes(Path(local_path(metadata["location"])))
    ((commit, lag),) = session.run("SELECT last_commit_seconds, lag FROM system.mirrors")
    return {
        "Live files": int(totals["total-data-files"]) + int(totals["total-delete-files"]),
        "Stored files": len(sizes),
        "Metadata file, kB": len(text) / 1e3,
        "Snapshots": len(metadata["snapshots"]),
        "Stored ÷ live bytes": sum(sizes) / int(totals["total-files-size"]),
        "Commit time, ms": float(commit or 0) * 1e3,
        "Memory, MB": mean(memory) / 1e6,
        "Peak memory, MB": max(memory) / 1e6,
        LAG: float(lag or 0),
    }


def amplification(summaries: Summaries, after: int) -> str:
    """Of data and delete files, in the snapshots after the sequence number `after`."""
    written = {True: 0, False: 0}
    for number, summary in summaries.items():
        if number > after:
            written[summary["operation"] == "replace"] += int(summary.get("added-files-size", 0))
    rewritten, ingested = written[True], written[False]
    unseen = len(set(range(after + 1, max(summaries))) - summaries.keys())
    return (
        f"the mirror wrote {ingested / 1e6:,.0f} MB and maintenance {rewritten / 1e6:,.0f} MB: "
        f"write amplification {1 + rewritten / max(1, ingested):.2f}x"
        + (f", without {unseen} snapshots that expired unseen" if unseen else "")
    )


def soak(upkeep: Upkeep) -> Iterator[str]:
    seconds = upkeep.seconds or SECONDS
    retention = max(4, min(RETENTION_SECONDS, seconds // 10))
    delay = retention // 2
    count = max(3, seconds * SAMPLES_PER_RETENTION // retention)
    summaries: Summaries = {}
    minutes, samples = [], []
    history = {"history": f"every {delay}s {retention}s"}
    with live_mirror(upkeep, options=history) as live, Session(live.tarn) as session:
        session.run(
            f"""ALTER TABLE {ORDERS} SET TBLPROPERTIES ('tarn.delete-delay' = '{delay}s',
                  'history.expire.max-snapshot-age-ms' = '{retention * 1000}')"""
        )
        copied = live.tarn.lake.metadata(ORDERS)["last-sequence-number"]
        with live.load:
            for n in range(1, count + 1):
                memory = watch_memory(live, seconds * (n - 1) / count, seconds * n / count)
                minutes.append(live.load.elapsed() / 60)
                samples.append(sample(live, session, summaries, memory))
                if n % SAMPLES_PER_RETENTION == 0:
                    shown = "; ".join(f"{k} {v:,.1f}" for k, v in samples[-1].items())
                    note(f"{minutes[-1]:.1f} minutes: {shown}")

    series = {name: [values[name] for values in samples] for name in samples[0]}
    yield (
        f"soak     {seconds / 60:.3g} minutes at {live.load.reached_rate:,.0f} changes a second, "
        f"{retention} s of retention, {delay} s of delete delay: {amplification(summaries, copied)}"
    )
    for name, values in series.items():
        middle, last = mean(values[count // 3 : 2 * count // 3]), mean(values[2 * count // 3 :])
        met = verdict(live.load.kept_up and last <= LEVEL * middle)
        yield (
            f"soak     {name}: mean {middle:,.2f} in the middle third and {last:,.2f} in the last, "
            f"highest {max(values):,.2f}" + ("" if name == LAG else f" (at most {LEVEL}x: {met})")
        )
    if upkeep.plot:
        upkeep.plot.write_text(plot(minutes, series), encoding="utf-8")
