"""Changes to a MySQL table's shape."""

import pytest

FOLLOWED = {
    "add": ["ADD a int", "ADD b text AFTER id, ADD c json FIRST"],
    "add_with_defaults": [
        """ADD a int NOT NULL DEFAULT -5, ADD b varchar(9) DEFAULT 'it''s', ADD c bool DEFAULT TRUE,
           ADD d decimal(6,2) NOT NULL, ADD e date DEFAULT '2020-02-29',
           ADD f enum('x', 'y') NOT NULL,
           ADD g double DEFAULT '1.5' COMMENT 'a, b', ALGORITHM = COPY""",
        "ALTER a SET DEFAULT 6",
    ],
    "drop": ["DROP COLUMN v"],
    "drop_and_add_again": ["DROP v", "ADD v int"],
    "rename": ["RENAME COLUMN v TO w", "CHANGE `id` `key id` int"],
    "swap_names": ["CHANGE v s int, CHANGE s v varchar(5)"],
    "widen": ["MODIFY id bigint, MODIFY s text", "MODIFY v bigint AFTER s"],
    "harmless": ["ADD INDEX (v), COMMENT = 'DROP v' /* DROP s */", "ENGINE = InnoDB"],
}
COPIED = {
    "retype": ["MODIFY v varchar(9)"],
    "shorten": ["MODIFY s char(5)"],
    "computed_default": ["ADD at datetime DEFAULT CURRENT_TIMESTAMP"],
    "key": ["DROP PRIMARY KEY, ADD PRIMARY KEY (s, id)"],
    "characters": ["CONVERT TO CHARACTER SET latin1"],
}


@pytest.fixture(autouse=True)
def tables(my):
    my.db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int, s varchar(5) NOT NULL DEFAULT '')",
        "INSERT INTO t VALUES (1, 10, 'a '), (2, 20, 'é'), (3, 30, 'c')",
    )


@pytest.mark.parametrize("name", FOLLOWED | COPIED)
def test_the_table_follows_and_is_copied_only_if_it_must_be(name, my, my_follow):
    changes = ["INSERT INTO t (id) VALUES (4)", "DELETE FROM t WHERE id = 3"]
    for n, change in enumerate((FOLLOWED | COPIED)[name]):
        changes += [f"INSERT IGNORE INTO t (id) VALUES ({n + 5})", f"ALTER TABLE t {change}"]
    my_follow(*changes, "DELETE FROM t LIMIT 1")
    my.assert_equal()
    assert my.columns(my.table("t")) == [row[0] for row in my.db.query("DESCRIBE t")]
    assert my.copies() == {my.table("t"): 1 if name in FOLLOWED else 2}


def test_a_change_that_is_kept_out_of_the_log_brings_a_fresh_copy(my):
    my.once()
    my.db.execute("SET sql_log_bin = 0", "ALTER TABLE t ADD w int DEFAULT 3")
    my.once()
    my.assert_equal()


def test_a_truncation_is_followed_but_that_of_a_partition_brings_a_copy(my, my_follow):
    my.db.execute(
        "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2",
        "INSERT INTO p VALUES (1), (2)",
    )
    my_follow("TRUNCATE t", "INSERT INTO t (id) VALUES (9)", "ALTER TABLE p TRUNCATE PARTITION p0")
    my.assert_equal()
    assert my.copies() == {my.table("t"): 1, my.table("p"): 2}


def test_a_renamed_table_is_renamed(my, my_follow):
    my_follow("DELETE FROM t WHERE id = 1", "RENAME TABLE t TO u", "INSERT INTO u (id) VALUES (9)")
    assert list(my.lake.tables()) == [my.table("u")]
    my.assert_equal()
    assert my.copies() == {my.table("t"): 1}


def test_a_dropped_table_keeps_its_last_rows_and_a_new_one_joins(my, my_follow):
    my_follow("DELETE FROM t WHERE id > 1", "DROP TABLE t", "CREATE TABLE u AS SELECT 1 AS id")
    assert my.states() == {my.table("t"): "dropped", my.table("u"): "streaming"}
    assert my.rows(my.table("t")) == [(1, 10, "a ")]
    my.assert_equal()


def test_a_table_that_is_made_again_is_copied_again(my, my_follow):
    same = "t (id int PRIMARY KEY, v int, s varchar(5) NOT NULL DEFAULT '')"
    my_follow(f"CREATE TABLE IF NOT EXISTS {same}")
    assert my.copies() == {my.table("t"): 1}
    my_follow("DROP TABLE t", f"CREATE TABLE IF NOT EXISTS {same}", "INSERT INTO t (id) VALUES (9)")
    my.assert_equal()


def test_an_excluded_column_stays_out_under_any_name(my, my_follow):
    my.options["exclude_columns"] = f"{my.table('t')}.v"
    my_follow("RENAME TABLE t TO u", "UPDATE u SET v = 0, s = 'z'")
    assert my.rows(my.table("u")) == [(1, "z"), (2, "z"), (3, "z")]
    my_follow("ALTER TABLE u RENAME COLUMN v TO w", "UPDATE u SET w = 1", status=1)
    assert "excluded column v" in my.error(my.table("u"))
    assert my.columns(my.table("u")) == ["id", "s"]
