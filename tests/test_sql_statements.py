"""Tarn's own statements, where a test needs ids, two sessions, or a mirror."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import Client


def error(tarn, statement):
    return tarn.run("sql", "-c", statement, status=1).stderr


@pytest.fixture
def ids(tarn, lake):
    """The snapshots of `t`, which inserted 1, 2 and 3."""
    tarn.sql("CREATE TABLE t (id INT)")
    for i in (1, 2, 3):
        tarn.sql(f"INSERT INTO t VALUES ({i})")
    return [snapshot["snapshot-id"] for snapshot in lake.snapshots("default.t")]


def test_procedures_move_the_current_snapshot(tarn, lake, ids):
    def moved(call):
        result, total = tarn.sql(f"CALL {call}; SELECT sum(id) AS n FROM t")
        return result["previous_snapshot_id"], result["current_snapshot_id"], total["n"]

    first, second, third = ids
    times = [snapshot["timestamp-ms"] for snapshot in lake.snapshots("default.t")]
    assert tarn.sql(f"CALL system.ancestors_of('t', {second})") == [
        {"snapshot_id": second, "timestamp": times[1]},
        {"snapshot_id": first, "timestamp": times[0]},
    ]
    rollback = "system.rollback_to_snapshot"
    assert moved(f"{rollback}('t', {first}, dry_run => true)") == (third, first, 6)
    assert moved(f"tarn.{rollback}(snapshot_id => {first}, table => 'default.t')") == (
        third,
        first,
        1,
    )
    assert "ancestor" in error(tarn, f"CALL {rollback}('t', {third})")
    assert moved(f"system.set_current_snapshot('t', {third})") == (first, third, 6)
    assert moved(f"system.rollback_to_timestamp('t', epoch_ms({times[2]}))") == (third, second, 3)
    tarn.sql(f"BEGIN; CALL {rollback}('t', {first}); INSERT INTO t VALUES (10); COMMIT")
    assert tarn.value("SELECT sum(id) FROM t") == 11


def test_a_branch_is_published_by_fast_forward(tarn, lake, ids):
    tarn.sql("ALTER TABLE t CREATE BRANCH audit; INSERT INTO default.t.branch_audit VALUES (4)")
    head = lake.snapshots("default.t")[-1]["snapshot-id"]
    assert tarn.sql("CALL system.fast_forward(table => 't', branch => 'main', to => 'audit')") == [
        {"branch_updated": "main", "previous_ref": ids[-1], "updated_ref": head}
    ]
    assert tarn.value("SELECT sum(id) FROM t") == 10
    assert tarn.sql("CALL system.fast_forward('t', 'new', 'main')")[0]["previous_ref"] is None
    assert tarn.value("SELECT sum(id) FROM t VERSION AS OF 'new'") == 10


def test_a_dropped_table_can_be_registered_again(tarn, lake, ids):
    call = f"CALL system.register_table('back', '{lake.metadata_locations()['default.t']}'"
    assert "default.t" in error(tarn, f"{call})")
    result = [
        {"current_snapshot_id": ids[-1], "total_records_count": 3, "total_data_files_count": 3}
    ]
    assert tarn.sql(f"DROP TABLE t; {call}, dry_run => true)") == result
    assert lake.tables() == []
    assert tarn.sql(f"{call})") == result
    assert tarn.value("INSERT INTO back VALUES (4); SELECT sum(id) FROM back") == 10


def test_show_create_table_makes_the_same_table_again(tarn, lake):
    tarn.sql(r"""
        CREATE TABLE `odd ``name` (
          id BIGINT NOT NULL COMMENT 'it''s \ the key', `select` STRING DEFAULT 'a''b',
          ts TIMESTAMP, wall TIMESTAMP_NTZ, d DECIMAL(9,2) DEFAULT 1.5,
          s STRUCT<`a b`: INT NOT NULL, l: ARRAY<DATE>>, m MAP<STRING, BINARY>, PRIMARY KEY (id))
        USING iceberg PARTITIONED BY (day(ts), truncate(2, `select`)) COMMENT 'all'
        TBLPROPERTIES ('format-version' = '3', 'x' = 'y');
        ALTER TABLE `odd ``name` ADD PARTITION FIELD bucket(4, id) AS shard;
        ALTER TABLE `odd ``name` WRITE ORDERED BY s.`a b` DESC NULLS FIRST, month(wall)""")

    def definition():
        metadata = lake.metadata("default.odd `name")
        keys = ("location", "properties", "format-version")
        parts = {key: metadata[key] for key in keys}
        parts |= {
            k: metadata[k][-1]["fields"] for k in ("schemas", "partition-specs", "sort-orders")
        }
        return parts | {"key": metadata["schemas"][-1]["identifier-field-ids"]}

    before = definition()
    text = tarn.value("SHOW CREATE TABLE `odd ``name`")
    assert tarn.run("sql", "-c", "SHOW CREATE TABLE `odd ``name`").stdout == text + "\n"
    tarn.sql(f"DROP TABLE `odd ``name` PURGE; {text}")
    assert definition() == before


def test_descriptions_have_sparks_columns(tarn, lake, spark):
    tarn.sql("""CREATE NAMESPACE app; CREATE TABLE app.t (id BIGINT COMMENT 'key', ts TIMESTAMP,
                s STRUCT<A: ARRAY<DECIMAL(9,2)>, m: MAP<STRING, INT>>) USING iceberg
                PARTITIONED BY (bucket(4, id)) TBLPROPERTIES ('k' = 'v');
                ALTER TABLE app.t WRITE ORDERED BY ts""")
    theirs = [row.asDict() for row in spark.sql(lake, "DESCRIBE FORMATTED app.t")]
    ours = tarn.sql("DESCRIBE FORMATTED app.t")
    assert [row for row in ours if row not in theirs] == []
    assert {"Part 0", "Location", "Table Properties"} < {row["col_name"] for row in ours}
    for statement in ("SHOW TBLPROPERTIES app.t", "SHOW TBLPROPERTIES app.t ('k')"):
        assert tarn.sql(statement) == [row.asDict() for row in spark.sql(lake, statement)]


def test_a_script_that_does_not_commit_fails(tarn, ids):
    assert "were not committed" in error(tarn, "BEGIN; DELETE FROM t")
    assert tarn.value("BEGIN; SELECT count(*) FROM t") == 3


def test_a_transaction_that_conflicts_commits_nothing(tarn, ids):
    with Client(tarn) as client:
        client.sql("BEGIN; UPDATE t SET id = 10 WHERE id = 1; CREATE TABLE u AS FROM t")
        tarn.sql("DELETE FROM t WHERE id = 1")
        assert "nothing was committed" in client.error("COMMIT")
    assert tarn.sql("SHOW TABLES; SELECT sum(id) AS n FROM t") == [{"name": "t"}, {"n": 5}]


def test_a_view_made_meanwhile_keeps_its_name(tarn, lake):
    with Client(tarn) as client:
        client.sql("BEGIN; CREATE TABLE v (id INT)")
        tarn.sql("CREATE VIEW V AS SELECT 1")
        assert "created the view default.v first" in client.error("COMMIT")
    assert lake.tables() == []


def test_statements_that_lose_a_race_run_again(tarn):
    script = "CREATE TABLE IF NOT EXISTS c AS SELECT 0 AS n;" + "UPDATE c SET n = n + 1;" * 4
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(tarn.sql, [script] * 4))
    assert tarn.value("FROM c") == 16


def test_a_cancelled_statement_leaves_nothing(tarn, lake):
    endless = "CREATE TABLE t AS SELECT md5(range::TEXT) AS s FROM range(10000000000)"
    running = tarn.start("--memory", "200MB", "sql", "-c", f"SELECT 'started'; {endless}")
    running.wait_until(lambda: "started" in running.output, "the statement to start")
    assert running.stop(signal.SIGINT) == 1
    assert "cancelled" in running.output
    assert lake.tables() == []
    assert [path for path in lake.folder.glob("warehouse/**/*") if path.is_file()] == []


def test_a_mirrors_table_is_changed_only_by_its_mirror(tarn, db, mirror):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    db.execute("CREATE TABLE gone (id int PRIMARY KEY)")
    mirror.once()
    tarn.sql("""ALTER TABLE public.t CREATE TAG first;
                ALTER TABLE public.t SET TBLPROPERTIES ('owner.team' = 'shop')""")
    for statement in [
        "INSERT INTO public.t (id) VALUES (5)",
        "UPDATE public.t SET id = 2",
        "TRUNCATE public.t",
        "ALTER TABLE public.t ADD COLUMN x INT",
        "ALTER TABLE public.t UNSET TBLPROPERTIES ('tarn.mirror')",
        "ALTER TABLE public.t RENAME TO public.u",
        "CREATE OR REPLACE TABLE public.t AS SELECT 1 AS id",
        "CALL system.set_current_snapshot('public.t', ref => 'first')",
        "DROP TABLE public.t PURGE",
        "DROP NAMESPACE public CASCADE",
    ]:
        assert f"the mirror {mirror.name} writes it" in error(tarn, statement), statement

    db.execute("INSERT INTO t VALUES (2)", "DROP TABLE gone")
    mirror.once()
    assert mirror.copies()["public.t"] == 1
    assert (
        tarn.value("DROP TABLE public.gone; SELECT sum(id) FROM public.t VERSION AS OF 'first'")
        == 1
    )
    assert "tarn.mirror" not in tarn.value("SHOW CREATE TABLE public.t")
    tarn.sql(f'DROP MIRROR "{mirror.name}"; DELETE FROM public.t WHERE id = 1')
    assert tarn.value("SELECT sum(id) FROM public.t") == 2
