"""Named collections, `iceberg()` and linked tables. Tarn has no AWS variables here."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from harness.client import Client
from harness.fault_proxy import Fault, FaultProxy
from harness.lake import Lake
from harness.readers import duckdb_connection, pyiceberg_catalog
from harness.tarn import Tarn


def without_aws(runner):
    """An empty variable counts as unset. Every URL in this file names its host."""
    names = ("ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION")
    runner.environment |= {f"AWS_{name}": "" for name in names}
    return runner


class Store:
    """A bucket, and the ways to write its keys in SQL."""

    def __init__(self, access, bucket):
        self.access = access
        self.bucket = bucket
        self.url = f"{access.endpoint}/{bucket.removeprefix('s3://')}"
        self.keys = f"'{access.access_key}', '{access.secret_key}'"
        self.named_keys = (
            f"access_key_id = '{access.access_key}', secret_access_key = '{access.secret_key}'"
        )
        self.engine = f"ENGINE = IcebergS3('{self.url}/t/', {self.keys})"
        self.collection = f"CREATE NAMED COLLECTION prod AS url = '{self.url}/', {self.named_keys}"


@pytest.fixture
def store(minio, tarn):
    without_aws(tarn)
    return Store(minio.access, minio.create_bucket())


@pytest.fixture
def filled(tarn, store):
    """`store`, with the collection `prod` and the linked table `t` of the ids 1 to 3."""
    tarn.sql(f"""{store.collection}; CREATE TABLE t (id Int64) {store.engine};
                 INSERT INTO t VALUES (1); INSERT INTO t VALUES (2), (3)""")
    return store


def error(tarn, statement):
    return tarn.run("sql", "-c", statement, status=1).stderr


def test_every_form_of_arguments(tarn, filled):
    url = f"'{filled.url}/t'"
    calls = [
        f"iceberg({url}, {filled.keys})",
        f"icebergS3({url}, {filled.keys}, 'Parquet')",
        f"iceberg({url}, {filled.keys}, '', Parquet)",
        f"iceberg({url}, {filled.named_keys})",
        f"iceberg({url}, prod)",
        f"iceberg('{filled.bucket}/t/', prod)",
        f"iceberg('{filled.bucket.replace('s3:', 's3a:')}/t/', 'prod')",
        "iceberg(prod, filename = 't')",
        f"iceberg(prod, url = {url}, format = 'Parquet')",
        "iceberg(prod, filename = 't/metadata/v3.metadata.json')",
    ]
    rows = tarn.sql(";".join(f"SELECT sum(id) AS n FROM {call}" for call in calls))
    assert rows == [{"n": 6}] * len(calls)


def test_no_name_or_text_shows_the_keys_of_a_call(tarn, lake, filled):
    """The harness fails any run that prints the secret."""
    url = f"'{filled.url}/t'"
    quoted = filled.keys.replace("'", '"')
    for call in (
        f"iceberg({url}, {filled.keys})",
        f'"Iceberg"({url}, {quoted})',
        f"icebergS3({url}, {filled.named_keys})",
        f"iceberg({url}, {filled.named_keys.replace('=', ':=')})",
    ):
        total = f"(SELECT sum(id) FROM {call})"
        rows = tarn.sql(f"""
            SELECT {total}; FROM (SELECT {total}); WITH w AS (SELECT {total}) FROM w;
            CREATE OR REPLACE TABLE made AS SELECT {total}; FROM made;
            CREATE TEMP VIEW v AS SELECT {total}; FROM v;
            CREATE TEMP MACRO m() AS TABLE SELECT {total}; FROM m();
            PREPARE p AS SELECT {total}; EXECUTE p""")
        assert [list(row.values()) for row in rows] == [[6]] * 7
        assert filled.access.secret_key not in str(lake.metadata("default.made"))
        shown = tarn.sql(f"""
            CREATE TEMP VIEW v AS FROM {call}; SELECT sql FROM duckdb_views() WHERE view_name = 'v';
            DESCRIBE SELECT {total}; EXPLAIN SELECT {total}; SUMMARIZE SELECT {total};
            PIVOT (SELECT 1 AS k, {total}) ON k; INSERT INTO made SELECT {total} RETURNING *""")
        assert filled.access.access_key not in str(shown).replace(filled.url, "")
        assert "nope" in error(tarn, f"SELECT nope FROM {call}")


def test_settings_choose_a_version(tarn, filled):
    first = tarn.sql(
        "SELECT snapshot_id, epoch_ms(committed_at) AS ms FROM default.t.snapshots ORDER BY ms"
    )[0]
    for source in ("t", "iceberg(prod, filename = 't')"):
        settings = [
            f"iceberg_snapshot_id = {first['snapshot_id']}",
            f"iceberg_timestamp_ms = {first['ms']}",
            "iceberg_metadata_file_path = 'metadata/v2.metadata.json'",
            "use_iceberg_metadata_files_cache = 0",
        ]
        script = ";".join(f"SELECT sum(id) AS n FROM {source} SETTINGS {s}" for s in settings)
        assert [row["n"] for row in tarn.sql(script)] == [1, 1, 1, 6]
    past = f"SETTINGS iceberg_snapshot_id = {first['snapshot_id']}"
    tarn.sql(f"CREATE TABLE u AS FROM t {past}; INSERT INTO u FROM t {past}")
    tarn.sql(f"INSERT INTO t FROM t {past}")
    assert tarn.value("SELECT [(SELECT sum(id) FROM u), sum(id)] FROM t") == [2, 7]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("FROM iceberg(absent, filename = 't')", "neither a URL nor a named collection"),
        ("FROM iceberg('{url}/t', absent)", "there are: prod"),
        ("FROM iceberg(prod, filename = 'none')", "there is no Iceberg table at s3://"),
        ("FROM iceberg(prod, filename = 't', format = 'CSV')", "Parquet, ORC or Avro"),
        ("FROM iceberg('{url}/t', 'wrong', 'wrong-secret')", "the keys in the statement"),
        ("FROM iceberg('{url}/t', access_key_id = 'x')", "give both"),
        ("FROM iceberg(prod, filename = 't', session_token = 'stale')", "InvalidToken"),
        ("FROM iceberg('{url}/t', NOSIGN)", "unsigned requests"),
        ("CREATE TABLE u ENGINE = IcebergS3(prod, filename = 'none')", "give columns"),
        ("CREATE TABLE u ENGINE = IcebergS3(prod, headers = 'x')", "takes no argument headers"),
        ("CREATE TABLE u ENGINE = IcebergS3('bucket/t')", "needs a URL"),
        ("CREATE TABLE u (id String) {engine}", "its column 1 is id long, not id string"),
        ("CREATE TABLE u (id Int64) {engine} PARTITION BY id", "partitioned otherwise"),
        ("CREATE TABLE u {engine} AS SELECT 1 AS id", "holds a table already"),
        ("CREATE TABLE T (id INT)", "the linked table default.t exists already"),
        ("DROP TABLE t PURGE", "drop it without PURGE"),
        ("ALTER TABLE t SET LOCATION '{url}/u'", "its location cannot change"),
        ("CREATE NAMED COLLECTION prod AS url = 'x'", "exists already"),
        ("ALTER NAMED COLLECTION prod DELETE region", "has no key region"),
    ],
)
def test_mistakes_are_named(tarn, filled, statement, message):
    assert message in error(tarn, statement.format(url=filled.url, engine=filled.engine))


def test_no_secret_is_shown_or_stored(tarn, lake, filled):
    """The harness fails any run that prints the secret key."""
    call = f"iceberg('{filled.url}/t', {filled.keys})"
    for statement in [
        f"SELECT absent FROM {call}",
        f"FROM {call} WHERE",
        f"FROM iceberg('{filled.url}/none', {filled.keys}, 'Parquet', 'extra')",
        f"FROM iceberg('{filled.url}/t', {filled.keys}, absent = 1)",
        f"FROM iceberg('{filled.url}/t', {filled.named_keys}) JOIN absent USING (id)",
        f"CREATE TABLE u (x Int8) {filled.engine}",
        f"CREATE TABLE u (x Nonsense) {filled.engine}",
        filled.collection,
        filled.collection + " nonsense",
    ]:
        error(tarn, statement)
    for query in (f"FROM {call}", f"WITH unused AS (FROM {call}) SELECT 1"):
        assert "CREATE NAMED COLLECTION" in error(tarn, f"CREATE VIEW v AS {query}")
    tarn.sql(f"EXPLAIN FROM {call}; EXPLAIN ANALYZE FROM {call}; DESCRIBE FORMATTED t")
    assert "secret_access_key = '[HIDDEN]'" in tarn.value("SHOW CREATE TABLE t")
    keys = ["access_key_id", "secret_access_key", "url"]
    assert tarn.sql("SHOW NAMED COLLECTIONS; FROM system.named_collections") == [
        {"name": "prod", "keys": keys},
        {"name": "prod", "collection": dict.fromkeys(keys, "[HIDDEN]")},
    ]
    view = "CREATE VIEW v AS FROM iceberg(prod, filename = 't')"
    assert tarn.value(f"{view}; SELECT sum(id) FROM v") == 6
    for file in lake.folder.glob("catalog.db*"):
        assert filled.access.secret_key.encode() not in file.read_bytes()


def test_credentials_go_only_where_they_belong(tarn, minio, filled):
    with FaultProxy(minio.access) as other:
        url = Store(other.access, filled.bucket).url + "/t"
        for call in (f"iceberg('{url}', prod)", f"iceberg(prod, url = '{url}')"):
            assert "another host" in error(tarn, f"FROM {call}")
        assert other.requests == []

        tarn.environment |= minio.access.environment()
        assert "unsigned requests" in error(tarn, f"FROM iceberg('{url}')")
        for arguments in (
            f"'{url}', use_environment_credentials = true",
            f"'{filled.url}/t'",
            f"'{filled.bucket}/t'",
        ):
            assert tarn.value(f"SELECT sum(id) FROM iceberg({arguments})") == 6


def test_a_link_follows_its_collection(tarn, lake, filled):
    tarn.sql("CREATE TABLE u ENGINE = IcebergS3(prod, filename = 't')")
    assert "default.u uses the named collection" in error(tarn, "DROP NAMED COLLECTION prod")
    tarn.sql("ALTER NAMED COLLECTION prod SET secret_access_key = 'old'")
    assert "rejected the credentials" in error(tarn, "FROM u")

    (lake.folder / "secret.key").unlink()
    assert "secret.key" in error(tarn, "FROM u")
    tarn.sql(f"ALTER NAMED COLLECTION prod SET url = '{filled.url}', {filled.named_keys}")
    again = tarn.value("ALTER TABLE u RENAME TO w; SHOW CREATE TABLE w")
    assert tarn.value(f"DROP TABLE w; {again}; SELECT sum(id) FROM w") == 6
    assert tarn.sql("DROP TABLE w; DROP NAMED COLLECTION prod; SHOW NAMED COLLECTIONS") == []


def test_a_linked_table_takes_every_change(tarn, filled):
    tarn.sql("""
        ALTER TABLE t CREATE TAG three; ALTER TABLE t ADD COLUMN s STRING;
        ALTER TABLE t ADD PARTITION FIELD bucket(2, id);
        ALTER TABLE t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        DELETE FROM t WHERE id = 2; UPDATE t SET s = 'one' WHERE id = 1;
        MERGE INTO t USING (SELECT 4 AS id) n ON n.id = t.id
          WHEN NOT MATCHED THEN INSERT VALUES (4, 'four')""")
    assert tarn.value("SELECT list([id::TEXT, s] ORDER BY id) FROM t") == [
        ["1", "one"],
        ["3", None],
        ["4", "four"],
    ]
    assert tarn.value("SELECT sum(id) FROM t VERSION AS OF 'three'") == 6
    assert tarn.value("SELECT count(*) FROM default.t.delete_files") == 1
    assert tarn.value("SELECT count(*) FROM table_changes('t', 'three')") == 4
    assert tarn.value("SELECT count(*) FROM system.iceberg_history WHERE table = 't'") == 5
    tarn.sql("CALL system.set_current_snapshot('t', ref => 'three')")
    tarn.sql(
        "CREATE TABLE copy ENGINE = IcebergS3(prod, filename = 'copy') AS FROM t; DROP TABLE copy"
    )
    assert tarn.value("SELECT sum(id) FROM iceberg(prod, filename = 'copy')") == 6


def test_a_session_is_never_stale_and_a_transaction_never_moves(tarn, minio, filled):
    both = "SELECT [(SELECT sum(id) FROM t), sum(id)] FROM iceberg(prod, filename = 't')"
    with Client(tarn) as client:
        assert client.value(f"BEGIN; {both}") == [6, 6]
        tarn.sql("INSERT INTO t VALUES (4)")
        assert client.value(both) == [6, 6]
        assert client.value(f"COMMIT; {both}") == [10, 10]

        # The new table reaches the same version's number as the old.
        minio.access.filesystem().delete_dir(filled.bucket.removeprefix("s3://") + "/t")
        assert "holds no Iceberg table any more" in error(tarn, "FROM t")
        tarn.sql(f"CREATE TABLE u (id Int64) {filled.engine};" + "INSERT INTO u VALUES (9);" * 3)
        assert client.value(both) == [27, 27]


def test_writers_with_lakes_of_their_own_lose_nothing(tarn, tmp_path, store):
    def write(writer):
        own = without_aws(Tarn(Lake(tmp_path / f"lake{writer}")))
        own.sql(f"CREATE TABLE t (id Int64, n Int64) {store.engine}")
        own.sql(";".join(f"INSERT INTO t VALUES ({writer * 3 + i}, 0)" for i in range(3)))
        own.sql("UPDATE t SET n = n + 1 WHERE id = (SELECT min(id) FROM t)")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    table = f"iceberg('{store.url}/t', {store.keys})"
    assert tarn.sql(f"SELECT list(id ORDER BY id) AS ids, sum(n) AS n FROM {table}") == [
        {"ids": list(range(12)), "n": 4}
    ]


def test_a_lost_reply_neither_loses_nor_doubles_a_commit(tarn, minio, filled):
    with FaultProxy(minio.access) as proxy:
        tarn.sql(f"CREATE TABLE shaky {Store(proxy.access, filled.bucket).engine}")
        proxy.faults, proxy.rate = [Fault.LOST_REPLY], 0.25
        tarn.sql(";".join(f"INSERT INTO shaky VALUES ({i})" for i in range(4, 16)))
        assert proxy.injected[Fault.LOST_REPLY] > 10
    assert tarn.value("SELECT list(id ORDER BY id) FROM t") == list(range(1, 16))


def test_a_copy_and_a_catalogs_table_are_read_but_not_written(tarn, tmp_path):
    elsewhere = Lake(tmp_path / "elsewhere")
    catalog = pyiceberg_catalog(elsewhere)
    catalog.create_namespace("app")
    rows = pa.table({"id": [1, 2]})
    catalog.create_table("app.t", rows.schema, location=f"file://{tmp_path}/owned").append(rows)
    tarn.sql(f"""CREATE TABLE owned ENGINE = IcebergLocal('{tmp_path}/owned');
                 CREATE TABLE first ENGINE = IcebergLocal('{tmp_path}/first') AS FROM owned""")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    tarn.sql(f"CREATE TABLE moved ENGINE = Iceberg('{tmp_path}/moved')")
    assert tarn.value(f"SELECT sum(id) FROM icebergLocal('{tmp_path}/moved')") == 3
    for name, why in (("owned", "a catalog owns it"), ("moved", "it is a copy")):
        files = sorted(path for path in (tmp_path / name).rglob("*") if path.is_file())
        assert why in error(tarn, f"INSERT INTO {name} VALUES (5)")
        assert sorted(path for path in (tmp_path / name).rglob("*") if path.is_file()) == files
        assert tarn.value(f"SELECT sum(id) FROM {name}") == 3


def test_clickhouse_and_duckdb_take_turns_with_tarn(tarn, filled):
    import chdb.session  # noqa: PLC0415 (slow to import)

    with duckdb_connection(Lake(tarn.lake.folder, filled.access)) as duck:
        assert duck.sql(f"SELECT sum(id) FROM iceberg_scan('{filled.bucket}/t')").fetchone() == (6,)
    with contextlib.closing(chdb.session.Session()) as clickhouse:
        clickhouse.query("SET allow_insert_into_iceberg = 1")
        clickhouse.query(f"CREATE TABLE t {filled.engine}; INSERT INTO t VALUES (4)")
        assert tarn.value("INSERT INTO t VALUES (5); SELECT sum(id) FROM t") == 15
        assert clickhouse.query("SELECT sum(id) FROM t", "CSV").data() == "15\n"

        theirs = f"IcebergS3('{filled.url}/theirs/', {filled.keys})"
        clickhouse.query(f"CREATE TABLE u (id Int64, s String) ENGINE = {theirs}")
        clickhouse.query("INSERT INTO u VALUES (1, 'a'), (2, 'b')")
        tarn.sql(f"CREATE TABLE u (id Int64, s String) ENGINE = {theirs}")
        assert tarn.value("SELECT list(s ORDER BY id) FROM u") == ["a", "b"]
        # Its paths name no bucket.
        tarn.sql("""INSERT INTO u VALUES (3, 'c'), (4, 'd'); UPDATE u SET s = 'B' WHERE id = 2;
                    ALTER TABLE u SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
                    DELETE FROM u WHERE id = 3""")
        assert tarn.value("SELECT list(s ORDER BY id) FROM u") == ["a", "B", "d"]
        assert clickhouse.query("SELECT s FROM u ORDER BY id", "TSV").data() == "a\nB\nd\n"
        history = """SELECT snapshot_id, parent_id, operation, summary['operation'] AS o
                     FROM system.iceberg_history WHERE table = 't' ORDER BY 1"""
        lines = clickhouse.query(history, "TSV").data().splitlines()
        assert lines == ["\t".join(map(str, row.values())) for row in tarn.sql(history)]


def test_spark_takes_turns_with_tarn_on_a_hadoop_table(tarn, lake, tmp_path, spark):
    session = spark.session(lake)
    for key, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "hadoop",
        ".warehouse": str(tmp_path / "hadoop"),
        ".cache-enabled": "false",
    }.items():
        session.conf.set(f"spark.sql.catalog.folders{key}", value)
    spark.sql(lake, "CREATE TABLE folders.db.theirs USING iceberg AS SELECT 1L AS id")
    tarn.sql(f"""
        CREATE TABLE theirs ENGINE = IcebergLocal('{tmp_path}/hadoop/db/theirs');
        CREATE TABLE ours ENGINE = IcebergLocal('{tmp_path}/hadoop/db/ours') AS FROM theirs""")
    for name in ("theirs", "ours"):
        tarn.sql(f"INSERT INTO {name} VALUES (2), (3)")
        spark.sql(lake, f"DELETE FROM folders.db.{name} WHERE id = 2")
        tarn.sql(f"UPDATE {name} SET id = id * 10")
        assert sorted(row.id for row in spark.sql(lake, f"FROM folders.db.{name}")) == [10, 30]
