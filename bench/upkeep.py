"""What the benchmarks of maintenance are asked to do."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from bench.orders import Bench
from bench.settings import Settings

# Each is a function in a module of its name.
NAMES = ["compact", "fresh", "churned", "clients", "agent", "soak"]


@dataclass(frozen=True)
class Upkeep:
    source: Bench
    settings: Settings
    seconds: int | None
    rate: int
    tables: list[int]
    small_files: int
    plot: Path | None


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError("it must be above 0")
    return int(text)


def counts(text: str) -> list[int]:
    return [positive(count) for count in text.split(",")]


def add_options(parser: argparse.ArgumentParser) -> None:
    about = "All but compact also take --rows and --set."
    add = parser.add_argument_group(", ".join(NAMES), about).add_argument
    add("--small-files", type=positive, default=2000, help="for compact (default: %(default)s)")
    add("--seconds", type=positive, help="of changes (default: 300; clients, agent 60; soak 2700)")
    add("--rate", type=positive, default=5000, help="changes a second (default: %(default)s)")
    add("--tables", type=counts, default="1,100", help="for fresh; over 1 on S3 (default: 1,100)")
    add("--plot", type=Path, metavar="FILE", help="where soak draws its samples, as SVG")


def run(arguments: argparse.Namespace, settings: Settings) -> Iterator[str]:
    upkeep = Upkeep(
        source=Bench(settings.folder, arguments.rows, 0, arguments.runs, arguments.set),
        settings=settings,
        seconds=arguments.seconds,
        rate=arguments.rate,
        tables=arguments.tables,
        small_files=arguments.small_files,
        plot=arguments.plot,
    )
    for name in arguments.names:
        if name in NAMES:
            yield from getattr(import_module(f"bench.{name}"), name)(upkeep)
