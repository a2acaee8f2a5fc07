"""Checks that each folder of src/ includes only the layers before it. Usage: layers.py SRC"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include those in earlier rows, and those to its left.
ROWS = [
    ["base"],
    ["storage", "db"],
    ["table"],
    ["codec"],
    ["scan", "write"],
    ["files", "iceberg", "delta", "hudi"],
    ["state", "secrets", "auth"],
    ["catalog"],
    ["dml", "dialect"],
    ["engine"],
    ["jobs", "source", "maintenance"],
    ["mirror", "queue", "dynamic", "cluster"],
    ["sql"],
    ["pgwire", "rest", "console", "agent", "cli"],
]
ORDER = [folder for row in ROWS for folder in row]
FORMATS = {"iceberg", "delta", "hudi"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def objection(folder: str, included: str) -> str | None:
    target = included.split("/")[0]
    if ".." in included.split("/"):
        return "name a header by its path from src/"
    if target.startswith("duckdb") and folder != "engine":
        return "only engine may include DuckDB"
    if target != folder and {target, folder} <= FORMATS:
        return "one table format may not include another"
    if target in ORDER and ORDER.index(target) > ORDER.index(folder):
        return f"{folder} may not include {target}, a later layer"
    return None


def violations(source: Path) -> Iterator[str]:
    for file in sorted([*source.rglob("*.h"), *source.rglob("*.cc")]):
        folder = file.relative_to(source).parts[0]
        if folder not in ORDER:
            yield f"{file}: {folder} is not a layer; give it a place in scripts/lib/layers.py"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if (include := INCLUDE.match(line)) and (reason := objection(folder, include[1])):
                yield f"{file}:{number}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
