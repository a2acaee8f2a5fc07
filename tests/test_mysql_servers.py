"""Settings, grants, TLS, purged logs and failover."""

import pytest

from harness.mirror import MySqlMirror
from harness.mysql import GRANTS, USER, MySql, Schema
from harness.postgres import PASSWORD
from harness.system import LOOPBACK

pytestmark = pytest.mark.mysql

TABLE = ["CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)"]


def purge(server):
    server.admin.execute("FLUSH BINARY LOGS")
    server.admin.execute(f"PURGE BINARY LOGS TO '{server.head()[0]}'")


def test_check_names_each_missing_grant(mysql, my):
    my.db.execute(*TABLE, "CREATE TABLE old (id int) ENGINE = MyISAM")
    mysql.create_user("stranger")
    mysql.create_user("writer", f"INSERT ON {my.name}.*")
    report = my.tarn.run("check", my.db.url_for("stranger"), status=1).stdout
    for privilege in ("REPLICATION SLAVE", "REPLICATION CLIENT", "SELECT", "LOCK TABLES"):
        assert f"GRANT {privilege} ON" in report
    assert "GRANT SELECT ON" in my.tarn.run("check", my.db.url_for("writer"), status=1).stdout
    assert "ENGINE = InnoDB" in my.tarn.run("check", my.url, status=1).stdout
    assert "MYSQL_PWD" in my.tarn.run("check", my.db.url_for(USER, "wrong"), status=1).stdout
    my.tarn.run("check", my.db.url_for(USER, None), "--tables", "t", env={"MYSQL_PWD": PASSWORD})


def test_a_grant_on_half_a_key_is_refused(mysql, my):
    my.db.execute("CREATE TABLE t (tenant int, id int, PRIMARY KEY (tenant, id))")
    replication = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"
    mysql.create_user("narrow", replication, f"SELECT (id) ON {my.table('t')}")
    assert "GRANT SELECT ON" in my.tarn.run("check", my.db.url_for("narrow"), status=1).stdout


def test_a_table_that_cannot_be_locked_holds_up_no_other(my):
    my.db.execute("CREATE TABLE first (id int PRIMARY KEY)")
    my.options["copy_lock"] = "never"
    my.once()
    my.db.execute(*TABLE, "CREATE TABLE keyless (n int)", "INSERT INTO keyless VALUES (1)")
    waits = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'DO SLEEP%'"
    with my.db.connect() as busy, busy.cursor() as cursor:
        cursor.execute("SET gtid_next = 'aaaaaaaa-0000-0000-0000-000000000000:1'")
        running = my.start()
        running.wait_until(lambda: my.db.query(waits), "it to find no quiet moment")
    my.await_equal(running)
    assert my.copies() == {my.table("first"): 1, my.table("t"): 1, my.table("keyless"): 2}
    assert "copy_lock is never" in running.output


def test_a_log_filter_that_comes_later_stops_the_tables_until_it_goes(tarn, tmp_path):
    with MySql(tmp_path / "mysql") as server:
        my = MySqlMirror(tarn, server.create_database())
        my.db.execute(*TABLE)
        my.once()
        for ignored, row in ((my.name, 3), ("another", 4)):
            server.stop(crash=row == 4)
            server.settings["binlog-ignore-db"] = ignored
            server.start()
            my.db.execute(f"INSERT INTO t VALUES ({row})")
            assert ("leaves out" in my.once(status=None).stderr) == (ignored == my.name)
        my.assert_equal()


def test_tls_is_used_and_checked_as_the_url_says(mysql, my):
    my.db.execute(*TABLE)
    mysql.create_user("careful", f"{GRANTS} ON *.*", require="SSL")
    mysql.admin.execute("FLUSH PRIVILEGES")  # The first login then needs the whole exchange.
    my.tarn.run("check", my.url + "?ssl-mode=DISABLED")
    url = my.db.url_for("careful")
    my.tarn.run("check", url + "?ssl-mode=DISABLED", status=1)
    data = mysql.folder / "data"
    wrong = f"{url}?ssl-mode=VERIFY_CA&ssl-ca={data / 'client-cert.pem'}"
    assert "certificate" in my.tarn.run("check", wrong, status=1).stdout
    my.tarn.run("check", url + "?ssl-mode=REQUIRED")
    mysql.create_user("known", f"{GRANTS} ON *.*", require="X509")
    my.url = f"{my.db.url_for('known')}?ssl-ca={data / 'ca.pem'}"
    my.tarn.run("check", my.url, status=1)
    my.url += f"&ssl-cert={data / 'client-cert.pem'}&ssl-key={data / 'client-key.pem'}"
    my.once()
    my.db.execute("DELETE FROM t WHERE id = 1")
    my.once()
    my.assert_equal()


def test_a_purged_log_brings_a_fresh_copy_only_if_something_was_missed(mysql, my):
    my.db.execute(*TABLE)
    my.once()
    purge(mysql)
    my.db.execute("INSERT INTO t VALUES (3)")
    my.once()
    assert my.copies() == {my.table("t"): 1}
    my.db.execute("DELETE FROM t WHERE id = 1")
    purge(mysql)
    my.once()
    my.assert_equal()
    assert "purged" in my.events("gap")[0]["message"]


def test_a_server_without_gtids_is_followed_by_file_position(tarn, tmp_path):
    settings = {"gtid-mode": "OFF", "binlog-row-metadata": "MINIMAL", "binlog-checksum": "NONE"}
    with MySql(tmp_path / "mysql", settings) as server:
        my = MySqlMirror(tarn, server.create_database())
        my.db.execute(*TABLE, "SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = NOBLOB")
        report = tarn.run("check", my.url, status=1).stdout
        for name in ("binlog_format", "binlog_row_image", "binlog_row_metadata"):
            assert f"SET PERSIST {name}" in report
            my.db.execute(f"SET GLOBAL {name} = '{'ROW' if 'format' in name else 'FULL'}'")
        server.settings["binlog-row-metadata"] = "FULL"
        with my.stream() as running:
            my.db.execute("INSERT INTO t VALUES (3)", "SET GLOBAL binlog_checksum = CRC32")
            server.stop(crash=True)
            server.start()
            my.db.execute("DELETE FROM t WHERE id = 1")
            my.await_equal(running)
        my.assert_verified()
        assert my.copies() == {my.table("t"): 1}

        reset = "BINARY LOGS AND GTIDS" if server.version >= (8, 2) else "MASTER"
        my.db.execute("INSERT INTO t VALUES (4)", f"RESET {reset}", *["FLUSH BINARY LOGS"] * 5)
        my.once()
        my.assert_equal()
        assert "reset" in my.events("gap")[0]["message"]


def test_my13_a_failover_keeps_the_holes_in_the_gtids(tarn, tmp_path):
    def commit(row, origin="11111111-2222-3333-4444-555555555555"):
        my.db.execute(f"SET gtid_next = '{origin}:{row}'", f"INSERT INTO t VALUES ({row})")

    with MySql(tmp_path / "primary") as primary, MySql(tmp_path / "replica") as replica:
        replica.admin.execute(
            f"""CHANGE REPLICATION SOURCE TO
                  SOURCE_HOST = '{LOOPBACK}', SOURCE_PORT = {primary.port},
                  SOURCE_USER = '{USER}', SOURCE_PASSWORD = '{PASSWORD}', SOURCE_SSL = 1,
                  SOURCE_AUTO_POSITION = 1""",
            "START REPLICA",
        )
        my = MySqlMirror(tarn, primary.create_database())
        my.db.execute("CREATE TABLE t (id int PRIMARY KEY)")
        my.once()
        for row in (1, 2, 5):
            commit(row)
        tag = ":a_tag" if primary.version >= (8, 3) else ""
        commit(100_000, "ffffffff-0000-0000-0000-0000000000ff" + tag)
        my.db.execute("XA START 'x'", "INSERT INTO t VALUES (7)", "XA END 'x'", "XA PREPARE 'x'")
        my.once()
        for row in (3, 4):
            commit(row)
        executed = primary.admin.value("SELECT @@global.gtid_executed")
        assert replica.admin.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 60)", [executed]) == 0
        primary.stop(crash=True)

        my.db = Schema(replica, my.db.name)
        my.url = my.db.url
        my.db.execute("STOP REPLICA", "XA COMMIT 'x'", "INSERT INTO t VALUES (6)")
        my.once()
        my.db.execute("DELETE FROM t WHERE id = 100000")
        my.once()
        assert my.rows(my.table("t")) == [(row,) for row in range(1, 8)]
        assert my.copies() == {my.table("t"): 1}
        assert my.events("failover")
        my.assert_verified()
