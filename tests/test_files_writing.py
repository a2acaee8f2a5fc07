"""INSERT INTO FUNCTION, and tables of plain files."""

import gzip
import io
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

ALL_TYPES = """SELECT true AS b, -7 AS i, 9007199254740993 AS l, 0.1::FLOAT AS f, 1e-7 AS d,
  -12.50::DECIMAL(9, 2) AS n, DATE '1969-12-31' AS day, TIMESTAMP '1969-12-31 23:59:59.25' AS ts,
  TIMESTAMPTZ '2026-01-01 00:00:00+09' AS tz, E'tab\\t"q" \\'한\\' \\\\N\\n' AS s, '' AS empty,
  [['a''b', NULL], []] AS list, MAP {'k': 1} AS map, {'x': 1, 'y': 'it''s'} AS struct,
  NULL::INT AS nothing"""
STRUCTURE = """b Bool, i Int32, l Int64, f Float32, d Float64, n Decimal(9, 2), day Date,
  ts DateTime64(6), tz TIMESTAMPTZ, s String, empty String, list Array(Array(String)),
  map Map(String, Int32), struct Tuple(x Int32, y String), nothing Int32"""


@pytest.mark.parametrize(
    "name",
    [
        "parquet",
        "orc",
        "avro",
        "csv",
        "tsv.zst",
        "jsonl.gz",
        "csv.bz2",
        "csv.xz",
        "csv.lz4",
        "parquet.br",
    ],
)
def test_every_type_comes_back(tarn, tmp_path, name):
    path = tmp_path / f"out.{name}"
    tarn.sql(f"INSERT INTO FUNCTION file('{path}') {ALL_TYPES}")
    assert tarn.sql(f"FROM file('{path}', auto, '{STRUCTURE}')") == tarn.sql(ALL_TYPES)


def test_the_three_behaviours_for_an_existing_key(tarn, files):
    insert = f"INSERT INTO FUNCTION s3('{files.url}/v1.0/x.csv.gz')"
    tarn.sql(f"{insert} VALUES (1)")
    assert "x.csv.gz exists already; set s3_truncate_on_insert" in tarn.refusal(
        f"{insert} VALUES (2)"
    )
    tarn.sql(f"{insert} SETTINGS s3_create_new_file_on_insert = 1 VALUES (3)")
    tarn.sql(f"SET s3_create_new_file_on_insert = 1; {insert} SELECT 4")
    tarn.sql(
        f"{insert} SELECT 5 SETTINGS s3_create_new_file_on_insert = 1, s3_truncate_on_insert = 1"
    )
    found = {key: gzip.decompress(files.get(key)) for key in files.listing()}
    assert found == {"v1.0/x.csv.gz": b"5\n", "v1.0/x.1.csv.gz": b"3\n", "v1.0/x.2.csv.gz": b"4\n"}


@pytest.mark.parametrize("rows", [1, 1_500_000], ids=["one request", "in parts"])
def test_of_two_inserts_to_one_key_one_fails(tarn, proxy, files, rows):
    def get_there_first(method, _):
        if method == "PUT":
            files.put({"x.csv": "theirs\n"})

    proxy.before = get_there_first
    insert = f"INSERT INTO FUNCTION s3('{files.url}/x.csv') FROM range({rows})"
    assert "exists already" in tarn.refusal(insert)
    assert files.get("x.csv") == b"theirs\n"


def test_racing_inserts_each_get_a_number(tarn, files):
    tarn.sql("SELECT 1")
    insert = (
        f"INSERT INTO FUNCTION s3('{files.url}/x.csv') SETTINGS s3_create_new_file_on_insert = 1"
    )
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: tarn.sql(f"{insert} SELECT {n}"), range(6)))
    assert sorted(int(files.get(key)) for key in files.listing()) == list(range(6))


def test_a_failed_write_leaves_nothing(tarn, proxy, files):
    failing = (
        "SELECT CASE WHEN range < 2500000 THEN range ELSE error('boom') END AS n FROM "
        "range(3000000)"
    )
    assert "boom" in tarn.refusal(f"INSERT INTO FUNCTION s3('{files.url}/x.csv') {failing}")
    assert files.listing() == []
    started = [method for method, path in proxy.requests if "upload" in path]
    assert (started[0], started[-1]) == ("POST", "DELETE")

    files.put({"p/7.csv": "theirs\n"})
    insert = (
        f"INSERT INTO FUNCTION s3('{files.url}/p/{{_partition_id}}.csv') PARTITION BY "
        "range FROM range(9)"
    )
    assert "7.csv exists already" in tarn.refusal(insert)
    assert files.listing() == ["p/7.csv"]


def test_an_order_is_kept_and_no_rows_make_a_file(tarn, files):
    tarn.sql(
        f"INSERT INTO FUNCTION s3('{files.url}/a.parquet') SELECT range AS n FROM "
        "range(3000000) ORDER BY -n"
    )
    assert (
        pq.read_table(io.BytesIO(files.get("a.parquet")))["n"].to_pylist()
        == list(range(3_000_000))[::-1]
    )
    tarn.sql(
        f"INSERT INTO FUNCTION s3('{files.url}/b.csv', CSVWithNames) SELECT 1 AS n WHERE false"
    )
    assert files.get("b.csv") == b'"n"\n'


def test_wildcard_partitions(tarn, files):
    target = f"s3('{files.url}/w/{{_partition_id}}.csv', CSV, 'ts DateTime, n UInt64')"
    rows = "VALUES ('2026-01-05', 3), ('2026-02-01', 2), ('2026-01-01', 1)"
    tarn.sql(f"INSERT INTO TABLE FUNCTION {target} PARTITION BY toYYYYMM(ts) {rows}")
    assert files.listing() == ["w/202601.csv", "w/202602.csv"]
    assert files.get("w/202601.csv") == b'"2026-01-05 00:00:00",3\n"2026-01-01 00:00:00",1\n'
    assert "cannot be part of a file's name" in tarn.refusal(
        f"INSERT INTO FUNCTION {target} PARTITION BY '../' || n {rows}"
    )
    assert "PARTITION BY goes with" in tarn.refusal(f"INSERT INTO FUNCTION {target} {rows}")


def test_a_hive_table(tarn, minio, files):
    keys = (
        f"access_key_id = '{minio.access.access_key}', secret_access_key = "
        f"'{minio.access.secret_key}'"
    )
    tarn.sql(f"CREATE NAMED COLLECTION prod AS url = '{files.http}/', {keys}")
    tarn.sql("""CREATE TABLE export
                (ts DateTime, n UInt64 DEFAULT 9, dt Date, city String, at TIMESTAMPTZ)
                ENGINE = S3(prod, filename = 'export/', format = 'Parquet',
                            partition_strategy = 'hive')
                PARTITION BY (dt, city)""")
    assert tarn.sql("FROM export") == []
    cities = ["a/b=c%", "", None, "__HIVE_DEFAULT_PARTITION__", "서울"]
    for city in cities:
        tarn.sql(
            f"INSERT INTO export (city, dt) VALUES ({'NULL' if city is None else repr(city)}, "
            "'2026-01-01')"
        )
    tarn.sql("INSERT INTO export BY NAME SELECT 1 AS n, 'x' AS city, DATE '2026-01-02' AS dt")
    found = tarn.tuples("SELECT city, n FROM export WHERE dt = '2026-01-01'")
    assert sorted(found, key=repr) == sorted(((city, 9) for city in cities), key=repr)
    assert (
        tarn.value("SELECT files_scanned FROM system.query_log ORDER BY event_time DESC LIMIT 1")
        == 5
    )
    assert "export/dt=2026-01-01/city=a%2Fb%3Dc%25" in {
        key.rpartition("/")[0] for key in files.listing()
    }
    assert pq.read_schema(io.BytesIO(files.get(files.listing()[0]))).names == ["ts", "n", "at"]

    described = tarn.sql("DESCRIBE export")
    shown = tarn.value("SHOW CREATE TABLE export")
    for statement in ("DELETE FROM export", "ALTER TABLE export ADD COLUMN x INT"):
        assert "plain files" in tarn.refusal(statement)
    assert "uses the named collection" in tarn.refusal("DROP NAMED COLLECTION prod")
    tarn.sql(f"DROP TABLE export; {shown}")
    assert tarn.sql("DESCRIBE export") == described
    assert tarn.value("SELECT count() FROM export") == 6


def test_a_table_of_one_file_keeps_its_settings_and_numbered_files(tarn, files):
    tarn.sql(f"""CREATE TABLE t (a Int32, b String)
                 ENGINE = S3('{files.http}/t.csv', {files.credentials}, CSV)
                 SETTINGS s3_create_new_file_on_insert = 1, format_csv_delimiter = '|'""")
    assert "[HIDDEN]" in tarn.value("SHOW CREATE TABLE t")
    assert tarn.sql("FROM t") == []
    tarn.sql("INSERT INTO t VALUES (1, 'x'); INSERT INTO t SELECT a + 1, 'y' FROM t")
    assert files.get("t.1.csv") == b'2|"y"\n'
    assert tarn.tuples("SELECT *, _file FROM t ORDER BY a") == [
        (1, "x", "t.csv"),
        (2, "y", "t.1.csv"),
    ]
    assert "cannot run inside a transaction" in tarn.refusal("BEGIN; INSERT INTO t VALUES (3, 'z')")


def test_tables_from_a_query_or_from_files_and_a_load_into_iceberg(tarn, files):
    tarn.sql(
        f"CREATE TABLE made ENGINE = S3('{files.url}/m/a.jsonl') AS SELECT range AS n FROM range(3)"
    )
    tarn.sql(
        f"CREATE TABLE seen ENGINE = S3('{files.url}/m/*.jsonl'); CREATE VIEW v AS FROM "
        f"s3('{files.url}/m/*')"
    )
    assert (
        tarn.tuples("FROM made")
        == tarn.tuples("FROM seen")
        == tarn.tuples("FROM v")
        == [(0,), (1,), (2,)]
    )
    assert "can only be read" in tarn.refusal("INSERT INTO seen VALUES (1)")
    tarn.sql(
        "CREATE TABLE t (n INT, f STRING); INSERT INTO t SELECT n, _file FROM "
        f"s3('{files.url}/m/*')"
    )
    assert tarn.tuples("SELECT sum(n), max(f) FROM t") == [(3, "a.jsonl")]


def test_a_table_gives_back_just_what_was_inserted(tarn, files):
    engine = f"ENGINE = S3('{files.url}/ts={{_partition_id}}/d.parquet') PARTITION BY toDate(ts)"
    tarn.sql(f"CREATE TABLE t (ts DateTime) {engine} SETTINGS s3_create_new_file_on_insert = 1")
    files.put({"ts=old/backup/d.parquet": "not this table's"})
    times = [("2026-01-01 10:11:12",), ("2026-01-01 11:00:00",)]
    tarn.sql(";".join(f"INSERT INTO t VALUES ('{time}')" for (time,) in times))
    assert tarn.tuples("FROM t ORDER BY ts") == times
    tarn.sql("INSERT INTO t SETTINGS s3_truncate_on_insert = 1 VALUES ('2026-01-01 12:00:00')")
    assert tarn.tuples("FROM t") == [("2026-01-01 12:00:00",)]


def test_a_failed_replacement_deletes_only_what_it_added(tarn, files):
    files.put({"x_b.csv": "old"})
    insert = f"""INSERT INTO FUNCTION s3('{files.url}/x_{{_partition_id}}.csv') PARTITION BY p
                 SETTINGS s3_truncate_on_insert = 1 SELECT unnest(['', 'a', 'b', 'c*']) AS p"""
    assert "'c*' cannot be part" in tarn.refusal(insert)
    assert files.listing() == ["x_b.csv"]


def test_clickhouses_own_example(tarn, files):
    tarn.sql(f"""INSERT INTO FUNCTION s3('{files.url}/{{_partition_id}}.parquet')
                 PARTITION BY rand() % 3 SELECT number FROM numbers(300)
                 SETTINGS output_format_parquet_compression_method = 'snappy'""")
    assert files.listing() == ["0.parquet", "1.parquet", "2.parquet"]
    footer = pq.read_metadata(io.BytesIO(files.get("0.parquet")))
    assert footer.row_group(0).column(0).compression == "SNAPPY"
    assert tarn.value(f"SELECT sum(number) FROM s3('{files.url}/*')") == sum(range(300))
    assert tarn.tuples("FROM numbers(5, 2)") == [(5,), (6,)]
