"""Tables keep themselves tidy, and a mirror stays equal to its source while they do."""

import os
import random
import signal
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness.faults import fault_at
from harness.lake import local_path
from harness.manifests import live_files, manifest_list, read_avro

SEEDS = range(int(os.environ.get("TARN_SEEDS", "1")))
# Of the workload's tables, one has TOASTed values and one no key. Each has a column to sort by.
HARD = {"public.items": "amount", "public.tally": "n"}
TABLE = "public.t"
SHORT_LIVED = {"history.expire.max-snapshot-age-ms": 1000, "tarn.delete-delay": "1s"}
both_versions = pytest.mark.parametrize("version", ["2", "3"])


@pytest.fixture(autouse=True)
def quick_commits(mirror):
    mirror.options["commit_interval"] = "100ms"


@pytest.fixture
def pair(db):
    """Two tables that `change_until` keeps equal to each other, and one that it leaves alone."""
    for name in ("t", "u", "idle"):
        db.execute(
            f"CREATE TABLE {name} (id int PRIMARY KEY, rev int)",
            f"INSERT INTO {name} SELECT i, 0 FROM generate_series(1, 2000) i",
        )


def change_until(mirror, running, done, what):
    draw = random.Random(1)

    def change():
        update = f"SET rev = rev + 1 WHERE id % 200 = {draw.randrange(200)}"
        mirror.db.execute(f"UPDATE t {update}; UPDATE u {update}")
        return done()

    return running.wait_until(change, what)


def set_properties(tarn, tables, properties):
    pairs = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
    tarn.sql(";".join(f"ALTER TABLE {table} SET TBLPROPERTIES ({pairs})" for table in tables))


def sort_hard_tables(tarn):
    tarn.sql(";".join(f"ALTER TABLE {t} WRITE ORDERED BY {c} DESC" for t, c in HARD.items()))


def replacements(lake, table):
    return [s for s in lake.snapshots(table) if s["summary"]["operation"] == "replace"]


def compactions(lake, table):
    return [s for s in replacements(lake, table) if int(s["summary"].get("added-data-files", 0))]


def snapshot_ids(lake, table):
    return {snapshot["snapshot-id"] for snapshot in lake.snapshots(table)}


def tags(lake, table):
    refs = lake.metadata(table)["refs"]
    return {name: ref["snapshot-id"] for name, ref in refs.items() if ref["type"] == "tag"}


def await_compactions(lake, running, count):
    goals = {table: len(compactions(lake, table)) + count for table in HARD}
    running.wait_until(
        lambda: all(len(compactions(lake, table)) >= goal for table, goal in goals.items()),
        f"{count} more compactions",
    )


def done_automatically(tarn, action, table):
    return tarn.value(
        f"""SELECT count(*) FROM system.maintenance_log
            WHERE automatic AND error IS NULL AND action = '{action}' AND table_name = '{table}'"""
    )


def assert_replacements_changed_no_row(tarn, table):
    """A later update of the same key could hide a lost or revived row from the final check."""
    retained = snapshot_ids(tarn.lake, table)
    queries = []
    for snapshot in replacements(tarn.lake, table):
        ids = snapshot["snapshot-id"], snapshot["parent-snapshot-id"]
        if ids[1] in retained:
            new, old = (f"SELECT * FROM {table} VERSION AS OF {id_}" for id_ in ids)
            both_ways = f"({new} EXCEPT ALL {old}) UNION ALL ({old} EXCEPT ALL {new})"
            queries.append(f"SELECT {ids[0]} AS snapshot FROM ({both_ways})")
    assert queries
    assert tarn.sql(" UNION ".join(queries)) == []


def assert_sound(mirror):
    """Level with the source by streaming alone, with no failure and no file lost."""
    tarn, tables = mirror.tarn, mirror.lake.tables()
    mirror.once()
    mirror.assert_equal()
    assert mirror.copies() == dict.fromkeys(tables, 1)
    assert mirror.events("failed") == mirror.events("gap") == []
    assert tarn.value("SELECT last_error FROM system.mirrors") is None
    # A TRUNCATE may rightly take a compaction's files from under it.
    errors = (
        "FROM system.maintenance_log WHERE error IS NOT NULL AND table_name <> 'public.scratch'"
    )
    assert tarn.sql(errors) == []
    named = tarn.sql(" UNION ".join(f"SELECT file_path FROM {table}.all_files" for table in tables))
    assert [row for row in named if not Path(local_path(row["file_path"])).exists()] == []


def added_data_files(lake, snapshot):
    for manifest in read_avro(lake, snapshot["manifest-list"]).rows:
        if manifest["content"] == 0 and manifest["added_snapshot_id"] == snapshot["snapshot-id"]:
            entries = read_avro(lake, manifest["manifest_path"]).rows
            yield from (entry["data_file"] for entry in entries if entry["status"] == 1)


@both_versions
def test_a_busy_mirror_is_compacted_and_then_sorted(version, tarn, lake, mirror, workload, readers):
    def row_ids():
        query = "SELECT sku, _row_id FROM sales.stock"
        return {tuple(row.values()) for row in tarn.sql(query)} if version == "3" else set()

    mirror.options["format_version"] = version
    with mirror.stream() as running:
        first_ids = row_ids()
        with workload:
            await_compactions(lake, running, 2)
            sort_hard_tables(tarn)
            await_compactions(lake, running, 3)
        mirror.await_equal(running)
        assert running.stop() == 0

    assert_sound(mirror)
    mirror.assert_equal(readers["spark"])
    assert row_ids() <= first_ids
    for table, column in HARD.items():
        assert done_automatically(tarn, "rewrite_data_files", table) >= 4
        assert_replacements_changed_no_row(tarn, table)
        file, *_ = added_data_files(lake, compactions(lake, table)[-1])
        values = pq.ParquetFile(local_path(file["file_path"])).read()[column].to_pylist()
        assert values == sorted(values, reverse=True)


@pytest.mark.parametrize("seed", SEEDS)
@both_versions
def test_kills_during_maintenance_lose_nothing(version, seed, tarn, lake, mirror, workload):
    draw = random.Random(f"{version} {seed}")
    mirror.options["format_version"] = version
    mirror.once()
    set_properties(tarn, lake.tables(), SHORT_LIVED)

    def enough():
        actions = ("rewrite_data_files", "expire_snapshots")
        return all(done_automatically(tarn, a, table) >= 2 for a in actions for table in HARD)

    with workload:
        for kill in range(40):
            if kill == 4:
                sort_hard_tables(tarn)
            if kill % 2:
                running = mirror.start()
                # Runs grow longer, so that a busy machine too gets as far as the last table.
                time.sleep(draw.uniform(0.2, 3) + max(kill - 8, 0) / 2)
                running.kill()
            else:
                step, most = draw.choice([("commit", 20), ("commit-sync", 20), ("sync", 300)])
                side = draw.choice(["kill-before", "kill-after"])
                running = mirror.start(fault_at(step, draw.randint(1, most), side))
                running.process.wait(60)
            assert running.process.returncode == -signal.SIGKILL, running.output
            if kill >= 8 and enough():
                break
    assert enough()
    assert_sound(mirror)


@pytest.mark.parametrize(("version", "autopilot"), [("2", False), ("3", False), ("2", True)])
def test_another_process_compacts_a_live_mirror(version, autopilot, tarn, lake, mirror, workload):
    mirror.options |= {"format_version": version} | ({} if autopilot else {"maintenance": "off"})
    everything = "options => map('rewrite-all', 'true')"
    calls = [
        f"rewrite_data_files(table => '$t', {everything})",
        f"rewrite_position_delete_files(table => '$t', {everything})",
        f"rewrite_data_files(table => '$t', sort_order => '$c DESC', {everything})",
        "rewrite_manifests(table => '$t')",
        "maintain(table => '$t')",
    ]
    with mirror.stream() as running, workload:
        for call in calls * 2:
            workload.await_commits(40)
            for table, column in HARD.items():
                result = tarn.sql("CALL system." + call.replace("$t", table).replace("$c", column))
                if call.startswith("rewrite_data_files"):
                    assert result[0]["rewritten_data_files_count"] > 0
        assert running.stop() == 0
    assert_sound(mirror)
    for table in HARD:
        assert len(compactions(lake, table)) >= 4
        assert_replacements_changed_no_row(tarn, table)


@pytest.mark.parametrize(("version", "expirer"), [("2", "tarn"), ("3", "tarn"), ("2", "spark")])
def test_a_stopped_mirror_goes_on_after_spark_compacts_and_all_else_expires(
    version, expirer, tarn, lake, mirror, workload, spark, readers
):
    mirror.options |= {"format_version": version, "maintenance": "off"}
    mirror.once()
    workload.run(50)
    mirror.once()
    workload.run(50)
    for table, column in HARD.items():
        first = lake.snapshots(table)[0]["snapshot-id"]
        # Only Tarn's expiry leaves proof that the snapshots which it took changed no row.
        orders = ["", f", sort_order => '{column} DESC'"][: 2 if expirer == "tarn" else 1]
        for order in orders:
            arguments = f"table => '{table}', options => map('rewrite-all', 'true'){order}"
            spark.sql(lake, f"CALL system.rewrite_data_files({arguments})")
        assert len(compactions(lake, table)) == len(orders)
        for tag in tags(lake, table):
            tarn.sql(f"ALTER TABLE {table} DROP TAG `{tag}`")
        expire = f"CALL system.expire_snapshots('{table}', TIMESTAMP '2999-01-01 00:00:00', 1)"
        if expirer == "tarn":
            tarn.sql(expire)
        else:
            spark.sql(lake, expire)
        assert first not in snapshot_ids(lake, table)
    assert_sound(mirror)
    mirror.assert_equal(readers["spark"])


@pytest.mark.usefixtures("pair")
def test_snapshots_expire_and_their_files_wait_for_the_delay(tarn, lake, mirror):
    def expire_one(running):
        """Returns the manifest list of a snapshot that was committed and has expired since."""
        old = snapshot_ids(lake, TABLE)
        change_until(mirror, running, lambda: len(snapshot_ids(lake, TABLE) - old) > 2, "commits")
        old |= set(tags(lake, TABLE).values())
        snapshot = next(s for s in lake.snapshots(TABLE) if s["snapshot-id"] not in old)
        gone = snapshot["snapshot-id"]
        change_until(mirror, running, lambda: gone not in snapshot_ids(lake, TABLE), "expiry")
        return Path(local_path(snapshot["manifest-list"]))

    with mirror.stream() as running:
        set_properties(tarn, [TABLE], {"history.expire.max-snapshot-age-ms": 2000})
        untouched = snapshot_ids(lake, "public.u")
        waiting = expire_one(running)
        expire_one(running)
        assert waiting.exists()
        set_properties(tarn, [TABLE], {"tarn.delete-delay": "1s"})
        due = expire_one(running)
        change_until(mirror, running, lambda: not due.exists(), "the delayed deletion")
    assert untouched <= snapshot_ids(lake, "public.u")
    assert_sound(mirror)


@pytest.mark.usefixtures("pair")
def test_history_tags_mark_one_position_in_every_table_and_lapse(tarn, lake, mirror):
    def shared():
        return set.intersection(*(set(tags(lake, table)) for table in lake.tables()))

    mirror.options["history"] = "every 1s 6s"
    with mirror.stream() as running:
        set_properties(tarn, lake.tables(), SHORT_LIVED)
        first = change_until(mirror, running, shared, "a tag")
        change_until(
            mirror,
            running,
            lambda: len(shared()) >= 4 and first.isdisjoint(tags(lake, TABLE)),
            "the first tags to lapse",
        )
    sums = set()
    for tag in shared():
        assert tag.startswith("tarn-")
        t, u, idle = (
            tarn.sql(f"SELECT id, rev FROM public.{name} VERSION AS OF '{tag}' ORDER BY id")
            for name in ("t", "u", "idle")
        )
        assert t == u
        assert len(t) == len(idle) == 2000
        sums.add(sum(row["rev"] for row in t))
    assert len(sums) >= 2
    assert_sound(mirror)


@pytest.mark.usefixtures("pair")
def test_a_table_that_opts_out_is_left_alone(tarn, lake, mirror):
    with mirror.stream() as running:
        set_properties(tarn, [TABLE], SHORT_LIVED | {"tarn.maintenance": "off"})
        change_until(mirror, running, lambda: len(compactions(lake, "public.u")) >= 2, "its twin")
        snapshots = lake.snapshots(TABLE)
        assert len(snapshots) == snapshots[-1]["sequence-number"]
        assert replacements(lake, TABLE) == []
        set_properties(tarn, [TABLE], {"tarn.maintenance": "auto"})
        change_until(mirror, running, lambda: compactions(lake, TABLE), "a compaction")
    assert_sound(mirror)


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize("with_a_job", [False, True])
def test_a_table_with_no_job_is_tidied_only_if_it_opts_in(with_a_job, tarn, lake, mirror):
    if with_a_job:
        mirror.once()
    for name in ("chosen", "other"):
        inserts = (f"INSERT INTO {name} VALUES ({n})" for n in range(20))
        tarn.sql(f"CREATE TABLE {name} (n INT); " + ";".join(inserts))
    before = lake.metadata_locations()
    tarn.run("run", "--once")
    assert lake.metadata_locations()["default.chosen"] == before["default.chosen"]

    set_properties(tarn, ["chosen"], {"tarn.maintenance": "auto"})
    tarn.run("run", "--once")
    assert len(live_files(lake, "default.chosen")) == 1
    assert tarn.sql("FROM chosen ORDER BY n") == [{"n": n} for n in range(20)]
    assert done_automatically(tarn, "rewrite_data_files", "default.chosen") == 1

    with tarn.start("run") as running:
        tarn.sql(";".join(["INSERT INTO chosen VALUES (20)"] * 20))
        running.wait_until(lambda: len(compactions(lake, "default.chosen")) > 1, "a compaction")
    assert tarn.value("SELECT count(*) FROM chosen") == 40
    assert lake.metadata_locations()["default.other"] == before["default.other"]


@pytest.mark.usefixtures("pair")
def test_health_and_status_give_advice_until_the_table_is_maintained(tarn, lake, mirror):
    def health():
        (row,) = tarn.sql(f"FROM system.table_health WHERE table_name = '{TABLE}'")
        data, deletes = (
            [file["record_count"] for file in live_files(lake, TABLE) if file["content"] == content]
            for content in (0, 1)
        )
        assert row["data_files"] == len(data) >= row["small_files"]
        assert row["delete_files"] == len(deletes)
        assert float(row["delete_ratio"]) == pytest.approx(sum(deletes) / sum(data), abs=0.01)
        assert row["snapshots"] == len(lake.snapshots(TABLE))
        assert row["manifests"] == sum(
            manifest["added_files_count"] + manifest["existing_files_count"] > 0
            for manifest in manifest_list(lake, TABLE).rows
        )
        folder = Path(local_path(lake.metadata(TABLE)["location"]))
        on_disk = sum(path.stat().st_size for path in folder.rglob("*.*"))
        assert 0 < row["live_bytes"] <= row["stored_bytes"] <= on_disk
        assert 0 <= row["reclaimable_bytes"] < row["stored_bytes"]
        ratio = row["stored_bytes"] / row["live_bytes"]
        assert float(row["stored_to_live"]) == pytest.approx(ratio, rel=0.05)
        return row

    mirror.options["maintenance"] = "off"
    with mirror.stream() as running:
        change_until(mirror, running, lambda: len(lake.snapshots(TABLE)) >= 40, "40 commits")
    assert replacements(lake, TABLE) == tarn.sql("FROM system.maintenance_log") == []
    before = health()
    assert before["maintenance"] == "off"
    assert before["small_files"] >= 39
    assert "small" in before["advice"]
    assert before["advice"] in tarn.run("status").stdout

    location = lake.metadata_locations()
    assert tarn.sql(f"CALL system.maintain(table => '{TABLE}', dry_run => true)")
    assert lake.metadata_locations() == location
    done = tarn.sql(f"CALL system.maintain(table => '{TABLE}')")
    merged = next(row for row in done if row["action"] == "rewrite_data_files")
    assert merged["files_removed"] > merged["files_added"] > 0
    assert merged["bytes_removed"] > merged["bytes_added"] > 0
    log = tarn.sql(f"SELECT {', '.join(merged)} FROM system.maintenance_log WHERE NOT automatic")
    assert merged in log

    after = health()
    assert after["data_files"] + after["delete_files"] <= 4
    assert "small" not in (after["advice"] or "")
    tarn.sql("CALL system.maintain(table => 'public.u')")
    assert before["advice"] not in tarn.run("status").stdout
    assert_sound(mirror)


@pytest.mark.usefixtures("pair")
def test_bad_settings_are_refused_by_name(tarn, mirror):
    for setting in ("maintenance=perhaps", "history=fortnightly 7d", "history=daily soon"):
        refusal = tarn.run(*mirror.arguments(), "--once", "--set", setting, status=None)
        assert refusal.returncode in (1, 2)
        assert f"option {setting.partition('=')[0]}" in refusal.stderr
    mirror.once()
    for name in ("tarn.maintenance", "tarn.delete-delay"):
        alter = f"ALTER TABLE {TABLE} SET TBLPROPERTIES ('{name}' = 'perhaps')"
        assert name in tarn.run("sql", "-c", alter, status=1).stderr
