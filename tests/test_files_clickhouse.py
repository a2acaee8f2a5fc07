"""The same statements give the same rows in Tarn and in ClickHouse, on one MinIO."""

import datetime as dt
import gzip
import io
import json
import lzma
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc

from harness.files import Bucket, parquet
from harness.lake import Lake
from harness.tarn import Tarn

NAMED = 'id,name,price,day\n1,"a, b",1.5,2026-01-01\n2,"say ""hi""",2.25,2026-01-02\n3,,,\n'
BARE = "1,x,2026-01-01 10:00:00\n2,y,2026-02-01 11:30:00\n"
EVENTS = (
    '{"ts":"2026-01-01 10:00:00","n":1,"tags":["a","b"],"user":{"id":7,"name":"Ann"}}\n'
    '{"n":2,"ts":"2026-02-03 04:05:06","tags":[],"user":{"id":8,"name":"B\\u00e9"}}\n'
)
TYPED = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "big": [2**40, -1, None],
        "name": ["a", "한국어", None],
        "score": [0.5, None, -2.25],
        "day": [dt.date(2026, 1, 1), dt.date(1999, 12, 31), None],
        "amount": pa.array([Decimal("1.25"), Decimal("-3.10"), None], pa.decimal128(9, 2)),
        "tags": [["x"], [], ["y", "z"]],
    }
)


def typed_orc():
    orc.write_table(TYPED, sink := io.BytesIO())
    return sink.getvalue()


def typed_avro():
    fields = [{"name": "id", "type": "int"}, {"name": "name", "type": ["null", "string"]}]
    rows = TYPED.select(["id", "name"]).to_pylist()
    fastavro.writer(sink := io.BytesIO(), {"type": "record", "name": "r", "fields": fields}, rows)
    return sink.getvalue()


def content():
    text = NAMED.encode()
    return {
        "named.csv": NAMED,
        "bare.csv": BARE,
        "named.tsv": "id\tnote\n1\ttab\\there\n2\t\\N\n3\tback\\\\slash\n",
        "bare.tsv": "1\t[1,2]\n2\t[]\n",
        "semi.txt": "id;v\n1;a\n2;b\n",
        "types.csv": "id,v\nInt64,String\n1,a\n",
        "events.jsonl": EVENTS,
        "array.json": '[{"a": 1},\n {"a": 2}]',
        "no_extension": parquet(TYPED),
        "t.parquet": parquet(TYPED),
        "t.orc": typed_orc(),
        "t.avro": typed_avro(),
        "unsigned.parquet": parquet(
            {"a": pa.array([255], pa.uint8()), "b": pa.array([2**64 - 1], pa.uint64())}
        ),
        "z/a.csv.gz": gzip.compress(text),
        "z/a.csv.xz": lzma.compress(text),
        "z/a.csv.zst": pa.compress(text, "zstd", asbytes=True),
        "z/a.csv.lz4": pa.compress(text, "lz4", asbytes=True),
        "z/hidden": gzip.compress(EVENTS.encode()),
        "u/1.jsonl": '{"a":1,"b":"x"}\n',
        "u/2.jsonl": '{"c":2.5,"a":2}\n',
        "e/empty.csv": "",
        "e/full.csv": BARE,
        "odd/a b.csv": "1\n",
        "odd/a+b.csv": "2\n",
        "odd/[x].csv": "3\n",
        "odd/한글.csv": "4\n",
        **{f"g/{n:02}.csv": f"{n}\n" for n in range(1, 13)},
        **{f"g/{d}/{n}.csv": f"{n}\n" for d, n in [("a", 100), ("b", 200), ("b/c", 300)]},
        **{
            f"h/year={y}/month={m}/p.parquet": parquet({"v": [y * 100 + m, 1]})
            for y in (2025, 2026)
            for m in (1, 2, 11)
        },
        **{
            f"d/dt=2026-01-0{n}/city={c}/p.csv": f"v\n{n}\n"
            for n in (1, 2)
            for c in ("Oslo", "Rome")
        },
    }


STATEMENTS = (Path(__file__).parent / "sql" / "clickhouse_files.sql").read_text().splitlines()[1:]


@pytest.fixture(scope="module")
def samples(minio):
    bucket = Bucket(minio, minio.create_bucket())
    bucket.put(content())
    return bucket


def plain(value):
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return float(value) if isinstance(value, Decimal) else value


def arranged(rows):
    return sorted(([plain(value) for value in row] for row in rows), key=repr)


def clickhouse(statement):
    import chdb  # noqa: PLC0415 (slow to import)

    options = "output_format_json_quote_64bit_integers = 0, session_timezone = 'UTC'"
    statement += (", " if " SETTINGS " in statement else " SETTINGS ") + options
    lines = chdb.query(statement, "JSONCompactEachRow").bytes().splitlines()
    return [json.loads(line) for line in lines]


def spell(statement, bucket):
    return statement.replace("@", bucket.http).replace("KEYS", bucket.credentials)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_same_rows(tarn, samples, statement):
    ours = arranged(tarn.tuples(spell(statement, samples)))
    assert ours == arranged(clickhouse(spell(statement, samples)))
    assert ours or "/none/" in statement


ROWS = r"""SELECT * FROM (VALUES
  (1, 'a,"b"' || chr(10) || chr(9) || chr(39) || chr(92),
   1.5::DOUBLE, DATE '2026-01-02', ['x', 'y']),
  (2, NULL, NULL, NULL, []::VARCHAR[])) AS t(id, s, f, d, l)"""


@pytest.mark.parametrize(
    "name", ["Parquet", "ORC", "Avro", "CSVWithNames", "TSVWithNames", "JSONEachRow"]
)
def test_clickhouse_reads_what_tarn_writes(tarn, files, name):
    source = spell(f"s3('@/out', KEYS, {name})", files)
    tarn.sql(f"INSERT INTO FUNCTION {source} {ROWS}")
    expected = arranged(tarn.tuples(ROWS))
    assert arranged(clickhouse(f"SELECT * FROM {source}")) == expected
    assert arranged(tarn.tuples(f"SELECT * FROM {source}")) == expected


def test_each_reads_the_others_hive_table(tmp_path, files):
    from chdb.session import Session  # noqa: PLC0415 (slow to import)

    create = spell(
        """CREATE TABLE t (n Int64, city String) ENGINE = S3('@/t', KEYS, format = 'Parquet',
           partition_strategy = 'hive') PARTITION BY city""",
        files,
    )
    tarn = Tarn(Lake(tmp_path / "other"))
    tarn.sql(f"{create}; INSERT INTO t VALUES (1, 'Oslo'), (2, 'Rome')")
    with Session() as session:
        session.query(create)
        session.query("INSERT INTO t VALUES (3, 'Oslo')")
        theirs = session.query("SELECT n, city FROM t ORDER BY n", "CSV").bytes()
        session.query("DROP TABLE t")
    assert theirs == b'1,"Oslo"\n2,"Rome"\n3,"Oslo"\n'
    assert tarn.tuples("FROM t ORDER BY n") == [(1, "Oslo"), (2, "Rome"), (3, "Oslo")]
