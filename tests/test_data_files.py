"""Other engines read the Parquet that Tarn writes, in each of its encodings."""

import json
import subprocess
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.rows import sorted_rows
from harness.system import BUILD

TABLE = "db.t"

# Each Iceberg type's Arrow type, and a distinct value for each number.
TYPES = {
    "int": (pa.int32(), lambda n: n - 1),
    "long": (pa.int64(), lambda n: (n - 1) << 40),
    "float": (pa.float32(), lambda n: n - 1.5),
    "double": (pa.float64(), lambda n: n - 1.25),
    "decimal(9, 2)": (pa.decimal128(9, 2), lambda n: n - Decimal("1.28")),
    "decimal(18, 2)": (pa.decimal128(18, 2), lambda n: n * 10**10 - Decimal("1.28")),
    "decimal(20, 2)": (pa.decimal128(20, 2), lambda n: n * 10**12 - Decimal("1.28")),
    "decimal(38, 2)": (pa.decimal128(38, 2), lambda n: n * 10**20 - Decimal("1.28")),
    "date": (pa.date32(), lambda n: date(1969 + n, 1, 1)),
    "timestamp": (pa.timestamp("us"), lambda n: datetime(1969 + n, 1, 1, microsecond=1)),
    "timestamptz": (pa.timestamp("us", "UTC"), lambda n: datetime(1969 + n, 1, 1, tzinfo=UTC)),
    "string": (pa.string(), lambda n: f"é {n:020}"),
    "uuid": (pa.binary(16), lambda n: uuid.UUID(int=(n * (2**127 + 2**63 + 1)) % 2**128)),
    "fixed[3]": (pa.binary(3), lambda n: n.to_bytes(3)),
    "binary": (pa.binary(), lambda n: b"\xff" * n),
}


@pytest.fixture
def write(lake, tmp_path):
    """Makes TABLE, of one data file. A row is a number or None. Returns the live rows."""

    def run(types, numbers, deleted=()):
        values = {
            c: [n if n is None else TYPES[t][1](n) for n in numbers] for c, t in types.items()
        }
        arrays = [
            pa.array([getattr(value, "bytes", value) for value in values[c]], TYPES[t][0])
            for c, t in types.items()
        ]
        batch = pa.record_batch(arrays, list(types))
        with pa.ipc.new_stream(tmp_path / "rows", batch.schema) as stream:
            stream.write(batch)
        fields = [
            {"id": i, "name": c, "type": t, "required": False}
            for i, (c, t) in enumerate(types.items(), 1)
        ]
        request = {
            "namespace": "db",
            "table": "t",
            "create": [],
            "schema": {"type": "struct", "fields": fields},
            "rows": str(tmp_path / "rows"),
            "delete_new": deleted,
        }
        command = [BUILD / "table_tool", lake.folder]
        subprocess.run(command, input=json.dumps(request), text=True, check=True)
        rows = zip(*values.values(), strict=True)
        return sorted_rows(row for i, row in enumerate(rows) if i not in deleted)

    return run


def encodings(lake):
    """Those of each column of the one data file."""
    (file,) = (f for f in lake.folder.glob("**/data/*.parquet") if "deletes" not in f.name)
    row_group = pq.read_metadata(file).row_group(0)
    return [row_group.column(i).encodings for i in range(row_group.num_columns)]


@pytest.mark.parametrize("repeats", [1, 50], ids=["plain", "dictionary"])
def test_every_type_in_each_encoding(write, lake, reader, repeats):
    types = {f"c{i}": name for i, name in enumerate(TYPES)}
    rows = write(types, [0, None, 1, 2, 3] * repeats, deleted=[3])
    assert {"RLE_DICTIONARY" in used for used in encodings(lake)} == {repeats > 1}
    assert reader.rows(lake, TABLE) == rows


def test_a_dictionary_that_overflows_gives_way_to_plain_pages(write, lake, reader):
    types = {"s": "string", "u": "uuid", "d": "decimal(38, 2)"}
    rows = write(types, [0, None] * 10_000 + list(range(72_000)), deleted=[1, 91_000])
    assert all("RLE_DICTIONARY" in used for used in encodings(lake))
    assert reader.rows(lake, TABLE) == rows


@pytest.mark.parametrize("repeats", [1, 50], ids=["plain", "dictionary"])
def test_spark_finds_uuids_on_both_sides_of_the_sign_bit(write, lake, readers, repeats):
    rows = write({"u": "uuid"}, [0, 1, 2, 3] * repeats)
    for row in set(rows):
        assert readers["spark"].rows(lake, TABLE, where=f"u = '{row[0]}'") == [row] * repeats


def test_awkward_column_names(write, lake, reader):
    rows = write(dict.fromkeys(["n", "1st", "a.b", "é x", "a,b;(c)=d"], "int"), [0, 1, None])
    assert reader.rows(lake, TABLE) == rows
    assert reader.rows(lake, TABLE, where="n = 0") == [(0,) * 5]
