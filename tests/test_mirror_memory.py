"""Memory stays within the budget, whatever the size of a table or a transaction."""

import pytest

ROWS = 400_000  # Of 1 kB each: three times the budget.
BUDGET_MB = 128
OVERHEAD_MB = 88  # What bench/ allows over its budget too.
FILL = f"INSERT INTO t SELECT i, 0, repeat(md5(i::text), 32) FROM generate_series(1, {ROWS}) i"
DIGEST = """SELECT count(*), sum(id), sum(rev), sum(length(pad)),
                   sum(ascii(substr(pad, 1 + id % 32, 1))) FROM public.t"""


@pytest.mark.parametrize("path", ["copy", "stream", "batches"])
def test_data_larger_than_memory(path, db, tarn, lake, mirror):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, rev int, pad text)")
    mirror.options["backlog_threshold"] = "1MB" if path == "batches" else "off"
    if path != "copy":
        mirror.once()
    # One transaction, whose end changes rows that its start wrote.
    db.execute(f"{FILL}; UPDATE t SET rev = 1 WHERE id % 100 = 0; DELETE FROM t WHERE id % 70 = 0")

    peak = tarn.start("--memory", f"{BUDGET_MB}MB", *mirror.arguments(), "--once").finish()

    assert peak <= (BUDGET_MB + OVERHEAD_MB) << 20
    assert [tuple(map(int, row.values())) for row in tarn.sql(DIGEST)] == db.query(DIGEST)
    summaries = [snapshot["summary"] for snapshot in lake.snapshots("public.t")]
    assert sum(s["total-records"] != "0" and s["operation"] != "replace" for s in summaries) == 1
    assert mirror.copies() == {"public.t": 1}
