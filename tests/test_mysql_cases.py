"""Small inputs that broke other replicators. data/mysql_cases.json says how."""

import json
from datetime import date, datetime
from pathlib import Path

import pytest

from harness.rows import sorted_rows

CASES = {
    c["id"]: c for c in json.loads((Path(__file__).parent / "data/mysql_cases.json").read_text())
}
NEGATIVE = ("-02:03:04", "-00:00:00.25", "-700:00:01.000001")

EXPECTED = {
    "my02": {"my02_flags": [(1, "hi,top", "r,x"), (2, "hi,top", "r,x"), (3, "2", "")]},
    "my04": {
        "my04_offsets": [
            (1, *NEGATIVE),
            (2, *NEGATIVE),
            (3, "500:00:00", "24:00:00.00", "00:00:00.000001"),
        ]
    },
    "my05": {
        "my05_dates": [
            (1, None, None, None),
            (2, None, None, None),
            (3, None, datetime(1970, 1, 1), date(1970, 1, 1)),
        ]
    },
    "my07": {"my07_logs": [(2, "z" * 4000), (3, "plain")]},
    "my08": {"my08_docs": [(1, 1, json.dumps({"n": 2, "pad": "p" * 300}))]},
    "my09": {"my09_carts": [(5,)], "my09_items": [(20, 5)]},
    "my10": {"my10_moves": [(1, 100), (3, 7)]},
    "my12": {"my12_stock": [(1, 4, 10), (2, 8, 20)]},
}
COPIED_AGAIN = {"my09_items", "my12_stock"}


def test_every_case_has_a_test():
    assert CASES.keys() == EXPECTED.keys() | {"my13"}  # That is in test_mysql_servers.py.


@pytest.mark.parametrize("case", EXPECTED)
def test_case_gives_the_expected_rows(case, my, my_follow):
    my.db.execute(*CASES[case]["setup"])
    my_follow(*CASES[case]["changes"])
    for table, rows in EXPECTED[case].items():
        assert my.rows(my.table(table)) == sorted_rows(rows)
        assert table in COPIED_AGAIN or my.copies()[my.table(table)] == 1
    assert bool(my.events("altered_value")) == (case == "my05")
    my.assert_verified()


def test_my09_a_cascade_is_flagged_by_its_constraint_unless_the_server_logs_it(mysql, my):
    my.db.execute(*CASES["my09"]["setup"])
    flagged = "my09_items_ibfk_1" in my.tarn.run("check", my.url).stdout
    assert flagged == (mysql.version < (9, 6))


DELETE = "DELETE FROM parent WHERE id = 1"


@pytest.mark.parametrize(
    "changes",
    [
        [DELETE, "RENAME TABLE parent TO mother"],
        [DELETE, "RENAME TABLE child TO son"],
        ["UPDATE parent SET id = 3 WHERE id = 1", "ALTER TABLE parent CHANGE id k int"],
        [DELETE, "ALTER TABLE child DROP FOREIGN KEY link"],
        ["SET binlog_format = STATEMENT", DELETE],
        [
            "ALTER TABLE other ADD CONSTRAINT brief FOREIGN KEY (id) REFERENCES parent (id) "
            "ON DELETE CASCADE",
            DELETE,
            "ALTER TABLE other DROP FOREIGN KEY brief",
        ],
    ],
)
def test_a_cascade_is_not_lost_to_later_statements(changes, my, my_follow):
    my.db.execute(
        "CREATE TABLE parent (id int PRIMARY KEY)",
        """CREATE TABLE child (id int PRIMARY KEY, up int, CONSTRAINT link FOREIGN KEY (up)
           REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)""",
        """CREATE TABLE grandchild (id int PRIMARY KEY,
           FOREIGN KEY (id) REFERENCES child (id) ON DELETE CASCADE)""",
        "CREATE TABLE other (id int PRIMARY KEY)",
        "INSERT INTO parent VALUES (1), (2)",
        "INSERT INTO child VALUES (1, 1), (2, 2)",
        *(f"INSERT INTO {table} VALUES (1), (2)" for table in ("grandchild", "other")),
    )
    my_follow(*changes)
    my.assert_equal()


def test_a_prepared_statement_takes_effect_at_its_commit(my):
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    my.once()
    my.db.execute(
        "SET binlog_format = STATEMENT",
        *("XA START 's'", "INSERT INTO t VALUES (1)", "XA END 's'", "XA PREPARE 's'"),
    )
    my.once()
    my.db.execute("XA COMMIT 's'")
    my.once()
    assert my.rows(my.table("t")) == [(1,)]


@pytest.mark.parametrize(
    "changes",
    [["RENAME COLUMN pin TO old", "ADD pin text"], ["RENAME COLUMN pin TO old, ADD pin text"]],
)
def test_an_excluded_column_stays_out_when_its_name_is_reused(changes, my):
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY, pin text)", "INSERT INTO t VALUES (1, 'x')")
    my.options["exclude_columns"] = f"{my.table('t')}.pin"
    my.once()
    my.db.execute(*(f"ALTER TABLE t {change}" for change in changes))
    assert "excluded column pin" in my.once(status=1).stderr
    assert my.rows(my.table("t")) == [(1,)]


@pytest.mark.parametrize("outcome", ["COMMIT", "ROLLBACK"])
@pytest.mark.parametrize("compressed", ["ON", "OFF"])
def test_a_prepared_transaction_is_held_across_restarts(outcome, compressed, my):
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY)")
    my.once()
    my.db.execute(
        f"SET binlog_transaction_compression = {compressed}",
        *(
            "XA START 'one'",
            "INSERT INTO t VALUES (1)",
            "XA END 'one'",
            "XA COMMIT 'one' ONE PHASE",
        ),
        *("XA START 'a b'", "INSERT INTO t VALUES (2)", "XA END 'a b'", "XA PREPARE 'a b'"),
    )
    for row in (3, 4):
        my.db.execute(f"INSERT INTO t VALUES ({row})", "FLUSH BINARY LOGS")
        my.once()
    assert my.rows(my.table("t")) == [(1,), (3,), (4,)]
    my.db.execute(f"XA {outcome} 'a b'")
    my.once()
    my.assert_equal()
    assert my.copies() == {my.table("t"): 1}


@pytest.mark.parametrize(
    "setting", ["binlog_format = STATEMENT", "binlog_row_image = MINIMAL"], ids=["format", "image"]
)
def test_a_session_that_logs_too_little_brings_a_fresh_copy(setting, my, my_follow):
    my.db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, a int, b int)",
        "CREATE TABLE u (id int PRIMARY KEY)",
        "INSERT INTO t VALUES (1, 1, 1)",
    )
    my_follow(f"SET {setting}", "UPDATE t SET a = 2")
    my.assert_equal()
    assert my.copies() == {my.table("t"): 2, my.table("u"): 1}


def test_rows_that_are_logged_and_rolled_back_do_not_stay(my, my_follow):
    my.flags = ["--tables", "t"]
    my.db.execute("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE m (id int) ENGINE = MyISAM")
    my_follow(
        *("BEGIN", "INSERT INTO t VALUES (1)", "SAVEPOINT s", "INSERT INTO t VALUES (2)"),
        *("CREATE TEMPORARY TABLE scratch (id int)", "ROLLBACK TO s", "COMMIT"),
    )
    assert my.rows(my.table("t")) == [(1,)]


def test_a_table_with_no_key_keeps_its_equal_rows(my, my_follow):
    my.db.execute(
        "CREATE TABLE t (n int, tag char(3), doc json)",
        "INSERT INTO t VALUES (7, 'k', '[1.0]'), (7, 'k', '[1.0]')",
        "INSERT INTO t VALUES (8, NULL, NULL), (8, NULL, NULL)",
    )
    my_follow("DELETE FROM t WHERE n = 7 LIMIT 1", "UPDATE t SET n = 9 WHERE n = 8 LIMIT 1")
    my.assert_equal()
    assert my.copies() == {my.table("t"): 1}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("a bigint, b int", "i, 0"),
        ("a bigint unsigned, b int", "i * i * i * i * 100000, 0"),
        (
            "a varchar(40) COLLATE utf8mb4_0900_ai_ci, b int",
            "CONCAT(ELT(1 + i % 4, 'a', 'Á', 'z', 'B'), i), 0",
        ),
        (
            "a char(1) CHARACTER SET latin1, b binary(32)",
            "ELT(1 + i % 3, 'a', 'ö', 'Z'), UNHEX(SHA2(i, 256))",
        ),
        ("a datetime(3), b decimal(9, 2)", "'2020-01-01' + INTERVAL i % 7 DAY, i / 4"),
    ],
)
def test_a_copy_is_divided_by_any_key_and_loses_no_row(key, value, my):
    my.db.execute(
        f"CREATE TABLE t ({key}, pad char(200) DEFAULT 'x', PRIMARY KEY (a, b))",
        "SET cte_max_recursion_depth = 5000",
        f"""INSERT INTO t (a, b) WITH RECURSIVE n (i) AS (
              SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
            SELECT {value} FROM n""",
        "ANALYZE TABLE t",
    )
    my.options |= {"copy_range_size": "100kB", "maintenance": "off"}
    my.once()
    my.assert_equal()
    assert my.tarn.value(f"SELECT count(*) FROM {my.table('t')}.files") >= 5
