"""Metadata tables, beside Spark's, and `table_changes`, beside a model."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.rows import quote_text, sorted_rows

METADATA_TABLES = [
    *("snapshots", "history", "refs", "metadata_log_entries", "partitions", "position_deletes"),
    *("manifests", "entries", "files", "data_files", "delete_files"),
    *("all_manifests", "all_entries", "all_files", "all_data_files", "all_delete_files"),
]


def modes(mode):
    return ", ".join(f"'write.{kind}.mode' = '{mode}'" for kind in ("delete", "update", "merge"))


def shape(arrow_type):
    """A type, less what depends on how an engine hands it over."""
    if pa.types.is_struct(arrow_type):
        return [(field.name, shape(field.type)) for field in arrow_type]
    if pa.types.is_map(arrow_type):
        return {"key": shape(arrow_type.key_type), "value": shape(arrow_type.item_type)}
    if pa.types.is_list(arrow_type):
        return {"element": shape(arrow_type.value_type)}
    return str(arrow_type)


def plain(value, arrow_type):
    """Maps have no order, and an empty one tells no more than NULL."""
    if value is None:
        return None
    if pa.types.is_struct(arrow_type):
        return [plain(value[field.name], field.type) for field in arrow_type]
    if pa.types.is_map(arrow_type):
        return sorted(value) or None
    if pa.types.is_list(arrow_type):
        return [plain(item, arrow_type.value_type) for item in value]
    return value


def contents(table):
    row_type = pa.struct(table.schema)
    return shape(row_type), sorted_rows(plain(row, row_type) for row in table.to_pylist())


@pytest.mark.parametrize(
    ("version", "partitioning"), [(1, "PARTITIONED BY (k)"), (2, ""), (3, "PARTITIONED BY (k)")]
)
def test_every_metadata_table_equals_sparks(tarn, spark, lake, tmp_path, version, partitioning):
    insert = """INSERT INTO default.t VALUES
        ({0}1, 'a', TIMESTAMP '1969-12-31 23:00:00', 1.5, named_struct('x', 1), array(1)),
        ({0}2, 'a', TIMESTAMP '1969-12-31 23:30:00', NULL, named_struct('x', 2), array(2)),
        ({0}3, NULL, TIMESTAMP '2024-02-29 10:00:00', 2.5, NULL, NULL)"""
    mode = "copy-on-write" if version == 1 else "merge-on-read"
    tarn.sql(
        f"""CREATE TABLE t (id INT, k STRING, ts TIMESTAMP, d DECIMAL(9, 2), s STRUCT<x: INT>,
              l ARRAY<INT>) USING ICEBERG {partitioning}
            TBLPROPERTIES ('format-version' = '{version}', {modes(mode)});
            {insert.format(1)}; ALTER TABLE t CREATE TAG first RETAIN 3 DAYS;
            {insert.format(2)}; DELETE FROM t WHERE id = 21; CALL system.rollback_to_snapshot('t',
              (SELECT snapshot_id FROM t.refs WHERE name = 'first'));
            ALTER TABLE t CREATE BRANCH side WITH SNAPSHOT RETENTION 2 SNAPSHOTS 5 DAYS;
            UPDATE t SET d = 0 WHERE id = 11"""
    )
    if partitioning:
        for change in ("ADD PARTITION FIELD month(ts)", "ADD PARTITION FIELD truncate(10, d)"):
            tarn.sql(f"ALTER TABLE t {change}")
    for statement in (insert.format(3), "DELETE FROM default.t WHERE id IN (13, 31)"):
        spark.sql(lake, statement)
    if partitioning:
        tarn.sql(f"ALTER TABLE t DROP PARTITION FIELD k; {insert.format(4)}")

    sources = [f"default.t.{name}" for name in METADATA_TABLES]
    sources += [f"default.t.{name} VERSION AS OF 'first'" for name in ("files", "partitions")]
    files = [tmp_path / f"{i}.parquet" for i in range(len(sources))]
    copies = (f"COPY (FROM {s}) TO {quote_text(f)}" for s, f in zip(sources, files, strict=True))
    tarn.sql(";".join(copies))
    for source, file in zip(sources, files, strict=True):
        ours = contents(pq.ParquetFile(file).read())
        sparks = contents(spark.session(lake).sql(f"SELECT * FROM {source}").toArrow())
        assert ours == sparks, source
        assert ours[1] or (version == 1 and "delete" in source), source


def test_a_table_with_no_snapshot_has_empty_metadata_tables(tarn):
    counts = (f"SELECT '{name}' AS name, count(*) AS n FROM t.{name}" for name in METADATA_TABLES)
    rows = tarn.sql("CREATE TABLE t (a INT);" + " UNION ALL ".join(counts))
    expected = dict.fromkeys(METADATA_TABLES, 0) | {"metadata_log_entries": 1}
    assert {row["name"]: row["n"] for row in rows} == expected


def changes(tarn, *bounds):
    arguments = ", ".join("NULL" if bound is None else str(bound) for bound in bounds)
    return tarn.sql(f"FROM table_changes('default.t', {arguments})")


def multiset(rows):
    return Counter(json.dumps([row[column] for column in ("k", "v", "n")]) for row in rows)


@pytest.mark.parametrize(
    ("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")]
)
def test_changes_are_the_differences_between_snapshots(tarn, lake, version, mode):
    chance = random.Random(version)
    statements = [
        # Equal rows, so that only counting tells what a rewritten file lost.
        "INSERT INTO t SELECT i % 6, i % {0}, {{'l': [i % 2, NULL]}} FROM range(24) r(i)",
        "DELETE FROM t WHERE k = {0} AND v <> 1",
        "UPDATE t SET v = v + 1 WHERE k < {0}",
        "UPDATE t SET n = NULL, v = 0 WHERE k = {0}",
        "INSERT OVERWRITE t FROM t WHERE k <> {0}",
    ]
    script = [statements[0], *chance.choices(statements, k=14)]
    tarn.sql(
        f"""CREATE TABLE t (k INT, v INT, n STRUCT<l: ARRAY<INT>>) PARTITIONED BY (bucket(2, k))
            TBLPROPERTIES ('format-version' = '{version}', {modes(mode)});"""
        + ";".join(statement.format(chance.randint(1, 5)) for statement in script)
    )
    ids = [snapshot["snapshot-id"] for snapshot in lake.snapshots("default.t")]
    states = [Counter(), *(multiset(tarn.sql(f"FROM t VERSION AS OF {id_}")) for id_ in ids)]
    everything = changes(tarn, None)
    for ordinal, id_ in enumerate(ids):
        rows = [row for row in everything if row["_commit_snapshot_id"] == id_]
        assert all(row["_change_ordinal"] == ordinal for row in rows)
        before, after = states[ordinal : ordinal + 2]
        assert multiset(r for r in rows if r["_change_type"] == "INSERT") == after - before
        assert multiset(r for r in rows if r["_change_type"] == "DELETE") == before - after
    middle = [row for row in everything if row["_commit_snapshot_id"] in ids[3:6]]
    assert multiset(changes(tarn, ids[2], ids[5])) == multiset(middle)
    assert changes(tarn, ids[-1]) == []


def test_a_rewrite_larger_than_memory_allows_at_once_gives_only_its_changes(tarn, lake):
    tarn.sql("CREATE TABLE t AS FROM range(600000) r(k); UPDATE t SET k = -k WHERE k % 1000 = 1")
    first = lake.snapshots("default.t")[0]["snapshot-id"]
    query = f"""SELECT _change_type, count(*), sum(k) FROM table_changes('t', {first})
                GROUP BY ALL ORDER BY ALL"""
    result = tarn.run("--memory", "128MB", "sql", "--format", "csv", "-c", query)
    total = sum(range(1, 600000, 1000))
    assert result.stdout.splitlines()[1:] == [f"DELETE,600,{total}", f"INSERT,600,{-total}"]


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_changes_pass_over_sparks_compaction_and_notice_expiry(tarn, spark, lake, file_format):
    for statement in (
        f"""CREATE TABLE default.t (k INT) USING ICEBERG
            TBLPROPERTIES ('write.format.default' = '{file_format}', {modes("merge-on-read")})""",
        "INSERT INTO default.t SELECT /*+ COALESCE(1) */ id FROM range(4)",
        "DELETE FROM default.t WHERE k = 2",
        "CALL system.rewrite_data_files('default.t', options => map('rewrite-all', 'true'))",
        "INSERT INTO default.t VALUES (9)",
    ):
        spark.sql(lake, statement)
    ids = [snapshot["snapshot-id"] for snapshot in lake.snapshots("default.t")]
    found = [tuple(row.values()) for row in changes(tarn, ids[0])]
    assert found == [(2, "DELETE", 0, ids[1]), (9, "INSERT", 1, ids[3])]

    def refusal(bounds):
        return tarn.run("sql", "-c", f"FROM table_changes('t', {bounds})", status=1).stderr

    assert "no ancestor" in refusal(f"{ids[3]}, {ids[1]}")
    spark.sql(lake, f"CALL system.expire_snapshots('default.t', snapshot_ids => array({ids[0]}))")
    assert "may have expired" in refusal(ids[0])
    assert "has expired" in refusal("NULL")


def test_changes_include_equality_deletes(corpus, tarn):
    folder = corpus / "iceberg" / "v2_position_and_equality_deletes" / "table"
    rows = tarn.sql(
        f"""CREATE TABLE t ENGINE = IcebergLocal({quote_text(folder)});
            CREATE TEMP VIEW c AS FROM table_changes('t', NULL);
            CREATE TEMP VIEW net AS
              SELECT COLUMNS('^[^_]') FROM c WHERE _change_type = 'INSERT' EXCEPT ALL
              SELECT COLUMNS('^[^_]') FROM c WHERE _change_type = 'DELETE';
            SELECT (SELECT count(*) FROM (FROM net EXCEPT ALL FROM t)) AS extra,
                   (SELECT count(*) FROM (FROM t EXCEPT ALL FROM net)) AS missing,
                   (SELECT count(*) > 0 FROM c WHERE _change_type = 'DELETE') AS deleted"""
    )
    assert rows == [{"extra": 0, "missing": 0, "deleted": True}]
