"""Seeded DML and DDL on either database, with kills, restarts of the source and cut connections."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pymysql
import pytest

from harness.mirror import Mirror, MySqlMirror
from harness.mysql import USER, MySql
from harness.postgres import Postgres
from harness.system import wait_until

ROUNDS = int(os.environ.get("TARN_KILLS", "20")) // 2
REFUSALS = (psycopg.Error, pymysql.Error)  # Of a statement that no longer fits, or a restart.

SETUP = [
    "CREATE TABLE keyed (id int PRIMARY KEY, v int, s varchar(20))",
    "CREATE TABLE keyless (id int, v int, s varchar(20))",
    *(
        f"INSERT INTO {table} VALUES " + ", ".join(f"({i}, 0, 's')" for i in range(0, 3000, 2))
        for table in ("keyed", "keyless")
    ),
]
CHANGES = [
    "INSERT INTO {t} (id, v) VALUES ({a}, {b})",
    "UPDATE {t} SET v = v + 1, s = 's{b}' WHERE id BETWEEN {a} AND {a} + 20",
    "UPDATE {t} SET id = {b} WHERE id = {a}",
    "UPDATE {t} SET c{c} = {b} WHERE id BETWEEN {a} AND {a} + 20",
    "DELETE FROM {t} WHERE id = {a}",
]
DEFINITIONS = [
    "ADD c{c} int",
    "ADD c{c} int DEFAULT {b}",
    "DROP c{c}",
    "RENAME COLUMN c{c} TO c{d}",
    "{widen}",
]


class Writers:
    def __init__(self, db, widen):
        self.db, self.widen = db, widen
        self.commits = 0
        self.stop = threading.Event()

    def write(self, seed):
        draws = random.Random(seed)
        while not self.stop.wait(0.05):
            with suppress(*REFUSALS), self.db.connect() as connection:
                while not self.stop.wait(0.005):
                    self.transact(connection.cursor(), draws)

    def transact(self, cursor, draws):
        def fill(statement):
            keys = {name: draws.randrange(3000) for name in "ab"}
            columns = {name: draws.randrange(4) for name in "cd"}
            return statement.format(t=draws.choice(["keyed", "keyless"]), **keys, **columns)

        statements = ["BEGIN", *map(fill, draws.choices(CHANGES, k=2)), "COMMIT"]
        if draws.random() < 0.02:
            statements = [
                fill("ALTER TABLE {t} " + draws.choice(DEFINITIONS).replace("{widen}", self.widen))
            ]
        try:
            for statement in statements:
                cursor.execute(statement)
            self.commits += 1
        except REFUSALS:
            cursor.execute("ROLLBACK")

    def await_commits(self, count):
        goal = self.commits + count
        wait_until(lambda: self.commits >= goal, "the writers to go on")


def torment(mirror, writers, cut_connections):
    draws = random.Random(1)
    server = mirror.db.server
    mirror.options["copy_range_size"] = "16kB"
    with ThreadPoolExecutor() as pool:
        work = [pool.submit(writers.write, seed) for seed in (1, 2)]
        try:
            running = mirror.stream()
            for n in range(ROUNDS):
                writers.await_commits(draws.randrange(10, 120))
                if n % 10 == 4:
                    server.stop(crash=True)
                    server.start()
                elif n % 3 == 0:
                    cut_connections()
                else:
                    running.kill()
                    running = mirror.start()
        finally:
            writers.stop.set()
    for writer in work:
        writer.result()
    running.kill()
    mirror.once()
    mirror.assert_equal()
    mirror.assert_verified()
    assert mirror.events("schema_change")
    # A fresh copy would hide a change that was lost or repeated.
    assert not [event for event in mirror.events("copy") if "in the lake" in event["message"]]


@pytest.mark.versions
def test_postgres(tarn, tmp_path):
    with Postgres(tmp_path / "postgres") as server:
        db = server.create_database()
        db.execute(*SETUP, "ALTER TABLE keyless REPLICA IDENTITY FULL")
        cut = (
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'tarn'"
        )
        torment(Mirror(tarn, db), Writers(db, "ALTER c{c} TYPE bigint"), lambda: db.execute(cut))


@pytest.mark.mysql
def test_mysql(tarn, tmp_path):
    def cut():
        for number, user, *_ in db.query("SHOW PROCESSLIST"):
            with suppress(pymysql.Error):  # It may have ended.
                db.execute(*[f"KILL {number}"] if user == USER else [])

    # A server that loses the end of its log in a crash is another matter.
    durable = {"sync-binlog": "1", "innodb-flush-log-at-trx-commit": "1"}
    with MySql(tmp_path / "mysql", durable) as server:
        db = server.create_database()
        db.execute(*SETUP)
        torment(MySqlMirror(tarn, db), Writers(db, "MODIFY c{c} bigint"), cut)


@pytest.mark.parametrize("lock", ["auto", "always"])
def test_a_mysql_source_that_is_being_written_is_copied_and_verifies(lock, my):
    my.db.execute(*SETUP)
    my.options |= {"copy_lock": lock, "copy_range_size": "16kB"}
    done = threading.Event()

    def write(seed):
        draws = random.Random(seed)
        with my.db.connect() as connection, connection.cursor() as cursor:
            while not done.is_set():
                keys = {name: draws.randrange(3000) for name in "ab"}
                table = draws.choice(["keyed"] * 9 + ["keyless"])
                with suppress(pymysql.Error):
                    cursor.execute(draws.choice(CHANGES).format(t=table, c=0, **keys))

    with ThreadPoolExecutor() as pool:
        work = [pool.submit(write, seed) for seed in (1, 2)]
        try:
            with my.stream():
                my.assert_verified()
                my.assert_verified()
        finally:
            done.set()
    for writer in work:
        writer.result()
    my.once()
    my.assert_equal()
    assert set(my.copies().values()) == {1}
