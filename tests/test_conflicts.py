"""Two transactions race. The second to commit either fails and leaves no trace, or has the effect
that it would have had alone."""

from contextlib import contextmanager

import pytest

from harness.client import Client

MODES = {
    "v1": (1, "copy-on-write"),
    "rewrite": (2, "copy-on-write"),
    "positions": (2, "merge-on-read"),
    "vectors": (3, "merge-on-read"),
}
# Each partition has one file.
ROWS = [(1, "a", 0), (2, "a", 0), (3, "a", 0), (4, "b", 0), (5, "b", 0)]


@contextmanager
def transaction(tarn, *statements, commits=True):
    """Runs `statements` after BEGIN, then the body, then COMMIT, which works or conflicts."""
    with Client(tarn) as client:
        before = files(tarn.lake)
        client.sql("; ".join(["BEGIN", *statements]))
        own = files(tarn.lake) - before
        yield
        if commits:
            client.sql("COMMIT")
        else:
            current = tarn.lake.metadata_locations()
            error = client.error("COMMIT")
            assert "default.t" in error
            assert "again" in error
            assert tarn.lake.metadata_locations() == current
            assert not own & files(tarn.lake)


def create(tarn, mode, isolation="serializable"):
    version, write_mode = MODES[mode]
    properties = "".join(
        f", 'write.{name}.mode'='{write_mode}', 'write.{name}.isolation-level'='{isolation}'"
        for name in ("delete", "update", "merge")
    )
    tarn.sql(f"""CREATE TABLE t (id INT, p STRING, v INT) USING ICEBERG PARTITIONED BY (p)
                 TBLPROPERTIES ('format-version'='{version}'{properties});
                 INSERT INTO t VALUES {", ".join(map(str, ROWS))}""")


def rows(tarn):
    return [tuple(row.values()) for row in tarn.sql("SELECT id, p, v FROM t ORDER BY id")]


def files(lake):
    return set((lake.folder / "warehouse").rglob("*.*"))


def race(tarn, first, *second, commits=True):
    """Both begin at one snapshot."""
    with transaction(tarn, *second, commits=commits), transaction(tarn, first):
        pass


@pytest.mark.parametrize("mode", MODES)
def test_changes_to_other_partitions_both_commit(tarn, mode):
    create(tarn, mode)
    race(
        tarn,
        "UPDATE t SET v = 1 WHERE p = 'a' AND id = 1",
        "INSERT INTO t VALUES (6, 'b', 0), (7, 'b', 0)",
        "UPDATE t SET v = 2 WHERE p = 'b' AND id IN (4, 6)",
        "DELETE FROM t WHERE p = 'b' AND id IN (5, 7)",
    )
    assert rows(tarn) == [(1, "a", 1), *ROWS[1:3], (4, "b", 2), (6, "b", 2)]
    if mode == "vectors":
        assert tarn.value("SELECT count(DISTINCT _row_id) FROM t") == 5


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("isolation", ["serializable", "snapshot"])
def test_a_new_matching_row_conflicts_only_when_serializable(tarn, mode, isolation):
    create(tarn, mode, isolation)
    done = isolation == "snapshot"
    race(tarn, "INSERT INTO t VALUES (0, 'a', 0)", "UPDATE t SET v = 1 WHERE id < 2", commits=done)
    assert rows(tarn) == [(0, "a", 0), (1, "a", int(done)), *ROWS[1:]]


@pytest.mark.parametrize("mode", MODES)
def test_no_update_is_lost_and_no_deleted_row_returns(tarn, mode):
    create(tarn, mode, "snapshot")
    add = "UPDATE t SET v = v + 1 WHERE id = 1"
    race(tarn, add, add, commits=False)
    race(tarn, "DELETE FROM t WHERE id = 2", "UPDATE t SET v = 9 WHERE id = 2", commits=False)
    merge = """MERGE INTO t USING (SELECT 4 AS id) s ON t.id = s.id
               WHEN MATCHED THEN UPDATE SET v = 9"""
    race(tarn, "DELETE FROM t WHERE p = 'b'", merge, commits=False)
    assert rows(tarn) == [(1, "a", 1), (3, "a", 0)]


@pytest.mark.parametrize("mode", MODES)
def test_two_deletes_from_one_file_both_commit_only_as_position_deletes(tarn, mode):
    create(tarn, mode)
    done = mode == "positions"
    race(tarn, "DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2", commits=done)
    assert rows(tarn) == ROWS[2 if done else 1 :]


def test_appends_never_conflict_and_get_row_ids_of_their_own(tarn):
    create(tarn, "vectors")
    race(tarn, "INSERT INTO t VALUES (6, 'a', 0)", "INSERT INTO t VALUES (7, 'a', 0)")
    ids = tarn.sql("SELECT _row_id FROM t WHERE id > 5 ORDER BY id")
    assert [row["_row_id"] for row in ids] == [5, 6]
    race(tarn, "TRUNCATE t", "INSERT INTO t VALUES (8, 'a', 0)")
    assert rows(tarn) == [(8, "a", 0)]


@pytest.mark.parametrize(("mode", "isolation"), [("v1", "serializable"), ("vectors", "snapshot")])
@pytest.mark.parametrize(
    "statements",
    [
        ["TRUNCATE t"],
        ["DELETE FROM t"],
        ["INSERT OVERWRITE t FROM t"],
        ["CREATE OR REPLACE TABLE t AS FROM t"],
        ["INSERT INTO t VALUES (7, 'a', 0)", "TRUNCATE t"],
        ["INSERT INTO t VALUES (7, 'a', 0)", "CREATE OR REPLACE TABLE t (id INT)"],
    ],
    ids="; ".join,
)
def test_emptying_a_table_removes_no_row_unseen(tarn, mode, isolation, statements):
    create(tarn, mode, isolation)
    race(tarn, "INSERT INTO t VALUES (6, 'a', 0)", *statements, commits=False)
    assert rows(tarn) == [*ROWS, (6, "a", 0)]


@pytest.mark.parametrize("mode", ["v1", "vectors"])
def test_a_delete_conflicts_with_an_overwrite_but_not_with_truncate(tarn, mode):
    create(tarn, mode)
    race(tarn, "DELETE FROM t WHERE p = 'b'", "INSERT OVERWRITE t FROM t", commits=False)
    race(tarn, "DELETE FROM t WHERE p = 'a'", "CREATE OR REPLACE TABLE t AS FROM t", commits=False)
    assert rows(tarn) == []
    tarn.sql("INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0)")
    race(tarn, "DELETE FROM t WHERE p = 'a'", "TRUNCATE t")
    assert rows(tarn) == []


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t WHERE p = 'c'",
        "UPDATE t SET v = 1 WHERE p = 'c'",
        "INSERT OVERWRITE t PARTITION (p = 'c') SELECT 1, 1 WHERE false",
        "MERGE INTO t USING (SELECT 9 AS id) s ON t.id = s.id AND p = 'c' WHEN MATCHED THEN DELETE",
    ],
)
def test_a_statement_that_changes_no_row_still_has_its_conflicts(tarn, lake, statement):
    create(tarn, "positions")
    tarn.sql("CREATE TABLE log (n INT)")
    insert = "INSERT INTO t VALUES (9, 'c', 0)"
    race(tarn, "INSERT INTO t VALUES (6, 'a', 0)", statement, "INSERT INTO log VALUES (1)")
    assert len(lake.snapshots("default.t")) == 2
    with (
        transaction(tarn, statement, "INSERT INTO log VALUES (2)", commits=False),
        transaction(tarn, statement, insert, commits=False),
    ):
        tarn.sql(insert)
    assert rows(tarn) == [*ROWS, (6, "a", 0), (9, "c", 0)]
    assert tarn.sql("FROM log") == [{"n": 1}]


def test_a_lone_statement_that_changes_no_row_commits_nothing(tarn, lake):
    create(tarn, "positions")
    before = lake.metadata_locations()
    tarn.sql("DELETE FROM t WHERE p = 'c'")
    assert lake.metadata_locations() == before


def test_an_overwrite_of_a_partition_minds_only_that_partition(tarn):
    create(tarn, "rewrite")
    overwrite = "INSERT OVERWRITE t PARTITION (p = 'a') VALUES (9, 0)"
    race(tarn, "INSERT INTO t VALUES (6, 'a', 0)", overwrite, commits=False)
    race(tarn, "INSERT INTO t VALUES (7, 'b', 0)", overwrite)
    assert rows(tarn) == [*ROWS[3:], (7, "b", 0), (9, "a", 0)]


def test_a_rollback_conflicts_with_what_read_the_lost_snapshot(tarn, lake):
    create(tarn, "positions")
    first = lake.metadata("default.t")["current-snapshot-id"]
    tarn.sql("INSERT INTO t VALUES (6, 'b', 0)")
    with (
        transaction(tarn, "INSERT INTO t VALUES (7, 'b', 0)"),
        transaction(tarn, "UPDATE t SET v = (SELECT count(*) FROM t) WHERE id = 1", commits=False),
    ):
        tarn.sql(f"CALL system.rollback_to_snapshot('default.t', {first})")
    assert rows(tarn) == [*ROWS, (7, "b", 0)]


def test_a_new_definition_conflicts_only_if_the_files_no_longer_fit(tarn):
    create(tarn, "positions")
    update = "UPDATE t SET v = v + 1 WHERE id = 1"
    for change in ("ADD COLUMN w INT", "ALTER COLUMN v TYPE BIGINT", "DROP PARTITION FIELD p"):
        race(tarn, f"ALTER TABLE t {change}", update)
    upgrade = "ALTER TABLE t SET TBLPROPERTIES ('format-version'='3')"
    race(tarn, upgrade, "DELETE FROM t WHERE id = 2", commits=False)
    assert rows(tarn) == [(1, "a", 3), *ROWS[1:]]

    insert = "INSERT INTO t (id) VALUES (6)"
    race(
        tarn, "CREATE OR REPLACE TABLE t (id INT, p STRING NOT NULL, v INT)", insert, commits=False
    )
    with transaction(tarn, "INSERT INTO t VALUES (6, 'a', 0)", commits=False):
        tarn.sql("DROP TABLE t; CREATE TABLE t (id INT, p STRING, v INT)")
    assert rows(tarn) == []


def test_sparks_maintenance_conflicts_only_by_taking_files_or_history(tarn, lake, spark):
    create(tarn, "vectors")
    tarn.sql("INSERT INTO t VALUES (6, 'b', 0)")
    with (
        transaction(tarn, "UPDATE t SET v = 1 WHERE id + v = 1"),
        transaction(tarn, "DELETE FROM t WHERE id = 4", commits=False),
    ):
        arguments = """where => 'p = "b"', options => map('rewrite-all', 'true')"""
        spark.sql(lake, f"CALL system.rewrite_data_files(table => 'default.t', {arguments})")

    with transaction(tarn, "DELETE FROM t WHERE id = 2", commits=False):
        tarn.sql("INSERT INTO t VALUES (7, 'c', 0); INSERT INTO t VALUES (8, 'c', 0)")
        arguments = f"snapshot_ids => array({lake.snapshots('default.t')[-2]['snapshot-id']})"
        spark.sql(lake, f"CALL system.expire_snapshots(table => 'default.t', {arguments})")
    assert rows(tarn) == [(1, "a", 1), *ROWS[1:], (6, "b", 0), (7, "c", 0), (8, "c", 0)]
