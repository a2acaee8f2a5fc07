"""Exactly once under `kill -9`, at seeded steps of the copy, the stream and the commit."""

import os
import random
import re
import signal
import time

import pytest

from harness.faults import fault_at
from harness.workload import Workload

KILLS = int(os.environ.get("TARN_KILLS", "20"))
KILLS_PER_SEED = 10


def kill_at(mirror, step, count, action):
    running = mirror.start(fault_at(step, count, action))
    running.wait_until(lambda: not running.alive, f"{action} {step} {count}")
    assert running.process.returncode == -signal.SIGKILL, running.output


def kill_after_delay(mirror, seconds):
    running = mirror.start()
    time.sleep(seconds)
    assert running.stop(signal.SIGKILL) == -signal.SIGKILL, running.output


@pytest.mark.parametrize("seed", range(KILLS // KILLS_PER_SEED))
def test_ten_kills_under_load_end_equal_to_the_source(seed, request, db, mirror):
    draw = random.Random(seed)
    mirror.options |= {"copy_range_size": "16kB", "backlog_threshold": "off"}
    if seed % 4 in (1, 2):
        mirror.options["format_version"] = "3"
    if seed % 3 == 1:
        mirror.flags = ["--to", request.getfixturevalue("bucket")]

    def either_side():
        return draw.choice(["kill-before", "kill-after"])

    with Workload(db, seed):
        # The tables have over 30 ranges, so all three land before the copy is shown.
        kill_at(mirror, "copy-range", draw.randint(1, 10), either_side())
        kill_at(mirror, "copy-range", draw.randint(1, 10), either_side())
        kill_at(mirror, "commit", 1, either_side())
        mirror.stream().stop()
        copies = mirror.copies()

        kill_at(mirror, "receive", draw.randint(1, 60), "kill-after")
        if seed % 2:
            mirror.options |= {"backlog_threshold": "1kB", "backlog_batch_size": "32kB"}
        plans = [
            ("sync", draw.randint(5, 60), either_side()),
            ("commit", draw.randint(1, 3), "kill-before"),
            ("commit", draw.randint(1, 3), "kill-after"),
            ("commit-sync", draw.randint(1, 3), either_side()),
            ("acknowledge", draw.randint(1, 4), either_side()),
        ]
        for plan in draw.sample(plans, len(plans)):
            kill_at(mirror, *plan)
        kill_after_delay(mirror, draw.uniform(0.1, 1))

    mirror.once()
    mirror.assert_equal()
    assert mirror.copies() == copies


def test_a_killed_copy_keeps_its_finished_ranges(db, mirror):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, rev int, pad text)",
        "INSERT INTO t SELECT i, 0, md5(i::text) FROM generate_series(1, 30000) i",
    )
    mirror.options |= {"copy_range_size": "64kB", "copy_parallelism": "1"}
    kill_at(mirror, "copy-range", 20, "kill-before")
    assert mirror.lake.tables() == [] or mirror.rows("public.t") == []

    # Rows move between the ranges that were read and those that were not, in both directions.
    db.execute(
        "DELETE FROM t WHERE id % 5 = 0",
        "VACUUM t",
        "UPDATE t SET rev = 1 WHERE id % 7 = 0",
        "UPDATE t SET id = -id WHERE id % 11 = 0",
    )
    mirror.once()
    mirror.assert_equal()
    (resumed,) = mirror.events("copy_resumed")
    assert int(re.search(r"\d+", resumed["message"])[0]) >= 10
    assert mirror.copies() == {"public.t": 1}


def test_a_table_rewritten_between_two_halves_of_its_copy_is_still_right(db, mirror):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, pad text)",
        "INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 30000) i",
    )
    mirror.options["copy_range_size"] = "64kB"
    kill_at(mirror, "copy-range", 15, "kill-before")
    db.execute("DELETE FROM t WHERE id < 5000", "VACUUM FULL t")
    mirror.once()
    mirror.assert_equal()


@pytest.mark.parametrize("step", ["send", "sync"])
def test_a_kill_while_the_mirror_is_created_leaves_one_slot(step, db, tarn, mirror):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (0)")
    count = 0
    while not mirror.lake.tables():
        kill_at(mirror, step, count := count + 2, "kill-after")
        db.execute(f"INSERT INTO t VALUES ({count})")
    mirror.once()
    mirror.assert_equal()
    tarn.sql(f"DROP MIRROR {mirror.name}")
    assert db.slots() == db.publications() == []


def test_killing_an_idle_mirror_copies_and_commits_nothing(lake, mirror, workload):
    mirror.once()
    workload.run(20)
    mirror.once()
    before = lake.metadata_locations()
    for _ in range(3):
        mirror.stream().kill()
    mirror.once()
    assert lake.metadata_locations() == before
    assert set(mirror.copies().values()) == {1}
    mirror.assert_equal()
