"""Dynamic tables: statements, what a refresh reads and commits, and inputs that change."""

import json

import pyarrow as pa
import pytest

from harness.dynamic import Dynamic, bytes_read
from harness.readers import pyiceberg_catalog

TOTALS = "SELECT g, count(*) AS n, sum(v) AS total, max(v) AS most FROM t GROUP BY g"
MERGE_ON_READ = "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'"
COMPACT = "CALL system.rewrite_data_files('{}', options => map('rewrite-all', 'true'))"
EXPIRE = "CALL system.expire_snapshots('{}', older_than => now())"


@pytest.fixture(autouse=True)
def _table(tarn):
    tarn.sql(
        f"""CREATE TABLE t (k INT, g STRING, v BIGINT)
            USING ICEBERG TBLPROPERTIES ({MERGE_ON_READ});
            INSERT INTO t VALUES (1, 'x', 10), (2, 'x', 20), (3, 'y', 30), (4, NULL, NULL)"""
    )


def test_other_engines_read_it(tarn, lake, reader):
    table = Dynamic(tarn, TOTALS, clauses="PARTITIONED BY (bucket(2, g))")
    table.follow("DELETE FROM t WHERE k = 2", "INSERT INTO t VALUES (5, 'z', 1)")
    rows = reader.rows(lake, "default.d", ["g", "n", "most"], where="n > 0 AND most > 0")
    assert rows == [("x", 1, 10), ("y", 1, 30), ("z", 1, 1)]


def test_progress_is_in_the_commit(tarn, lake):
    Dynamic(tarn, TOTALS).follow("UPDATE t SET v = 0")
    source, table = lake.metadata("default.t"), lake.metadata("default.d")
    progress = json.loads(table["properties"]["tarn.dynamic.progress"])
    assert progress["snapshot"] == table["current-snapshot-id"]
    assert [one["snapshot"] for one in progress["inputs"]] == [source["current-snapshot-id"]]
    assert len(table["snapshots"]) == 2
    summary = table["snapshots"][-1]["summary"]
    assert summary["tarn.dynamic.inputs"] == (
        f"{source['table-uuid']}={source['current-snapshot-id']}"
    )


def test_no_commit_without_a_change_of_rows(tarn):
    table = Dynamic(tarn, "SELECT k, g FROM t WHERE k < 10")
    version = table.version()
    for change in (
        "SELECT 1",
        COMPACT.format("t"),
        "UPDATE t SET v = 1",
        "INSERT INTO t VALUES (11, 'x', 0)",
        "INSERT INTO t VALUES (5, 'x', 0); DELETE FROM t WHERE k = 5",
        "ALTER TABLE t ADD COLUMN more INT",
    ):
        tarn.sql(f"{change}; {table.refresh_sql}; {EXPIRE.format('t')}")
        assert table.version() == version, change
        assert table.status()["lag"] == 0
    assert len(tarn.lake.snapshots("default.t")) == 1
    table.follow("DELETE FROM t WHERE k = 1")


def test_its_own_maintenance_is_no_change(tarn):
    table = Dynamic(tarn, "FROM t")
    table.follow("DELETE FROM t WHERE k = 1")
    tarn.sql(f"{COMPACT.format('d')}; {COMPACT.format('d')}; {EXPIRE.format('d')}")
    table.follow("DELETE FROM t WHERE k = 2")


def test_pins_outlast_the_process_but_not_the_table(tarn, lake):
    table = Dynamic(tarn, TOTALS)
    for change in ("DELETE FROM t WHERE k = 1", COMPACT.format("t"), "UPDATE t SET v = v + 1"):
        tarn.sql(f"{change}; {EXPIRE.format('t')}")
    assert len(lake.snapshots("default.t")) == 2
    table.follow()
    tarn.sql(f"DELETE FROM t WHERE k = 2; DROP DYNAMIC TABLE d; {EXPIRE.format('t')}")
    assert len(lake.snapshots("default.t")) == 1
    assert tarn.sql("SHOW DYNAMIC TABLES") == []


def test_lost_history_brings_a_full_refresh(tarn, lake):
    table = Dynamic(tarn, TOTALS)
    (first,) = lake.snapshots("default.t")
    tarn.sql("DELETE FROM t WHERE k = 2")
    source = pyiceberg_catalog(lake).load_table("default.t")
    source.maintenance.expire_snapshots().by_id(first["snapshot-id"]).commit()
    table.follow(full="the history of default.t had expired")
    table.follow("DELETE FROM t WHERE k = 3")


def test_an_input_that_is_rolled_back_or_replaced(tarn, lake):
    (first,) = lake.snapshots("default.t")
    table = Dynamic(tarn, TOTALS)
    table.follow("UPDATE t SET v = 5 WHERE k = 2")
    rollback = f"CALL system.rollback_to_snapshot('t', {first['snapshot-id']})"
    table.follow(rollback)
    table.follow("DELETE FROM t WHERE k = 1")
    table.follow(rollback, "INSERT INTO t VALUES (9, 'q', 9)")
    table.follow("CREATE OR REPLACE TABLE t (k INT, g STRING, v BIGINT)")
    table.follow("DROP TABLE t; CREATE TABLE t AS SELECT 'n' g, 1::BIGINT v", full="redefined")


def test_another_writer_is_undone(tarn, lake):
    table = Dynamic(tarn, "SELECT k FROM t")
    pyiceberg_catalog(lake).load_table("default.d").append(
        pa.table({"k": pa.array([99], pa.int32())})
    )
    table.follow(full="another writer")


def test_it_reads_little_beside_a_large_table_and_its_compaction(tarn):
    tarn.sql(
        """INSERT INTO t SELECT i, 'g' || i % 7, hash(i) % 1000000 FROM range(10, 2000000) r(i);
           INSERT INTO t VALUES (-1, 'z', 5)"""
    )
    table = Dynamic(tarn, TOTALS)
    whole = bytes_read(tarn, "sql", "-c", "ALTER DYNAMIC TABLE d REFRESH FULL")
    tarn.sql(
        f"""UPDATE t SET v = 0 WHERE k BETWEEN 5000 AND 5100; {COMPACT.format("t")};
            INSERT INTO t VALUES (-2, 'g1', 7)"""
    )
    assert bytes_read(tarn, "sql", "-c", table.refresh_sql) < whole / 4
    table.follow()
    table.follow("UPDATE t SET v = v + 1 WHERE k % 2 = 0", full="cheaper")


def test_only_the_days_that_changed_are_read_again(tarn):
    tarn.sql(
        f"""CREATE TABLE e USING ICEBERG TBLPROPERTIES ({MERGE_ON_READ}) AS
            SELECT i, to_timestamp(i) AS ts, hash(i) % 1000000 AS v FROM range(4000000) r(i)"""
    )
    table = Dynamic(
        tarn, "SELECT ts::DATE AS day, avg(e.v) AS mean FROM e JOIN t ON k = i % 3 + 1 GROUP BY ALL"
    )
    whole = bytes_read(tarn, "sql", "-c", "ALTER DYNAMIC TABLE d REFRESH FULL")
    tarn.sql("DELETE FROM e WHERE i = 3999999")
    assert bytes_read(tarn, "sql", "-c", table.refresh_sql) < whole / 3
    table.follow()
    table.follow("DELETE FROM e WHERE i % 10000 = 0", full="scattered")


def test_groups_that_lie_among_changed_ones_keep_their_rows(tarn):
    tarn.sql(
        f"""CREATE TABLE e USING ICEBERG TBLPROPERTIES ({MERGE_ON_READ}) AS
            SELECT i, nullif(i % 10, 0) AS a, 'b' || i % 3 AS b FROM range(90) r(i)"""
    )
    table = Dynamic(tarn, "SELECT a, b, avg(i) AS mean FROM e GROUP BY ALL")
    places = "SELECT b, _file, _pos FROM d WHERE a = 4 ORDER BY b"
    before = tarn.tuples(places)
    table.follow("UPDATE e SET i = i + 1 WHERE a IN (2, 3, 5)")
    table.follow("DELETE FROM e WHERE a IS NULL OR a = 3 OR (a = 5 AND b = 'b1')")
    table.follow("INSERT INTO e VALUES (1, NULL, NULL), (2, 3, 'b0'), (3, 5, 'b0'), (4, 5, NULL)")
    assert len(before) == 3
    assert tarn.tuples(places) == before


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("FROM t ORDER BY k DESC LIMIT 2", "LIMIT"),
        ("SELECT l.k, r.g FROM t l FULL JOIN t r ON l.k = r.k + 1", "FULL join"),
        ("SELECT k FROM t EXCEPT SELECT k + 2 FROM t", "EXCEPT"),
        ("SELECT k, sum(v) OVER (ORDER BY k) AS s FROM t", "window function"),
        ("SELECT g, count(*) AS n FROM t GROUP BY ROLLUP (g)", "ROLLUP"),
        ("FROM t WHERE k IN (SELECT k + 1 FROM t)", "subquery"),
        ("FROM t o WHERE v = (SELECT max(v) FROM t WHERE g = o.g)", "subquery"),
        ("FROM t WHERE now() > '2000-01-01'", "now()"),
        ("FROM t WHERE current_date > '2000-01-01'", "current_date()"),
        ("FROM t WHERE current_localtimestamp() > '2000-01-01'", "current_localtimestamp()"),
        ("SELECT [k].apply(lambda x: x + (random() > 2)::INT) AS l FROM t", "random()"),
        ("FROM t, range(TIMESTAMP '2020-01-01', today(), INTERVAL 99 YEAR)", "changes by itself"),
        ("SELECT k + 1 AS k, list(v) AS l FROM (FROM t ORDER BY g) GROUP BY k", "ORDER BY"),
        (
            """WITH s AS (FROM t ORDER BY v DESC)
               SELECT v FROM s QUALIFY row_number() OVER (PARTITION BY g) = 1""",
            "ORDER BY",
        ),
        ("SELECT k, _pos AS p FROM t", "hidden column"),
        ("SELECT count(*) AS n FROM t.snapshots", "other than Iceberg tables"),
    ],
)
def test_anything_else_is_full_and_says_why(tarn, query, reason):
    table = Dynamic(tarn, query)
    assert reason in table.notices
    table.follow("DELETE FROM t WHERE k = 3", full=reason)
    assert table.status()["refresh_mode"] == "full"
    assert reason in table.status()["reason"]
    refusal = tarn.refusal(
        f"CREATE DYNAMIC TABLE e TARGET_LAG = DOWNSTREAM REFRESH_MODE = INCREMENTAL AS {query}"
    )
    assert reason in refusal


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS n FROM t",
        "SELECT 1 AS one FROM t",
        "SELECT k, NULL AS nothing, g AS _file, v AS _pos, v AS w, k AS rowid FROM t ORDER BY v",
        "SELECT k, unnest(range(k)) AS i FROM t",
        "SELECT g, unnest([1, 1]) AS i, count(*) AS n FROM t GROUP BY g",
        "SELECT {'g': g, 'l': [v, NULL]} AS s, MAP {k: v} AS m FROM t",
        "SELECT [k % 2, v // 100] AS key, count(*) AS n FROM t GROUP BY ALL",
        "SELECT g, list(k ORDER BY k) AS ks, arg_max(k, v) AS best FROM t GROUP BY g",
        "SELECT to_days(k % 2) AS span, count(*) AS n FROM t GROUP BY ALL",
        "SELECT g, round(sum(v) / count(*), 1) AS mean FROM t GROUP BY g",
        "SELECT sum(v) AS total FROM t GROUP BY g",
        "SELECT k, name FROM t JOIN (VALUES (1, 'one'), (5, 'five')) n(k, name) USING (k)",
        "SELECT i, count(k) AS n FROM range(7) r(i) LEFT JOIN t ON i = k GROUP BY i",
        "SELECT k, v - (SELECT max(v) FROM t) AS behind FROM t",
        "SELECT k FROM t UNION ALL BY NAME SELECT g FROM t",
        "SELECT k FROM (SELECT *, row_number() OVER (PARTITION BY g ORDER BY k DESC) n FROM t) WHERE n = 1",  # noqa: E501
        "SELECT `g`, countIf(v > 15) AS n, uniqExact(k) AS u FROM t GROUP BY g -- a comment",
    ],
)
def test_shapes_of_query(tarn, query):
    table = Dynamic(tarn, query)
    table.follow("INSERT INTO t VALUES (5, 'x', 40), (5, 'x', 40), (6, 'z', 0)")
    table.follow("DELETE FROM t WHERE k IN (3, 4)", "UPDATE t SET v = 7 WHERE k = 5")
    table.follow("DELETE FROM t")


def test_values_of_every_type_come_and_go(tarn):
    tarn.sql(
        f"""CREATE TABLE e USING ICEBERG TBLPROPERTIES ({MERGE_ON_READ}) AS
            SELECT i, i % 2 = 0 AS b, [0.0, 'nan'::DOUBLE, 'inf'::DOUBLE][i + 1] AS f,
                   [0.0::FLOAT] AS fs, i * 1.25 AS n, DATE '2026-01-01' + i::INT AS d,
                   to_timestamp(i) AS ts, md5(i::TEXT)::UUID AS u,
                   'it''s' || chr(i::INT) AS "s ""t", encode(chr(i::INT)) AS bytes
            FROM range(4) r(i)"""
    )
    tables = [Dynamic(tarn, "FROM e"), Dynamic(tarn, "SELECT * EXCLUDE (i) FROM e", "d2")]
    for change in (
        "UPDATE e SET f = '-0.0'::DOUBLE WHERE i = 0",
        "UPDATE e SET fs = ['-0.0'::FLOAT] WHERE i = 1",
        "INSERT INTO e FROM e",
        "DELETE FROM e WHERE _pos % 2 = 0",
        "DELETE FROM e",
    ):
        tarn.sql(change)
        for table in tables:
            table.follow()


def test_ties_and_rounding_leave_nothing_behind(tarn):
    tarn.sql("INSERT INTO t SELECT i, 'g' || i % 5, 1 FROM range(10, 3000) r(i)")
    latest = "SELECT k FROM t QUALIFY row_number() OVER (PARTITION BY g ORDER BY v) = 1"
    ties = Dynamic(tarn, latest)
    sums = Dynamic(tarn, "SELECT sum(k / 7) AS total FROM t GROUP BY g", "sums")
    for _ in range(3):
        tarn.sql(
            f"""DELETE FROM t WHERE k IN (FROM d); UPDATE t SET v = 1 WHERE k % 3 = 0;
                {COMPACT.format("t")}; {ties.refresh_sql}; {sums.refresh_sql}"""
        )
        groups = tarn.value("SELECT count(*) FROM (SELECT DISTINCT g FROM t)")
        assert tarn.tuples("SELECT count(*), count(t.k) FROM d LEFT JOIN t USING (k)") == [
            (groups, groups)
        ]
        assert len(sums.rows()) == groups
        assert {one.status()["last_refresh_mode"] for one in (ties, sums)} == {"incremental"}


def test_rows_that_never_met_do_not_fail_it(tarn):
    tarn.sql("CREATE TABLE u AS SELECT 1 AS k, '7' AS text")
    table = Dynamic(tarn, "SELECT text::INT + v AS n FROM t JOIN u USING (k)")
    tarn.sql(f"DELETE FROM t WHERE k = 1; UPDATE u SET text = 'none'; {table.refresh_sql}")
    assert table.rows() == []


def test_views_and_tables_elsewhere(tarn, tmp_path):
    (tmp_path / "names.csv").write_text("k,name\n1,one\n")
    tarn.sql(
        f"""CREATE TABLE far (k INT) ENGINE = IcebergLocal('{tmp_path}/far');
            CREATE VIEW v AS SELECT k FROM t UNION ALL FROM far"""
    )
    table = Dynamic(tarn, "SELECT k, count(*) AS n FROM v GROUP BY k")
    table.follow("INSERT INTO far VALUES (1), (7)", "DELETE FROM t WHERE k = 2")
    table.follow("CREATE OR REPLACE VIEW v AS SELECT k + 1 AS k FROM t", full="redefined")
    names = Dynamic(tarn, f"SELECT name FROM t JOIN file('{tmp_path}/*.csv') USING (k)", "names")
    (tmp_path / "more.csv").write_text("k,name\n3,three\n")
    tarn.run("run", "--once")
    assert names.rows() == [("one",), ("three",)]


def test_the_session_s_settings_do_not_reach_it(tarn):
    query = """SELECT g, k / 2 AS half, to_timestamp(0)::DATE AS day FROM t
               QUALIFY row_number() OVER (PARTITION BY k % 2 ORDER BY v) = 1"""
    table = Dynamic(tarn, query)
    before = table.rows()
    tarn.sql(
        """SET GLOBAL TimeZone = 'America/Lima'; SET default_null_order = 'NULLS_FIRST';
           SET default_order = 'DESC'; SET GLOBAL integer_division = true;
           ALTER DYNAMIC TABLE d REFRESH FULL"""
    )
    assert table.rows() == before


def test_new_and_wider_columns_are_followed(tarn, lake):
    table = Dynamic(tarn, "FROM t")
    table.follow("ALTER TABLE t ADD COLUMN note STRING AFTER k", full="columns changed")
    table.follow("ALTER TABLE t ALTER COLUMN k TYPE BIGINT", full="columns changed")
    table.follow("INSERT INTO t VALUES (1e10, 'new', 'x', 1)", "DELETE FROM t WHERE k = 1")
    assert lake.columns("default.d") == ["k", "note", "g", "v"]
    swap = (f"ALTER TABLE t RENAME COLUMN {a} TO {b}" for a, b in ("kz", "vk", "zv"))
    tarn.sql(";".join([*swap, table.refresh_sql]))
    assert tarn.tuples("SELECT k, v FROM d WHERE note = 'new'") == [(1, 10**10)]


def test_given_names_stay_with_their_columns(tarn):
    tarn.sql(
        """CREATE DYNAMIC TABLE d (x, y) TARGET_LAG = '1s' AS FROM t WHERE g = 'y';
           ALTER TABLE t ADD COLUMN n INT FIRST; ALTER DYNAMIC TABLE d REFRESH"""
    )
    assert tarn.sql("FROM d") == [{"n": None, "x": 3, "y": "y", "v": 30}]
    tarn.sql("ALTER TABLE t DROP COLUMN k")
    assert "no longer gives the column k" in tarn.refusal("ALTER DYNAMIC TABLE d REFRESH")


@pytest.mark.parametrize(
    ("query", "change", "cause", "remedy"),
    [
        (TOTALS, "ALTER TABLE t RENAME TO s", "t does not exist", "ALTER TABLE s RENAME TO t"),
        (TOTALS, "DROP TABLE t", "t does not exist", "CREATE TABLE t (g STRING, v BIGINT)"),
        (TOTALS, "ALTER TABLE t DROP COLUMN v", '"v"', "ALTER TABLE t ADD COLUMN v BIGINT"),
        (
            "FROM t",
            "ALTER TABLE t DROP COLUMN v",
            "no longer gives the column v",
            "ALTER TABLE t ADD COLUMN v BIGINT",
        ),
        (
            "SELECT k FROM t",
            "CREATE OR REPLACE TABLE t AS SELECT 'a' AS k",
            "column k as VARCHAR, and not INTEGER",
            "CREATE OR REPLACE TABLE t AS SELECT 1 AS k",
        ),
        (
            "SELECT v::TINYINT AS v FROM t",
            "INSERT INTO t VALUES (5, 'x', 1000)",
            "1000",
            "DELETE FROM t WHERE k = 5",
        ),
    ],
)
def test_a_broken_input_keeps_the_last_good_rows(tarn, query, change, cause, remedy):
    table = Dynamic(tarn, query)
    above = Dynamic(tarn, "SELECT count(*) AS n FROM d", "above")
    rows = table.rows()
    tarn.sql(change)
    refusal = tarn.refusal(above.refresh_sql)
    assert "cannot refresh default.above: its input default.d cannot be refreshed" in refusal
    assert cause in refusal
    assert "cannot refresh default.d" in tarn.run("run", "--once", status=1).stderr
    assert cause in table.status()["last_error"]
    assert table.status()["state"] == above.status()["state"] == "failed"
    assert cause in tarn.run("status", status=1).stdout
    assert table.rows() == rows
    tarn.sql(remedy)
    tarn.run("run", "--once")
    tarn.run("status")
    assert table.is_level()
    assert above.is_level()


def test_a_cycle_is_named(tarn):
    tarn.sql("CREATE VIEW v AS SELECT k FROM t")
    first, second = Dynamic(tarn, "FROM v"), Dynamic(tarn, "FROM d", "e")
    rows = first.rows()
    replace = "CREATE OR REPLACE DYNAMIC TABLE d TARGET_LAG = '1 minute' AS FROM "
    assert "cycle: default.d reads default.d" in tarn.refusal(replace + "d")
    cycle = "cycle: default.d reads default.e reads default.d"
    assert cycle in tarn.refusal(replace + "e")
    tarn.sql("CREATE OR REPLACE VIEW v AS SELECT k + 1 AS k FROM e")
    assert cycle in tarn.refusal(first.refresh_sql)
    assert first.rows() == second.rows() == rows


def test_downstream_suspend_and_resume(tarn):
    alone = Dynamic(tarn, "FROM t", "alone", lag="DOWNSTREAM")
    below = Dynamic(tarn, "FROM t WHERE k > 1", "below", lag="DOWNSTREAM")
    above = Dynamic(tarn, "SELECT count(*) AS n FROM below", "above", lag="'5 minutes'")
    tarn.sql("DELETE FROM t WHERE k = 2")
    assert above.status()["lag"] > 0
    tarn.run("run", "--once")
    assert (alone.is_level(), below.is_level(), above.rows()) == (False, True, [(2,)])

    tarn.sql("ALTER DYNAMIC TABLE below SUSPEND; DELETE FROM t WHERE k = 3")
    tarn.run("run", "--once")
    assert (below.status()["state"], above.status()["state"]) == ("suspended", "waiting")
    assert not below.is_level()
    assert "below is suspended" in tarn.run("sql", "-c", above.refresh_sql).stderr
    below.follow()
    assert above.rows() == [(2,)]

    tarn.sql("ALTER DYNAMIC TABLE below RESUME; ALTER DYNAMIC TABLE alone SET TARGET_LAG = '2h'")
    tarn.run("run", "--once")
    assert (alone.is_level(), above.rows()) == (True, [(1,)])
    assert (alone.status()["target_lag"], above.status()["lag"]) == ("2 hours", 0)


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO d VALUES (1)",
        "INSERT OVERWRITE d VALUES (1)",
        "UPDATE d SET k = 1",
        "DELETE FROM d",
        "TRUNCATE d",
        "MERGE INTO d USING t ON d.k = t.k WHEN MATCHED THEN DELETE",
        "ALTER TABLE d ADD COLUMN x INT",
        "ALTER TABLE d UNSET TBLPROPERTIES ('tarn.dynamic')",
        "CREATE OR REPLACE TABLE d (k INT)",
    ],
)
def test_changing_it_is_refused(tarn, statement):
    Dynamic(tarn, "SELECT k FROM t")
    assert "it is a dynamic table" in tarn.refusal(statement)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE DYNAMIC TABLE d AS FROM t", "TARGET_LAG"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = '0.5 seconds' AS FROM t", "at least 1 second"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = 'soon' AS FROM t", "not a duration"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = '1s' AS FROM nothing", "nothing does not exist"),
        ("CREATE DYNAMIC TABLE t TARGET_LAG = '1s' AS SELECT 1", "exists already"),
        ("CREATE DYNAMIC TABLE d (a, b) TARGET_LAG = '1s' AS SELECT 1", "names 2 columns"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = '1s' AS SELECT k, k FROM t", "k"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = '1s' AS SELECT g::INT AS n FROM t", "convert"),
        ("CREATE DYNAMIC TABLE d TARGET_LAG = '1s' AS FROM s3('s3://b/k', 'id', 'key')", "keys"),
        ("CREATE TEMP TABLE x (k INT); CREATE DYNAMIC TABLE d TARGET_LAG = '1s' AS FROM x", "temp"),
        ("BEGIN; CREATE DYNAMIC TABLE d TARGET_LAG = '1s' AS FROM t", "inside a transaction"),
        ("ALTER DYNAMIC TABLE t REFRESH", "no dynamic table"),
        ("DROP DYNAMIC TABLE t", "no dynamic table"),
        ("ALTER TABLE t SET TBLPROPERTIES ('tarn.dynamic' = 'x')", "only a dynamic table"),
    ],
)
def test_refusals_leave_nothing(tarn, lake, statement, cause):
    assert cause in tarn.refusal(statement)
    assert lake.tables() == ["default.t"]
    assert "has no jobs" in tarn.run("run", "--once").stderr


def test_show_replace_and_rename(tarn, lake):
    tarn.sql(
        """CREATE DYNAMIC ICEBERG TABLE d (key) WAREHOUSE = small TARGET_LAG = '90 seconds'
           PARTITIONED BY (g) REFRESH_MODE = FULL COMMENT 'mine' AS SELECT k, g FROM t;
           CREATE DYNAMIC TABLE IF NOT EXISTS d TARGET_LAG = '1s' AS SELECT 1"""
    )
    shown = tarn.value("SHOW CREATE TABLE d")
    assert shown.startswith("CREATE DYNAMIC TABLE")
    assert "TARGET_LAG = '90 seconds'" in shown
    tarn.sql(shown.replace("CREATE", "CREATE OR REPLACE", 1))
    assert tarn.value("SHOW CREATE TABLE d") == shown
    assert lake.columns("default.d") == ["key", "g"]

    tarn.sql(
        """CREATE OR REPLACE DYNAMIC TABLE d TARGET_LAG = '1s' AS SELECT max(k) AS top FROM t;
           ALTER DYNAMIC TABLE d RENAME TO e; DELETE FROM t WHERE k = 4"""
    )
    pyiceberg_catalog(lake).rename_table("default.e", "default.f")
    tarn.run("run", "--once")
    assert tarn.tuples("FROM f") == [(3,)]
    modes = "SELECT table_name, last_refresh_mode FROM system.dynamic_tables"
    assert tarn.tuples(modes) == [("default.f", "incremental")]
    tarn.sql("DROP TABLE f PURGE")
    assert "has no jobs" in tarn.run("run", "--once").stderr
