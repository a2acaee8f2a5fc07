"""Mirrors of format v3: deletion vectors, row lineage and upgrades, as Spark sees them."""

import pytest

from harness.workload import FILTERS, Workload

LINEAGE = "SELECT id, _row_id, _last_updated_sequence_number FROM public.t"


@pytest.fixture
def numbered(db, mirror):
    mirror.options["maintenance"] = "off"  # It would fold the deletes into the data files.
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, rev int)",
        "INSERT INTO t SELECT i, 0 FROM generate_series(1, 8) i",
    )


def lineage(spark, tarn):
    """Each key's row id and sequence number, on which Spark and Tarn must agree."""
    rows = {key: (row_id, sequence) for key, row_id, sequence in spark.sql(tarn.lake, LINEAGE)}
    assert {key: tuple(rest) for key, *rest in (r.values() for r in tarn.sql(LINEAGE))} == rows
    assert len({row_id for row_id, _ in rows.values()} - {None}) == len(rows)
    return rows


def delete_files(spark, lake):
    query = "SELECT file_format, record_count FROM public.t.delete_files"
    return sorted(map(tuple, spark.sql(lake, query)))


def apply(mirror, running, *statements):
    mirror.db.execute(*statements)
    mirror.await_acknowledgement(running)


def test_a_busy_mirror_has_one_vector_for_a_file_and_equals_its_source(db, mirror, spark, readers):
    mirror.options |= {"format_version": "3", "copy_range_size": "64kB", "maintenance": "off"}
    lake = mirror.lake
    with Workload(db, seed=3) as workload, mirror.stream() as running:
        running.wait_until(
            lambda: max(len(lake.snapshots(t)) for t in lake.tables()) > 6, "commits"
        )
    workload.run(20)
    mirror.once()

    assert mirror.copies() == dict.fromkeys(lake.tables(), 1)
    assert {lake.metadata(table)["format-version"] for table in lake.tables()} == {3}
    for name in ("tarn", "spark", "duckdb", "pyiceberg"):
        mirror.assert_equal(readers[name])
    for table, where in FILTERS.items():
        expected = mirror.source_rows(table, where=where)
        assert readers["spark"].rows(lake, table, where=where) == expected
    query = "SELECT file_format, referenced_data_file FROM {}.delete_files"
    vectors = spark.sql(lake, " UNION ALL ".join(map(query.format, lake.tables())))
    assert {row.file_format for row in vectors} == {"PUFFIN"}
    assert len(set(vectors)) == len(vectors)
    query = "SELECT count(*) - count(DISTINCT _row_id) FROM {}"
    assert set(spark.sql(lake, " UNION ALL ".join(map(query.format, lake.tables())))) == {(0,)}


@pytest.mark.usefixtures("numbered")
def test_an_updated_row_keeps_its_id(db, tarn, mirror, spark):
    mirror.options["format_version"] = "3"
    with mirror.stream() as running:
        first = lineage(spark, tarn)
        apply(mirror, running, "UPDATE t SET rev = 1 WHERE id < 4; INSERT INTO t VALUES (9, 0)")
        second = lineage(spark, tarn)
        assert second == first | {k: (first[k][0], 2) for k in (1, 2, 3)} | {9: (second[9][0], 2)}
        apply(
            mirror,
            running,
            """UPDATE t SET rev = 2 WHERE id IN (1, 9); UPDATE t SET id = 20 WHERE id = 2;
               DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 2)""",
        )
    third = lineage(spark, tarn)
    assert [third[k] for k in (1, 9, 20)] == [(second[k][0], 3) for k in (1, 9, 2)]
    assert third[4][0] not in {row_id for row_id, _ in second.values()}
    assert delete_files(spark, tarn.lake) == [("PUFFIN", 3), ("PUFFIN", 4)]

    for compact in (False, True):
        if compact:
            options = "options => map('rewrite-all', 'true')"
            spark.sql(tarn.lake, f"CALL system.rewrite_data_files(table => 'public.t', {options})")
        db.execute(f"UPDATE t SET rev = rev + 1 WHERE id % 2 = {int(compact)}")
        mirror.once()
        now = lineage(spark, tarn)
        assert {k: v[0] for k, v in now.items()} == {k: v[0] for k, v in third.items()}
    mirror.assert_equal()
    assert mirror.copies() == {"public.t": 1}


@pytest.mark.usefixtures("numbered")
@pytest.mark.parametrize("by", ["option", "spark", "spark_then_insert"])
def test_an_upgraded_table_folds_its_deletes_into_vectors(by, db, tarn, mirror, spark, readers):
    running = mirror.stream()
    apply(mirror, running, "DELETE FROM t WHERE id = 1")
    assert delete_files(spark, tarn.lake) == [("PARQUET", 1)]
    if by == "option":
        running.stop()
        mirror.options["format_version"] = "3"
        running = mirror.stream()
    else:
        spark.sql(tarn.lake, "ALTER TABLE public.t SET TBLPROPERTIES ('format-version' = '3')")
    if by == "spark_then_insert":
        apply(mirror, running, "INSERT INTO t VALUES (9, 0)")
    apply(mirror, running, "DELETE FROM t WHERE id = 2")
    before = lineage(spark, tarn)
    apply(mirror, running, "UPDATE t SET rev = 1 WHERE id = 3")
    running.stop()

    assert lineage(spark, tarn)[3][0] == before[3][0]
    assert delete_files(spark, tarn.lake) == [("PUFFIN", 3)]
    mirror.options["format_version"] = "2"
    db.execute("DELETE FROM t WHERE id = 4")
    mirror.once()
    assert delete_files(spark, tarn.lake) == [("PUFFIN", 4)]
    mirror.assert_equal(readers["spark"])
    assert mirror.copies() == {"public.t": 1}


def test_unchanged_values_truncation_and_a_column_named_as_the_row_id(db, mirror, follow):
    mirror.options |= {"format_version": "3", "metadata_columns": "false"}
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, _row_id text, body text)",
        "ALTER TABLE t ALTER body SET STORAGE EXTERNAL",
        "INSERT INTO t SELECT i, 'a', repeat(md5(i::text), 300) FROM generate_series(1, 5) i",
        "CREATE TABLE u (id int PRIMARY KEY, rev int)",
        "INSERT INTO u VALUES (1, 0), (2, 0)",
    )
    follow(
        "UPDATE t SET _row_id = 'b' WHERE id < 3; DELETE FROM u WHERE id = 1",
        "TRUNCATE u; INSERT INTO u VALUES (2, 1), (3, 1); UPDATE u SET rev = 2 WHERE id = 2",
        "UPDATE t SET id = 9 WHERE id = 1",
    )
    mirror.assert_equal()
    assert set(mirror.copies().values()) == {1}
