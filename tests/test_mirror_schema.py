"""Changes to a table's shape, and changes that the log does not carry."""

import pytest

pytestmark = pytest.mark.versions

TABLES = [
    "CREATE TYPE mood AS ENUM ('sad', 'glad')",
    "CREATE TABLE t (id int PRIMARY KEY, m mood, v int)",
    "INSERT INTO t VALUES (1, 'sad', 10), (2, 'glad', 20)",
    "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id)",
    "CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10)",
    "CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20)",
    "INSERT INTO p VALUES (1), (2), (11), (12)",
]


@pytest.fixture(autouse=True)
def tables(db):
    db.execute(*TABLES)


FOLLOWED = {
    "add": ["ADD a int", "ADD b text[]"],
    "add_with_defaults": [
        """ADD a int NOT NULL DEFAULT -5, ADD b text DEFAULT 'it''s, "x"',
           ADD c int[] DEFAULT '{1,2}', ADD d numeric(6,2) DEFAULT 1.5,
           ADD e timestamptz DEFAULT now(), ADD f mood DEFAULT 'sad'""",
        "ALTER a SET DEFAULT 6",
    ],
    "drop": ["DROP m"],
    "rename": ["RENAME v TO w"],
    "rename_and_add": ["RENAME v TO w", "ADD a text DEFAULT 'x'"],
}
COPIED = {
    "rewrite_as_wider": ["ALTER v TYPE bigint USING v * 2"],
    "retype": ["ALTER v TYPE text"],
    "volatile_default": ["ADD a float8 DEFAULT random()"],
    "drop_and_add_again": ["DROP v, ADD v int"],  # The log describes the table just as before.
    "swap_names": ["RENAME v TO x; ALTER TABLE t RENAME m TO v; ALTER TABLE t RENAME x TO m"],
}


@pytest.mark.parametrize("name", FOLLOWED | COPIED)
def test_the_table_follows_and_is_copied_only_if_it_must_be(name, db, mirror, follow):
    changes = ["INSERT INTO t VALUES (3)", "UPDATE t SET v = 11 WHERE id = 1"]
    for n, change in enumerate((FOLLOWED | COPIED)[name]):
        changes += [f"ALTER TABLE t {change}", f"INSERT INTO t VALUES ({n + 4})"]
    follow(*changes, "DELETE FROM t WHERE id = 3")
    mirror.assert_equal()
    with db.connect() as connection:
        names = [column.name for column in connection.execute("TABLE t").description]
    assert mirror.columns("public.t") == names
    assert mirror.copies() == {"public.t": 1 if name in FOLLOWED else 2, "public.p": 1}


def test_a_table_with_no_key_and_a_partitioned_one_follow_too(db, mirror, follow):
    db.execute(
        "CREATE TABLE k (n numeric(4,1), s varchar(2), x int)",
        "ALTER TABLE k REPLICA IDENTITY FULL",
        "INSERT INTO k VALUES (1.5, 'a', 1), (1.5, 'a', 2), (2.5, 'b', 3)",
    )
    follow(
        "DELETE FROM k WHERE x = 3",
        "ALTER TABLE k ALTER n TYPE numeric(20,1), ALTER s TYPE text, DROP x, "
        "ADD y bool DEFAULT true",
        "UPDATE k SET n = 1e15 WHERE ctid = (SELECT min(ctid::text)::tid FROM k)",
        "ALTER TABLE p ADD tag text DEFAULT 'old'",
        "UPDATE p SET tag = NULL WHERE id = 11",
    )
    mirror.assert_equal()
    assert set(mirror.copies().values()) == {1}


def test_every_engine_reads_a_table_whose_columns_changed(db, lake, mirror, readers):
    mirror.once()
    before = lake.snapshots("public.t")[-1]["snapshot-id"]
    db.execute("ALTER TABLE t RENAME v TO w", "ALTER TABLE t ADD a int", "INSERT INTO t VALUES (3)")
    mirror.once()
    db.execute("ALTER TABLE t DROP m, ADD b text DEFAULT 'x'", "DELETE FROM t WHERE id = 1")
    mirror.once()
    for reader in readers.values():
        mirror.assert_equal(reader)
    assert mirror.tarn.value(f"SELECT sum(v) FROM public.t VERSION AS OF {before}") == 30


def test_a_renamed_table_is_renamed(lake, mirror, follow):
    follow("DELETE FROM t WHERE id = 1", "ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (3)")
    assert set(lake.tables()) == {"public.u", "public.p"}
    mirror.assert_equal()
    assert mirror.copies() == {"public.t": 1, "public.p": 1}


SILENT_CHANGES = {
    "rewrite": ("public.t", ["ALTER TABLE t ALTER v TYPE int USING v + 1"]),
    "enum_label": ("public.t", ["ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'"]),
    "truncate_partition": ("public.p", ["TRUNCATE p1"]),
    "detach_partition": ("public.p", ["ALTER TABLE p DETACH PARTITION p2"]),
    "drop_partition": ("public.p", ["DROP TABLE p2"]),
    "attach_partition": (
        "public.p",
        [
            """CREATE TABLE p3 (id int PRIMARY KEY); INSERT INTO p3 VALUES (21);
               ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (20) TO (30)"""
        ],
    ),
    "partition_filled_and_attached_in_its_first_transaction": (
        "public.p",
        [
            """CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30);
               ALTER TABLE p DETACH PARTITION p3; INSERT INTO p3 VALUES (21);
               ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (20) TO (30)"""
        ],
    ),
    "partition_made_logged": (
        "public.p",
        [
            """CREATE UNLOGGED TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30);
               INSERT INTO p VALUES (21); ALTER TABLE p3 SET LOGGED"""
        ],
    ),
    "new_enum_label_renamed": (
        "public.t",
        [
            "ALTER TYPE mood ADD VALUE 'shiped'",
            "UPDATE t SET m = 'shiped'",
            "ALTER TYPE mood RENAME VALUE 'shiped' TO 'shipped'",
        ],
    ),
    "swapped_table": (
        "public.t",
        [
            """CREATE TABLE next (LIKE t INCLUDING ALL); INSERT INTO next VALUES (5, 'sad', 5);
               DROP TABLE t; ALTER TABLE next RENAME TO t"""
        ],
    ),
}


@pytest.mark.parametrize("name", SILENT_CHANGES)
def test_a_change_that_the_log_omits_brings_a_fresh_copy(name, lake, mirror, follow):
    table, changes = SILENT_CHANGES[name]
    follow(*changes, "INSERT INTO t VALUES (3)", "INSERT INTO p VALUES (3)")
    mirror.assert_equal()
    assert mirror.copies()[table] == 2
    for snapshot in lake.snapshots(table):  # The old rows stay until the new ones replace them.
        assert snapshot["summary"]["total-records"] != "0"


def test_a_running_mirror_notices_a_silent_change_by_itself(db, mirror):
    with mirror.stream() as running:
        db.execute("TRUNCATE p1", "ALTER TABLE t ALTER v TYPE int USING -v")
        mirror.await_equal(running)


def test_harmless_maintenance_copies_nothing(postgres, mirror, follow):
    follow(
        "VACUUM FULL t",
        "VACUUM (FREEZE, ANALYZE)",
        "CREATE INDEX ON t (v)",
        "ALTER TYPE mood ADD VALUE 'new'",
        "CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30)",
    )
    follow(
        "ALTER TABLE t ALTER v SET DEFAULT 5",
        "INSERT INTO p VALUES (21)",
        "CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (30) TO (40); INSERT INTO p VALUES (31)",
        "ALTER TYPE mood ADD VALUE 'newer'",
        "UPDATE t SET m = CASE id WHEN 1 THEN 'new'::mood ELSE 'newer' END",
    )
    mirror.assert_equal()
    # Before version 13 nothing shows that a partition with rows was made by PARTITION OF.
    assert mirror.copies() == {"public.t": 1, "public.p": 1 if postgres.major_version >= 13 else 2}


def test_a_partition_changed_while_detached_loses_nothing(mirror, follow):
    follow(
        """ALTER TABLE p DETACH PARTITION p1; UPDATE p1 SET id = id + 5;
           ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (10)"""
    )
    mirror.assert_equal()


def test_a_partition_that_comes_and_goes_leaves_no_row(mirror, follow):
    follow(
        "CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30)",
        "INSERT INTO p VALUES (21)",
        "SELECT pg_sleep(0.05)",
        "DROP TABLE p3",
    )
    mirror.assert_equal()


def test_a_partition_filled_before_the_mirror_sees_it(mirror, follow):
    follow("CREATE TABLE p3 PARTITION OF p DEFAULT; INSERT INTO p VALUES (21)")
    mirror.assert_equal()


def test_leaving_and_rejoining_the_publication_loses_nothing(db, mirror):
    mirror.once()
    (publication,) = db.publications()
    db.execute(
        f"ALTER PUBLICATION {publication} DROP TABLE t",
        "DELETE FROM t WHERE id = 1",
        f"ALTER PUBLICATION {publication} ADD TABLE t",
        "INSERT INTO t VALUES (3)",
    )
    mirror.once()
    mirror.assert_equal()


def test_a_dropped_publication_is_made_again(db, mirror):
    mirror.once()
    db.execute(f"DROP PUBLICATION {db.publications()[0]}", "DELETE FROM t WHERE id = 1")
    mirror.once()
    mirror.assert_equal()


def test_a_new_table_joins_by_itself(db, mirror):
    with mirror.stream() as running:
        db.execute("CREATE TABLE u (id int PRIMARY KEY)", "INSERT INTO u VALUES (1), (2)")
        mirror.await_equal(running)
        db.execute("DELETE FROM u WHERE id = 1")
        mirror.await_equal(running)
    assert mirror.copies() == {"public.t": 1, "public.p": 1, "public.u": 1}


def test_a_new_table_with_no_identity_is_not_published(db, mirror):
    mirror.once()
    db.execute("CREATE TABLE u AS SELECT 1 AS id", "DELETE FROM t WHERE id = 1")
    assert "REPLICA IDENTITY" in mirror.once(status=1).stderr
    db.execute("UPDATE u SET id = 2")  # This would fail on a published table.
    assert mirror.rows("public.t") == mirror.source_rows("public.t")


def test_a_dropped_table_keeps_its_rows(mirror, follow):
    before = mirror.source_rows("public.t")
    follow("DROP TABLE t", "INSERT INTO p VALUES (3)")
    assert mirror.states()["public.t"] == "dropped"
    assert mirror.rows("public.t") == before
    mirror.assert_equal()


def test_a_foreign_write_is_undone_by_a_fresh_copy(db, lake, mirror, spark):
    mirror.once()
    spark.sql(lake, "INSERT INTO public.t SELECT * FROM public.t")
    db.execute("UPDATE t SET v = 0 WHERE id = 1")
    mirror.once()
    mirror.assert_equal()
    assert mirror.copies() == {"public.t": 2, "public.p": 1}


@pytest.mark.parametrize("running", [True, False], ids=["streaming", "stopped"])
def test_the_mirror_carries_on_after_spark_compacts(running, db, lake, mirror, spark, readers):
    mirror.options["maintenance"] = "off"  # Or it could take the files from under Spark.
    mirror.once()
    db.execute("INSERT INTO t VALUES (3)", "UPDATE t SET v = 0 WHERE id = 1")
    runner = mirror.stream()
    if not running:
        runner.stop()
    spark.sql(
        lake, "CALL system.rewrite_data_files('public.t', options => map('rewrite-all', 'true'))"
    )
    assert lake.snapshots("public.t")[-1]["summary"]["operation"] == "replace"
    db.execute("UPDATE t SET v = 1 WHERE id < 3", "DELETE FROM t WHERE id = 3")
    mirror.await_acknowledgement(runner if running else mirror.start())
    mirror.assert_equal()
    mirror.assert_equal(readers["spark"])
    assert mirror.copies()["public.t"] == 1


def test_a_default_reaches_rows_of_a_first_partition(db, mirror):
    db.execute("CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id)")
    mirror.once()
    db.execute(
        "CREATE TABLE part PARTITION OF parted DEFAULT",
        "INSERT INTO parted VALUES (1)",
        "ALTER TABLE parted ADD c int DEFAULT 5",
    )
    mirror.once()
    assert mirror.rows("public.parted") == [(1, 5)]
