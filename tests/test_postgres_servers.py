"""An administrator's publication, TLS and failover."""

import subprocess

import pytest

from harness.mirror import Mirror
from harness.postgres import Database, Postgres, program
from harness.system import LOOPBACK, wait_until

pytestmark = pytest.mark.versions

TABLE = ["CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1), (2, 2)"]


@pytest.mark.parametrize("members", ["TABLE t", "ALL TABLES"])
def test_a_publication_made_beforehand_needs_only_replication_and_read_rights(members, db, mirror):
    role = f"reader_{db.name}"
    mirror.url = db.create_role(role, "REPLICATION")
    db.execute(*TABLE, f"GRANT SELECT ON t TO {role}")
    assert "publication=NAME" in mirror.once(status=1).stderr
    mirror.options["publication"] = "The lake's"
    assert "CREATE PUBLICATION" in mirror.once(status=1).stderr

    db.execute(f"""CREATE PUBLICATION "The lake's" FOR {members}""")
    if members == "TABLE t":
        db.execute("CREATE TABLE private (id int)")
    mirror.once()
    db.execute("UPDATE t SET v = 0 WHERE id = 1", "ALTER TABLE t ADD w int DEFAULT 4")
    mirror.once()
    assert mirror.rows("public.t") == [(1, 0, 4), (2, 2, 4)]
    assert mirror.copies() == {"public.t": 1}
    assert mirror.verify()["public.t"]["ok"]
    mirror.tarn.sql(f"DROP MIRROR {mirror.name}")
    assert (db.slots(), db.publications()) == ([], ["The lake's"])


@pytest.mark.parametrize(
    ("since", "members", "table", "leave", "back"),
    [
        (11, "ALL TABLES", "part", "part SET UNLOGGED", "part SET LOGGED"),
        (
            13,
            "TABLE whole",
            "part",
            "whole DETACH PARTITION part",
            "whole ATTACH PARTITION part DEFAULT",
        ),
        (15, "TABLES IN SCHEMA public", "away.t", "t SET SCHEMA away", "away.t SET SCHEMA public"),
    ],
)
def test_a_table_that_leaves_a_publication_and_returns_is_copied_again(
    since, members, table, leave, back, postgres, db, mirror
):
    if postgres.major_version < since:
        pytest.skip(f"such a publication needs PostgreSQL {since}")
    db.execute(
        *TABLE,
        "CREATE SCHEMA away",
        "CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE part PARTITION OF whole DEFAULT",
        f"CREATE PUBLICATION p FOR {members}",
    )
    mirror.options["publication"] = "p"
    mirror.once()
    db.execute(f"ALTER TABLE {leave}", f"INSERT INTO {table} VALUES (7)", f"ALTER TABLE {back}")
    mirror.once()
    changed = "public.t" if table == "away.t" else "public.whole"
    assert (7,) in mirror.rows(changed, ["id"])
    assert [name for name, count in mirror.copies().items() if count > 1] == [changed]


def test_a_column_list_decides_whether_a_generated_column_is_sent(postgres, db, mirror):
    if postgres.major_version < 18:
        pytest.skip("generated columns are published from PostgreSQL 18")
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)",
        "CREATE PUBLICATION p FOR TABLE t (id, twice)",
    )
    mirror.options["publication"] = "p"
    mirror.once()
    db.execute("INSERT INTO t VALUES (3)")
    mirror.once()
    assert (mirror.rows("public.t"), mirror.copies()) == ([(3, 6)], {"public.t": 1})


def test_a_publication_that_leaves_changes_out_is_refused(postgres, db, tarn):
    db.execute(*TABLE, "CREATE PUBLICATION p WITH (publish = 'insert')")
    check = ("check", db.url, "--tables", "t", "--set", "publication=p")
    report = tarn.run(*check, status=1).stdout
    assert "SET (publish" in report
    assert "ADD TABLE" in report
    if postgres.major_version >= 15:
        db.execute("ALTER PUBLICATION p ADD TABLE t WHERE (id > 1)")
        assert "row filter" in tarn.run(*check, status=1).stdout
        db.execute("ALTER PUBLICATION p SET TABLE t (id)")
        assert "exclude_columns" in tarn.run(*check, status=1).stdout


def test_tls_with_a_checked_certificate(tarn, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={LOOPBACK}"]
    openssl = [program("openssl"), *request, "-keyout", key, "-out", certificate]
    subprocess.run(openssl, check=True, capture_output=True)
    settings = {"ssl": "on", "ssl_key_file": str(key), "ssl_cert_file": str(certificate)}
    with Postgres(tmp_path / "postgres", settings) as server:
        mirror = Mirror(tarn, server.create_database())
        mirror.db.execute(*TABLE)
        tarn.run("check", f"{mirror.url}?sslmode=verify-full&sslrootcert=system", status=1)
        mirror.url += f"?sslmode=verify-full&sslrootcert={certificate}"
        with mirror.stream() as running:
            mirror.db.execute("DELETE FROM t WHERE id = 1")
            mirror.await_equal(running)
            sql = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_replication USING (pid)"
            assert mirror.db.value(sql)


def test_a_promoted_standby_goes_on_with_the_failover_slot(postgres, tarn, tmp_path):
    if postgres.major_version < 17:
        pytest.skip("failover slots came with PostgreSQL 17")
    with Postgres(tmp_path / "primary") as primary:
        mirror = Mirror(tarn, primary.create_database())
        mirror.db.execute(*TABLE)
        backup = ["-D", tmp_path / "standby/data", "-R", "-C", "-S", "standby", "-N", "-cfast"]
        subprocess.run([program("pg_basebackup"), *backup, "-d", primary.admin.url], check=True)
        with (tmp_path / "standby/data/postgresql.auto.conf").open("a") as settings:
            settings.write(f"primary_conninfo = '{primary.admin.url}'\n")
        with Postgres(tmp_path / "standby", {"hot_standby_feedback": "on"}) as standby:
            kept = "SELECT 1 FROM pg_replication_slots WHERE synced AND NOT temporary"

            def has_the_slot():
                mirror.db.execute("UPDATE t SET v = v + 1", "SELECT pg_log_standby_snapshot()")
                mirror.once()
                await_replay(primary, standby)
                standby.admin.execute("SELECT pg_sync_replication_slots()")
                return standby.admin.query(kept)

            wait_until(has_the_slot, "the standby to keep the slot")
            mirror.db.execute("INSERT INTO t VALUES (3, 3)")
            await_replay(primary, standby)
            primary.stop(crash=True)
            standby.admin.execute("SELECT pg_promote()")

            mirror.db = Database(standby, mirror.db.name)
            mirror.url = mirror.db.url
            mirror.db.execute("DELETE FROM t WHERE id = 1")
            mirror.once()
            mirror.assert_equal()
            assert mirror.copies() == {"public.t": 1}
            assert mirror.events("failover")


def await_replay(primary, standby):
    head = primary.admin.value("SELECT pg_current_wal_flush_lsn()")
    sql = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn"
    wait_until(lambda: standby.admin.value(sql, [head]), "the standby to catch up")
