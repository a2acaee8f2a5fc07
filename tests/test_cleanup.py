"""Expiry, orphan removal and PURGE: beside Spark's, on both stores, and at each known trap."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness.faults import fault_at
from harness.lake import local_path

FUTURE = "TIMESTAMP '2999-01-01 00:00:00'"
EVERYTHING = f"older_than => {FUTURE}, force => true"


def folder_of(lake, table="default.t"):
    return Path(local_path(lake.metadata(table)["location"]))


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def backdate(*paths, days=10):
    then = time.time() - days * 86400
    for path in paths:
        os.utime(path, (then, then))


def plant(path, days=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("stray")
    backdate(path, days=days)
    return path


def ids_of(lake, table="default.t"):
    return [snapshot["snapshot-id"] for snapshot in lake.snapshots(table)]


def values(tarn, source):
    return [row["a"] for row in tarn.sql(f"SELECT a FROM {source} ORDER BY a")]


def refusal(tarn, statement):
    return tarn.run("sql", "-c", statement, status=1).stderr


def orphans(tarn, arguments="", table="t", first=""):
    call = f"{first}CALL system.remove_orphan_files('{table}'{arguments and ', '}{arguments})"
    return {row["orphan_file_location"] for row in tarn.sql(call)}


def local(urls):
    return {Path(local_path(url)) for url in urls}


def make_history(tarn, lake, table, version):
    """Main with a rollback, a tag, and a branch with a retention of its own. Returns the ids."""
    tarn.sql(
        f"""CREATE TABLE {table} (a INT, k STRING, x INT) USING ICEBERG PARTITIONED BY (k)
              TBLPROPERTIES ('format-version' = '{version}', 'write.delete.mode' = 'merge-on-read');
            INSERT INTO {table} VALUES (1, 'p', 0), (2, 'p', 0), (3, 'q', 0), (4, 'q', 0);
            DELETE FROM {table} WHERE a IN (1, 3);
            ALTER TABLE {table} DROP COLUMN x; ALTER TABLE {table} ADD PARTITION FIELD bucket(2, a);
            INSERT OVERWRITE {table} VALUES (5, 'p'), (6, 'q'); ALTER TABLE {table} CREATE TAG tag;
            INSERT INTO {table} VALUES (7, 'r');
            ALTER TABLE {table} CREATE BRANCH side WITH SNAPSHOT RETENTION 2 SNAPSHOTS;
            INSERT INTO {table}.branch_side VALUES (8, 's');
            INSERT INTO {table}.branch_side VALUES (9, 's');
            UPDATE {table} SET a = 70 WHERE a = 7; INSERT INTO {table} VALUES (10, 't')"""
    )
    tarn.sql(
        f"""CALL system.rollback_to_snapshot('{table}', {ids_of(lake, table)[-2]});
            UPDATE {table} SET a = 700 WHERE a = 70"""
    )
    return ids_of(lake, table)


@pytest.mark.parametrize(
    ("version", "arguments"),
    [
        (2, FUTURE),
        (3, f"{FUTURE}, clean_expired_metadata => true"),
        (2, f"{FUTURE}, 3, 2, true"),
        (2, "retain_last => 1"),
        (2, "snapshot_ids => array({1}, {7})"),
        (2, "older_than => TIMESTAMP '{time}'"),
    ],
)
def test_expiry_equals_sparks(tarn, spark, lake, version, arguments):
    outcomes = []
    for table in ("default.ours", "default.sparks"):
        ids = make_history(tarn, lake, table, version)
        at = f"SELECT committed_at::TIMESTAMP::TEXT FROM {table}.snapshots WHERE snapshot_id = "
        given = arguments.format(*ids, time=tarn.value(f"SET TimeZone = 'UTC'; {at}{ids[6]}"))
        call = f"CALL system.expire_snapshots('{table}', {given})"
        if "=>" in given:
            call = call.replace(f"'{table}', {FUTURE}", f"'{table}', older_than => {FUTURE}")
            call = call.replace(f"('{table}'", f"(table => '{table}'")
        if table == "default.ours":
            (counts,) = tarn.sql(f"SET TimeZone = 'UTC'; {call}")
        else:
            counts = spark.sql(lake, call)[0].asDict()
        metadata = lake.metadata(table)
        kept = ids_of(lake, table)
        scans = (f"SELECT {ids.index(i)} AS i, a FROM {table} VERSION AS OF {i}" for i in kept)
        outcomes.append(
            {
                "counts": list(counts.items()),
                "kept": [ids.index(i) for i in kept],
                "log": [ids.index(entry["snapshot-id"]) for entry in metadata["snapshot-log"]],
                "refs": sorted(metadata["refs"]),
                "schemas": [schema["schema-id"] for schema in metadata["schemas"]],
                "specs": [spec["spec-id"] for spec in metadata["partition-specs"]],
                "rows": sorted(map(tuple, spark.sql(lake, " UNION ALL ".join(scans)))),
                "files": sum(f.suffix != ".crc" for f in files_in(folder_of(lake, table))),
            }
        )
    assert outcomes[0] == outcomes[1]
    assert (len(outcomes[0]["kept"]) == len(ids)) == (arguments == "retain_last => 1")


def test_orphan_removal_equals_sparks(tarn, spark, lake):
    strays = ["data/a.parquet", "data/k=p/b.orc", "metadata/c.avro", "notes.txt"]
    hidden = ["_log/d.parquet", "data/.e.parquet", "metadata/version-hint.text"]
    for table in ("default.ours", "default.sparks"):
        make_history(tarn, lake, table, 2)
        spark.sql(lake, f"CALL system.compute_table_stats('{table}')")
        folder = folder_of(lake, table)
        for name in (*strays, *hidden):
            plant(folder / name)
        backdate(*files_in(folder))
        plant(folder / "data/young.parquet", days=2)
        before = files_in(folder)
        if table == "default.ours":
            removed = orphans(tarn, "include_foreign => true", table)
        else:
            rows = spark.sql(lake, f"CALL system.remove_orphan_files('{table}')")
            removed = {row.orphan_file_location for row in rows}
        assert local(removed) == before - files_in(folder) == {folder / name for name in strays}


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path):
    """A folder's URL, a way to list all below it, and a way to put a stray file there."""
    if request.param == "local":
        root = tmp_path / "w"
        return (
            f"file://{root}",
            lambda: {f"file://{file}" for file in files_in(root)},
            lambda url: plant(Path(local_path(url))),
        )
    bucket, minio = request.getfixturevalue("bucket"), request.getfixturevalue("minio")
    return (
        bucket,
        lambda: {f"s3://{key}" for key in minio.keys(bucket)},
        lambda url: minio.access.filesystem().open_output_stream(url[5:]).close(),
    )


def test_m2_m5_m11_cleaning_one_table_leaves_its_tag_and_its_sibling(tarn, place):
    root, listing, put = place
    tarn.sql(f"CREATE TABLE t2 (a INT) LOCATION '{root}/t2'; INSERT INTO t2 VALUES (9)")
    put(f"{root}/t2/data/stray.parquet")
    sibling = listing()
    tarn.sql(
        f"""CREATE TABLE t (a INT) LOCATION '{root}/t'; INSERT INTO t VALUES (1);
            ALTER TABLE t CREATE TAG tag; INSERT OVERWRITE t VALUES (2);
            INSERT OVERWRITE t VALUES (3)"""
    )
    before = listing()
    (dry,) = tarn.sql(f"CALL system.expire_snapshots('t', {FUTURE}, dry_run => true)")
    assert listing() == before
    assert tarn.sql(f"CALL system.expire_snapshots('t', {FUTURE})") == [dry]
    assert dry["deleted_data_files_count"] == 1
    assert len(before - listing()) == sum(dry.values())

    stray, notes = f"{root}/t/data/stray.parquet", f"{root}/t/notes.txt"
    put(stray)
    put(notes)
    assert orphans(tarn, f"{EVERYTHING}, dry_run => true") == {stray}
    removal = tarn.run("sql", "-c", f"CALL system.remove_orphan_files('t', {EVERYTHING})")
    assert notes in removal.stderr
    assert stray not in listing()
    assert (values(tarn, "t"), values(tarn, "t.tag_tag")) == ([3], [1])

    assert notes in tarn.run("sql", "-c", "DROP TABLE t PURGE").stderr
    assert listing() == sibling | {notes}
    assert values(tarn, "t2") == [9]


def test_m1_a_table_written_with_s3a_is_cleaned_through_s3(tarn, bucket, minio):
    tarn.sql(
        f"CREATE TABLE t (a INT) LOCATION '{bucket.replace('s3:', 's3a:')}/t'; "
        "INSERT INTO t VALUES (1)"
    )
    before = minio.keys(bucket)
    assert orphans(tarn, f"{EVERYTHING}, location => '{bucket}/t'") == set()
    assert minio.keys(bucket) == before


def test_m1_a_table_is_cleaned_through_a_link_to_its_folder(tarn, lake, tmp_path):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a; INSERT INTO t VALUES (2)")
    (tmp_path / "link").symlink_to(folder_of(lake))
    plant(folder_of(lake) / "data/stray.parquet")
    removed = orphans(tarn, f"{EVERYTHING}, location => '{tmp_path}/link'")
    assert local(removed) == {tmp_path / "link/data/stray.parquet"}
    assert values(tarn, "t") == [1, 2]


def test_m3_a_table_nested_in_the_folder_stops_orphan_removal(tarn, lake):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE u AS SELECT 2 AS a")
    shutil.copytree(folder_of(lake, "default.u"), folder_of(lake) / "u")
    before = files_in(folder_of(lake))
    assert "another table" in refusal(tarn, f"CALL system.remove_orphan_files('t', {EVERYTHING})")
    assert files_in(folder_of(lake)) == before


@pytest.mark.parametrize("procedure", ["expire_snapshots", "remove_orphan_files"])
def test_m4_only_a_catalogs_table_that_owns_its_files_is_cleaned(tarn, lake, tmp_path, procedure):
    tarn.sql(
        f"""CREATE TABLE linked (a Int32) ENGINE = IcebergLocal('{tmp_path}/linked');
            CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE u AS SELECT 1 AS a;
            ALTER TABLE u SET TBLPROPERTIES ('gc.enabled' = 'false')"""
    )
    assert "found by its folder" in refusal(tarn, f"CALL system.{procedure}('linked')")
    assert "gc.enabled" in refusal(tarn, f"CALL system.{procedure}('u')")
    assert "inside a transaction" in refusal(tarn, f"BEGIN; CALL system.{procedure}('t')")
    shutil.copytree(folder_of(lake), tmp_path / "copy")
    file = tmp_path / "copy/metadata" / Path(lake.metadata_locations()["default.t"]).name
    tarn.sql(f"DROP TABLE t; CALL system.register_table('t', '{file}')")
    assert "is a copy" in refusal(tarn, f"CALL system.{procedure}('t')")


def test_m6_expiry_by_id_leaves_the_rows_of_the_others(tarn, lake):
    tarn.sql(
        """CREATE TABLE t AS SELECT * FROM (VALUES (1), (2)) v(a); DELETE FROM t WHERE a = 1;
           INSERT INTO t VALUES (3)"""
    )
    first, second, third = ids_of(lake)
    tarn.sql(f"CALL system.expire_snapshots('t', snapshot_ids => [{second}])")
    assert ids_of(lake) == [first, third]
    assert (values(tarn, f"t VERSION AS OF {first}"), values(tarn, "t")) == ([1, 2], [2, 3])


def test_m11_purge_after_a_rename_spares_the_new_holder_of_the_name(tarn, lake):
    tarn.sql("CREATE TABLE a AS SELECT 1 AS a; ALTER TABLE a RENAME TO b")
    folder = folder_of(lake, "default.b")
    tarn.sql("CREATE TABLE a AS SELECT 2 AS a; DROP TABLE b PURGE")
    assert values(tarn, "a") == [2]
    assert not folder.exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("expire_snapshots('t', max_concurrent_deletes => 0)", "at least 1"),
        ("expire_snapshots('t', snapshot_ids => array('x'))", "give snapshots' ids"),
        ("expire_snapshots('t', snapshot_ids => array(1, NULL))", "holds a NULL"),
        ("expire_snapshots('t', snapshot_ids => 1)", "snapshot_ids of expire_snapshots is wrong"),
        ("remove_orphan_files('t', now() - INTERVAL 23 HOURS)", "force => true"),
        ("remove_orphan_files('t', prefix_mismatch_mode => 'x')", "ERROR, IGNORE or DELETE"),
        ("remove_orphan_files('t', file_list_view => 't')", "file_path and last_modified"),
        ("remove_orphan_files('t', equal_schemes => array(1))", "equal_schemes"),
    ],
)
def test_bad_arguments_are_named(tarn, call, message):
    assert message in refusal(tarn, f"CREATE TABLE t AS SELECT 1 AS a; CALL system.{call}")


@pytest.mark.parametrize(
    "equal", ["map('x,y', 'file')", "MAP {'y': 'file'}", "map(['y'], ['file'])"]
)
def test_a_view_stands_for_the_listing(tarn, lake, equal):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a")
    (live,) = files_in(folder_of(lake) / "data")
    old, young, unlisted = (plant(live.with_name(f"{name}.parquet")) for name in "abc")
    view = f"""CREATE TEMP VIEW "my files" AS FROM (VALUES ('y://{live}', DATE '2020-01-01'),
        ('file:{old}', DATE '2020-01-01'), ('{young}', today()), (NULL, NULL))
        v(file_path, last_modified);"""
    arguments = f"file_list_view => '`my files`', equal_schemes => {equal}"
    assert local(orphans(tarn, arguments, first=view)) == {old}
    assert files_in(live.parent) == {live, young, unlisted}


def test_runs_that_change_something_or_fail_are_logged(tarn, lake):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a; INSERT OVERWRITE t VALUES (2)")
    plant(folder_of(lake) / "stray.parquet")
    for dry in ("true", "false", "false"):
        tarn.sql(f"CALL system.expire_snapshots('t', {FUTURE}, dry_run => {dry})")
        orphans(tarn, f"dry_run => {dry}")
    refusal(tarn, "CALL system.expire_snapshots('t', retain_last => 0)")
    with closing(sqlite3.connect(lake.catalog_file)) as catalog:
        log = catalog.execute(
            "SELECT table_name, action, files_removed, error != '' FROM tarn_maintenance_log"
        ).fetchall()
    assert log == [
        ("default.t", "expire_snapshots", 3, 0),
        ("default.t", "remove_orphan_files", 1, 0),
        ("default.t", "expire_snapshots", 0, 1),
    ]


def test_a_dropped_column_that_old_partitions_need_keeps_its_schema(tarn, lake):
    tarn.sql(
        """CREATE TABLE t (a INT, d DATE, x INT) USING ICEBERG PARTITIONED BY (d);
           INSERT INTO t VALUES (1, DATE '2020-01-01', 0); ALTER TABLE t DROP COLUMN x;
           ALTER TABLE t DROP PARTITION FIELD d; INSERT INTO t VALUES (2, NULL)"""
    )
    metadata = lake.metadata("default.t")
    last = metadata["schemas"][-1]
    metadata["schemas"].append(last | {"schema-id": 2, "fields": last["fields"][:1]})
    metadata["current-schema-id"] = metadata["snapshots"][-1]["schema-id"] = 2
    lake.replace_metadata("default.t", metadata)
    tarn.sql(f"CALL system.expire_snapshots('t', {FUTURE}, clean_expired_metadata => true)")
    assert [schema["schema-id"] for schema in lake.metadata("default.t")["schemas"]] == [1, 2]
    assert values(tarn, "t") == [1, 2]


def test_an_open_transaction_keeps_its_snapshot_and_its_new_files(tarn, lake, tmp_path):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a")
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    script = f"""BEGIN; INSERT INTO t SELECT a + 10 FROM t;
        CREATE TEMP TABLE w AS
            FROM read_csv('{gate}', columns = {{'x': 'INT'}}, auto_detect = false);
        SELECT a FROM t ORDER BY a; ROLLBACK"""
    with subprocess.Popen(
        tarn.command("sql", "--format", "jsonl", "-c", script),
        env=tarn.full_environment(),
        stdout=subprocess.PIPE,
    ) as reader:
        with gate.open("w") as hold:
            tarn.sql("INSERT OVERWRITE t VALUES (2); INSERT OVERWRITE t VALUES (3)")
            first, _, third = ids_of(lake)
            expiry = tarn.run("sql", "-c", f"CALL system.expire_snapshots('t', {FUTURE})")
            assert "running queries" in expiry.stderr
            assert ids_of(lake) == [first, third]
            assert orphans(tarn, EVERYTHING) == set()
            hold.write("1\n")
        output = reader.communicate(timeout=60)[0]
    assert [json.loads(line) for line in output.splitlines()][-2:] == [{"a": 1}, {"a": 11}]
    tarn.sql(f"CALL system.expire_snapshots('t', {FUTURE})")
    assert ids_of(lake) == [third]


def timed_history(tarn, lake):
    """Five snapshots, a minute apart, each holding its own number. Returns their ids and times."""
    tarn.sql(
        "CREATE TABLE t (a INT);" + "".join(f"INSERT OVERWRITE t VALUES ({i});" for i in range(5))
    )
    metadata = lake.metadata("default.t")
    times = [1_700_000_000_000 + 60_000 * i for i in range(5)]
    for items in (metadata["snapshots"], metadata["snapshot-log"]):
        for item, at in zip(items, times, strict=True):
            item["timestamp-ms"] = at
    lake.replace_metadata("default.t", metadata)
    return ids_of(lake), times


def read_at(tarn, time_ms, status=0):
    query = f"SELECT a FROM t TIMESTAMP AS OF {time_ms // 1000}"
    result = tarn.run("sql", "--format", "jsonl", "-c", query, status=status)
    return [json.loads(line)["a"] for line in result.stdout.splitlines()], result.stderr


def test_a_time_that_has_expired_reads_the_last_tag_before_it(tarn, lake):
    ids, times = timed_history(tarn, lake)
    tarn.sql(
        f"""ALTER TABLE t CREATE TAG z AS OF VERSION {ids[1]};
            ALTER TABLE t CREATE TAG y AS OF VERSION {ids[2]};
            CALL system.expire_snapshots('t', {FUTURE})"""
    )
    assert "its history starts" in read_at(tarn, times[0] + 1000, status=1)[1]
    assert read_at(tarn, times[1] + 1000)[0] == [1]
    rows, notice = read_at(tarn, times[3] + 1000)
    assert rows == [2]
    assert notice.count("as of 2023-11-14 22:15:20.000 UTC, from the tag y") == 1
    assert read_at(tarn, times[4] + 1000) == ([4], "")


@pytest.mark.parametrize("logged", [True, False])
def test_a_gap_that_another_engine_left_in_the_log_is_not_read_across(tarn, lake, logged):
    _, times = timed_history(tarn, lake)
    metadata = lake.metadata("default.t")
    del metadata["snapshots"][2]
    if not logged:
        del metadata["snapshot-log"][2]
    lake.replace_metadata("default.t", metadata)
    assert "expired" in read_at(tarn, times[2] + 1000, status=1)[1]
    assert read_at(tarn, times[0] + 1000) == ([0], "")


def test_a_mirrored_table_is_cleaned_while_its_mirror_runs(db, tarn, lake, mirror):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 0)")
    with mirror.stream() as running:
        for _ in range(3):
            db.execute("UPDATE t SET v = v + 1")
            mirror.await_equal(running)
        tarn.sql(
            """ALTER TABLE public.t SET TBLPROPERTIES ('tarn.delete-delay' = '5m',
                 'tarn.maintenance' = 'off');
               ALTER TABLE public.t UNSET TBLPROPERTIES ('tarn.delete-delay')"""
        )
        for key in ("tarn.delete-delay", "tarn.maintenance"):
            assert key in refusal(tarn, f"ALTER TABLE public.t SET TBLPROPERTIES ('{key}' = 'x')")
        tarn.sql(f"CALL system.expire_snapshots('public.t', {FUTURE})")
        assert len(ids_of(lake, "public.t")) == 1
        old = plant(folder_of(lake, "public.t") / "data/old.parquet")
        plant(old.with_name("young.parquet"), days=0)
        assert local(orphans(tarn, EVERYTHING, "public.t")) == {old}
        db.execute("UPDATE t SET v = v + 1")
        mirror.await_equal(running)
    assert mirror.copies() == {"public.t": 1}


def test_the_finished_ranges_of_a_stopped_copy_are_no_orphans(db, tarn, lake, mirror):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, pad text)",
        "INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 30000) i",
    )
    mirror.options |= {"copy_range_size": "64kB", "copy_parallelism": "1"}
    mirror.once()
    data = folder_of(lake, "public.t") / "data"
    shown = files_in(data)
    mirror.resync("public.t")
    running = mirror.start(fault_at("copy-range", 20, "kill-before"))
    running.wait_until(lambda: not running.alive, "the kill")
    assert running.process.returncode == -signal.SIGKILL
    backdate(*files_in(data))
    orphans(tarn, table="public.t")
    assert len(files_in(data) - shown) >= 10
    mirror.once()
    mirror.assert_equal()
    assert mirror.events("copy_resumed")
