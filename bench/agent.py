"""The lag of a mirror that an agent runs, beside that of one in the server."""

import math
from collections.abc import Iterator
from statistics import median
from typing import Literal

from bench.fresh import delays
from bench.live import live_mirror
from bench.report import note
from bench.upkeep import Upkeep

SECONDS = 60


def measure(upkeep: Upkeep, runner: Literal["serve", "agent"]) -> tuple[float, float, float]:
    with live_mirror(upkeep, runner=runner) as live:
        lags = delays(live, upkeep.seconds or SECONDS)
    p99 = lags[math.ceil(0.99 * len(lags)) - 1]
    note(f"{runner}: lag p99 {p99:.2f} s, slowest {lags[-1]:.2f} s")
    return live.load.reached_rate, median(lags), p99


def agent(upkeep: Upkeep) -> Iterator[str]:
    pairs = [
        (measure(upkeep, "serve"), measure(upkeep, "agent")) for _ in range(upkeep.settings.runs)
    ]
    for place, runs in zip(("in the server", "in an agent"), zip(*pairs, strict=True), strict=True):
        changes, p50, p99 = map(median, zip(*runs, strict=True))
        yield (
            f"agent    {place}, {changes:,.0f} changes a second: "
            f"median lag {p50:.2f} s, p99 {p99:.2f} s"
        )
