"""TPC-H: its queries, its data as a lake that Tarn wrote, and the comparison of answers."""

import math
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import duckdb

from bench.report import note
from bench.session import Rows
from harness.lake import Lake
from harness.rows import quote_text
from harness.system import installed
from harness.tarn import Tarn

TABLES = ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"]


def queries(scale: float) -> dict[int, str]:
    extension = next(installed("TARN_TPCH_HOME").rglob("tpch.duckdb_extension"))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(f"LOAD {quote_text(extension)}")
        found = connection.execute("SELECT query_nr, query FROM tpch_queries()").fetchall()
    texts = {number: text.strip().removesuffix(";") for number, text in found}
    # The one parameter that the specification scales.
    texts[11], count = re.subn(r"0\.00010*", f"{0.0001 / scale:.10f}", texts[11])
    assert count == 1
    return texts


def load(folder: Path, scale: float) -> Lake:
    """A lake with the namespace `tpch`, made unless `folder` holds it already."""
    lake = Lake(folder / f"tpch-{scale:g}")
    ready = lake.folder / "ready"
    if ready.exists():
        return lake
    note(f"generating and loading scale factor {scale:g}, which is not measured")
    shutil.rmtree(lake.folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as generated:
        generator = installed("TARN_TPCH_HOME") / "bin" / "tpchgen-cli"
        options = [f"--scale-factor={scale}", f"--output-dir={generated}", "--quiet"]
        subprocess.run([generator, "parquet", *options], check=True)
        script = "CREATE NAMESPACE tpch;"
        for name in TABLES:
            source = quote_text(Path(generated, f"{name}.parquet"))
            script += f"CREATE TABLE tpch.{name} AS SELECT * FROM read_parquet({source});"
        Tarn(lake).run("sql", stdin=script, timeout=None)
    ready.touch()
    return lake


def data_files(lake: Lake, table: str) -> list[str]:
    return [row["_file"] for row in Tarn(lake).sql(f"SELECT DISTINCT _file FROM tpch.{table}")]


def _plain(value: Any) -> float | str:
    """Engines give numbers, dates and NULL as different types."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return str(value)


def _alike(left: float | str, right: float | str) -> bool:
    if isinstance(left, str) or isinstance(right, str):
        return left == right
    # Engines keep different numbers of digits when they divide decimals.
    return math.isclose(left, right, rel_tol=1e-9, abs_tol=0.005 if abs(right) > 1 else 0.0002)


def same_answer(rows: Rows, expected: Rows) -> bool:
    """Rows are sorted first, since the queries leave the order of ties open."""

    def arranged(result: Rows) -> list[list[float | str]]:
        plain = [[_plain(value) for value in row] for row in result]
        return sorted(plain, key=lambda row: [(isinstance(v, str), v) for v in row])

    return len(rows) == len(expected) and all(
        len(left) == len(right) and all(map(_alike, left, right))
        for left, right in zip(arranged(rows), arranged(expected), strict=True)
    )
