"""`tarn serve`: its jobs, its first start, what it reports, and how it stops."""

import json
import re
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import psycopg
import pytest

from harness.queues import Queue, lines
from harness.server import Server
from harness.system import LOOPBACK, free_port


def create_mirror(connection, mirror):
    connection.execute(
        f"CREATE MIRROR {mirror.name} FROM '{mirror.url}' WITH (commit_interval = '200ms')"
    )


def test_metrics_count_sql_clients(tarn):
    with Server(tarn) as server, server.connect() as connection:
        connection.execute("SELECT 1; SELECT 2")
        with pytest.raises(psycopg.errors.UndefinedTable):
            connection.execute("FROM nowhere")
        with pytest.raises(psycopg.OperationalError):
            server.connect(password="wrong")
        samples = server.metrics()
    assert samples["tarn_sql_connections"] == samples["tarn_sql_connections_refused_total"] == 1
    assert samples["tarn_sql_connections_total"] == 2
    assert samples["tarn_sql_statements_total"] == 3
    assert samples["tarn_sql_statements_failed_total"] == 1
    assert samples["tarn_sql_statement_seconds_total"] > 0


def test_the_first_start_shows_a_password_once(tarn):
    port = free_port()

    def start():
        running = tarn.start("serve", "--pg-port", port, "--http-port", 0)
        running.wait_until(lambda: "Serving the lake" in running.output, "it listens")
        return running

    with start() as running:
        (password,) = re.findall(r"shown only now: (\w{24})\n", running.output)
    with start() as running:
        assert "password" not in running.output
        login = {"host": LOOPBACK, "port": port, "dbname": "tarn", "user": "admin"}
        with psycopg.connect(**login, password=password) as connection:
            assert connection.execute("SHOW USERS").fetchall() == [("admin", True)]
        with pytest.raises(psycopg.OperationalError, match="no password"):
            psycopg.connect(**login)
        with pytest.raises(psycopg.OperationalError, match="refused"):
            psycopg.connect(**login | {"host": "127.0.0.2"}, password=password)


def test_a_port_that_is_taken_is_an_error(tarn):
    with Server(tarn) as server:
        for ports in ((server.pg_port, 0), (0, server.http_port)):
            result = tarn.run("serve", "--pg-port", ports[0], "--http-port", ports[1], status=1)
            assert str(max(ports)) in result.stderr


def test_it_runs_each_job_as_it_is_made(tarn, mirror, tmp_path):
    mirror.db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    with Server(tarn) as server, server.connect() as admin:
        wait = server.running.wait_until
        create_mirror(admin, mirror)
        mirror.await_equal(server.running)
        admin.execute("CREATE DYNAMIC TABLE d TARGET_LAG = '1 second' AS SELECT id FROM public.t")
        queue = Queue(tarn, f"FileQueue('{tmp_path}/*.json')")
        (tmp_path / "a.part").write_text(lines([7]))
        (tmp_path / "a.part").rename(tmp_path / "a.json")
        mirror.db.execute("INSERT INTO t VALUES (2)")
        wait(lambda: queue.numbers() == [7], "the file")
        wait(lambda: len(admin.execute("FROM d").fetchall()) == 2, "the refresh")
        assert [row[3] for row in admin.execute(f"VERIFY MIRROR {mirror.name}")] == [True]

        figures = server.metrics()
        for kind, name in (
            ("mirror", mirror.name),
            ("queue", "default.inbox"),
            ("dynamic_table", "default.d"),
        ):
            assert figures[f'tarn_job_failing{{kind="{kind}",name="{name}"}}'] == 0
        assert f'tarn_job_lag_seconds{{kind="mirror",name="{mirror.name}"}}' in figures
        assert figures['tarn_queue_files_total{name="default.inbox"}'] == 1

        admin.execute(f"DROP MIRROR {mirror.name}")
        slots = "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
        assert mirror.db.query(slots) == []
        create_mirror(admin, mirror)
        mirror.db.execute("INSERT INTO t VALUES (3)")
        mirror.await_equal(server.running)


def test_it_maintains_a_table_that_asks(tarn):
    tarn.sql("CREATE TABLE small (n INT) TBLPROPERTIES ('tarn.maintenance' = 'auto')")
    tarn.sql("; ".join(f"INSERT INTO small VALUES ({n})" for n in range(30)))
    with Server(tarn) as server:
        server.running.wait_until(lambda: len(tarn.sql("FROM small.files")) < 30, "a compaction")
        assert server.metrics()["tarn_warnings_total"] == 0
    assert tarn.value("SELECT sum(n) FROM small") == 435


def test_failed_maintenance_shows_in_the_metrics(tarn):
    tarn.sql("CREATE TABLE small (n INT) TBLPROPERTIES ('tarn.maintenance' = 'auto')")
    tarn.sql("; ".join(f"INSERT INTO small VALUES ({n})" for n in range(30)))
    next(tarn.lake.folder.rglob("*.parquet")).unlink()
    with Server(tarn) as server:
        server.running.wait_until(lambda: server.metrics()["tarn_warnings_total"] > 0, "a warning")
    assert tarn.value("SELECT count(*) FROM system.maintenance_log WHERE error IS NOT NULL") > 0


def test_mirrors_make_room_for_more(tarn, postgres):
    databases = [postgres.create_database() for _ in range(3)]
    with Server(tarn) as server, server.connect() as admin:

        def await_rows(i, count):
            server.running.wait_until(
                lambda: (
                    f"public.t{i}" in tarn.lake.tables()
                    and len(admin.execute(f"FROM public.t{i}").fetchall()) == count
                ),
                f"the rows of t{i}",
            )

        for i, db in enumerate(databases):
            db.execute(f"CREATE TABLE t{i} (id int PRIMARY KEY)", f"INSERT INTO t{i} VALUES (1)")
            admin.execute(f"CREATE MIRROR m{i} FROM '{db.url}' WITH (commit_interval = '200ms')")
            await_rows(i, 1)
        for i, db in enumerate(databases):
            db.execute(f"INSERT INTO t{i} VALUES (2)")
            await_rows(i, 2)
    for db in databases:
        db.drop()


def test_it_takes_a_mirror_over_when_its_runner_ends(tarn, mirror):
    mirror.db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    first = mirror.stream()
    with Server(tarn) as server:
        first.kill()
        mirror.db.execute("INSERT INTO t VALUES (1)")
        mirror.await_equal(server.running)
        server.running.kill()
        mirror.db.execute("INSERT INTO t VALUES (2)")
        server.start()
        mirror.await_equal(server.running)
    assert mirror.copies() == {"public.t": 1}


def test_what_fails_stops_nothing_else(tarn, mirror, postgres):
    mirror.db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    doomed = postgres.create_database()
    doomed.execute("CREATE TABLE lost (id int PRIMARY KEY)")
    tarn.sql(f"CREATE MIRROR broken FROM '{doomed.url}'")
    doomed.drop()
    tarn.sql(
        """CREATE TABLE words AS SELECT '1' AS w;
        CREATE DYNAMIC TABLE numbers TARGET_LAG = '1 second' AS SELECT w::INT AS n FROM words;
        INSERT INTO words VALUES ('one')"""
    )
    with Server(tarn, "--memory", "256MB") as server, server.connect() as admin:
        create_mirror(admin, mirror)
        for statement in ("SELECT error('no')", "SELECT list(range) FROM range(1000000000)"):
            with pytest.raises(psycopg.Error):
                admin.execute(statement)
        mirror.db.execute("INSERT INTO t VALUES (1)")
        mirror.await_equal(server.running)
        failing = {
            'tarn_job_failing{kind="mirror",name="broken"}': 1,
            'tarn_job_failing{kind="dynamic_table",name="default.numbers"}': 1,
            f'tarn_job_failing{{kind="mirror",name="{mirror.name}"}}': 0,
        }
        server.running.wait_until(lambda: failing.items() <= server.metrics().items(), "the faults")
        assert server.get("/healthz")


@pytest.mark.parametrize(
    "expression",
    [
        "json_structure(j)",
        "j::JSON::VARIANT::VARCHAR",
        "json_contains(j, j)",
        "json_merge_patch(j, j)",
    ],
)
def test_deep_json_is_refused(tarn, expression):
    def query(depth):
        value = f"repeat('{{\"a\":', {depth}) || '1' || repeat('}}', {depth})"
        return f"SELECT {expression} IS NOT NULL FROM (SELECT {value} AS j FROM range(2)) LIMIT 1"

    assert tarn.value(query(5000))
    assert "limit of 5000 levels" in tarn.refusal(query(300_000))


def test_a_deep_structure_is_refused(tarn):
    query = """SELECT from_json('[]', repeat('[', {0}) || '"int"' || repeat(']', {0}))"""
    assert tarn.value(query.format(200)) == []
    assert "limit of 200 levels" in tarn.refusal(query.format(100_000))


def test_no_session_turns_the_faulty_optimizer_on_for_another(tarn):
    with Server(tarn) as server, server.connect() as first, server.connect() as second:
        first.execute("SET disabled_optimizers = 'join_order'")
        first.execute("EXPLAIN ANALYZE RESET disabled_optimizers")
        disabled = second.execute("SELECT current_setting('disabled_optimizers')").fetchone()
    assert disabled == ("top_n_window_elimination",)


def test_definitions_and_commits_do_not_block_each_other(tarn):
    tarn.sql("CREATE TABLE hot (n INT)")

    def repeat(statement):
        with server.connect() as connection:
            for _ in range(150):
                connection.execute(statement)

    with Server(tarn) as server, ThreadPoolExecutor() as pool:
        list(
            pool.map(repeat, ["INSERT INTO hot VALUES (1)", "CREATE OR REPLACE VIEW v AS SELECT 1"])
        )
    assert tarn.value("SELECT count(*) FROM hot") == 150


def test_metrics_need_a_grant(tarn):
    tarn.sql('CREATE DYNAMIC TABLE "a""\\\nb" TARGET_LAG = DOWNSTREAM AS SELECT 1 AS n')
    with Server(tarn) as server:
        server.add_user("ana", "ALL ON *.*")
        server.add_user("prometheus", "SELECT ON system.metrics")
        for user, status in ((None, 401), ("nobody", 401), ("ana", 403)):
            with pytest.raises(urllib.error.HTTPError) as caught:
                server.get("/metrics", user)
            assert caught.value.code == status
        page = server.get("/metrics", "prometheus")
    assert "# TYPE tarn_login_failures_total counter\ntarn_login_failures_total 1\n" in page
    sample = r'tarn_\w+(\{\w+="([^"\\]|\\.)*"(,\w+="([^"\\]|\\.)*")*\})? [-+.e\d]+'
    assert all(re.fullmatch(f"# (HELP|TYPE) .*|{sample}", line) for line in page.splitlines())
    assert r'name="default.a\"\\\nb"' in page


def test_logs_can_be_json(tarn):
    with Server(tarn, "--log-format", "json") as server, pytest.raises(psycopg.OperationalError):
        server.connect('a"\nb')
    entries = [json.loads(line) for line in server.running.output.splitlines()]
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)
    warnings = [entry["message"] for entry in entries if entry["level"] == "warning"]
    assert warnings == [f'a login as a" b from {LOOPBACK} failed']


def test_a_stop_ends_what_is_running_and_commits_none_of_it(tarn):
    tarn.sql("CREATE TABLE t (n BIGINT)")
    with Server(tarn) as server, ThreadPoolExecutor() as pool:
        idle, busy = server.connect(autocommit=False), server.connect()
        idle.execute("INSERT INTO t VALUES (1)")
        query = pool.submit(
            busy.execute, "INSERT INTO t SELECT max(hash(range) % 9) FROM range(1e13::BIGINT)"
        )
        server.running.wait_until(
            lambda: busy.info.transaction_status.name == "ACTIVE", "the query"
        )
        server.stop()
        with pytest.raises(psycopg.OperationalError):
            query.result()
    assert tarn.sql("FROM t") == []


def test_fifty_clients_see_only_whole_transactions(tarn, mirror):
    """Transfers keep the total, and each adds a row to a second table."""
    mirror.db.execute(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint, moves int)",
        "INSERT INTO accounts SELECT i, 100, 0 FROM generate_series(0, 999) i",
        "CREATE TABLE transfers (id int PRIMARY KEY)",
    )
    done = threading.Event()
    seen = set()

    def query(connection):
        last = 0
        with connection:
            while not done.is_set() or last == 0:
                accounts, total, moves, transfers = connection.execute(
                    """SELECT count(*), sum(balance), sum(moves),
                              (SELECT count(*) FROM public.transfers)
                       FROM public.accounts WHERE id >= %s""",
                    [0],
                ).fetchone()
                assert (accounts, total, moves) == (1000, 100_000, 2 * transfers)
                assert transfers >= last
                seen.add(last := transfers)

    with Server(tarn) as server, ThreadPoolExecutor(50) as pool, mirror.db.connect() as source:
        with server.connect() as admin:
            create_mirror(admin, mirror)
        mirror.await_equal(server.running)
        server.add_user("ana", "SELECT ON public.*")
        clients = [pool.submit(query, server.connect("ana")) for _ in range(50)]
        try:
            for i in range(1_000_000):
                with source.transaction():
                    for account, amount in ((i % 1000, -i), ((i * 7 + 1) % 1000, i)):
                        source.execute(
                            """UPDATE accounts SET balance = balance + %s, moves = moves + 1
                               WHERE id = %s""",
                            [amount, account],
                        )
                    source.execute("INSERT INTO transfers VALUES (%s)", [i])
                if len(seen) > 20 or any(client.done() for client in clients):
                    break
        finally:
            done.set()
        for client in clients:
            client.result()
        assert len(seen) > 20
        mirror.await_equal(server.running)
