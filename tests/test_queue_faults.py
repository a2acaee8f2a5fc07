"""Each row arrives once, whatever befalls the runner or the store."""

import os
import random
import shutil
import threading

import pytest

from harness.fault_proxy import Fault
from harness.queues import Queue, lines
from harness.signing import signed

KILLS = int(os.environ.get("TARN_KILLS", "20"))


def add_targets(tarn, files):
    """Two more, each with a catalog of its own, so that a batch takes three commits."""
    for name in ("near", "far"):
        tarn.sql(
            f"""CREATE TABLE {name} (n BIGINT) ENGINE = IcebergS3('{files.url}/tables/{name}');
                CREATE MATERIALIZED VIEW to_{name} TO {name} AS SELECT n FROM inbox"""
        )


class Trap:
    """Kills a runner as it makes a chosen request, which the store then still carries out."""

    def __init__(self, tarn, proxy):
        self._tarn, self._proxy = tarn, proxy

    def spring(self, chosen):
        """False if the runner finished first."""
        started, sprung = threading.Event(), threading.Event()

        def before(method, path):
            started.wait()
            if not sprung.is_set() and chosen(method, path):
                sprung.set()
                running.process.kill()

        self._proxy.before = before
        running = self._tarn.start("run", "--once")
        started.set()
        status = running.process.wait(120)
        self._proxy.before = None
        assert sprung.is_set() or status == 0, running.output
        return sprung.is_set()


def nth(count, wanted=lambda *_: True):
    left = iter(range(count, -1, -1))
    return lambda method, path: wanted(method, path) and next(left, None) == 0


def test_a_kill_at_each_request_of_a_batch(tarn, files, proxy):
    inbox = Queue(
        tarn,
        f"S3Queue('{files.url}/in/*', JSONEachRow)",
        after_processing="move",
        after_processing_move_prefix="done",
    )
    add_targets(tarn, files)
    count = 0
    for count in range(1, 200):
        files.put({f"in/{count:03}": lines([count])})
        sprung = Trap(tarn, proxy).spring(nth(count - 1, lambda method, _: method != "GET"))
        inbox.once()
        if not sprung:
            break
    assert 15 < count < 199
    for table in ("events", "near", "far"):
        assert inbox.numbers(table) == list(range(1, count + 1))
    left = [key for key in files.listing() if not key.startswith("tables/")]
    assert left == [f"done/in/{n:03}" for n in range(1, count + 1)]
    assert inbox.log("status") == [("Processed",)] * count


@pytest.mark.parametrize(
    ("mode", "after"), [("unordered", "move"), ("ordered", "tag"), ("unordered", "delete")]
)
def test_thousands_of_files_two_runners_and_a_failing_store(tarn, files, proxy, minio, mode, after):
    draw = random.Random(f"{mode} {after}")
    count = 2000
    tarn.run("init", "--warehouse", f"{files.url}/tables")
    inbox = Queue(
        tarn,
        f"S3Queue('{files.url}/in/**', JSONEachRow)",
        mode=mode,
        loading_retries=1,
        max_processed_files_before_commit=count // KILLS,
        after_processing=after,
        after_processing_move_prefix="done",
        after_processing_tag_key="seen",
    )
    tarn.sql(
        f"""CREATE TABLE far (n BIGINT) ENGINE = IcebergS3('{files.url}/tables/far');
            CREATE MATERIALIZED VIEW to_far TO far AS SELECT n FROM inbox WHERE n % 2 = 0"""
    )
    keys = [f"in/{n // 100:02}/{n:04}" for n in range(count)]
    bad = set(draw.sample(range(count), 5))
    files.put({key: lines([2 * n, 2 * n + 1]) + "{" * (n in bad) for n, key in enumerate(keys)})
    proxy.rate = 0.01
    runners = [tarn.start("run") for _ in range(2)]
    for _ in range(KILLS):
        moment = len(proxy.requests) + draw.randrange(5 * count // KILLS)
        runners[-1].wait_until(
            lambda moment=moment: len(proxy.requests) >= moment, "some requests", 300
        )
        runners.pop(0).kill()
        runners.append(tarn.start("run"))
    for runner in runners:
        runner.kill()
    assert proxy.injected.total() > 20
    proxy.rate = 0
    tarn.run("run", "--once", status=None, timeout=300)
    inbox.once()

    good = [n for n in range(count) if n not in bad]
    assert inbox.numbers() == [2 * n + odd for n in good for odd in (0, 1)]
    assert inbox.numbers("far") == [2 * n for n in good]
    log = inbox.log()
    assert sorted(name for name, status in log if status == "Processed") == [keys[n] for n in good]
    assert sorted(name for name, status in log if status == "Failed") == sorted(
        2 * [keys[n] for n in bad]
    )
    left = {key for key in files.listing() if not key.startswith("tables/")}
    folder = {"move": "done/", "tag": ""}.get(after)
    assert left == {keys[n] for n in bad} | {folder + keys[n] for n in good if folder is not None}
    for n in range(count) if after == "tag" else ():
        _, tags = signed(minio.access, "GET", f"/{files.name}/{keys[n]}", "tagging=")
        assert ("seen" in tags) == (n not in bad)


def test_a_table_that_is_renamed_after_a_kill_keeps_its_batch(tarn, files, proxy):
    inbox = Queue(tarn, f"S3Queue('{files.url}/in/*', JSONEachRow)")
    add_targets(tarn, files)
    files.put({"in/a": lines([1])})
    assert Trap(tarn, proxy).spring(nth(0, lambda method, path: method == "PUT" and "/v2." in path))
    tarn.sql(
        """DROP VIEW feed; DROP VIEW to_near; DROP VIEW to_far; DROP TABLE near; DROP TABLE far;
           RENAME TABLE events TO renamed"""
    )
    inbox.once()
    tarn.sql("CREATE MATERIALIZED VIEW feed TO renamed AS FROM inbox")
    inbox.once()
    assert inbox.numbers("renamed") == [1]


def test_a_failed_delete_is_tried_again_and_loads_nothing_twice(tarn, files, proxy):
    inbox = Queue(tarn, f"S3Queue('{files.url}/in/*', JSONEachRow)", after_processing="delete")
    files.put({"in/a": lines([1])})
    proxy.faults = [Fault.INTERNAL_ERROR]
    proxy.before = lambda method, _: setattr(proxy, "rate", float(method == "DELETE"))
    running = tarn.start("run")
    running.wait_until(lambda: proxy.injected.total() > 1, "two attempts")
    running.kill()
    assert (inbox.numbers(), inbox.status()["pending_actions"]) == ([1], 1)
    proxy.before, proxy.rate = None, 0
    inbox.once()
    assert (inbox.numbers(), files.listing()) == ([1], [])


def test_a_file_that_is_replaced_before_its_deletion_is_loaded_too(tarn, files, proxy):
    inbox = Queue(tarn, f"S3Queue('{files.url}/in/*', JSONEachRow)", after_processing="delete")
    files.put({"in/a": lines([1])})
    first_look = nth(0, lambda method, _: method == "HEAD")
    proxy.before = lambda *request: first_look(*request) and files.put({"in/a": lines([2])})
    inbox.once()
    inbox.once()
    assert (inbox.numbers(), files.listing()) == ([1, 2], [])


def test_a_file_that_is_replaced_between_two_views_gives_both_the_same(tarn, files, proxy):
    inbox = Queue(tarn, f"S3Queue('{files.url}/in/*', JSONEachRow)")
    tarn.sql("CREATE TABLE twin (n BIGINT); CREATE MATERIALIZED VIEW v TO twin AS FROM inbox")
    files.put({"in/a": lines([1])})
    second_read = nth(1, lambda _, path: path.endswith("/in/a"))
    proxy.before = lambda *request: second_read(*request) and files.put({"in/a": lines([2])})
    inbox.once()
    assert inbox.numbers() == inbox.numbers("twin") == [2]


def test_a_restored_lake_has_the_rows_of_every_deleted_file(tarn, files, proxy, lake):
    tarn.run("init", "--warehouse", f"{files.url}/tables")
    inbox = Queue(tarn, f"S3Queue('{files.url}/in/*', JSONEachRow)", after_processing="delete")
    files.put({f"in/{n}": lines([n]) for n in range(50)})
    assert Trap(tarn, proxy).spring(
        nth(5, lambda method, path: method == "DELETE" and "/in/" in path)
    )
    shutil.rmtree(lake.folder)
    tarn.run("restore", "--from", f"{files.url}/tables")
    inbox.once()
    assert inbox.numbers() == list(range(50))
    assert not [key for key in files.listing() if key.startswith("in/")]
