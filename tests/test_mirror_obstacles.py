"""Other sessions and settings on the source that get in a mirror's way."""

import pytest

from harness.mirror import Mirror
from harness.postgres import Postgres

pytestmark = pytest.mark.versions

TABLE = "CREATE TABLE t (id int PRIMARY KEY)"


def await_row(mirror, running, key):
    mirror.db.execute(f"INSERT INTO t VALUES ({key})")
    running.wait_until(lambda: (key,) in mirror.rows("public.t"), f"row {key}")


@pytest.mark.old_minor
@pytest.mark.parametrize("joins_later", [False, True], ids=["first_load", "new_table"])
def test_a_transaction_open_across_the_publication_hides_no_later_change(joins_later, db, mirror):
    db.execute(TABLE)
    if joins_later:
        mirror.once()
    db.execute("CREATE TABLE u (id int PRIMARY KEY)")
    with db.connect() as writer:
        writer.execute("BEGIN; INSERT INTO u VALUES (1)")
        with mirror.start() as running:
            running.wait_until(lambda: "waiting" in running.output, "a notice of the wait")
            writer.execute("COMMIT")
            mirror.await_equal(running)
            db.execute("INSERT INTO u VALUES (2)")
            mirror.await_acknowledgement(running)
    assert mirror.rows("public.u") == [(1,), (2,)]


@pytest.mark.old_minor
def test_a_backlog_is_read_on_any_version(db, mirror):
    db.execute(TABLE)
    mirror.options["backlog_threshold"] = "1B"
    mirror.once()
    db.execute("INSERT INTO t SELECT generate_series(1, 1000)")
    mirror.once()
    mirror.assert_equal()
    assert bool(mirror.events("backlog")) == db.advances_slots_safely()


def test_locked_new_tables_hold_up_no_other(db, mirror):
    db.execute(TABLE)
    mirror.once()
    db.execute("CREATE TABLE u (id int PRIMARY KEY)", "CREATE TABLE v (id int PRIMARY KEY)")
    with db.connect() as other:
        other.execute("BEGIN; LOCK u, v IN SHARE UPDATE EXCLUSIVE MODE")
        with mirror.start() as running:
            await_row(mirror, running, 1)
            await_row(mirror, running, 2)
            assert {event["table_name"] for event in mirror.events("waiting")} == {
                "public.u",
                "public.v",
            }
            other.execute("COMMIT")
            mirror.await_equal(running)


def test_a_copy_with_no_free_slot_holds_up_no_other_table(tarn, tmp_path):
    with Postgres(tmp_path / "postgres", {"max_replication_slots": "2"}) as server:
        db = server.create_database()
        db.execute(TABLE)
        mirror = Mirror(tarn, db)
        mirror.once()
        db.execute("SELECT pg_create_physical_replication_slot('other')")
        db.execute("CREATE TABLE u (id int PRIMARY KEY)")
        with mirror.start() as running:
            running.wait_until(lambda: "a copy cannot start" in running.output, "the warning")
            await_row(mirror, running, 1)
            db.execute("SELECT pg_drop_replication_slot('other')")
            mirror.await_equal(running)


def test_tarn_does_not_become_a_synchronous_standby(tarn, tmp_path):
    settings = {"synchronous_standby_names": "ANY 1 (a, *)", "synchronous_commit": "local"}
    with Postgres(tmp_path / "postgres", settings) as server:
        db = server.create_database()
        db.execute(TABLE)
        assert "synchronous_standby_names" in Mirror(tarn, db).once(status=1).stderr
        assert db.slots() == []


def test_a_new_column_with_no_binary_form_holds_up_no_table(db, mirror):
    db.execute(TABLE, "CREATE TABLE u (id int PRIMARY KEY)")
    mirror.once()
    db.execute(
        "ALTER TABLE u ADD rights aclitem[]",
        "INSERT INTO u VALUES (1, '{postgres=r/postgres}')",
        "INSERT INTO t VALUES (1)",
    )
    mirror.once()
    assert mirror.rows("public.t") == [(1,)]
    assert mirror.tarn.value("SELECT rights FROM public.u") == ["postgres=r/postgres"]


def test_a_mirror_of_a_dropped_database_can_be_dropped(postgres, tarn):
    db = postgres.create_database()
    db.execute(TABLE)
    Mirror(tarn, db).once()
    db.drop()
    tarn.sql(f"DROP MIRROR {db.name}")
    assert tarn.sql("FROM system.mirrors") == []
