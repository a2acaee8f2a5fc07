"""CREATE MIRROR and ALTER MIRROR, and the options that limit a mirror."""

from pathlib import Path

import pyarrow.parquet
import pytest

from harness.postgres import PASSWORD, SUPERUSER


@pytest.fixture(autouse=True)
def tables(db):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int)",
        "INSERT INTO t VALUES (1, 1), (2, 2)",
        "CREATE TABLE cards (id int PRIMARY KEY, number text, at date)",
        """INSERT INTO cards SELECT i, 'secret-' || i, date '2026-01-01' + i
           FROM generate_series(1, 80) i""",
    )


def stored_columns(lake):
    files = Path(lake.folder, "warehouse").rglob("*.parquet")
    return {name for file in files for name in pyarrow.parquet.read_schema(file).names}


def test_a_mirror_is_created_from_a_named_collection(db, lake, tarn, mirror):
    tarn.sql(
        f"""CREATE NAMED COLLECTION crm AS url = '{db.url_for(SUPERUSER, None)}',
              password = '{PASSWORD}';
            CREATE MIRROR {db.name} FROM crm TABLES ('public.*', 'public.cards' EXCLUDE (number))
              WITH (delete_mode = 'soft', metadata_columns = false)"""
    )
    tarn.run("run", "--once")
    db.execute("UPDATE cards SET number = 'secret'", "DELETE FROM t WHERE id = 1")
    tarn.run("run", "--once")
    assert mirror.columns("public.cards") == ["id", "at"]
    assert "number" not in stored_columns(lake)
    assert tarn.value("SELECT id FROM public.t WHERE _tarn_deleted") == 1
    mirror.assert_verified()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE MIRROR {name} FROM '{url}'", "already a mirror"),
        ("CREATE MIRROR m FROM '{url}' TABLES ('public.cards' EXCLUDE (numbr))", "numbr"),
        ("CREATE MIRROR m FROM '{url}' TABLES ('public.*' EXCLUDE (number))", "exclude_columns"),
        ("CREATE MIRROR m FROM '{url}' WITH (colour = 'red')", "colour"),
        ("ALTER MIRROR {name} ADD TABLE 'public.absent'", "no table"),
        ("ALTER MIRROR {name} ADD TABLE 'public.cards' EXCLUDE (id)", "part of its key"),
        ("ALTER MIRROR {name} ADD TABLE 'public.cards' PARTITIONED BY (day(number))", "number"),
        ("ALTER MIRROR {name} DROP TABLE 'public.absent'", "has no table"),
        ("ALTER MIRROR {name} SET (exclude_columns = 'public.t.absent')", "absent"),
        ("ALTER MIRROR {name} SET (exclude_columns = 'public.t.id')", "part of its key"),
        ("ALTER MIRROR {name} SET (namespace_prefix = 'x')", "namespace_prefix"),
        ("ALTER MIRROR absent PAUSE", "no mirror named absent"),
    ],
)
def test_a_wrong_statement_names_its_cause_and_changes_nothing(statement, cause, tarn, mirror):
    mirror.flags = ["--tables", "t"]
    mirror.once()
    sql = statement.format(name=mirror.name, url=mirror.url)
    assert cause in tarn.run("sql", "-c", sql, status=1).stderr
    tarn.run("run", "--once")
    assert mirror.copies() == {"public.t": 1}


def test_tables_are_added_to_and_dropped_from_a_running_mirror(db, lake, mirror):
    mirror.flags = ["--tables", "t"]
    with mirror.stream() as running:
        mirror.alter("ADD TABLE 'public.cards' PARTITIONED BY (month(at)) EXCLUDE (number)")
        running.wait_until(lambda: "public.cards" in lake.tables(), "the new table")
        mirror.alter("DROP TABLE 'public.t'")
        db.execute("DELETE FROM t", "DELETE FROM cards WHERE id > 1")
        mirror.await_acknowledgement(running)
    mirror.once()  # The command's own patterns do not undo the statements.
    assert mirror.states() == {"public.t": "dropped", "public.cards": "streaming"}
    assert mirror.rows("public.t") == [(1, 1), (2, 2)]
    assert mirror.rows("public.cards", ["id"]) == [(1,)]
    assert mirror.copies() == {"public.t": 1, "public.cards": 1}
    assert "number" not in stored_columns(lake)


@pytest.mark.parametrize("version", ["2", "3"])
def test_a_partitioned_table_follows_rows_between_partitions(version, db, mirror, readers):
    mirror.options |= {"format_version": version, "maintenance": "off"}
    mirror.once()
    mirror.alter("ADD TABLE 'public.cards' PARTITIONED BY (month(at), bucket(2, id))")
    mirror.once()
    db.execute(
        "UPDATE cards SET at = at + 40 WHERE id % 3 = 0",
        "ALTER TABLE cards RENAME at TO issued",
        "UPDATE cards SET issued = NULL WHERE id = 1",
        "DELETE FROM cards WHERE id % 5 = 0",
    )
    mirror.once()
    for name in ("tarn", "spark", "pyiceberg"):
        mirror.assert_equal(readers[name])
    assert mirror.tarn.value("SELECT count(*) FROM public.cards.partitions") == 9
    assert mirror.copies() == {"public.t": 1, "public.cards": 2}
    mirror.resync("public.cards")
    mirror.once()
    mirror.assert_equal(readers["spark"])


def test_an_excluded_column_stays_out_under_any_name(db, lake, mirror):
    mirror.options["exclude_columns"] = "public.cards.number"
    mirror.once()
    db.execute("ALTER TABLE cards RENAME TO kept", "UPDATE kept SET number = 'x'")
    mirror.once()
    db.execute("ALTER TABLE kept RENAME number TO pan", "UPDATE kept SET pan = 'y'")
    assert "excluded column number" in mirror.once(status=1).stderr
    mirror.alter("ADD TABLE 'public.kept' EXCLUDE (pan)")
    mirror.once()
    assert not {"number", "pan"} & stored_columns(lake)
    mirror.assert_verified()


@pytest.mark.parametrize("resync", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        ["RENAME number TO pan", "ADD number text"],
        ["DROP at", "RENAME number TO at"],
    ],
    ids=["old name reused", "new name reused"],
)
def test_an_excluded_column_is_known_by_its_number(changes, resync, db, lake, mirror):
    mirror.options["exclude_columns"] = "public.cards.number"
    mirror.once()
    if resync:
        mirror.alter("PAUSE")
        mirror.resync("public.cards")
        mirror.once()
        mirror.alter("RESUME")
    db.execute(*(f"ALTER TABLE cards {change}" for change in changes))
    assert "excluded column number" in mirror.once(status=1).stderr
    assert "secret" not in repr(mirror.rows("public.cards"))
    mirror.resync("public.cards")
    mirror.once()
    assert "secret" in repr(mirror.rows("public.cards"))


def test_partitions_neither_outlive_their_table_nor_lose_its_exclusions(db, lake, mirror):
    db.execute(
        "CREATE TABLE parts (id int PRIMARY KEY, pin text) PARTITION BY LIST (id)",
        *(f"CREATE TABLE part{n} PARTITION OF parts FOR VALUES IN ({n})" for n in (1, 2)),
        "INSERT INTO parts VALUES (1, 'a'), (2, 'b')",
    )
    mirror.options["exclude_columns"] = "public.parts.pin"
    mirror.once()
    db.execute("ALTER TABLE parts DETACH PARTITION part1")
    mirror.once()
    assert mirror.rows("public.part1") == [(1,)]
    mirror.alter("DROP TABLE 'public.parts'")
    mirror.once()
    assert "public.part2" not in lake.tables()
    assert "pin" not in stored_columns(lake)


def test_verify_reports_an_excluded_column_that_is_still_stored(mirror):
    mirror.options["on_resync"] = "pause"
    mirror.once()
    mirror.alter("SET (exclude_columns = 'public.cards.number')")
    assert "excluded column number" in mirror.verify()["public.cards"]["note"]


@pytest.mark.parametrize("what", ["", "TABLE 'public.t'"], ids=["mirror", "table"])
def test_a_paused_table_pins_no_log_and_is_right_after_resume(what, db, mirror):
    with mirror.stream() as running:
        mirror.alter(f"PAUSE {what}")
        db.execute("UPDATE t SET v = 0", "DELETE FROM cards WHERE id > 1")
        mirror.await_acknowledgement(running)
        assert len(mirror.rows("public.cards")) == (1 if what else 80)
        running.kill()
    db.execute("DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (3, 3)")
    with mirror.stream() as running:
        assert mirror.states()["public.t"] == "paused"
        assert mirror.rows("public.t") == [(1, 1), (2, 2)]
        mirror.alter(f"RESUME {what}")
        mirror.await_equal(running)
    assert mirror.copies() == {"public.t": 1, "public.cards": 1}


def test_a_table_that_is_altered_while_paused_is_copied_after_resume(db, mirror):
    mirror.once()
    mirror.alter("PAUSE")
    db.execute("UPDATE t SET v = 0", "ALTER TABLE t ADD w int DEFAULT 1")
    mirror.once()
    assert mirror.rows("public.t") == [(1, 1), (2, 2)]
    mirror.alter("RESUME")
    mirror.once()
    mirror.assert_equal()


def test_on_resync_pause_asks_before_a_copy(db, mirror):
    mirror.once()
    mirror.alter("SET (on_resync = 'pause')")
    db.execute("ALTER TABLE t ALTER v TYPE int USING -v", "DELETE FROM cards")
    assert "needs a fresh copy" in mirror.once(status=1).stderr
    assert mirror.states() == {"public.t": "paused", "public.cards": "streaming"}
    assert mirror.rows("public.t") == [(1, 1), (2, 2)]
    mirror.alter("RESUME")
    mirror.once()
    mirror.assert_equal()


def test_a_limited_copy_shows_its_progress_and_goes_on_under_a_new_limit(db, tarn, mirror):
    db.execute("INSERT INTO t SELECT i, i FROM generate_series(3, 100000) i")
    mirror.flags = ["--tables", "t"]
    mirror.options |= {"copy_max_rate": "2kB/s"}
    with mirror.start() as running:
        begun = "SELECT rows FROM system.mirror_tables WHERE state = 'copying' AND rows > 0"
        (seen,) = running.wait_until(lambda: tarn.sql(begun), "the copy to begin")
        assert seen["rows"] < 50_000  # At that rate they would take six minutes.
        mirror.alter("SET (copy_max_rate = 'none')")
        running.wait_until(mirror.lake.tables, "the copy to end")
    assert mirror.verify()["public.t"]["lake_rows"] == 100_000


def test_commits_to_a_bucket_stretch_to_their_budget(db, mirror, bucket):
    mirror.flags = ["--to", bucket]
    mirror.options = {"commit_budget": "10"}
    assert "commit_budget" in mirror.once().stderr
    db.execute("DELETE FROM t")
    mirror.once()  # What must end does not wait.
    mirror.assert_equal()


def test_a_stopped_mirror_warns_of_the_log_that_piles_up(db, tarn, mirror):
    mirror.options["retained_log_warning"] = "8MB"
    mirror.once()
    db.execute("CREATE TABLE bulk AS SELECT generate_series(1, 200000)", "DROP TABLE bulk")
    (row,) = tarn.sql("FROM system.mirrors")
    assert row["retained_log_bytes"] > 8 << 20
    assert "fill its disk" in row["warning"]
    assert "fill its disk" in tarn.run("status").stdout


def test_500_tables_fit_the_budget_and_make_no_commits_when_idle(db, tarn, mirror):
    each = "DO $$ BEGIN FOR i IN 1..500 LOOP EXECUTE format('{}', i); END LOOP; END $$"
    db.execute(each.format("CREATE TABLE m%s (id int PRIMARY KEY, v text)"))
    mirror.options |= {"maintenance": "off"}
    for change in (
        "INSERT INTO m%s SELECT g, md5(g::text) FROM generate_series(1, 500) g",
        "UPDATE m%s SET v = NULL",
    ):
        db.execute(each.format(change))
        assert tarn.start("--memory", "256MB", *mirror.arguments(), "--once").finish(400) < 300e6
    with mirror.stream() as running:
        db.server.admin.execute(f"CREATE TABLE elsewhere_{db.name} AS SELECT 1")
        mirror.await_acknowledgement(running)
        assert tarn.value("SELECT table_commits FROM system.mirrors") == 0
    assert tarn.value("SELECT count(*) - count(v) FROM public.m500") == 500
