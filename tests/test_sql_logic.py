"""Runs tests/sql/*.test, in the style of sqllogictest, each in one session on a lake of its own.

Records are separated by blank lines. Each is a header, SQL, and after `----` what to expect:
`statement ok`; `statement error`, with part of the message; or `query`, with its rows as CSV.
`{folder}` stands for a folder of the test's own. The lake starts empty, unless the file has the
line `# lake: shop`: it then holds the tables below, which PyIceberg wrote.

An error ends the program, as in any script. The next record gets a new session, with no open
transaction, that has repeated the records which begin with SET, USE, PREPARE or CREATE TEMP.
"""

import re
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from harness.readers import pyiceberg_catalog

FILES = sorted((Path(__file__).parent / "sql").glob("*.test"))
SESSION_STATE = re.compile(r"(SET|RESET|USE|PREPARE|CREATE (OR REPLACE )?TEMP(ORARY)?)\b", re.I)
END = "end of the record"


def orders(ids):
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "customer": pa.array([i % 3 for i in ids], pa.int64()),
            "amount": pa.array([Decimal(i) / 4 for i in ids], pa.decimal128(9, 2)),
        }
    )


TABLES = {
    "app.orders": [orders(range(1, 11)), orders(range(11, 21)), orders(range(21, 31))],
    "app.refunds": [orders(range(100, 103))],
    "app.customers": [pa.table({"id": [0, 1, 2], "name": ["Ann", "Bo", None]})],
    "app.empty": [orders([])],
    "default.notes": [pa.table({"note text": ["hello"]})],
    "cases.item": [pa.table({"v": ["lower"]})],
    "cases.ITEM": [pa.table({"v": ["upper"]})],
    "cases.Only": [pa.table({"Mixed": ["only"]})],
    "cases.columns": [pa.table({"a": [1], "A": [2], "a_1": [3], "s": [{"b": 4, "B": 5}]})],
    "twin.t": [pa.table({"v": ["lower"]})],
    "TWIN.t": [pa.table({"v": ["upper"]})],
    "system.own": [pa.table({"v": ["mine"]})],
}


def fill_shop(lake):
    catalog = pyiceberg_catalog(lake)
    for name, files in TABLES.items():
        catalog.create_namespace_if_not_exists(name.split(".")[0])
        table = catalog.create_table(name, files[0].schema)
        for rows in files:
            if rows:
                table.append(rows)


class Session:
    """Starts the program when a record needs it."""

    def __init__(self, tarn):
        self.tarn = tarn
        self.process = None
        self.state = []

    def start(self):
        self.errors = tempfile.TemporaryFile("a+")  # noqa: SIM115 (closed with the process)
        self.process = subprocess.Popen(
            self.tarn.command("sql", "--format", "csv"),
            env=self.tarn.full_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
        )
        for sql in self.state:
            assert self.run(sql)[1] is None, sql

    def run(self, sql):
        """Returns the lines printed, and the error if there was one."""
        if not self.process:
            self.start()
        print(f'{sql}\n; SELECT 1 AS "{END}";', file=self.process.stdin, flush=True)
        lines = []
        for line in self.process.stdout:
            if line == END + "\n":
                self.process.stdout.readline()
                return lines, None
            lines.append(line.removesuffix("\n"))
        status, errors = self.close()
        assert status == 1, f"{sql}\nexit status {status}\n{errors}"
        return lines, errors

    def close(self):
        process, self.process = self.process, None
        if not process:
            return 0, ""
        process.communicate()
        with self.errors:
            self.errors.seek(0)
            return process.returncode, self.errors.read()


@pytest.fixture
def session(tarn):
    session = Session(tarn)
    yield session
    session.close()


def records(text):
    for block in text.split("\n\n"):
        lines = [line for line in block.strip().split("\n") if not line.startswith("#")]
        if lines:
            sql, _, expected = "\n".join(lines[1:]).partition("\n----")
            yield lines[0], sql, expected.removeprefix("\n")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(lake, session, tmp_path, path):
    text = path.read_text().replace("{folder}", str(tmp_path))
    if "# lake: shop" in text.splitlines():
        fill_shop(lake)
    for kind, sql, expected in records(text):
        lines, error = session.run(sql)
        context = f"{sql}\n{error or ''}"
        assert (error is not None) == (kind == "statement error"), context
        if kind == "query":
            assert lines[1:] == (expected.split("\n") if expected else []), context
        elif kind == "statement error":
            assert expected and expected in error, context
        else:
            assert (kind, lines) == ("statement ok", []), context
            if SESSION_STATE.match(sql):
                session.state.append(sql)
    status, errors = session.close()
    assert status == 0, errors
