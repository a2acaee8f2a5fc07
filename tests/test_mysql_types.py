"""Each type has the same value by the copy, by the log, and in the source."""

import json
import random
import struct

import pytest

from harness.rows import sorted_rows

SAME = "{}"
TEXT = "CAST({} AS CHAR)"
NUMBER = "{} + 0"

# The type, how to select what the lake should hold, and values.
TYPES = [
    ("tinyint", SAME, ["-128", "127"]),
    ("tinyint(1) unsigned", SAME, ["255", "0"]),
    ("year", NUMBER, ["0", "1901", "2155"]),
    ("smallint", SAME, ["-32768", "32767"]),
    ("smallint unsigned", SAME, ["65535"]),
    ("mediumint", SAME, ["-8388608", "8388607", "-1"]),
    ("mediumint unsigned", SAME, ["16777215"]),
    ("int", SAME, ["-2147483648", "2147483647"]),
    ("int(8) unsigned zerofill", NUMBER, ["4294967295", "7"]),
    ("bigint", SAME, ["-9223372036854775808", "9223372036854775807"]),
    ("bigint unsigned", "CAST({} AS DECIMAL(20))", ["18446744073709551615", "0"]),
    ("bit(1)", "{} = 1", ["0", "1"]),
    ("bit(13)", NUMBER, ["8191", "256"]),
    ("bit(64)", "CAST({} + 0 AS DECIMAL(20))", ["18446744073709551615", "1"]),
    ("decimal(5,5)", SAME, ["-0.99999", "0.00001", "0"]),
    ("decimal(18,9)", SAME, ["-999999999.999999999", "1.000000001"]),
    ("decimal(38,0)", SAME, ["-" + "9" * 38, "9" * 38]),
    ("decimal(65,30)", TEXT, ["-" + "9" * 35 + "." + "9" * 30, "0", "0.5", "1000000000"]),
    ("float", "{} * 1e0", ["3.4028234e38", "-1.17549435e-38", "0.1", "16777217"]),
    ("float(7,3)", "{} * 1e0", ["1234.567", "-0.001"]),
    ("double", SAME, ["1.7976931348623157e308", "-4.9e-324", "0.1"]),
    ("double(9,2)", "{} * 1e0", ["1234567.89", "0.07"]),
    ("date", SAME, ["'0001-01-01'", "'9999-12-31'", "'1969-12-31'"]),
    ("datetime", SAME, ["'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'"]),
    ("datetime(1)", SAME, ["'2020-02-29 23:59:59.9'"]),
    ("datetime(3)", SAME, ["'1969-12-31 23:59:59.999'"]),
    ("datetime(6)", SAME, ["'9999-12-31 23:59:59.999999'"]),
    ("timestamp NULL", SAME, ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'"]),
    ("timestamp(2) NULL", SAME, ["'2026-03-29 01:30:00.05'"]),
    ("timestamp(6) NULL", SAME, ["'2038-01-19 03:14:07.999999'"]),
    *(
        (f"time({digits})", TEXT,
         ["'-838:59:59'", "'838:59:59'", "'-00:00:00.123456'", "'-1:2:3.9'", "0"])
        for digits in range(7)
    ),
    ("char(5)", SAME, ["''", "' a  '", "'😀é'"]),
    ("char(255)", SAME, ["REPEAT('😀', 255)", "'x'"]),
    ("varchar(60)", SAME, ["'a  '", "'a\\0b\\n'"]),
    ("varchar(1000)", SAME, ["REPEAT('é', 1000)"]),
    ("tinytext", SAME, ["REPEAT('x', 255)", "''"]),
    ("text CHARACTER SET latin1", SAME, ["'€ÿ'"]),
    ("mediumtext", SAME, ["REPEAT('xy', 40000)"]),
    ("longtext", SAME, ["'long'"]),
    ("binary(4)", SAME, ["x'00'", "x'ff0000'", "x'20202020'", "''"]),
    ("varbinary(300)", SAME, ["x'00ff00'", "''"]),
    ("blob", SAME, ["x'80'"]),
    ("longblob", SAME, ["REPEAT(x'00fe', 50000)"]),
    ("enum('a', 'it''s', 'x\\\\y', 'é')", SAME, ["'it''s'", "'é'", "3"]),
    ("enum('a', 'ö') CHARACTER SET latin1", SAME, ["'ö'"]),
    ("enum(" + ", ".join(f"'l{i}'" for i in range(300)) + ")", SAME, ["'l299'", "'l0'"]),
    ("set(" + ", ".join(f"'m{i}'" for i in range(64)) + ")", SAME, ["'m63,m0'", "''"]),
    ("set('a', 'ж') CHARACTER SET utf16", SAME, ["'ж,a'"]),
    ("geometry", SAME, ["ST_GeomFromText('LINESTRING(0 0, 1 1)')"]),
    ("point SRID 4326", SAME, ["ST_GeomFromText('POINT(1 2)', 4326)"]),
    (
        "json",
        TEXT,
        [
            "'null'",
            "'[true, false, -32768, 65535, -2147483649, 18446744073709551615, "
            "1.0, -0.0, 1e15, 1e-15]'",
            "JSON_OBJECT('bb', JSON_ARRAY(), 'a', JSON_OBJECT(), "
            "'é\"', CONCAT('\\\\/\\t', CHAR(1, 127 USING ascii)))",
            "JSON_ARRAY(REPEAT('x', 70000), 70000, -70000, JSON_OBJECT('k', 4294967295))",
            "JSON_ARRAY(1.50, -0.001, DATE '2020-01-02', TIME '-26:02:03.4', "
            "TIMESTAMP '2020-01-02 03:04:05')",
            "JSON_ARRAY(x'00ff', CAST(REPEAT('b', 57) AS BINARY), "
            "CAST(REPEAT('b', 115) AS BINARY), b'101')",
        ],
    ),
]  # fmt: skip


def fill_twice(my, columns, rows, before=()):
    """Gives `t` each row under an even id before the copy, and under the next one after it."""
    definitions = ", ".join(f"c{i} {column}" for i, column in enumerate(columns))
    my.db.execute(f"CREATE TABLE t (id int PRIMARY KEY, {definitions})")
    for odd in (0, 1):
        values = ", ".join(f"({2 * n + odd}, {', '.join(row)})" for n, row in enumerate(rows))
        my.db.execute(*before, f"INSERT INTO t VALUES {values}")
        my.once()
    assert my.copies() == {my.table("t"): 1}


def assert_as_selected(my, forms, reader=None):
    selected = ", ".join(form.format(f"c{i}") for i, form in enumerate(forms))
    expected = sorted(my.db.rows(f"SELECT id, {selected} FROM t"))
    found = sorted(reader.rows(my.lake, my.table("t")) if reader else my.rows(my.table("t")))
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        for i, (left, right) in enumerate(zip(ours, theirs, strict=True)):
            assert left == right, f"row {ours[0]}, column c{i - 1}"


@pytest.fixture
def every_type(my):
    rows = [[[*values, *["NULL"] * 6][n] for _, _, values in TYPES] for n in range(7)]
    fill_twice(my, [column for column, _, _ in TYPES], rows)


def test_every_type_is_the_same_by_copy_and_log_and_in_the_source(every_type, my):
    assert_as_selected(my, [form for _, form, _ in TYPES])
    assert not my.events("altered_value")
    my.assert_verified()


def test_spark_reads_every_type(every_type, my, readers):
    assert_as_selected(my, [form for _, form, _ in TYPES], readers["spark"])


def test_every_type_can_be_stored_as_a_string(my):
    names = (f"{my.table('t')}.c{i}=string" for i in range(len(TYPES)))
    my.options["column_types"] = ",".join(names)
    rows = [[[*values, *["NULL"] * 6][n] for _, _, values in TYPES] for n in range(6)]
    fill_twice(my, [column for column, _, _ in TYPES], rows)
    found = sorted(my.rows(my.table("t")))
    assert [row[1:] for row in found[0::2]] == [row[1:] for row in found[1::2]]
    assert all(isinstance(value, str) for value in found[0][1:])


def test_every_character_set_gives_what_the_server_shows(my):
    charsets = [name for name, *_ in my.db.query("SHOW CHARACTER SET") if name != "binary"]
    sample = "a[\\\\]~ é€ßжשمกğő ｱ漢字한丂 😀𠀀"
    columns = [f"varchar(60) CHARACTER SET {name}" for name in charsets]
    rows = [[f"CONVERT('{text}' USING {name})" for name in charsets] for text in (sample, "")]
    fill_twice(
        my,
        [*columns, "char(9) CHARACTER SET ucs2"],
        [[*row, "'é '"] for row in rows],
        ["SET sql_mode = ''"],
    )
    assert_as_selected(my, [SAME] * (len(charsets) + 1))


def test_a_vector_is_a_list(mysql, my):
    if mysql.version < (9,):
        pytest.skip("VECTOR came with MySQL 9")
    columns = ["vector(3)", "varchar(5) CHARACTER SET latin1", "text"]
    fill_twice(my, columns, [["TO_VECTOR('[1, -2.5, 0]')", "'ö'", "'ö'"]])
    assert my.rows(my.table("t")) == sorted_rows((i, (1.0, -2.5, 0.0), "ö", "ö") for i in (0, 1))


def random_json(draws, depth=0):
    match draws.randrange(7 if depth < 3 else 5):
        case 0:
            return draws.choice([None, True, "", 'q"\\\n é'])
        case 1:
            return draws.randint(-(2 ** draws.randint(1, 63)), 2 ** draws.randint(1, 63))
        case 2:
            return struct.unpack("d", struct.pack("Q", draws.randrange(0x7FE << 52)))[0]
        case 3 | 4:
            return round(draws.uniform(-9, 9), draws.randint(0, 16)) * 10.0 ** draws.randint(
                -20, 20
            )
        case 5:
            return [random_json(draws, depth + 1) for _ in range(draws.randrange(5))]
    return {key: random_json(draws, depth + 1) for key in draws.sample(["a", "b", "a b", "é"], 3)}


def test_random_json_and_its_partial_updates_are_spelled_as_the_server_does(my):
    draws = random.Random(1)
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY, c0 json, c1 json)")
    my.once()
    steps = [".a", ".b", '."a b"', '."é"', ".new", "[0]", "[1]", "[9]", "[last]", "[last-1]"]
    with my.db.connect() as connection, connection.cursor() as cursor:
        cursor.execute("SET binlog_row_value_options = PARTIAL_JSON")
        for i in range(200):
            document = {"a": random_json(draws), "b": [random_json(draws), 1], "pad": "p" * 200}
            cursor.execute("INSERT INTO t VALUES (%s, %s, %s)", [i, *[json.dumps(document)] * 2])
        for _ in range(1500):
            path = "$" + "".join(draws.choices(steps, k=draws.randint(1, 3)))
            column = draws.choice(["c0", "c1"])
            change = draws.choice(
                ["JSON_SET({}, %s, 7)", "JSON_REPLACE({}, %s, TRUE)", "JSON_REMOVE({}, %s)"]
            )
            sql = f"UPDATE t SET {column} = {change.format(column)} WHERE id = %s"
            cursor.execute(sql, [path, draws.randrange(200)])
    my.once()
    assert my.copies() == {my.table("t"): 1}
    assert_as_selected(my, [TEXT, TEXT])


def test_generated_and_hidden_columns(my, my_follow):
    my.db.execute(
        """CREATE TABLE t (id int PRIMARY KEY, side int, twice int AS (side * 2),
             area int AS (side * side) STORED, hidden int INVISIBLE, tags json,
             KEY ((side + 1)), KEY ((CAST(tags AS UNSIGNED ARRAY))))""",
        "INSERT INTO t (id, side, hidden, tags) VALUES (1, 2, 3, '[1]')",
    )
    my_follow("UPDATE t SET side = 4", "INSERT INTO t (id, side) VALUES (2, 5)")
    assert my.rows(my.table("t")) == [(1, 4, 16, 3, "[1]"), (2, 5, 25, None, None)]
    assert "twice" in my.events("notice")[0]["message"]
    assert my.copies() == {my.table("t"): 1}
