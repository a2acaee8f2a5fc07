import argparse
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from bench import debezium, mirror, mysql, upkeep
from bench.orders import Bench
from bench.settings import PLAN_PEERS, QUERY_PEERS, THREADS, Settings

OF_MIRRORS = {
    "copy": mirror.copy,
    "backlog": mirror.backlog,
    "memory": mirror.memory,
    "mysql": mysql.mysql,
    "debezium": debezium.debezium,
}
# Each is a function in a module of its name, which needs the peers.
OF_TABLES = ["query", "cached", "plan", "files", "queue", "refresh", "delta", "cluster"]
NAMES = [*OF_MIRRORS, *OF_TABLES, *upkeep.NAMES]
PEERS = [*QUERY_PEERS, *PLAN_PEERS]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("scripts/bench", description="Measures Tarn beside its peers.")
    add = parser.add_argument
    add(
        "names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; default: all but soak"
    )
    add("--runs", type=int, default=3, help="runs to take the median of (default: %(default)s)")
    add("--keep", type=Path, metavar="DIR", help="keep the loaded data here, and reuse it")
    add = parser.add_argument_group(", ".join(OF_MIRRORS)).add_argument
    add("--rows", type=int, default=5_000_000, help="rows of orders (default: %(default)s)")
    add("--large-rows", type=int, help="for memory's second size (default: 10 x rows; 0: skip it)")
    budgets = list(mirror.MEMORY_LIMITS)
    add("--budget", type=int, choices=budgets, default=512, help="in MB, for memory (default: 512)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a mirror option")
    add = parser.add_argument_group(", ".join(OF_TABLES)).add_argument
    add("--peers", default=",".join(PEERS), help="which to run, if any (default: %(default)s)")
    add("--scale", type=float, default=10, help="TPC-H's scale factor (default: %(default)s)")
    add("--memory", type=int, default=6, metavar="GB", help="for each engine (default: 6)")
    add("--patient", action="store_true", help="let chdb and Spark take over twice Tarn's time")
    add("--files", type=int, default=100_000, help="in plan's table (default: %(default)s)")
    add("--bucket-files", type=int, default=5_000, help="(default: %(default)s)")
    add("--refresh-rows", type=int, default=20_000_000, help="(default: %(default)s)")
    add("--cluster-rows", type=int, default=20_000_000, help="(default: %(default)s)")
    upkeep.add_options(parser)
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = make_parser()
    arguments = parser.parse_args()
    arguments.names = arguments.names or [name for name in NAMES if name != "soak"]
    arguments.peers = [peer for peer in arguments.peers.split(",") if peer]
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    if unknown := set(arguments.peers) - set(PEERS):
        parser.error(f"no peer is named {', '.join(sorted(unknown))}")
    for option in (
        "rows",
        "runs",
        "scale",
        "memory",
        "files",
        "bucket_files",
        "refresh_rows",
        "cluster_rows",
    ):
        if not getattr(arguments, option) > 0:
            parser.error(f"--{option.replace('_', '-')} must be above 0")
    if arguments.large_rows is None:
        arguments.large_rows = 10 * arguments.rows
    return arguments


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{THREADS} cores of {model[1] if model else 'an unknown processor'}, {memory:.0f} GiB"


def run(arguments: argparse.Namespace, folder: Path) -> Iterator[str]:
    heading = f"{hardware()}; medians of {arguments.runs}"
    if names := [name for name in arguments.names if name in OF_MIRRORS]:
        sizes = arguments.rows, arguments.large_rows
        bench = Bench(folder, *sizes, arguments.runs, arguments.set, arguments.budget)
        with bench.server:
            version = bench.server.admin.value("SHOW server_version")
            yield f"{heading}; PostgreSQL {version} over TCP loopback"
            for name in names:
                yield from OF_MIRRORS[name](bench)
    else:
        yield heading
    settings = Settings(
        folder=folder,
        runs=arguments.runs,
        peers=arguments.peers,
        scale=arguments.scale,
        memory_gb=arguments.memory,
        patient=arguments.patient,
        files=arguments.files,
        bucket_files=arguments.bucket_files,
        refresh_rows=arguments.refresh_rows,
        cluster_rows=arguments.cluster_rows,
    )
    for name in arguments.names:
        if name in OF_TABLES:
            yield from getattr(import_module(f"bench.{name}"), name)(settings)
    yield from upkeep.run(arguments, settings)


def main() -> None:
    arguments = parse_arguments()
    with ExitStack() as stack:
        folder = arguments.keep or stack.enter_context(tempfile.TemporaryDirectory("-tarn-bench"))
        for line in run(arguments, Path(folder).resolve()):
            print(line, flush=True)


main()
