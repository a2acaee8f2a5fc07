"""INSERT, UPDATE, DELETE, MERGE and overwrites: the rows that result, and the files."""

import signal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness.lake import local_path
from harness.rows import sorted_rows

MODES = [(version, mode) for version in (2, 3) for mode in ("copy-on-write", "merge-on-read")]
DYNAMIC = "SET spark.sql.sources.partitionOverwriteMode = dynamic"


def properties(version=2, mode="copy-on-write", more=None):
    pairs = {"format-version": version} | (more or {})
    pairs |= {f"write.{verb}.mode": mode for verb in ("delete", "update", "merge")}
    return "TBLPROPERTIES (" + ", ".join(f"'{k}' = '{v}'" for k, v in pairs.items()) + ")"


def run(tarn, *statements):
    return tarn.run("sql", "-c", ";\n".join(statements))


def failure(tarn, statement):
    return tarn.run("sql", "-c", statement, status=1).stderr


def rows(tarn, query):
    return [tuple(row.values()) for row in tarn.sql(query)]


def data_files(tarn):
    listed = rows(tarn, "SELECT file_path FROM t.data_files")
    return [Path(local_path(path)) for (path,) in listed]


def stored_files(lake, table="default.t"):
    return set(Path(local_path(lake.metadata(table)["location"]), "data").glob("*"))


def operations(lake, table="default.t"):
    return [snapshot["summary"]["operation"] for snapshot in lake.snapshots(table)]


def totals(lake, *names):
    summary = lake.snapshots("default.t")[-1]["summary"]
    return tuple(int(summary[f"total-{name}"]) for name in names)


# Both Tarn and Spark take these.
SCRIPT = [
    "CREATE TABLE {t} (id BIGINT, k INT, v STRING) USING ICEBERG PARTITIONED BY (k) {properties}",
    "INSERT INTO {t} VALUES " + ", ".join(f"({i}, {i % 4}, 'v{i}')" for i in range(24)),
    "UPDATE {t} SET v = 'updated' WHERE id % 5 = 0",
    "DELETE FROM {t} WHERE id IN (1, 6, 15)",
    "UPDATE {t} SET k = NULL WHERE id IN (2, 5, 9)",
    """MERGE INTO {t} t USING (SELECT * FROM (VALUES (3, 'x'), (4, NULL), (10, 'y'), (40, 'new'))
                               AS s(id, v)) s ON t.id = s.id
       WHEN MATCHED AND s.v IS NULL THEN DELETE
       WHEN MATCHED THEN UPDATE SET v = s.v
       WHEN NOT MATCHED THEN INSERT (id, k, v) VALUES (s.id, 7, s.v)
       WHEN NOT MATCHED BY SOURCE AND t.id = 23 THEN UPDATE SET v = 'alone'""",
    "DELETE FROM {t} WHERE k = 2",
    "INSERT OVERWRITE {t} PARTITION (k = 1) VALUES (50, 'over')",
]
EXPECTED = sorted_rows(
    [(i, 0, f"v{i}") for i in (8, 12, 16)]
    + [(i, 3, f"v{i}") for i in (7, 11, 19)]
    + [(0, 0, "updated"), (20, 0, "updated"), (3, 3, "x"), (23, 3, "alone")]
    + [(2, None, "v2"), (5, None, "updated"), (9, None, "v9"), (40, 7, "new"), (50, 1, "over")]
)


def script(table, version, mode):
    return [line.format(t=table, properties=properties(version, mode)) for line in SCRIPT]


@pytest.mark.parametrize(("version", "mode"), MODES)
def test_every_engine_reads_what_each_statement_wrote(tarn, lake, readers, version, mode):
    run(tarn, *script("t", version, mode))
    assert (totals(lake, "delete-files") != (0,)) == (mode == "merge-on-read")
    for name, reader in readers.items():
        assert reader.rows(lake, "default.t") == EXPECTED, name
        assert reader.rows(lake, "default.t", ["id"], "k = 3 AND id > 7") == [(11,), (19,), (23,)]


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_lineage_and_operations_equal_those_of_spark(tarn, lake, spark, mode):
    run(tarn, *script("ours", 3, mode))
    for statement in script("default.theirs", 3, mode):
        spark.sql(lake, statement)

    def lineage(table):
        """Engines number partitions in any order, so each row id stands as the row's first `id`."""
        first = lake.snapshots(table)[0]["snapshot-id"]
        owners = dict(spark.sql(lake, f"SELECT _row_id, id FROM {table} VERSION AS OF {first}"))
        now = spark.sql(lake, f"SELECT id, _row_id, _last_updated_sequence_number FROM {table}")
        assert len({row_id for _, row_id, _ in now} - {None}) == len(now)
        return sorted((key, owners.get(row_id), updated) for key, row_id, updated in now)

    assert lineage("default.ours") == lineage("default.theirs")
    assert operations(lake, "default.ours") == operations(lake, "default.theirs")
    query = "SELECT id, _row_id, _last_updated_sequence_number FROM default.ours ORDER BY id"
    assert rows(tarn, query) == [tuple(row) for row in spark.sql(lake, query)]


@pytest.mark.parametrize(("version", "mode"), MODES)
def test_deleting_whole_files_opens_none(tarn, lake, version, mode):
    run(
        tarn,
        f"CREATE TABLE t (id BIGINT, ts TIMESTAMP) PARTITIONED BY (day(ts)) "
        f"{properties(version, mode)}",
        "INSERT INTO t SELECT i, TIMESTAMP '2026-01-01' + to_hours(i) FROM range(96) r(i)",
        "DELETE FROM t WHERE id IN (3, 90)",
    )
    for file in data_files(tarn):
        file.unlink()
    run(tarn, "DELETE FROM t WHERE ts < TIMESTAMP '2026-01-02'")
    assert totals(lake, "data-files") == (3,)
    run(tarn, "DELETE FROM t WHERE id BETWEEN 24 AND 47")
    assert totals(lake, "data-files") == (2,)
    run(tarn, "TRUNCATE TABLE t")
    assert totals(lake, "data-files", "delete-files", "records") == (0, 0, 0)
    assert operations(lake)[2:] == ["delete"] * 3


@pytest.mark.parametrize(
    ("version", "granularity", "delete_files"),
    [(2, "file", 2), (2, "partition", 3), (3, "file", 2)],
)
def test_delete_files_merge_and_go_with_their_rows(tarn, lake, version, granularity, delete_files):
    more = {"write.delete.granularity": granularity}
    run(
        tarn,
        f"CREATE TABLE t (id BIGINT) {properties(version, 'merge-on-read', more)}",
        "INSERT INTO t FROM range(0, 10)",
        "INSERT INTO t FROM range(10, 20)",
        *(f"DELETE FROM t WHERE id % 10 = {digit}" for digit in (1, 2, 3)),
    )
    assert totals(lake, "delete-files", "position-deletes") == (delete_files, 6)
    run(tarn, "DELETE FROM t WHERE id // 10 = 0")
    assert totals(lake, "data-files") == (1,)
    assert tarn.value("SELECT list(id ORDER BY id) FROM t") == [10, *range(14, 20)]


def test_a_vector_takes_over_the_position_deletes_of_an_upgraded_table(tarn, lake, readers):
    more = {"write.delete.granularity": "partition"}
    run(
        tarn,
        f"CREATE TABLE t (id BIGINT) {properties(2, 'merge-on-read', more)}",
        "INSERT INTO t FROM range(0, 3)",
        "INSERT INTO t FROM range(3, 6)",
        "DELETE FROM t WHERE id IN (0, 3)",
        "ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3')",
        "UPDATE t SET id = 9 WHERE id = 1",
    )
    for name in ("tarn", "spark"):
        assert readers[name].rows(lake, "default.t") == [(2,), (4,), (5,), (9,)], name
    assert tarn.value("SELECT count(DISTINCT _row_id) FROM t") == 4


def test_a_statement_that_changes_no_row_adds_no_snapshot(tarn, lake):
    run(
        tarn,
        "CREATE TABLE t (id BIGINT, k INT) PARTITIONED BY (k)",
        "TRUNCATE t",
        "INSERT OVERWRITE t SELECT 1, 1 WHERE false",
        "INSERT INTO t VALUES (1, 1), (3, 1)",
        "INSERT INTO t FROM t WHERE id = 2",
        "UPDATE t SET k = 2 WHERE id = 2",
        "DELETE FROM t WHERE id = 2",
        "MERGE INTO t USING (SELECT 2 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
        "INSERT OVERWRITE t PARTITION (k = 5) SELECT 1 WHERE false",
        DYNAMIC,
        "INSERT OVERWRITE t SELECT 1, 1 WHERE false",
    )
    assert operations(lake) == ["append"]


@pytest.mark.parametrize("version", [2, 3])
def test_overwrites_reach_the_files_of_older_specs(tarn, lake, readers, version):
    def check(*expected):
        for name in ("tarn", "spark"):
            found = readers[name].rows(lake, "default.t", ["id"])
            assert sorted(key for (key,) in found) == list(expected), name

    run(
        tarn,
        f"CREATE TABLE t (id INT, d DATE, k STRING) {properties(version, 'merge-on-read')}",
        """INSERT INTO t VALUES (1, '1969-12-31', 'a'), (2, '1970-01-01', 'a'),
           (3, '1970-01-31', NULL), (4, '1970-02-01', 'b'), (5, NULL, 'b'),
           (6, '1970-02-02', 'c')""",
        "DELETE FROM t WHERE id = 6",
        "ALTER TABLE t ADD PARTITION FIELD day(d)",
        "INSERT INTO t VALUES (7, '1970-01-15', 'b'), (8, '1970-02-15', NULL)",
        "ALTER TABLE t REPLACE PARTITION FIELD day(d) WITH month(d)",
        DYNAMIC,
        "INSERT OVERWRITE t VALUES (10, '1970-01-20', 'a'), (11, NULL, 'c')",
    )
    check(1, 4, 8, 10, 11)
    run(
        tarn,
        "ALTER TABLE t ADD PARTITION FIELD k",
        "INSERT INTO t VALUES (12, '1970-02-03', 'd'), (13, '1970-02-03', 'b')",
        "INSERT OVERWRITE t PARTITION (k = 'b') VALUES (14, '1999-01-01')",
        "INSERT OVERWRITE t PARTITION (k = NULL) VALUES (15, '1999-01-01')",
    )
    check(1, 10, 11, 12, 14, 15)
    if version == 3:
        assert tarn.value("SELECT _row_id FROM t WHERE id = 1") == 0
    run(tarn, "INSERT OVERWRITE t VALUES (16, NULL, NULL)")
    check(16)


def test_a_branch_is_written_with_the_current_schema(tarn):
    run(
        tarn,
        "CREATE TABLE t AS SELECT i AS id FROM range(3) r(i)",
        "ALTER TABLE t CREATE BRANCH b",
        "ALTER TABLE t CREATE TAG g",
        "ALTER TABLE t ADD COLUMN v STRING",
        "UPDATE t.branch_b SET v = 'x' WHERE id = 1",
        "DELETE FROM t.branch_b WHERE id = 0",
        "INSERT INTO t.branch_b VALUES (7, 'y')",
    )
    assert rows(tarn, "FROM t.branch_b ORDER BY id") == [(1, "x"), (2, None), (7, "y")]
    assert rows(tarn, "FROM t ORDER BY id") == [(0, None), (1, None), (2, None)]
    assert "no branch g" in failure(tarn, "DELETE FROM t.branch_g")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("NULL, NULL, NULL, NULL", '"id"'),
        ("1, 'infinity', NULL, NULL", 'an infinite date to the column "d"'),
        ("1, NULL, ['-infinity'], NULL", 'an infinite timestamp to the column "l.element"'),
        ("1, NULL, NULL, '24:00:00'", 'the time 24:00 to the column "tm"'),
    ],
)
def test_a_value_that_cannot_be_held_fails_and_leaves_no_file(tarn, lake, values, message):
    small = properties(more={"write.target-file-size-bytes": 50_000})
    run(tarn, f"CREATE TABLE t (id BIGINT NOT NULL, d DATE, l TIMESTAMP[], tm TIME) {small}")
    source = f"""SELECT i, NULL::DATE, NULL::TIMESTAMP[], NULL::TIME FROM range(200000) r(i)
                 UNION ALL SELECT {values}"""
    assert message in failure(tarn, f"INSERT INTO t {source}")
    assert not stored_files(lake)


def test_an_interrupted_insert_leaves_no_file(tarn, lake):
    small = properties(more={"write.target-file-size-bytes": 200_000})
    run(tarn, f"CREATE TABLE t (id BIGINT) {small}")
    with tarn.start("sql", "-c", "INSERT INTO t FROM range(100000000000)") as running:
        running.wait_until(lambda: stored_files(lake), "a file is written")
        assert running.stop(signal.SIGINT) != 0
    assert not stored_files(lake)
    assert not operations(lake)


@pytest.mark.parametrize(
    ("codec", "stored"),
    [("gzip", "GZIP"), ("Snappy", "SNAPPY"), ("lz4", "LZ4"), ("uncompressed", "UNCOMPRESSED")],
)
def test_compression_follows_the_table(tarn, lake, readers, codec, stored):
    more = {"write.parquet.compression-codec": codec, "write.parquet.compression-level": 9}
    run(tarn, f"CREATE TABLE t {properties(more=more)} AS SELECT 7 AS id")
    (file,) = data_files(tarn)
    assert pq.read_metadata(file).row_group(0).column(0).compression == stored
    for name in ("tarn", "spark"):
        assert readers[name].rows(lake, "default.t") == [(7,)], name


def test_layout_and_metrics_follow_the_table(tarn, lake, spark, tmp_path):
    more = {
        "write.data.path": tmp_path / "elsewhere",
        "write.format.default": "orc",
        "write.parquet.row-group-size-bytes": 100_000,
        "write.metadata.metrics.default": "counts",
        "write.metadata.metrics.column.a": "none",
        "write.metadata.metrics.column.b": "full",
        "write.metadata.metrics.column.s.c": "truncate(3)",
    }
    run(
        tarn,
        f"CREATE TABLE t (id BIGINT, a STRING, b STRING, d STRING, s STRUCT<c: STRING>) "
        f"{properties(more=more)}",
        "ALTER TABLE t WRITE ORDERED BY id DESC NULLS FIRST",
        "INSERT INTO t SELECT nullif(i, 5), md5(i::TEXT), repeat('b', 40), 'd', {'c': 'abcdef'} "
        "FROM range(30000) r(i)",
    )
    (file,) = data_files(tarn)
    assert (file.parent, file.suffix) == (tmp_path / "elsewhere", ".parquet")
    assert pq.read_metadata(file).num_row_groups > 4
    assert pq.read_table(file)["id"].to_pylist() == [None, *range(29999, 5, -1), 4, 3, 2, 1, 0]
    (entry,) = spark.sql(lake, "SELECT * FROM default.t.files")
    assert entry.sort_order_id == 1
    assert set(entry.value_counts) == {1, 3, 4, 6}
    assert entry.upper_bounds == {1: (29999).to_bytes(8, "little"), 3: b"b" * 40, 6: b"abd"}


@pytest.mark.parametrize(
    "name",
    [
        "write.update.mode",
        "write.update.isolation-level",
        "write.target-file-size-bytes",
        "write.parquet.compression-codec",
        "write.parquet.compression-level",
    ],
)
def test_a_senseless_property_is_named(tarn, name):
    run(tarn, "CREATE TABLE t AS SELECT 1 AS id")
    alter = f"ALTER TABLE t SET TBLPROPERTIES ('{name}' = 'some')"
    assert name in failure(tarn, f"{alter}; UPDATE t SET id = 2")


def test_a_large_file_is_rewritten_alone_and_in_order(tarn):
    insert = "INSERT INTO t SELECT i, md5(i::TEXT) FROM range({}, {}) r(i) ORDER BY i"
    run(
        tarn,
        f"CREATE TABLE t (id BIGINT, v STRING) {properties(3)}",
        insert.format(0, 300_000),
        insert.format(300_000, 600_000),
        "DELETE FROM t WHERE id % 1000 = 0",
    )
    ids = sorted(pq.read_table(file)["id"].to_pylist() for file in data_files(tarn))
    assert ids == [[i for i in range(n, n + 300_000) if i % 1000] for n in (0, 300_000)]
    assert tarn.value("SELECT count(*) FROM t WHERE _row_id <> id") == 0


WIDE_ROWS = """SELECT i AS id, (hash(i) % {partitions})::INT AS k,
                      repeat(md5(i::TEXT), 5) AS v FROM range(2500000) r(i)"""
CHECKSUM = "SELECT count(*), bit_xor(hash(id, k, v)) FROM"


def load_in_256_mb(tarn, source):
    """The rows take 440 MB."""
    with tarn.start("--memory", "256MB", "sql", "-c", f"INSERT INTO t {source}") as running:
        assert running.finish() < 256 << 20
    assert rows(tarn, f"{CHECKSUM} t") == rows(tarn, f"{CHECKSUM} ({source})")


def test_thousands_of_shuffled_partitions_get_a_file_each_within_the_budget(tarn, lake):
    run(tarn, "CREATE TABLE t (id BIGINT, k INT, v STRING) PARTITIONED BY (k)")
    load_in_256_mb(tarn, WIDE_ROWS.format(partitions=5000))
    assert totals(lake, "data-files") == (5000,)
    assert tarn.value("SELECT count(*) FROM t WHERE k = 77") == tarn.value(
        "SELECT record_count FROM t.files WHERE partition.k = 77"
    )


def test_a_sort_larger_than_the_budget_gives_files_that_do_not_overlap(tarn):
    run(tarn, "CREATE TABLE t (id BIGINT, k INT, v STRING)", "ALTER TABLE t WRITE ORDERED BY k, id")
    load_in_256_mb(tarn, WIDE_ROWS.format(partitions=1000))
    tables = (pq.read_table(file, columns=["k", "id"]).to_pydict() for file in data_files(tarn))
    keys = [
        key for file in sorted(list(zip(*t.values(), strict=True)) for t in tables) for key in file
    ]
    assert keys == sorted(keys)


def test_partitions_that_come_one_after_another_get_a_file_each(tarn, lake):
    run(tarn, "CREATE TABLE t (id BIGINT, k INT, v STRING) PARTITIONED BY (truncate(125000, id))")
    load_in_256_mb(tarn, WIDE_ROWS.format(partitions=1000))
    assert totals(lake, "data-files") == (20,)


def test_statements_work_in_a_bucket(tarn, lake, bucket, readers):
    create, *rest = script("t", 3, "merge-on-read")
    run(tarn, f"{create} LOCATION '{bucket}/t'", *rest)
    assert readers["spark"].rows(lake, "default.t") == EXPECTED


def test_nested_rows_survive_spilling_and_rewriting(tarn, lake, spark):
    source = """SELECT i AS id, CASE WHEN i % 3 > 0 THEN {'k': i % 50, 'l': [i, NULL]} END AS s,
                       CASE WHEN i % 5 > 0 THEN MAP {md5(i::TEXT): [i / 2]} END AS m
                FROM range(200000) r(i)"""
    create = """CREATE TABLE t (id BIGINT, s STRUCT<k: BIGINT NOT NULL, l: ARRAY<BIGINT>>,
                m MAP<STRING, ARRAY<DOUBLE>>) PARTITIONED BY (bucket(20, s.k))"""
    statements = f"{create}; INSERT INTO t {source}; DELETE FROM t WHERE id % 7 = 0"
    tarn.run("--memory", "128MB", "sql", "-c", statements)
    checksum = "SELECT count(*), bit_xor(hash(id, s, m)) FROM"
    assert rows(tarn, f"{checksum} t") == rows(tarn, f"{checksum} ({source}) WHERE id % 7 > 0")
    found = sorted_rows(spark.sql(lake, "SELECT id, s FROM default.t WHERE id <= 3"))
    assert found == [(1, (1, (1, None))), (2, (2, (2, None))), (3, None)]


def test_a_transaction_gives_out_row_ids_only_when_it_commits(tarn):
    run(
        tarn,
        f"CREATE TABLE t (id BIGINT, v BIGINT) {properties(3)}",
        "INSERT INTO t VALUES (0, 7), (1, 7)",
        "BEGIN",
        "INSERT INTO t VALUES (2, 7), (3, 7)",
        "UPDATE t SET v = 8 WHERE id IN (1, 3)",
        "UPDATE t SET v = _row_id WHERE id IN (1, 3)",
        "COMMIT",
    )
    assert rows(tarn, "FROM t ORDER BY id") == [(0, 7), (1, 1), (2, 7), (3, None)]
    query = "SELECT _row_id, _last_updated_sequence_number FROM t WHERE id < 2 ORDER BY id"
    assert rows(tarn, query) == [(0, 1), (1, 4)]
    assert tarn.value("SELECT count(DISTINCT _row_id) FROM t") == 4
