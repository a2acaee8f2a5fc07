"""What a queue loads, and what it does with a file afterwards."""

import gzip
import json
import sqlite3
import time
from contextlib import closing

import pytest

from harness.azurite import ACCOUNT
from harness.files import parquet
from harness.queues import Queue, lines
from harness.signing import signed


@pytest.fixture
def queue(tarn, files):
    return lambda pattern="in/**", **settings: Queue(
        tarn, f"S3Queue('{files.url}/{pattern}', 'JSONEachRow')", **settings
    )


def entries(lake, prefix):
    with closing(sqlite3.connect(lake.folder / "catalog.db")) as db:
        query = "SELECT count(*) FROM tarn_entries WHERE key LIKE ?"
        return db.execute(query, [prefix + "%"]).fetchone()[0]


def test_clickhouses_statements(tarn, files, reader):
    files.put(
        {
            f"in/{n}.json.gz": gzip.compress(b'{"ts": "2026-01-02 03:04:05", "n": %d}\n' % n * n)
            for n in (1, 2)
        }
    )
    key, secret = files.credentials.split(", ")
    created = tarn.run(
        "sql",
        "-c",
        f"""CREATE NAMED COLLECTION prod AS url = '{files.http}/', access_key_id = {key},
              secret_access_key = {secret};
            CREATE TABLE inbox (ts DateTime, n UInt64)
              ENGINE = S3Queue(prod, filename = 'in/*.json.gz', format = 'JSONEachRow')
              SETTINGS mode = 'unordered', s3queue_processing_threads_num = 4,
                s3queue_loading_retries = 3, s3queue_polling_min_timeout_ms = 1000,
                s3queue_tracked_files_limit = 1, keeper_path = '/q',
                after_processing = 'move', after_processing_move_prefix = 'done';
            CREATE TABLE events (ts DateTime, n UInt64, _file String)
              ENGINE = MergeTree ORDER BY ts;
            CREATE TABLE totals (total Int64) ENGINE = MergeTree ORDER BY total;
            CREATE MATERIALIZED VIEW inbox_mv TO events AS SELECT ts, n, _file FROM inbox;
            CREATE MATERIALIZED VIEW sums TO totals AS SELECT sum(n) AS total FROM inbox""",
    )
    assert "no need of the setting s3queue_tracked_files_limit" in created.stderr
    assert tarn.value("SELECT count() FROM inbox") == 3
    for _ in range(2):
        tarn.run("run", "--once")
    assert tarn.tuples("SELECT n, _file FROM inbox_mv ORDER BY n") == [
        (1, "1.json.gz"),
        (2, "2.json.gz"),
        (2, "2.json.gz"),
    ]
    assert reader.rows(tarn.lake, "default.totals") == [(5,)]
    assert files.listing() == ["done/in/1.json.gz", "done/in/2.json.gz"]
    assert tarn.tuples("SELECT file_name, rows_processed, status FROM system.s3queue_log") == [
        ("in/1.json.gz", 1, "Processed"),
        ("in/2.json.gz", 2, "Processed"),
    ]


def test_many_files_share_a_commit(queue, files, tarn):
    files.put({f"in/{n:03}": lines([n]) for n in range(250)} | {"in/_SUCCESS": ""})
    inbox = queue(max_processed_files_before_commit=100)
    tarn.sql("ALTER TABLE events SET TBLPROPERTIES ('tarn.maintenance' = 'off')")
    inbox.once()
    assert inbox.numbers() == list(range(250))
    inbox.once()
    added = "SELECT summary['added-records'] FROM events$snapshots ORDER BY committed_at"
    assert tarn.tuples(added) == [("100",), ("100",), ("50",)]


def test_a_running_queue_follows_files_views_and_drops(queue, files, tarn):
    inbox = queue()
    running = tarn.start("run")
    files.put({"in/a": lines([1])})
    running.wait_until(lambda: inbox.numbers() == [1], "the first file")
    tarn.sql(
        f"""CREATE TABLE other (n Int64) ENGINE = S3Queue('{files.url}/other/*.csv');
            CREATE MATERIALIZED VIEW more TO events AS SELECT n * 10 AS n FROM other;
            ALTER TABLE inbox MODIFY SETTING after_processing = 'delete'"""
    )
    files.put({"other/a.csv": "2\n", "in/b": lines([3])})
    running.wait_until(lambda: inbox.numbers() == [1, 3, 20], "the second queue")
    running.wait_until(lambda: "in/b" not in files.listing(), "the deletion")
    tarn.sql("DROP TABLE more; DROP TABLE other")
    assert inbox.status()["state"] == "running"
    assert running.stop() == 0


BAD = {
    "syntax": (lines(range(100, 100_000)) + '{"n": \n', "line 99901"),
    "type": (lines([100, "many"]), "line 2"),
    "cut": (gzip.compress(lines(range(100, 50_000)).encode())[:-2000], "in/07"),
}


@pytest.mark.parametrize("mode", ["unordered", "ordered"])
@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_loads_no_row_and_holds_none_up(queue, files, tarn, mode, kind):
    content, cause = BAD[kind]
    bad = "in/07.gz" if kind == "cut" else "in/07"
    files.put({f"in/{n:02}": lines([n]) for n in range(20) if n != 7} | {bad: content})
    inbox = queue(mode=mode, loading_retries=2)
    assert cause in inbox.once(status=1)
    inbox.once()
    assert inbox.numbers() == [n for n in range(20) if n != 7]
    failures = [
        row for row in inbox.log("status, file_name, attempt, exception") if row[0] == "Failed"
    ]
    assert [row[1:3] for row in failures] == [(bad, 1), (bad, 2), (bad, 3)]
    assert cause in failures[-1][3]
    assert "RETRY FAILED" in tarn.run("status", status=1).stdout

    files.put({bad: gzip.compress(lines([7]).encode()) if kind == "cut" else lines([7])})
    tarn.sql("ALTER TABLE inbox RETRY FAILED")
    inbox.once()
    assert inbox.numbers() == list(range(20))
    report = json.loads(tarn.run("status", "--format", "jsonl").stdout)
    assert (report["healthy"], report["files_loaded"]) == (True, 20)


def test_a_row_that_one_view_refuses_keeps_its_file_from_all(queue, files, tarn):
    files.put({f"in/{n:02}": lines([n]) for n in range(20)} | {"in/13x": lines([50, 1 << 40])})
    inbox = queue(loading_retries=0)
    tarn.sql(
        "CREATE TABLE small (n INT); CREATE MATERIALIZED VIEW z TO small AS SELECT n FROM inbox"
    )
    assert "in/13x" in inbox.once(status=1)
    assert inbox.numbers() == inbox.numbers("small") == list(range(20))


@pytest.mark.parametrize(
    ("harm", "cure", "cause"),
    [
        ("DROP TABLE events", "CREATE TABLE events (n BIGINT, _path STRING)", "no table"),
        (
            "ALTER TABLE events DROP COLUMN _path",
            "ALTER TABLE events ADD COLUMN _path STRING",
            "_path",
        ),
    ],
)
def test_a_broken_view_is_no_fault_of_the_files(queue, files, tarn, harm, cure, cause):
    files.put({"in/a": lines([1]), "in/b": lines([2])})
    inbox = queue(loading_retries=0, after_processing="delete")
    tarn.sql(harm)
    assert cause in inbox.once(status=1)
    assert cause in inbox.status()["last_error"]
    assert inbox.log() == []
    tarn.sql(cure)
    inbox.once()
    assert (inbox.numbers(), inbox.status()["last_error"]) == ([1, 2], None)


@pytest.mark.parametrize(
    ("rule", "expected"), [("ignore", [1, 2, 3]), ("append", [1, 2, 3, 4]), ("replace", [3, 4])]
)
def test_an_overwritten_file(queue, files, rule, expected):
    files.put({"in/x/it's": lines([1, 2]), "in/y/it's": lines([3])})
    inbox = queue(on_overwrite=rule)
    inbox.once()
    files.put({"in/x/it's": lines([4]), "in/y/it's": lines([3])})
    inbox.once()
    inbox.once()
    assert inbox.numbers() == expected
    log = inbox.log("file_name, exception")
    assert (len(log), log[-1][0], "overwritten" in log[-1][1]) == (3, "in/x/it's", rule == "ignore")


def test_replacing_by_the_name_of_the_file(tarn, files):
    tarn.sql(
        f"""CREATE TABLE q (n Int64) ENGINE = S3Queue('{files.url}/*.parquet')
              SETTINGS on_overwrite = 'replace';
            CREATE TABLE t (n BIGINT, _file STRING);
            CREATE MATERIALIZED VIEW v TO t AS SELECT n, _file FROM q WHERE n > 0"""
    )
    for change in ({"a": [0, 1], "b": [2]}, {"a": [3, 4]}, {"b": [0]}):
        files.put({f"{name}.parquet": parquet({"n": n}) for name, n in change.items()})
        tarn.run("run", "--once")
    assert tarn.tuples("FROM t ORDER BY n") == [(3, "a.parquet"), (4, "a.parquet")]
    assert tarn.value("SELECT sum(rows_processed) FROM system.s3queue_log") == 6


def test_a_file_that_was_away_is_not_loaded_again(queue, files, minio):
    files.put({"in/a": lines([1])})
    inbox = queue()
    inbox.once()
    minio.access.filesystem().delete_file(f"{files.name}/in/a")
    inbox.once()
    files.put({"in/a": lines([1])})
    inbox.once()
    assert inbox.numbers() == [1]


def test_moving_keeps_paths_and_overwrites_nothing(queue, files):
    inbox = queue("**", after_processing="move", after_processing_move_prefix="done")
    for n in (1, 3):
        files.put({"x/a.json": lines([n]), "y/a.json": lines([n + 1])})
        inbox.once()
    assert inbox.numbers() == [1, 2, 3, 4]
    assert {key: files.get(key).decode() for key in files.listing()} == {
        "done/x/a.json": lines([1]),
        "done/y/a.json": lines([2]),
        "done/x/a.1.json": lines([3]),
        "done/y/a.1.json": lines([4]),
    }
    assert entries(inbox.tarn.lake, "file/") == 0


def test_moving_to_another_bucket(queue, files, minio):
    other = minio.create_bucket()
    files.put({"in/a": lines([1])})
    queue(after_processing="move", after_processing_move_uri=f"{other}/old").once()
    assert (files.listing(), minio.keys(other)) == ([], [f"{other[5:]}/old/in/a"])


def test_tagging_keeps_other_tags(queue, files, minio):
    files.put({"in/a b": lines([1])})
    tags = {"after_processing_tag_key": "seen", "after_processing_tag_value": "yes"}
    inbox = queue(after_processing="tag", **tags)
    inbox.once()
    inbox.tarn.sql(
        f"""CREATE TABLE again (n Int64) ENGINE = S3Queue('{files.url}/in/*', JSONEachRow) SETTINGS
              after_processing = 'tag', after_processing_tag_key = 'twice';
            CREATE MATERIALIZED VIEW v TO events AS SELECT n FROM again"""
    )
    inbox.once()
    _, found = signed(minio.access, "GET", f"/{files.name}/in/a%20b", "tagging=")
    assert "<Key>seen</Key><Value>yes</Value>" in found
    assert "<Key>twice</Key>" in found
    assert inbox.numbers() == [1, 1]


def test_ordered_mode_lists_only_what_follows(queue, files, proxy):
    inbox = queue(mode="ordered")
    costs = []
    for day, count in ((1, 300), (2, 3000)):
        files.put({f"in/day={day}/h/{n:04}": lines([1]) for n in range(count)})
        inbox.once()
        proxy.requests.clear()
        inbox.once()
        costs.append((len(proxy.requests), entries(inbox.tarn.lake, "file/")))
    assert costs == [(3, 0), (3, 0)]
    late = {"in/day=1/z": lines([100]), "in/day=2/h/0000x": lines([100])}
    new = {"in/day=2/h/9": lines([2]), "in/day=2/i/0": lines([3]), "in/day=3/0": lines([4])}
    files.put(late | new | {"in/z": lines([5])})
    inbox.once()
    assert inbox.numbers() == [1] * 3300 + [2, 3, 4, 5]


def test_unordered_mode_costs_a_request_for_a_thousand_files(queue, files, proxy):
    inbox = queue("in/*")
    for count in (250, 2500):
        files.put({f"in/{n:04}": lines([n]) for n in range(count)})
        inbox.once()
        proxy.requests.clear()
        inbox.once()
        assert len(proxy.requests) == count // 1000 + 1
        assert entries(inbox.tarn.lake, "file/") == count
    assert inbox.numbers() == list(range(2500))


def test_a_look_back_window_takes_late_files(queue, files):
    inbox = queue(mode="ordered", ordered_lookback_ms=3_600_000)
    for n in (2, 1):
        files.put({f"in/{n}": lines([n])})
        inbox.once()
    assert inbox.numbers() == [1, 2]


def test_ordered_mode_does_not_pass_a_file_that_awaits_a_retry(queue, files, tarn):
    files.put({"in/1": "{", "in/2": lines([2])})
    inbox = queue(mode="ordered", loading_retries=1000)
    running = tarn.start("run")
    running.wait_until(lambda: inbox.numbers() == [2], "the good file")
    running.kill()
    files.put({"in/1": lines([1])})
    inbox.once()
    assert inbox.numbers() == [1, 2]


def test_attempts_are_counted_across_runs(queue, files, tarn):
    files.put({"in/bad": "{"})
    inbox = queue(loading_retries=3, polling_min_timeout_ms=600_000)
    running = tarn.start("run")
    running.wait_until(inbox.log, "the first attempt")
    running.kill()
    inbox.once(status=1)
    assert inbox.log("attempt") == [(1,), (2,), (3,), (4,)]


def test_an_idle_queue_backs_off(queue, tarn, proxy):
    queue(polling_min_timeout_ms=1, polling_backoff_ms=300, polling_max_timeout_ms=60_000)
    times = []
    proxy.before = lambda *_: times.append(time.monotonic())
    tarn.start("run").wait_until(lambda: len(times) >= 4, "four looks")
    assert times[3] - times[2] >= 0.9


def test_a_change_takes_effect_within_a_backlog(queue, files, tarn, proxy):
    files.put({f"in/{n}": lines([n]) for n in range(5)})
    inbox = queue(after_processing="delete", max_processed_files_before_commit=1)
    tarn.sql("CREATE TABLE later (n BIGINT)")
    changes = [
        """CREATE MATERIALIZED VIEW v TO later AS SELECT n FROM inbox; DROP VIEW feed;
           ALTER TABLE inbox MODIFY SETTING after_processing = 'keep'"""
    ]
    proxy.before = lambda _, path: path.endswith("/in/2") and changes and tarn.sql(changes.pop())
    inbox.once()
    assert (inbox.numbers(), inbox.numbers("later")) == ([0, 1], [2, 3, 4])
    assert files.listing() == ["in/2", "in/3", "in/4"]


def test_a_file_with_none_of_the_columns_is_bad(tarn, files):
    files.put({"a.jsonl": '{"Records": [{"n": 1}]}', "b.parquet": parquet({"m": [1]})})
    files.put({"c.jsonl": '{"m": 1}\n{"n": null}\n{"n": 1}'})
    inbox = Queue(tarn, f"S3Queue('{files.url}/*')", after_processing="delete", loading_retries=0)
    assert inbox.once(status=1).count("none of the table's columns") == 2
    assert (inbox.numbers(), files.listing()) == ([1, None, None], ["a.jsonl", "b.parquet"])


def test_an_archive_is_never_loaded(queue, files, tarn):
    files.put({"a": lines([1])})
    inbox = queue("**", after_processing="move", after_processing_move_prefix="done")
    inbox.once()
    tarn.sql("ALTER TABLE inbox RESET SETTING after_processing")
    inbox.once()
    assert (inbox.numbers(), files.listing()) == ([1], ["done/a"])


def test_an_ignored_version_is_not_deleted_and_can_still_be_loaded(queue, files, tarn):
    files.put({"in/a": lines([1])})
    inbox = queue()
    inbox.once()
    tarn.sql("ALTER TABLE inbox MODIFY SETTING after_processing = 'delete'")
    files.put({"in/a": lines([2])})
    inbox.once()
    assert (inbox.numbers(), files.listing()) == ([1], ["in/a"])
    tarn.sql("ALTER TABLE inbox MODIFY SETTING on_overwrite = 'append'")
    inbox.once()
    assert (inbox.numbers(), files.listing()) == ([1, 2], [])


def test_an_ordered_queue_that_deletes_takes_any_name(queue, files):
    files.put({"in/z": "{"})
    inbox = queue(mode="ordered", after_processing="delete", loading_retries=0)
    inbox.once(status=1)
    files.put({"in/a": lines([1])})
    inbox.once()
    assert inbox.numbers() == [1]


def test_an_ordered_queue_starts_where_it_is_told_and_stays_in_its_folder(queue, files, tarn):
    files.put({f"in/{n}": lines([n]) for n in range(4)})
    inbox = queue(mode="ordered", s3queue_last_processed_path="in/1", processing_threads_num=0)
    inbox.once()
    assert inbox.numbers() == [2, 3]
    other = tarn.value("SHOW CREATE TABLE inbox").replace("/in/", "/a/")
    assert "cannot look elsewhere" in tarn.refusal(other.replace("CREATE", "CREATE OR REPLACE"))


def test_replacing_needs_the_path_in_a_table_of_two_queues(tarn, files):
    for name in "ab":
        tarn.sql(
            f"""CREATE TABLE {name} (n Int64) ENGINE = S3Queue('{files.url}/{name}/*.csv')
                SETTINGS on_overwrite = 'replace'"""
        )
    view = "CREATE MATERIALIZED VIEW from_{0} TO t AS SELECT n, _file FROM {0}"
    tarn.sql("CREATE TABLE t (n BIGINT, _file STRING); " + view.format("a"))
    assert "must select _path" in tarn.refusal(view.format("b"))


def test_local_folders_that_are_mistaken(tarn, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text(lines([1]))
    (tmp_path / "done").symlink_to("in")
    assert "is a folder" in tarn.refusal(
        f"CREATE TABLE q (n INT) ENGINE = FileQueue('{tmp_path}/in')"
    )
    moving = {"after_processing": "move", "after_processing_move_prefix": "done"}
    assert "the same file" in Queue(tarn, f"FileQueue('{tmp_path}/in/*')", **moving).once(status=1)
    assert (tmp_path / "in/a.jsonl").exists()


def test_a_local_queue(tarn, tmp_path, monkeypatch):
    (tmp_path / "in/x").mkdir(parents=True)
    (tmp_path / "in/x/a.jsonl").write_text(lines([1]))
    (tmp_path / "in/b.jsonl").write_text(lines([2]))
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        inbox = Queue(
            tarn,
            "FileQueue('in/**.jsonl')",
            after_processing="move",
            after_processing_move_prefix="done",
        )
    inbox.once()
    assert inbox.numbers() == [1, 2]
    moved = sorted(
        str(path.relative_to(tmp_path))
        for path in tmp_path.rglob("*.jsonl")
        if "lake" not in path.parts
    )
    assert moved == ["done/b.jsonl", "done/x/a.jsonl"]


def test_an_ordered_local_queue_resumes_in_every_folder(tarn, tmp_path):
    inbox = Queue(tarn, f"FileQueue('{tmp_path}/in/**', JSONEachRow)", mode="ordered")
    for names in (["a/b/1"], ["a/b/0", "a/b/2", "a/c/3", "d/4"]):
        for name in names:
            path = tmp_path / "in" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(lines([int(path.name)]))
        inbox.once()
    assert inbox.numbers() == [1, 2, 3, 4]


@pytest.mark.parametrize("after", ["delete", "move", "tag"])
def test_an_azure_queue(tarn, azurite, after):
    container = azurite.create_container()
    account = f"'{azurite.connection_string}', '{container}'"
    for n in (1, 2):
        tarn.sql(
            f"INSERT INTO FUNCTION azureBlobStorage({account}, 'in/{n}.jsonl') SELECT {n} AS n"
        )
    inbox = Queue(
        tarn,
        f"AzureQueue({account}, 'in/*.jsonl')",
        mode="ordered",
        after_processing=after,
        after_processing_move_prefix="done",
        after_processing_tag_key="seen",
        after_processing_tag_value="yes",
    )
    inbox.once()
    inbox.once()
    assert (inbox.numbers(), inbox.status()["pending_actions"]) == ([1, 2], 0)
    left = tarn.tuples(f"SELECT _path FROM azureBlobStorage({account}, '**', 'n Int64') ORDER BY n")
    folder = {"move": "done/in", "tag": "in"}.get(after)
    assert left == [(f"{container}/{folder}/{n}.jsonl",) for n in (1, 2) if folder]
    shown = tarn.value("SHOW CREATE TABLE inbox")
    assert "AzureQueue" in shown
    assert f"AccountName={ACCOUNT}" not in shown


def test_definitions_can_be_shown_replaced_and_dropped(queue, files, tarn):
    files.put({"in/a": lines([1])})
    inbox = queue()
    inbox.once()
    for name in ("inbox", "feed"):
        statement = tarn.value(f"SHOW CREATE TABLE {name}")
        tarn.sql(statement.replace("CREATE", "CREATE OR REPLACE", 1))
        assert tarn.value(f"SHOW CREATE TABLE {name}") == statement
    assert "drop that view first" in tarn.refusal("RENAME TABLE inbox TO box")
    tarn.sql(
        """DROP VIEW feed; RENAME TABLE inbox TO box;
           CREATE MATERIALIZED VIEW feed TO events AS SELECT n FROM box"""
    )
    inbox.once()
    assert inbox.numbers() == [1]
    assert tarn.value("SELECT maintenance FROM system.table_health") == "auto"
    tarn.sql("DROP TABLE box")
    assert entries(tarn.lake, "") == 0


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("INSERT INTO inbox VALUES (1)", "is a queue"),
        ("ALTER TABLE events RETRY FAILED", "is no queue"),
        ("ALTER TABLE inbox MODIFY SETTING mode = 'sorted'", "unordered, ordered"),
        ("ALTER TABLE inbox MODIFY SETTING mode = 'unordered'", "cannot become unordered"),
        ("ALTER TABLE inbox MODIFY SETTING on_overwrite = 'append'", "needs mode"),
        ("ALTER TABLE inbox MODIFY SETTING loading_retries = -1", "from 0 to 1000"),
        ("ALTER TABLE inbox MODIFY SETTING s3queue_nonsense = 1", "no setting nonsense"),
        ("ALTER TABLE inbox MODIFY SETTING after_processing = 'move'", "move_prefix"),
        (
            "ALTER TABLE inbox MODIFY SETTING after_processing = 'move', "
            "after_processing_move_prefix = 'in'",
            "already",
        ),
        ("CREATE MATERIALIZED VIEW v AS FROM inbox", "TO"),
        ("CREATE MATERIALIZED VIEW v TO absent AS FROM inbox", "no table"),
        ("CREATE MATERIALIZED VIEW v TO inbox AS FROM inbox", "needs an Iceberg table"),
        ("CREATE MATERIALIZED VIEW v TO events AS FROM events", "reads none"),
        ("CREATE MATERIALIZED VIEW v TO events AS SELECT n AS m FROM inbox", "by name"),
        ("CREATE OR REPLACE VIEW feed AS SELECT 1", "is a materialized view"),
    ],
)
def test_refusals(queue, tarn, statement, cause):
    queue(mode="ordered")
    assert cause in tarn.refusal(statement)
