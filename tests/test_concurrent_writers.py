"""Eight processes write one table at once. No commit is lost, and none is made twice."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.manifests import unreferenced_files

WRITERS = 8
ROUNDS = 5
CREATE = """CREATE TABLE t (writer INT, round INT, n INT) USING ICEBERG
            PARTITIONED BY (bucket(2, writer)) TBLPROPERTIES ({})"""


def properties(version, mode):
    modes = (f"'write.{kind}.mode' = '{mode}'" for kind in ("delete", "update", "merge"))
    return ", ".join([f"'format-version' = '{version}'", *modes])


def race(script):
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(script, range(WRITERS)))


def each_round(tarn, statement):
    def script(writer):
        rounds = (statement.format(writer=writer, round=i) for i in range(ROUNDS))
        tarn.run("sql", stdin=";\n".join(rounds))

    race(script)


def assert_one_line_of_history(lake, table, count):
    snapshots = lake.snapshots(table)
    assert len(snapshots) == count
    parents = [snapshot.get("parent-snapshot-id") for snapshot in snapshots]
    assert parents == [None, *(snapshot["snapshot-id"] for snapshot in snapshots[:-1])]


@pytest.mark.parametrize("place", ["disk", "bucket"])
def test_every_append_arrives_once(request, tarn, lake, place):
    if place == "bucket":
        tarn.run("init", "--warehouse", request.getfixturevalue("bucket"))
    tarn.sql(CREATE.format(properties(3, "copy-on-write")))
    each_round(tarn, "INSERT INTO t VALUES ({writer}, {round}, 0)")
    rows = tarn.sql("SELECT writer, round, _row_id FROM t ORDER BY ALL")
    expected = [(writer, i) for writer in range(WRITERS) for i in range(ROUNDS)]
    assert [(row["writer"], row["round"]) for row in rows] == expected
    assert len({row["_row_id"] for row in rows}) == len(rows)
    assert_one_line_of_history(lake, "default.t", len(expected))


every_mode = pytest.mark.parametrize(
    ("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")]
)


@every_mode
def test_every_increment_of_one_row_counts_once(tarn, lake, version, mode):
    tarn.sql(CREATE.format(properties(version, mode)))
    tarn.sql("INSERT INTO t SELECT i, 0, 0 FROM range(20) r(i)")
    each_round(tarn, "UPDATE t SET n = n + 1 WHERE writer IN (0, {writer} + 1)")
    counts = [row["n"] for row in tarn.sql("SELECT n FROM t ORDER BY writer")]
    assert counts == [WRITERS * ROUNDS, *[ROUNDS] * WRITERS, *[0] * 11]
    assert_one_line_of_history(lake, "default.t", 1 + WRITERS * ROUNDS)
    assert unreferenced_files(lake, "default.t") == []


@every_mode
def test_racing_merges_insert_each_key_once(tarn, version, mode):
    tarn.sql(CREATE.format(properties(version, mode)))
    each_round(
        tarn,
        """MERGE INTO t USING (SELECT 0 AS writer, {round} AS round, 1 AS n) s ON t.round = s.round
           WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *""",
    )
    rows = tarn.sql("SELECT round, n FROM t ORDER BY round")
    assert rows == [{"round": i, "n": WRITERS} for i in range(ROUNDS)]


def test_transactions_over_two_tables_commit_whole_or_not_at_all(tarn):
    tarn.sql("CREATE TABLE account AS SELECT 100 AS balance; CREATE TABLE spent (writer INT)")

    def script(writer):
        transfer = f"""BEGIN; INSERT INTO spent VALUES ({writer});
                       UPDATE account SET balance = balance - 1; COMMIT"""
        for _ in range(WRITERS):  # Each loss is another writer's win.
            result = tarn.run("sql", "-c", transfer, status=None)
            if result.returncode == 0:
                return
            assert "account" in result.stderr
        pytest.fail("a writer lost more often than the others won")

    race(script)
    assert tarn.value("SELECT balance FROM account") == 100 - WRITERS
    assert tarn.value("SELECT list(writer ORDER BY writer) FROM spent") == list(range(WRITERS))


def test_spark_appends_beside_tarn(tarn, spark, lake):
    tarn.sql(CREATE.format("'commit.retry.num-retries' = '100'"))
    spark.sql(lake, "SELECT * FROM default.t")

    def script(writer):
        inserts = [f"INSERT INTO default.t VALUES ({writer}, {i}, 0)" for i in range(ROUNDS)]
        for insert in inserts:
            tarn.sql(insert) if writer else spark.sql(lake, insert)

    race(script)
    query = "SELECT count(*), count(DISTINCT writer * 100 + round) FROM default.t"
    assert tuple(spark.sql(lake, query)[0]) == (WRITERS * ROUNDS,) * 2
