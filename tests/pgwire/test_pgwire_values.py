"""Values and parameters on the PostgreSQL port, beside PostgreSQL's own."""

import datetime as dt
import uuid
from decimal import Decimal

import psycopg
import pytest
from psycopg import errors
from psycopg.types.json import Json, Jsonb

from harness.sql_clients import ids, value

SAME_AS_POSTGRES = [
    "true, false, NULL::boolean, (-32768)::int2, 2147483647::int4, (-9223372036854775807)::int8",
    *(
        f"'{text}'::float4, '{text}'::float8"
        for text in "0 -0 1 0.1 0.0001 0.00001 999999 1e6 123456789012345 1e15 -1.5e30 NaN Infinity -Infinity".split()  # noqa: E501, SIM905
    ),
    "0::numeric(5,2), 0.05::numeric(2,2), (-0.00001)::numeric(9,8), 10000::numeric(9,0)",
    "'-12345678901234567890123456.789012345678'::numeric(38,12), 100000000.5::numeric(20,5)",
    "''::text, 'é''\\'::text, '\\x00'::bytea, ''::bytea, '{\"a\": [1]}'::json",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '24:00:00'::time, '01:02:03.04'::time",
    "'1999-12-31'::date, '0001-01-01'::date - 400, '123456-01-01'::date, 'infinity'::date, '-infinity'::date",  # noqa: E501
    "'1969-12-31 23:59:59.999999'::timestamp, 'infinity'::timestamp, '-infinity'::timestamptz",
    "'0001-01-01 01:00'::timestamp - interval '2 days', '2024-06-01 12:00:00.5+02'::timestamptz",
    "interval '0 days', interval '1 year 1 month 1 day', interval '-14 months 2 days -3 seconds'",
    "interval '-1 day' + interval '100 hours 0.25 seconds', interval '-1 microsecond'",
    "ARRAY[1, NULL]::int4[], '{}'::int8[], ARRAY[true], ARRAY[1.50]::numeric(4,2)[], ARRAY['\\x01'::bytea]",  # noqa: E501
    "ARRAY['', 'a b', 'NULL', NULL, 'x\"y\\', '{,}', 'plain']",
    "ARRAY['2024-01-01 01:00'::timestamp]",
]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_values_have_the_bytes_that_postgres_sends(con, db, binary, zone):
    def cells(connection, items):
        result = connection.execute(f"SELECT {items}", binary=binary).pgresult
        return [(result.ftype(i), result.get_value(0, i)) for i in range(result.nfields)]

    with db.connect() as real:
        for connection in (con, real):
            connection.execute(f"SET TIME ZONE '{zone}'")
        assert con.info.parameter_status("TimeZone") == zone
        assert {items: cells(con, items) for items in SAME_AS_POSTGRES} == {
            items: cells(real, items) for items in SAME_AS_POSTGRES
        }


@pytest.mark.parametrize("binary", [False, True])
def test_types_that_postgres_lacks(con, binary):
    sql = "SELECT {'a': [1.50], 'b': NULL}, MAP {1: 'x'}, [[1], [2, 3]], 18446744073709551615::UBIGINT, 255::UTINYINT"  # noqa: E501
    assert con.execute(sql, binary=binary).fetchall() == [
        ({"a": [1.5], "b": None}, {"1": "x"}, [[1], [2, 3]], 2**64 - 1, 255)
    ]


@pytest.mark.parametrize("form", ["%t", "%b"])
def test_parameters_come_back_unchanged(con, form):
    values = [
        *(None, True, -1, 2**31, -(2**63), 2**70, 0.1, float("inf"), "", "é'\\", b"", b"\0'\xff"),
        *map(Decimal, ["0", "-0.000001", "1E+10", "1234567890123456789012345678.9012345678"]),
        *(dt.date(1, 1, 1), dt.time(23, 59, 59, 1), dt.datetime(1969, 12, 31, 23, 59, 59, 5)),
        dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3))),
        *(dt.timedelta(days=-1, microseconds=7), dt.timedelta(0), uuid.uuid4()),
        *([1, None], [[1, 2], [3, 4]], [Decimal("1.5")], [dt.date(2024, 1, 1)], [b"\0"]),
    ]
    assert [value(con, f"SELECT {form}", [each]) for each in values] == values
    texts = ["a,b", None, 'NULL"\\', "{}"]
    assert value(con, f"SELECT {form}::text[]", [texts]) == texts
    assert value(con, f"SELECT [{form}, {form}]", [Json({"a": 1}), Jsonb([2])]) == [{"a": 1}, [2]]


def test_casts_of_values_keep_them_whole(con):
    values = (b"\0\xffa", Decimal("1.23456"), Decimal("0.00001"), [1, None])
    sql = "SELECT %s::bytea, %s::numeric, %s::numeric, %s"
    given = [*values[:2], "1e-5", values[3]]
    assert con.execute(sql, given).fetchone() == values
    given[1] = "1.23456"
    assert psycopg.ClientCursor(con).execute(sql, given).fetchone() == values
    assert value(con, "SELECT INTERVAL %s DAY SETTINGS timezone = %s", [2, "UTC"]).days == 2


@pytest.mark.parametrize(
    "zone",
    [
        *("'GMT-02:00'", "'GMT+2'", "'UTC+2'", "'UTC-05:30'", "'+02:00'", "-8", "'3'", "'GMT0'"),
        *("'Etc/GMT+2'", "'Africa/Monrovia'", "'Asia/Kolkata'"),
    ],
)
def test_zones_mean_what_they_do_in_postgres(con, db, zone):
    def observe(connection):
        connection.execute(f"SET TIME ZONE {zone}")
        connection.execute("BEGIN; SET LOCAL TIME ZONE 'UTC'; COMMIT")
        result = connection.pgconn.exec_(
            b"SELECT '2024-01-01 12:00:00'::timestamptz, '1960-01-01 12:00:07.5+00'::timestamptz,"
            b" '1800-01-01 12:00:55+00'::timestamptz, 'infinity'::timestamptz"
        )
        return [result.get_value(0, i) for i in range(4)]

    with db.connect() as real:
        assert observe(con) == observe(real)
    assert con.info.parameter_status("TimeZone") == zone.strip("'")


def test_a_time_is_refused_rather_than_misread(con):
    for kind, text in [
        ("time", "10:00:00 PM"),
        ("time", "9:00:00 PM"),
        ("timestamp", "2024-07-01 10:00:00 PM"),
        ("timestamptz", "2024-07-01 10:00:00 BST"),
        ("timestamptz", "2024-07-01 10:00:00 GMT+2"),
    ]:
        with pytest.raises(errors.InvalidDatetimeFormat):
            con.execute(f"SELECT %s::{kind}", [text])
    for end in ("10:00:00Z", "10:00:00 UTC", "12:00:00 +02:00", "11:00:00 Europe/London"):
        found = value(con, "SELECT %s::timestamptz", [f"2024-07-01 {end}"])
        assert found == dt.datetime(2024, 7, 1, 10, tzinfo=dt.UTC)


def test_a_fraction_is_no_integer(server, con):
    con.execute("INSERT INTO t VALUES (77, '76.60')")
    for text in ("76.6", "7.66e1", "766e-1", " 76.6 "):
        for sql in ("DELETE FROM t WHERE id = %s", "INSERT INTO t (id) VALUES (%s)"):
            with pytest.raises(errors.InvalidTextRepresentation):
                con.execute(sql, [text])
    assert ids(server) == [77]
    assert value(con, "SELECT id FROM t WHERE s = %s", ["76.60"]) == 77


def test_unicode_spaces_stay_in_values(con):
    texts = [f"a{chr(code)}b" for code in (0xA0, 0x2003, 0x202F, 0x205F, 0x2060, 0x3000, 0xFEFF)]
    for text in texts:
        assert value(con, "SELECT /* it's */ %s", [text]) == text
        assert con.execute(r"SELECT E'\'', %s", [Json(text)]).fetchone() == ("'", text)
        assert con.execute(r"SELECT E'\'', %s", [text]).fetchone() == ("'", text)
    with con.cursor().copy("COPY t /* it's */ (id, s) FROM STDIN") as copy:
        copy.write_row([1, texts[0]])
    assert value(con, "SELECT s FROM t") == texts[0]


@pytest.mark.parametrize(
    ("item", "given"),
    [
        (r"'\x00ff'::bytea", None),
        (r"CAST('\x00ff' AS bytea)", None),
        (r"""'{"\\x00ff",NULL}'::bytea[]""", None),
        ("'{1.23456}'::numeric[]", None),
        ("CAST('{1.23456}' AS decimal[])", None),
        ("1.23456::numeric", None),
        *(
            (item, [number])
            for item in ("%s::numeric", "%s::decimal", "CAST(%s AS numeric)")
            for number in ("1.23456", Decimal("1.23456"), 1.23456)
        ),
        ("%s::numeric[]", [[Decimal("1.23456")]]),
        ("%s::numeric[]", [["1.23456"]]),
    ],
)
def test_casts_give_what_they_do_in_postgres(con, db, item, given):
    with db.connect() as real:
        expected = value(real, f"SELECT {item}", given)
    assert value(con, f"SELECT {item}", given) == expected
    con.execute(f"CREATE OR REPLACE TABLE c AS SELECT {item} AS v", given)
    assert value(con, "FROM c") == expected


def test_an_array_of_numerics_is_not_rounded(con):
    for texts in (["1e30", "0.123456789012345"], ["NaN", "0.12345678901234567890"]):
        with pytest.raises(errors.NumericValueOutOfRange):
            con.execute("SELECT %s", [list(map(Decimal, texts))])
    widest = [Decimal("1e22"), Decimal("0.123456789012345")]
    assert value(con, "SELECT %s", [widest]) == widest


def test_errors_put_no_value_in_the_query_log(con):
    with pytest.raises(errors.InvalidTextRepresentation, match="hush"):
        con.execute("INSERT /* masked */ INTO t (id) VALUES (%s)", ["it's hush"])
    with pytest.raises(psycopg.Error) as caught, con.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write("1\thush\n99999999999\tx\n")
    assert "source column column1" in str(caught.value)
    logged = con.execute("SELECT query, exception FROM system.query_log").fetchall()
    assert [error for query, error in logged if "/* masked */" in query and "'***'" in error]
    assert "hush" not in str(logged)


def test_parameters_take_types_from_their_places(con):
    con.execute("INSERT INTO t VALUES (%s, %s), (2, '{b}'), (3, '2024-01-01 +01')", ["1", "a"])
    for sql, given, found in [
        ("id > %s", "2", [3]),
        ("s = %s", "{b}", [2]),
        ("s = %s", "2024-01-01 +01", [3]),
        ("id = ANY(%s)", [1, 3], [1, 3]),
        ("id = ANY(%s)", ["2"], [2]),
        ("id = ANY(%s)", [], []),
        ("s = ANY(%s)", ["a", "{b}"], [1, 2]),
        ("s <> ALL(%s)", ["a"], [2, 3]),
        ("true ORDER BY %s, id DESC LIMIT 1", 1, [3]),
    ]:
        rows = con.execute(f"SELECT id FROM t WHERE {sql}", [given])
        assert sorted(row[0] for row in rows) == found, sql
    snapshot = value(con, "SELECT snapshot_id FROM t.snapshots ORDER BY committed_at DESC")
    con.execute("TRUNCATE t")
    assert value(con, "SELECT count(*) FROM t VERSION AS OF %s", [snapshot]) == 3


def test_parameters_stay_values(server, con):
    texts = [
        "'); DROP TABLE t; --",
        "\\'",
        "$1",
        "$$",
        "*/ --",
        "`a`",
        "x' SETTINGS a = 'b",
        "\u00a0",
    ]
    for i, text in enumerate(texts):
        con.execute("INSERT /* $2 */ INTO t VALUES (1-%s, %s)", [-i, text])
        con.execute("ALTER TABLE t SET TBLPROPERTIES ('note' = %s)", [text])
        assert con.execute("SHOW TBLPROPERTIES t ('note')").fetchall() == [("note", text)]
    assert con.execute("SELECT * FROM t ORDER BY id").fetchall() == list(enumerate(texts, 1))
    for sql in ("DROP TABLE %s", "SELECT * FROM %s", "SELECT E'a'\n%s"):
        with pytest.raises(psycopg.ProgrammingError, match=r"(?i)syntax error"):
            con.execute(sql, ["t"])

    con.execute("CREATE USER quoted IDENTIFIED BY %s", [texts[0]])
    server.connect("quoted", password=texts[0]).close()
    cursor = con.execute("CALL system.expire_snapshots(%s, retain_last => %s)", ["default.t", 1])
    assert cursor.description[0].name == "deleted_data_files_count"
    logged = [row[0] for row in con.execute("SELECT query FROM system.query_log")]
    assert "INSERT /* $2 */ INTO t VALUES (1-$1, $2)" in logged
    assert not [query for query in logged if texts[0][2:] in query]


def test_statements_are_described_without_running(server, con):
    def describe(sql):
        con.pgconn.prepare(b"", sql.encode())
        result = con.pgconn.describe_prepared(b"")
        assert not result.error_message
        parameters = [result.param_type(i) for i in range(result.nparams)]
        return parameters, [result.ftype(i) for i in range(result.nfields)]

    assert describe("INSERT INTO t VALUES ($1, $2)") == ([23, 25], [])
    assert describe("SELECT s, $2 FROM t WHERE id = ANY($1)") == ([1007, 25], [25, 25])
    assert describe("SELECT $1::date + 1 LIMIT $2") == ([1082, 20], [1082])
    assert describe("SHOW CREATE TABLE t") == ([], [25])
    assert describe("SHOW TimeZone") == describe("EXPLAIN FROM t") == ([], [25])
    assert describe("CALL system.rollback_to_snapshot($1, 1)") == ([25], [20, 20])
    assert describe("INSERT INTO t VALUES (1, 'a')") == describe("DROP TABLE t") == ([], [])
    assert ids(server) == []
    with server.connect("ana") as ana:
        for sql in (b"FROM hidden.pay", b"SHOW CREATE TABLE hidden.pay", b"FROM read_text('x')"):
            ana.pgconn.prepare(b"", sql)
            assert b"permission denied" in ana.pgconn.describe_prepared(b"").error_message
