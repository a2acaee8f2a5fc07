"""COPY and cursors on the PostgreSQL port."""

from decimal import Decimal

import psycopg
import pytest
from psycopg import errors
from psycopg.types.json import Json

from harness.sql_clients import ids, value


def test_cursors_and_copy_match_postgres(con, db):
    query = (
        "SELECT n, E'a\\t\"b\\\\\\n' AS s, '' AS e, NULL::int AS z FROM generate_series(1, 7) g(n)"
    )

    def observe(connection):
        seen = []
        with connection.transaction(), connection.cursor("named") as cursor:
            cursor.execute(f"{query} WHERE n > %s", [1])
            seen += [cursor.fetchmany(2), value(connection, "SELECT 1")]
            cursor.scroll(1)
            seen.append(cursor.fetchall())
        for options in ("", "(FORMAT csv, HEADER)", "WITH DELIMITER AS '|' NULL 'none' CSV"):
            with connection.cursor().copy(f"COPY ({query}) TO STDOUT {options}") as copy:
                seen.append([bytes(line) for line in copy])
        return seen

    with db.connect() as real:
        assert observe(con) == observe(real)


@pytest.mark.parametrize("options", ["", "(FORMAT csv, HEADER)"])
def test_copy_takes_what_postgres_writes(con, db, options):
    columns = "b BOOLEAN, n DECIMAL(9, 2), f FLOAT8, s TEXT, y BYTEA, d DATE, z TIMESTAMPTZ, l TEXT[], k BYTEA[]"  # noqa: E501
    db.execute(
        f"CREATE TABLE c ({columns})",
        r"""INSERT INTO c VALUES (true, -0.5, 'NaN', E'a\t"b",\\\r\n\\.', '\x00ff', '0044-03-15 BC',
            '2024-01-01 01:02:03.4+05', ARRAY['a "b"', NULL, ''], ARRAY['\x5c'::bytea]),
            (NULL, NULL, NULL, '', '', NULL, NULL, '{}', NULL), (false, 0, 1, '\N', NULL, NULL, NULL, NULL, NULL)""",  # noqa: E501
    )

    def dump(connection):
        with connection.cursor().copy(
            f"COPY (SELECT * FROM c ORDER BY n) TO STDOUT {options}"
        ) as copy:
            return b"".join(copy)

    with db.connect() as real:
        data = dump(real)
    con.execute(f"CREATE OR REPLACE TABLE c ({columns})")
    cursor = con.cursor()
    with cursor.copy(f"COPY c FROM STDIN {options}") as copy:
        for start in range(0, len(data), 7):
            copy.write(data[start : start + 7])
    assert cursor.rowcount == 3
    assert dump(con) == data


def test_copy_refuses_nested_values_that_it_would_change(server, con):
    for kind in ("STRUCT(a BLOB)", "MAP(TEXT, DECIMAL(30, 10))", "BLOB[][]"):
        con.execute(f"CREATE OR REPLACE TABLE c (j STRUCT(n INT), v {kind})")
        with (
            pytest.raises(errors.FeatureNotSupported, match="column v"),
            con.cursor().copy("COPY c FROM STDIN"),
        ):
            pass
    con.execute(
        "CREATE OR REPLACE TABLE c (v STRUCT(blob INT, d DECIMAL(15, 2)), w DECIMAL(30, 1)[])"
    )
    server.add_user("loader", "SELECT, INSERT ON default.c")
    with server.connect("loader") as loader, loader.cursor().copy("COPY c FROM STDIN") as copy:
        copy.write('{"blob":1,"d":1234567890123.45}\t{1.5}\n')
    assert con.execute("SELECT v.d, w FROM c").fetchall() == [
        (Decimal("1234567890123.45"), [Decimal("1.5")])
    ]


def test_json_is_refused_where_it_would_change(server, con):
    con.execute("CREATE OR REPLACE TABLE c (v STRUCT(a BLOB, d DECIMAL(30, 10)))")
    wide = "12345678901234567890.0123456789"
    for given in (Json({"a": r"\x00", "d": 1}), f'{{"a": null, "d": {wide}}}'):
        for sql in ("INSERT INTO c VALUES (%s)", "UPDATE c SET v = %s"):
            with pytest.raises(errors.FeatureNotSupported, match="column v"):
                con.execute(sql, [given])
    con.execute("INSERT INTO c VALUES (%s)", [Json({"a": "x", "d": wide})])
    assert con.execute("SELECT v.a, v.d FROM c").fetchall() == [(b"x", Decimal(wide))]
    server.add_user("blind", "INSERT ON default.t")
    with server.connect("blind") as blind:
        for connection in (con, blind):
            with connection.transaction():
                connection.execute("INSERT INTO t VALUES (1, %s)", [Json([0.1 + 0.2])])
    assert con.execute("SELECT s FROM t").fetchall() == [("[0.30000000000000004]",)] * 2


def test_copy_commits_whole_or_not_at_all(server, con):
    def load(last):
        with con.cursor().copy("COPY t (s, id) FROM STDIN") as copy:
            copy.write(f"{'x' * 1000}\t1\n" * 20_000)
            copy.write(last())

    for last, error, words in [
        (lambda: "x\t1.5", errors.InvalidTextRepresentation, "line 20001"),
        (lambda: "x\n", errors.BadCopyFileFormat, "fewer than 2"),
        (lambda: "x\t\\N", psycopg.Error, "id"),
        (lambda: "x" * (9 << 20), errors.ProgramLimitExceeded, "8 MiB"),
        (lambda: 1 / 0, ZeroDivisionError, "zero"),
    ]:
        with pytest.raises(error, match=words):
            load(last)
        assert ids(server) == []
    with (
        server.connect("ana") as ana,
        pytest.raises(errors.InsufficientPrivilege),
        ana.cursor().copy("COPY shop.orders (id) FROM STDIN") as copy,
    ):
        copy.write_row([1])
    load(lambda: "x\t2\n\\.\nignored")
    assert value(con, "SELECT sum(id) FROM t") == 20_002
