"""Mirrors a shop from a throwaway PostgreSQL, kills the mirror, and builds a pipeline on it."""

import argparse
import json
import re
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from harness.dynamic import differences
from harness.lake import Lake
from harness.postgres import PASSWORD, SUPERUSER, Database, Postgres, program
from harness.tarn import PROGRAM, Tarn

BY_STATUS = (
    "SELECT status, count(*) AS orders, sum(amount) FROM public.orders GROUP BY ALL ORDER BY 1"
)
TOTALS = """SELECT (SELECT count(*) FROM public.orders) AS orders,
       (SELECT sum(amount) FROM public.orders) AS ordered,
       (SELECT sum(spent) FROM public.customers) AS spent"""
# Of every row's key and changing values, in SQL that both sides take.
CHECKSUMS = {
    "orders": "id || status || amount",
    "customers": "id || city || spent",
    "page_views": "page",
}
BY_CITY = """SELECT city, count(*) AS reviews, sum(stars) AS stars
  FROM reviews JOIN public.customers ON id = customer_id GROUP BY city"""


def styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if sys.stdout.isatty() else text


def heading(text: str) -> None:
    print("\n" + styled(text, "1"))


def prompt(command: str) -> None:
    print(styled(f"$ {command}", "36"))


@contextmanager
def trading(db: Database) -> Iterator[None]:
    """The shop makes a few hundred transactions a second meanwhile."""
    closed = threading.Event()

    def trade() -> None:
        with suppress(psycopg.OperationalError), db.connect() as connection:  # Ctrl-C stops it.
            while not closed.wait(0.003):
                connection.execute("CALL trade()")

    shop = threading.Thread(target=trade)
    shop.start()
    try:
        yield
    finally:
        closed.set()
        shop.join()


class Tour:
    def __init__(self, db: Database, tarn: Tarn) -> None:
        self.db = db
        self.tarn = tarn
        self.url = db.url_for(SUPERUSER, password=None)
        self.inbox = tarn.lake.folder.with_name("inbox")
        tarn.environment["PGPASSWORD"] = PASSWORD

    def show(self, *arguments: str, status: int = 0) -> None:
        """Prints a command, and runs it on this terminal."""
        shown = shlex.join(arguments)
        if "'" in arguments[-1]:
            shown = f'{shlex.join(arguments[:-1])} "{arguments[-1]}"'
        prompt(f"tarn {shown}")
        command, environment = self.tarn.command(*arguments), self.tarn.full_environment()
        if subprocess.run(command, env=environment, check=False).returncode != status:
            sys.exit("error: that command did not end as the demo expected")

    def check_source(self) -> None:
        heading("1. Is the source ready? Tarn names each problem and its remedy.")
        self.show("check", self.url, status=1)
        remedy = "ALTER TABLE page_views REPLICA IDENTITY FULL"
        prompt(f"psql -c '{remedy}'")
        self.db.execute(remedy)

    def copy(self) -> None:
        heading("2. Copy the shop into Iceberg tables, while it goes on trading.")
        self.show("mirror", self.url, "--once")
        self.show("sql", "-c", BY_STATUS)

    def start_mirror(self) -> None:
        prompt(f"tarn mirror {self.url} &")
        self.running = self.tarn.start("mirror", self.url)

    def await_commit(self) -> None:
        before = self.tarn.lake.metadata_locations()
        self.running.wait_until(lambda: self.tarn.lake.metadata_locations() != before, "a commit")

    def follow(self) -> None:
        heading("3. Follow the changes. Queries see whole transactions, so the two sums agree.")
        self.start_mirror()
        for _ in range(2):
            self.await_commit()
            self.show("sql", "-c", TOTALS)
        self.show("status")

    def crash(self) -> None:
        heading("4. Kill the mirror without warning. It resumes where its last commit ended.")
        prompt(f"kill -9 {self.running.process.pid}")
        self.running.kill()
        time.sleep(2)
        self.start_mirror()
        self.await_commit()
        self.show("sql", "-c", TOTALS)

    def compare(self) -> None:
        heading("5. Close the shop, and compare the lake with PostgreSQL.")
        for table, text in CHECKSUMS.items():
            sql = f"SELECT count(*), sum(ascii(md5({text}))) FROM public.{table}"
            (source,) = self.db.query(sql)

            def is_level(sql: str = sql, source: tuple[int, ...] = source) -> bool:
                return tuple(map(int, self.tarn.sql(sql)[0].values())) == source

            self.running.wait_until(is_level, f"{table} to equal its source", timeout=30)
            print(f"{table:<11}{source[0]:>10,} rows on both sides, with equal checksums")

    def build_pipeline(self) -> None:
        heading("6. Load files as they land, and keep their join with the mirror a second behind.")
        self.running.stop()
        self.inbox.mkdir()
        self.show(
            "sql",
            "-c",
            f"""
CREATE TABLE inbox (customer_id Int32, stars Int32) ENGINE = FileQueue('{self.inbox}/*.jsonl');
CREATE TABLE reviews (customer_id INT, stars INT);
CREATE MATERIALIZED VIEW inbox_mv TO reviews AS SELECT * FROM inbox;
CREATE DYNAMIC TABLE by_city TARGET_LAG = '1 second' AS {BY_CITY}""",
        )
        prompt("tarn run &")
        self.running = self.tarn.start("run")

    def await_cities(self, condition: str) -> None:
        sql = f"SELECT {condition} FROM by_city"
        self.running.wait_until(lambda: self.tarn.value(sql), "the dynamic table")
        self.show("sql", "-c", "FROM by_city ORDER BY city")

    def feed_pipeline(self) -> None:
        for name in ("monday", "tuesday"):
            reviews = ({"customer_id": n, "stars": 1 + n * len(name) % 5} for n in range(1, 501))
            prompt(f"cp {name}.jsonl {self.inbox}")
            (self.inbox / f"{name}.jsonl").write_text("\n".join(map(json.dumps, reviews)))
        self.await_cities("sum(reviews) = 1000")
        move = "UPDATE customers SET city = 'Tromsø' WHERE id <= 100"
        prompt(f'psql -c "{move}"')
        self.db.execute(move)
        self.await_cities("bool_or(city = 'Tromsø')")
        self.show("sql", "-c", "SELECT table_name, refresh_mode, lag FROM system.dynamic_tables")
        if self.tarn.sql(differences("by_city", BY_CITY)):
            sys.exit("error: by_city differs from its query")
        print("by_city equals its query, run afresh")

    def keep_running(self) -> None:
        self.running.stop()
        password = secrets.token_urlsafe(12)
        ports = ("--pg-port", 0, "--http-port", 0)
        server = self.tarn.start("serve", *ports, env={"TARN_ADMIN_PASSWORD": password})
        ready = re.compile(r"The console is at (\S+).*Serving the lake", re.DOTALL)
        address = server.wait_until(lambda: ready.search(server.output), "it listens")[1]
        heading("The shop is open again, and `tarn serve` is running. Watch it in the console:")
        print(f"  Address:   {address}\n  User:      admin\n  Password:  {password}")
        lake = shlex.quote(str(self.tarn.lake.folder))
        heading("Or, in another terminal, try:")
        print(f"  {PROGRAM} --lake {lake} sql       # a SQL shell")
        print(f"  {PROGRAM} --lake {lake} status")
        print(f"  {program('psql')} {self.db.url}")
        print("Ctrl-C stops everything and cleans up.")
        with trading(self.db):
            server.process.wait()


def run(folder: Path, keep: bool) -> None:
    print("Starting a throwaway PostgreSQL with a shop of a million orders...")
    tarn = Tarn(Lake(folder / "lake"))
    with Postgres(folder / "postgres") as server:
        db = server.create_database("shop")
        db.execute(Path(__file__).with_name("demo-shop.sql").read_text())
        tour = Tour(db, tarn)
        try:
            with trading(db):
                tour.check_source()
                tour.copy()
                tour.follow()
                tour.crash()
            tour.compare()
            tour.build_pipeline()
            tour.feed_pipeline()
            if keep:
                tour.keep_running()
        finally:
            tarn.close()


def main() -> None:
    parser = argparse.ArgumentParser("scripts/demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="stay running until Ctrl-C")
    keep = parser.parse_args().keep
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="tarn-demo-") as folder:
        run(Path(folder), keep)
    heading("Cleaned up. What to try next:")
    print(
        "  scripts/demo --keep                                     see the shop in the web console"
    )
    print("  build/release/tarn check postgres://USER@HOST/DATABASE  is your database ready?")
    print("  build/release/tarn mirror postgres://USER@HOST/DATABASE [--to s3://BUCKET/FOLDER]")


if __name__ == "__main__":
    main()
