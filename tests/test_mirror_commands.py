"""`check`, `mirror`, `run` and `status`, as a user meets them."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import time

import pytest

from harness.mirror import Mirror
from harness.postgres import PASSWORD, SUPERUSER
from harness.system import end_process, wait_until


@pytest.fixture(autouse=True)
def tables(db):
    db.execute(
        "CREATE TABLE orders (id int PRIMARY KEY, status text, amount numeric)",
        "INSERT INTO orders VALUES (1, 'new', 1.5), (2, 'paid', 2), (3, 'paid', 3.25)",
        "CREATE SCHEMA sales",
        "CREATE TABLE sales.refunds (id int PRIMARY KEY)",
        "CREATE TABLE sales.targets (id int PRIMARY KEY)",
        "CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid'",
    )


def test_the_two_commands_of_the_readme(bucket, db, tarn):
    with tarn.start("mirror", db.url, "--to", f"{bucket}/shop") as running:
        running.wait_until(lambda: "public.orders" in tarn.lake.tables(), "the copy")
        query = "SELECT status, sum(amount)::double AS s FROM public.orders GROUP BY ALL ORDER BY 1"
        assert tarn.run("sql", "--format", "csv", "-c", query).stdout.split() == [
            "status,s",
            "new,1.5",
            "paid,5.25",
        ]


def test_check_changes_nothing_and_lists_numerics_with_no_precision(db, tarn):
    result = tarn.run("check", db.url)
    assert "amount" in result.stdout + result.stderr
    assert db.slots() == db.publications() == []


def test_patterns_choose_the_tables(db, lake, mirror):
    db.execute("CREATE TABLE sales.keyless (id int)")
    mirror.flags = ["--tables", "public.*,sales.ref*"]
    mirror.once()
    assert lake.tables() == ["public.orders", "sales.refunds"]
    assert db.value("SELECT count(*) FROM pg_publication_tables") == 2


def test_two_mirrors_share_a_lake_under_different_prefixes(postgres, db, lake, tarn, mirror):
    second = Mirror(tarn, db)
    second.flags = ["--name", "second", "--tables", "public.orders"]
    mirror.once()
    assert "public.orders" in second.once(status=1).stderr  # The first mirror has that table.
    second.options["namespace_prefix"] = "b_"
    second.once()

    db.execute("DELETE FROM orders WHERE id = 1")
    tarn.run("run", "--once")
    assert mirror.rows("b_public.orders") == mirror.source_rows("public.orders")
    mirror.assert_equal()


def test_run_keeps_stored_mirrors_going(db, tarn, mirror):
    mirror.once()
    with tarn.start("run") as running:
        db.execute("UPDATE orders SET status = 'done'")
        mirror.await_equal(running)


@pytest.mark.parametrize("way", ["variable", "file"])
def test_the_usual_places_for_a_password_work(way, db, tarn, mirror, tmp_path):
    file = tmp_path / "pgpass"
    file.touch(0o600)
    file.write_text(f"*:*:*:{SUPERUSER}:{PASSWORD}\n")
    tarn.environment |= {"PGPASSWORD": PASSWORD} if way == "variable" else {"PGPASSFILE": str(file)}
    mirror.url = db.url_for(SUPERUSER, None).replace("postgres://", "postgresql://")
    mirror.once()
    mirror.assert_equal()


def test_once_ends_although_the_source_never_rests(mirror, workload):
    with workload:
        mirror.once()
        mirror.db.execute("DELETE FROM orders WHERE id = 1")
        mirror.once()
    assert mirror.rows("public.orders") == mirror.source_rows("public.orders")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(how, db, mirror, workload):
    with workload:
        assert mirror.stream().stop(how) == 0
    mirror.once()
    mirror.assert_equal()
    assert set(mirror.copies().values()) == {1}


def test_a_signal_ends_the_wait_for_the_sources_open_transaction(db, mirror):
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted"
    with db.connect() as other, other.transaction():
        other.execute("INSERT INTO sales.refunds VALUES (1)")
        running = mirror.start()
        running.wait_until(lambda: db.query(waiting), "the slot to wait")
        assert running.stop() in (0, 1)
    mirror.once()
    mirror.assert_equal()


def test_status_and_system_tables_describe_the_mirror(db, tarn, mirror):
    with mirror.stream() as running:
        running.wait_until(lambda: "streaming" in tarn.run("status").stdout, "the status")
        assert mirror.name in tarn.run("status", "--max-lag", "1m").stdout
        job = json.loads(tarn.run("status", "--format", "jsonl").stdout.splitlines()[0])
        assert (job["name"], job["state"]) == (mirror.name, "streaming")
        (row,) = tarn.sql("FROM system.mirrors")
        assert row["state"] == "streaming"
        assert re.fullmatch("[0-9A-F]+/[0-9A-F]+", row["position"])
        tables = tarn.sql("SELECT table_name, state, rows FROM system.mirror_tables ORDER BY 1")
        assert [tuple(table.values()) for table in tables] == [
            ("public.orders", "streaming", 3),
            ("sales.refunds", "streaming", 0),
            ("sales.targets", "streaming", 0),
        ]
        running.kill()
    assert tarn.value("SELECT state FROM system.mirrors") != "streaming"
    wait_until(lambda: tarn.run("status", "--max-lag", "1s", status=None).returncode == 1, "lag")


@pytest.mark.versions
def test_an_idle_mirror_frees_the_log_without_committing(postgres, db, lake, mirror, request):
    def set_timeout(value):
        db.execute(f"ALTER SYSTEM SET wal_sender_timeout = {value}", "SELECT pg_reload_conf()")

    request.addfinalizer(lambda: set_timeout("DEFAULT"))
    set_timeout("'2s'")
    sender = "SELECT active_pid FROM pg_replication_slots WHERE database = %s AND NOT temporary"
    with mirror.stream() as running:
        before = lake.metadata_locations(), db.value(sender, [db.name])
        postgres.admin.execute("CREATE TABLE noise AS SELECT generate_series(1, 50000)")
        postgres.admin.execute("DROP TABLE noise")
        time.sleep(3)  # Long enough for the server to end a silent connection.
        mirror.await_acknowledgement(running)
        assert (lake.metadata_locations(), db.value(sender, [db.name])) == before


@pytest.mark.versions
def test_dropping_a_mirror_frees_the_source_and_keeps_the_tables(db, lake, tarn, mirror):
    mirror.once()
    (slot,) = db.slots()
    assert re.fullmatch(rf"tarn_\w+_{mirror.name}", slot)
    assert db.publications() == [slot]
    tarn.sql(f"DROP MIRROR {mirror.name}")
    assert db.slots() == db.publications() == tarn.sql("FROM system.mirrors") == []
    mirror.assert_equal()


def test_a_terminal_shows_the_copys_progress_and_then_rate_and_lag(db, tarn, mirror):
    db.execute("INSERT INTO orders SELECT i, 'new', i FROM generate_series(4, 100000) i")
    mirror.options["copy_range_size"] = "32kB"
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        tarn.command(*mirror.arguments()),
        env=tarn.full_environment({"TERM": "xterm"}),
        stderr=terminal,
    )
    shown = bytearray()

    def shows(pattern):
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 1 << 16))
        return re.search(pattern, shown)

    try:
        wait_until(lambda: shows(rb"public\.orders .* \d+%"), "a progress bar")
        wait_until(lambda: shows(rb"/s.*lag"), "the live line")
    finally:
        end_process(process)
        os.close(screen)
        os.close(terminal)


def test_a_log_file_gets_plain_lines(mirror):
    result = mirror.once()
    assert result.stdout == ""
    assert result.stderr
    assert not set(result.stderr) & set("\r\x1b")


def test_a_mirror_to_a_remote_warehouse_counts_its_requests(bucket, tarn, mirror):
    tarn.run("init", "--warehouse", bucket)
    assert re.search(r"Storage: \d+ gets?, [1-9]\d* puts", mirror.once().stderr)


def test_only_force_drops_a_mirror_whose_source_refuses_connections(postgres, db, tarn, mirror):
    mirror.once()
    other = postgres.create_database()
    other.execute(f"ALTER DATABASE {db.name} ALLOW_CONNECTIONS false")
    try:
        tarn.run("sql", "-c", f"DROP MIRROR {mirror.name}", status=1)
        tarn.sql(f"DROP MIRROR {mirror.name} FORCE")
    finally:
        other.execute(f"ALTER DATABASE {db.name} ALLOW_CONNECTIONS true")
        other.drop()
    assert tarn.sql("FROM system.mirrors") == []
    mirror.assert_equal()
