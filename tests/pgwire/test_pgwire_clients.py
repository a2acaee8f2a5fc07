"""psql, psycopg, SQLAlchemy and JDBC: logins, the catalog, errors, settings and cancelling."""

import os
import subprocess
import threading

import psycopg
import pytest
import sqlalchemy
from psycopg import errors

from harness.server import ADMIN_PASSWORD, Server, make_certificate, password_of
from harness.sql_clients import psql, value
from harness.system import LOOPBACK, ROOT, installed

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"


def test_psql_queries_and_writes(server):
    assert psql(
        server,
        "CREATE TABLE p AS SELECT range AS id FROM range(3)",
        "INSERT INTO p VALUES (7), (8); UPDATE p SET id = 9 WHERE id = 8",
        "DELETE FROM p WHERE id < 2",
        "MERGE INTO p USING (VALUES (2), (5)) s(id) ON p.id = s.id WHEN NOT MATCHED THEN INSERT *",
        "SELECT list(id ORDER BY id) AS ids, current_user FROM p",
        r"\copy (SELECT 'a,b' AS x, NULL AS y) TO pstdout CSV HEADER",
        "DROP TABLE p",
    ) == [
        *("SELECT 3", "INSERT 0 2", "UPDATE 1", "DELETE 2", "MERGE 1"),
        *("ids|current_user", "{2,5,7,9}|admin", "x,y", '"a,b",', "DROP TABLE"),
    ]


def test_psql_describes_what_the_user_may_see(server):
    def rows(*commands):
        return psql(server, *commands, user="ana")[2:]

    assert rows(r"\dt *.*") == ["shop|orders|table|tarn"]
    assert rows(r"\dv shop.*") == ["shop|big|view|tarn"]
    assert rows("SET search_path TO shop, public", r"\d")[1:] == [
        "shop|big|view|tarn",
        "shop|orders|table|tarn",
    ]
    assert rows(r"\dn") == ["default|tarn", "shop|tarn"]
    assert rows(r"\l")[0].startswith("tarn|tarn|UTF8|")
    assert rows(r"\d shop.orders") == [
        "id|bigint||not null|",
        "total|numeric(10,2)|||",
        "tags|text[]|||",
        "buyer|json|||",
        "placed|timestamp with time zone|||",
    ]
    assert rows(r"\d+ shop.orders")[1].endswith("|In euros")
    assert rows(r"\d+ shop.big")[0].startswith("id|bigint|")
    assert rows(r"\dt+ shop.*")[0].startswith("shop|orders|table|tarn|permanent|")
    assert rows(r"\du") == ["ana|"]
    assert rows(r"\df") == []
    assert "hidden|pay|table|tarn" in psql(server, r"\dt *.*")


def test_jdbc(server):
    (driver,) = installed("TARN_SPARK_JARS").glob("postgresql-*.jar")
    command = [installed("JAVA_HOME") / "bin" / "java", "-cp", driver]
    command += [ROOT / "tests" / "tools" / "JdbcClient.java"]
    command += [f"jdbc:postgresql://{LOOPBACK}:{server.pg_port}/tarn", "admin"]
    environment = os.environ | {"PGPASSWORD": ADMIN_PASSWORD}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert dict(line.split(": ", 1) for line in result.stdout.splitlines()) == {
        "values": "[[true, 0.1, -12345.678, it's; -- \\, [0, -1], 2024-02-29, "
        "2024-02-29 01:02:03.456, 2024-02-28T23:02:03Z, 00000000-0000-0001-0000-000000000002, "
        "[1, null]]]",
        "columns after ALTER": "12",
        "updated": "3",
        "batch": "[1, 1, 1]",
        "after a failed batch": "3",
        "after rollback": "3",
        "between fetches": "3",
        "fetched": "49995000",
        "endless": "true",
        "timeout": "57014",
        "valid": "true",
        "isolation": "4",
        "schema": "java 3",
        "catalogs": "[tarn]",
        "schemas": "[java]",
        "tables": "[all_types/TABLE, batch/TABLE]",
        "columns": "[b/bool, f/float8, n/numeric, s/text, y/bytea, d/date, t/timestamp, "
        "z/timestamptz, u/uuid, l/_int4]",
        "details": "[19/0/NO/null, 1/0/YES/null, 17/17/YES/null, 12/3/YES/null, "
        "2147483647/0/YES/Words]",
        "keys": "[false, false, false]",
        "types": "true",
        "keywords": "true",
    }


def test_sqlalchemy_reflects_and_queries(server):
    url = f"postgresql+psycopg://ana:{password_of('ana')}@{LOOPBACK}:{server.pg_port}/tarn"
    engine = sqlalchemy.create_engine(url)
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_schema_names() == ["default", "information_schema", "shop"]
    assert not inspector.has_table("pay", schema="hidden")
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, schema="shop", views=True)
    assert sorted(metadata.tables) == ["shop.big", "shop.orders"]
    orders = metadata.tables["shop.orders"]
    assert [(c.name, str(c.type), c.nullable, c.comment) for c in orders.columns][:2] == [
        ("id", "BIGINT", False, None),
        ("total", "NUMERIC(10, 2)", True, "In euros"),
    ]
    with engine.connect() as connection:
        assert connection.execute(orders.select().where(orders.c.id > 1).limit(5)).all() == []
    engine.dispose()


def test_the_catalog_has_the_types_of_results(con):
    types = "BOOLEAN TINYINT UTINYINT USMALLINT INT UINTEGER UBIGINT HUGEINT FLOAT DOUBLE DECIMAL(9,3) TEXT BLOB DATE TIME TIMETZ TIMESTAMP_NS TIMESTAMPTZ INTERVAL UUID JSON JSON[] INT[] INT[2] INT[][] DECIMAL(5,1)[] MAP(INT,INT) ENUM('a')"  # noqa: E501
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types.split()))
    con.execute(f"CREATE TEMP TABLE kinds ({columns})")
    result = con.execute("FROM kinds").pgresult
    assert con.execute(
        "SELECT atttypid, atttypmod FROM pg_attribute WHERE attrelid = 'kinds'::regclass"
        " ORDER BY attnum"
    ).fetchall() == [(result.ftype(i), result.fmod(i)) for i in range(result.nfields)]


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("SELEC 1", "42601"),
        ("FROM nowhere", "42P01"),
        ("SELECT nothing FROM shop.orders", "42703"),
        ("SELECT nonsense(1)", "42883"),
        ("SELECT 'x'::int", "22P02"),
        ("SELECT 2147483647 + 1", "22003"),
        ("FROM hidden.pay", "42501"),
        ("DELETE FROM shop.orders", "42501"),
        ("SET client_encoding = 'LATIN1'", "22023"),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE", "0A000"),
        ("COPY shop.orders FROM STDIN (FORMAT binary)", "0A000"),
        ("COPY hidden.pay FROM STDIN", "42501"),
        ("COPY shop.orders TO '/dev/stdout'", "0A000"),
        ("EXPLAIN ANALYZE COPY shop.orders TO STDOUT", "0A000"),
        ("COPY hidden.pay TO STDOUT", "42501"),
        ("DECLARE c CURSOR FOR FROM hidden.pay", "42501"),
    ],
)
def test_sqlstates(server, sql, state):
    with server.connect("ana") as ana:
        with pytest.raises(psycopg.Error) as caught:
            ana.execute(sql)
        assert caught.value.sqlstate == state
        assert value(ana, "SELECT 1") == 1


def test_settings_and_notices(server):
    with server.connect("ana", options="-c search_path=shop", application_name="x") as ana:
        notices = []
        ana.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        assert value(ana, "SHOW application_name") == "x"
        assert value(ana, "SELECT count(*) FROM orders") == 0
        ana.execute("BEGIN; SET LOCAL timezone = 'Europe/Paris'")
        assert ana.info.parameter_status("TimeZone") == "Europe/Paris"
        ana.execute("COMMIT; SET allow_experimental_x = 1")
        assert ana.info.parameter_status("TimeZone") == "UTC"
        assert notices == ["Tarn has no need of the setting allow_experimental_x, and ignores it"]
        ana.execute('CREATE TEMP TABLE mine (n INT); SET search_path = "$user", public')
        assert value(ana, "SHOW search_path") == "default"
        ana.execute("DISCARD ALL")
        assert value(ana, "SELECT current_schema()") == "shop"
        assert value(ana, "SELECT to_regclass('mine')") is None


def test_discard_all_restores_the_engines_startup_settings(server):
    with server.connect("ana", options="-c integer_division=true") as ana:
        ana.execute("SET integer_division = false")
        assert value(ana, "SELECT 7 / 2") == 3.5
        ana.execute("DISCARD ALL")
        assert value(ana, "SELECT 7 / 2") == 3


def test_cancel_and_statement_timeout(server, con):
    done = threading.Event()

    def cancel():
        while not done.wait(0.2):
            con.cancel_safe()

    canceller = threading.Thread(target=cancel)
    canceller.start()
    try:
        with pytest.raises(errors.QueryCanceled):
            con.execute(f"INSERT INTO t SELECT 1, ({ENDLESS})")
    finally:
        done.set()
        canceller.join()
    con.cancel_safe()  # With nothing running, it must not reach the next statement.
    assert value(con, "SELECT count(*) FROM t") == 0
    con.execute("SET statement_timeout = '100ms'")
    with pytest.raises(errors.QueryCanceled, match="statement_timeout"):
        con.execute(ENDLESS)


def test_logins(server):
    for user, options, words in [
        ("ana", {"password": "wrong"}, "password"),
        ("nobody", {}, "password"),
        ("ana", {"dbname": "postgres"}, "there is no database postgres"),
        ("ana", {"sslmode": "require"}, "does not support SSL"),
        ("ana", {"options": "-c threads=1"}, "permission denied"),
    ]:
        with pytest.raises(psycopg.OperationalError, match=words):
            server.connect(user, **options)


def test_tls(tarn, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with Server(tarn, "--tls-cert", certificate, "--tls-key", key) as server:
        checked = f"sslmode=verify-full sslrootcert={certificate} channel_binding=require"
        assert psql(server, "SELECT 1 AS n", options=checked) == ["n", "1"]
        with server.connect(sslmode="require", channel_binding="disable") as connection:
            text = "x" * 5_000_000
            assert value(connection, "SELECT %s", [text]) == text
        with pytest.raises(psycopg.OperationalError, match="needs TLS"):
            server.connect(sslmode="disable")
