"""Dynamic tables under `tarn run`: behind mirrors and queues, and through kills and faults."""

import os
import random
import threading

import pytest

from harness.dynamic import Dynamic
from harness.faults import INJECTED, fault_at
from harness.queues import Queue, lines

KILLS = int(os.environ.get("TARN_KILLS", "20"))


def test_a_soft_delete_mirror_feeds_live_rows_and_an_aggregate(tarn, my):
    my.db.execute(
        "CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), amount DECIMAL(9, 2))",
        "INSERT INTO orders VALUES (1, 'new', 10), (2, 'new', 20), (3, 'paid', 30)",
    )
    my.options["delete_mode"] = "soft"
    my.once()
    rows = f"SELECT id, status, amount FROM {my.name}.orders WHERE NOT _tarn_deleted"
    totals = (
        "SELECT status, count(*) n, sum(amount) total, max(amount) most FROM {} GROUP BY status"
    )
    live = Dynamic(tarn, rows, "live")
    summary = Dynamic(tarn, totals.format("live"), "summary", lag="'2 seconds'")

    def is_level():
        return live.rows() == sorted(my.db.query("SELECT * FROM orders")) and (
            summary.rows() == sorted(my.db.query(totals.format("orders")))
        )

    with tarn.start("run") as running:
        for change in (
            "INSERT INTO orders VALUES (4, 'paid', 40.5)",
            "UPDATE orders SET status = 'paid' WHERE id = 2",
            "DELETE FROM orders WHERE id IN (1, 4)",
            "INSERT INTO orders VALUES (1, 'again', 1)",
        ):
            my.db.execute(change)
            running.wait_until(is_level, f"both to follow {change}")
        for table in (live, summary):
            running.wait_until(lambda table=table: table.status()["lag"] == 0, "no lag")
            status = table.status()
            assert (status["state"], status["last_refresh_mode"]) == ("running", "incremental")
    assert running.process.returncode == 0
    assert tarn.value(f"SELECT count(*) FROM {my.name}.orders WHERE _tarn_deleted") == 1


def test_one_made_meanwhile_follows_a_queue(tarn, files):
    Queue(tarn, f"S3Queue('{files.url}/in/*', JSONEachRow)")
    with tarn.start("run") as running:
        table = Dynamic(tarn, "SELECT count(*) AS n, sum(n)::BIGINT AS total FROM events")
        files.put({"in/a": lines([1, 2])})
        running.wait_until(lambda: table.rows() == [(2, 3)], "the first file")
    files.put({"in/b": lines([3])})
    tarn.run("run", "--once")
    assert table.rows() == [(3, 6)]


def test_a_diamond_sees_one_instant_beside_two_runners_and_the_autopilot(tarn, lake):
    tarn.sql("CREATE TABLE t AS SELECT i AS k FROM range(10) r(i)")
    Dynamic(tarn, "FROM t WHERE k % 2 = 0", "even")
    Dynamic(tarn, "FROM t WHERE k % 2 = 1", "odd", lag="DOWNSTREAM")
    table = Dynamic(
        tarn,
        """SELECT count(*) AS n, sum(k)::BIGINT AS balance
           FROM (FROM even UNION ALL FROM odd UNION ALL SELECT -k FROM t)""",
    )
    done = threading.Event()

    def write():
        for n in range(10, 10**6, 20):
            tarn.sql(";".join(f"INSERT INTO t VALUES ({n + i})" for i in range(20)))
            tarn.sql(f"DELETE FROM t WHERE k = {n + 3}")
            if done.is_set():
                return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        with tarn.start("run") as first, tarn.start("run") as second:
            tidied = (
                "FROM system.maintenance_log WHERE table_name = 'default.even' AND error IS NULL"
            )
            first.wait_until(
                lambda: tarn.sql(f"{table.refresh_sql}; {tidied}"), "the autopilot", timeout=120
            )
            first.wait_until(lambda: "stands by" in first.output + second.output, "a stand-by")
            first.kill()
            done.set()
            writer.join()
            second.wait_until(
                lambda: table.rows() == [(2 * tarn.value("SELECT count(*) FROM t"), 0)], "the end"
            )
            assert "cannot" not in first.output + second.output
    finally:
        done.set()
        writer.join()
    snapshots = lake.snapshots("default.d")
    versions = (f"FROM d VERSION AS OF {one['snapshot-id']}" for one in snapshots)
    assert {row["balance"] for row in tarn.sql(";".join(versions))} == {0}
    assert len(snapshots) > 3


@pytest.mark.parametrize("where", ["disk", "bucket"])
def test_kills_and_lost_replies_count_no_row_twice(tarn, request, where):
    draw = random.Random(where)
    if where == "bucket":
        tarn.run("init", "--warehouse", request.getfixturevalue("bucket"))
    tarn.sql("CREATE TABLE t AS SELECT i AS k FROM range(100) r(i)")
    rows = Dynamic(tarn, "SELECT k % 7 AS g, k FROM t", "rows", lag="DOWNSTREAM")
    totals = Dynamic(tarn, "SELECT g, count(*) AS n, sum(k)::BIGINT AS total FROM rows GROUP BY g")
    struck = 0
    for n in range(KILLS // 2):
        tarn.sql(f"INSERT INTO t VALUES ({100 + n}); DELETE FROM t WHERE k = {n}")
        if draw.random() < 0.5:
            action = draw.choice(["kill-before", "kill-after"])
            fault = fault_at("sync" if where == "disk" else "send", draw.randint(1, 24), action)
        else:
            step, action = draw.choice(
                [("commit", "kill-before"), ("commit", "kill-after"), ("commit-sync", "fail-after")]
            )
            fault = fault_at(step, draw.randint(1, 2), action)
        struck += INJECTED in tarn.run("run", "--once", env=fault, status=None).stderr
        if draw.random() < 0.5:
            tarn.run("run", "--once")
            assert rows.is_level()
            assert totals.is_level()
    totals.follow("INSERT INTO t VALUES (-1)")
    assert rows.is_level()
    assert struck > KILLS // 4


def test_a_restored_lake_goes_on(tarn, bucket, tmp_path):
    tarn.run("init", "--warehouse", bucket)
    tarn.sql("CREATE TABLE t AS SELECT 1 AS k")
    table = Dynamic(tarn, "SELECT count(*) AS n FROM t")
    table.follow("INSERT INTO t VALUES (2)")
    tarn.lake.folder.rename(tmp_path / "lost")
    tarn.run("restore", "--from", bucket)
    table.follow("INSERT INTO t VALUES (3)")
