"""A dynamic join and aggregate after a small change, against its own full refresh."""

import shutil
from collections.abc import Iterator
from statistics import median

from bench.report import note, verdict
from bench.settings import THREADS, Settings
from harness.dynamic import bytes_read, differences
from harness.lake import Lake
from harness.tarn import Tarn

CUSTOMERS = 100_000
QUERY = """SELECT c.region, o.status, o.created_at::DATE AS day,
                  count(*) AS orders, sum(o.amount) AS total, {extra}
           FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY ALL"""
# The first is folded into the stored rows. The second has its changed groups worked out again.
EXTRAS = {"sum": "sum(o.quantity) AS items", "avg": "avg(o.quantity) AS items"}


def new_orders(first: int, end: int, rows: int) -> str:
    """`rows` of them make two years."""
    return f"""SELECT i AS id, (hash(i) % {CUSTOMERS})::INT AS customer_id,
                      ['new', 'paid', 'shipped'][1 + (hash(i, 1) % 3)::INT] AS status,
                      ((hash(i, 2) % 50000) / 100)::DECIMAL(12, 2) AS amount,
                      (1 + hash(i, 3) % 9)::INT AS quantity,
                      TIMESTAMP '2025-01-01' + to_seconds(i * {730 * 86400 / rows}) AS created_at
               FROM range({first}, {end}) r(i)"""


def load(tarn: Tarn, rows: int) -> None:
    tarn.sql(
        f"""CREATE TABLE customers AS SELECT i::INT AS id, 'region ' || i % 25 AS region
              FROM range({CUSTOMERS}) r(i);
            CREATE TABLE orders TBLPROPERTIES (
              'write.update.mode' = 'merge-on-read', 'write.delete.mode' = 'merge-on-read')
              SORTED BY (id) AS {new_orders(0, rows, rows)}"""
    )
    for name, extra in EXTRAS.items():
        tarn.sql(
            f"CREATE DYNAMIC TABLE {name} TARGET_LAG = '1 minute' AS {QUERY.format(extra=extra)}"
        )


def change(tarn: Tarn, rows: int, share: float, seed: int) -> None:
    """Of 0.1% of the rows, among the newest `share`: 60% updates, 30% inserts and 10% deletes."""
    among = f"id >= {rows * (1 - share)} AND hash(id, {seed}, 'pick') % {round(10_000 * share)}"
    end = tarn.value("SELECT max(id) + 1 FROM orders")
    tarn.sql(
        f"""UPDATE orders SET status = 'shipped', amount = amount + 1 WHERE {among} < 6;
            DELETE FROM orders WHERE {among} = 6;
            INSERT INTO orders {new_orders(end, end + rows * 3 // 10_000, rows)}"""
    )


def measure(tarn: Tarn, name: str, how: str) -> tuple[float, int]:
    """The statement's seconds, and the bytes that its process read."""
    statement = f"ALTER DYNAMIC TABLE {name} REFRESH{how}"
    read = bytes_read(tarn, "--threads", THREADS, "sql", "-c", statement)
    milliseconds = tarn.value(
        f"""SELECT arg_max(query_duration_ms, event_time) FROM system.query_log
            WHERE query = '{statement}'"""
    )
    if tarn.sql(differences(name, QUERY.format(extra=EXTRAS[name]))):
        raise RuntimeError("a dynamic table has the wrong rows")
    return float(milliseconds) / 1000, read


def refresh(settings: Settings) -> Iterator[str]:
    rows = settings.refresh_rows
    lake = Lake(settings.folder / "refresh-lake")
    shutil.rmtree(lake.folder, ignore_errors=True)
    tarn = Tarn(lake)
    note(f"loading {rows:,} rows, which is not measured")
    load(tarn, rows)
    for place, share, least in (("among the newest 2%", 0.02, 5), ("at random", 1.0, 1)):
        rounds: dict[str, list[tuple[float, ...]]] = {name: [] for name in EXTRAS}
        for seed in range(settings.runs):
            change(tarn, rows, share, seed + least * 100)
            for name, results in rounds.items():
                results.append((*measure(tarn, name, ""), *measure(tarn, name, " FULL")))
                note(f"{name}, {place}: {results[-1][0]:.3f} s, in full {results[-1][2]:.3f} s")
        for name, results in rounds.items():
            seconds, read, full_seconds, full_read = map(median, zip(*results, strict=True))
            speed, part = full_seconds / seconds, read / full_read
            must = "5x and at most 10%" if least > 1 else "1x"
            yield (
                f"refresh  {rows:,} rows, 0.1% changed {place}, with {name}(): {seconds:.3f} s, "
                f"in full {full_seconds:.3f} s: {speed:.2f}x its speed, reading {part:.1%} of its "
                f"{full_read / 2**20:.0f} MB "
                f"(at least {must}: {verdict(speed >= least and (least == 1 or part <= 0.1))})"
            )
    shutil.rmtree(lake.folder)
