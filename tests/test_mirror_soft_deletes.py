"""delete_mode = 'soft'"""

import pytest

BIG = "b" * 9000


@pytest.fixture(autouse=True)
def tables(db, mirror):
    mirror.options["delete_mode"] = "soft"
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int, body text)",
        "ALTER TABLE t ALTER body SET STORAGE EXTERNAL",
        f"INSERT INTO t SELECT i, i, '{BIG}' FROM generate_series(1, 4) i",
    )


def marks(mirror, columns="id, v"):
    """Each row, and whether it is deleted."""
    rows = mirror.tarn.sql(
        f"SELECT {columns}, _tarn_deleted, _tarn_deleted_at FROM public.t ORDER BY ALL"
    )
    assert all(row["_tarn_deleted"] == bool(row.pop("_tarn_deleted_at")) for row in rows)
    return [tuple(row.values()) for row in rows]


@pytest.mark.parametrize("version", ["2", "3"])
def test_a_deleted_row_keeps_its_last_values_until_its_key_returns(version, mirror, follow):
    mirror.options["format_version"] = version
    follow(
        "DELETE FROM t WHERE id = 1",
        "BEGIN; UPDATE t SET v = 20 WHERE id = 2; DELETE FROM t WHERE id = 2; COMMIT",
        "UPDATE t SET id = 30 WHERE id = 3; UPDATE t SET id = 300 WHERE id = 30",
    )
    gone = [(2, 20, True), (3, 3, True), (4, 4, False), (30, 3, True), (300, 3, False)]
    assert marks(mirror) == [(1, 1, True), *gone]
    assert set(mirror.rows("public.t", ["body"])) == {(BIG,)}
    follow("INSERT INTO t VALUES (1, 10)")
    assert marks(mirror) == [(1, 10, False), *gone]
    assert mirror.copies() == {"public.t": 1}
    if version == "3":
        assert mirror.tarn.value("SELECT count(DISTINCT _row_id) FROM public.t") == 6


def test_a_truncation_marks_every_row(mirror, follow):
    follow("INSERT INTO t VALUES (5, 5); TRUNCATE t; INSERT INTO t VALUES (1, 0)")
    assert marks(mirror) == [(1, 0, False), *((i, i, True) for i in range(2, 6))]


def test_a_fresh_copy_keeps_deleted_rows_and_marks_those_that_it_missed(db, tarn, mirror):
    mirror.once()
    db.execute("DELETE FROM t WHERE id IN (1, 2)")
    mirror.once()
    times = "SELECT _tarn_inserted_at, _tarn_deleted_at FROM public.t WHERE id = 1"
    before = tarn.sql(times)
    db.drop_slots()
    db.execute(
        "DELETE FROM t WHERE id = 3",
        "INSERT INTO t VALUES (2, 0)",
        "ALTER TABLE t ALTER id TYPE bigint",
    )
    mirror.once()
    assert marks(mirror) == [(1, 1, True), (2, 0, False), (3, 3, True), (4, 4, False)]
    assert tarn.sql(times) == before
    mirror.assert_verified()


def test_with_no_key_only_a_delete_leaves_a_row(db, mirror, follow):
    db.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL")
    follow("UPDATE t SET id = 1, v = 0", "DELETE FROM t WHERE ctid = (SELECT ctid FROM t LIMIT 1)")
    mirror.resync("public.t")
    mirror.once()
    assert marks(mirror) == [*[(1, 0, False)] * 3, (1, 0, True)]


def test_deleted_rows_keep_columns_that_are_renamed_along_with_a_fresh_copy(db, mirror):
    mirror.once()
    db.execute("DELETE FROM t WHERE id > 2")
    mirror.once()
    db.execute(
        "DELETE FROM t WHERE id = 2",
        "ALTER TABLE t RENAME id TO k",
        "ALTER TABLE t RENAME v TO w",
        "ALTER TABLE t ALTER w TYPE bigint",
    )
    mirror.once()
    assert marks(mirror, "k, w") == [(1, 1, False), (2, 2, True), (3, 3, True), (4, 4, True)]
