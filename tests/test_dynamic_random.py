"""Random queries under random changes: each refresh is incremental, and equals the query afresh."""

import os
import random

import pytest

from harness.dynamic import differences

SEEDS = int(os.environ.get("TARN_SEEDS", "6"))
TABLES = {
    "a": "TBLPROPERTIES ('write.delete.mode' = 'copy-on-write')",
    "b": """PARTITIONED BY (g) TBLPROPERTIES (
              'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read')""",
    "c": """TBLPROPERTIES ('format-version' = '3',
              'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read')""",
}
CONDITIONS = ["k < 4", "v > 0", "g <> 'x'", "k IS NULL OR v % 2 = 0", "g IS NOT NULL", "k + v < 5"]
MATCHES = [
    "l.k = r.k",
    "l.k = r.k AND l.g = r.g",
    "l.k = r.k AND l.v < r.v",
    "l.k = r.k AND r.v > 0 AND l.v <> 1",
    "l.k = r.k AND l.v + r.v > 1",
    "l.g IS NOT DISTINCT FROM r.g AND l.k + 1 = r.k",
    "l.k = r.v OR (l.k = r.k AND l.v = 0)",
]
AGGREGATES = [
    "count(*)",
    "count(v)",
    "count(*) FILTER (v > 0)",
    "sum(v)",
    "sum(v) FILTER (v < 2)",
    "sum(v * 0.25)",
    "min(v)",
    "max(v)",
    "max(k) FILTER (v <> 0)",
    "count(DISTINCT v)",
    "sum(v / 4)",
    "avg(v)",
    "median(v)",
    "len(string_agg(g, ''))",
]


class Queries:
    """Each part has the columns k, g and v, so that any can feed any other."""

    def __init__(self, draw):
        self.draw = draw
        self.sources = list(TABLES)

    def part(self, depth):
        if depth == 0:
            return f"SELECT k, g, v FROM {self.draw.choice(self.sources)}"
        pick = self.draw.choice
        one, other = self.part(depth - 1), self.part(self.draw.randrange(depth))
        where = pick(["", "", f"WHERE {pick(CONDITIONS)}"])
        join = pick(["JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN"])
        value = f"({pick(AGGREGATES)})::BIGINT"
        return pick(
            [
                f"SELECT k, g, v FROM ({one}) WHERE {pick(CONDITIONS)}",
                f"SELECT k % 3 AS k, lower(g) AS g, v - k AS v FROM ({one}) {where}",
                f"FROM ({one}) UNION {pick(['ALL', 'ALL', ''])} FROM ({other})",
                f"SELECT DISTINCT k, g, v % 2 AS v FROM ({one}) {where}",
                f"""SELECT l.k, r.g, coalesce(r.v, -1) + l.v AS v
                    FROM ({one}) l {join} ({other}) r ON {pick(MATCHES)}""",
                f"""SELECT r.k, l.g, r.v FROM ({other}) l {join} ({one}) r ON {pick(MATCHES)}""",
                f"SELECT l.k, l.g, r.v FROM ({one}) l, ({other}) r WHERE {pick(MATCHES)}",
                f"WITH w AS ({one}) SELECT k, l.g, r.v FROM w l {join} w r USING (k)",
                f"SELECT k, g, {value} AS v FROM ({one}) {where} GROUP BY k, g",
                f"SELECT min(k) k, g, {value} v FROM ({one}) t GROUP BY g HAVING count(*) > 1",
                f"SELECT max(k) AS k, min(g) AS g, {value} AS v FROM ({one}) {where}",
                f"""SELECT k, g, v FROM ({one}) {where} QUALIFY row_number() OVER (
                      PARTITION BY {pick(["k", "g", "k, g", "k % 2"])} ORDER BY v DESC, k, g
                    ) {pick(["= 1", "= 1", "<= 2"])}""",
            ]
        )

    def summary(self):
        """Several aggregates at the top, where they are folded into the stored rows."""
        keys = self.draw.choice([[], ["k"], ["g"], ["k", "g"], ["k % 2"]])
        pool = AGGREGATES[:9] if self.draw.random() < 0.8 else AGGREGATES
        values = self.draw.sample(pool, self.draw.randint(1, 3))
        columns = ", ".join(f"{value} AS x{i}" for i, value in enumerate(keys + values))
        having = self.draw.choice(["", "", f"HAVING {values[0]} > 1"])
        return f"SELECT {columns} FROM ({self.part(self.draw.randint(0, 2))}) GROUP BY ALL {having}"


def change(draw):
    def row():
        k, v = (draw.choice([*range(low, 5), "NULL"]) for low in (0, -2))
        return f"({k}, {draw.choice(["'x'", "'X'", "'y'", 'NULL'])}, {v})"

    table = draw.choice(list(TABLES))
    where = draw.choice([f"k = {draw.randrange(5)}", f"v = {draw.randrange(4)}", "g IS NULL"])
    rows = ", ".join(row() for _ in range(draw.randint(1, 5)))
    statements = {
        f"INSERT INTO {table} VALUES {rows}": 8,
        f"UPDATE {table} SET v = {draw.choice(['v + 1', '-v', 'NULL', 'v'])} WHERE {where}": 3,
        f"UPDATE {table} SET k = {draw.randrange(5)}, g = 'y' WHERE {where}": 2,
        f"DELETE FROM {table} WHERE {where}": 4,
        f"INSERT OVERWRITE {table} VALUES {rows}": 0.3,
        f"DELETE FROM {table}": 0.3,
        f"CALL system.rewrite_data_files('{table}', options => map('rewrite-all', 'true'))": 2,
        f"CALL system.expire_snapshots('{table}', older_than => now())": 1,
    }
    return draw.choices(list(statements), list(statements.values()))[0]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_refresh_equals_the_query(tarn, seed):
    draw = random.Random(seed)
    script = [
        f"CREATE TABLE {name} (k INT, g STRING, v BIGINT) USING ICEBERG {clauses}"
        for name, clauses in TABLES.items()
    ]
    script += [change(draw) for _ in range(draw.choice([0, 12, 12]))]
    maker, queries = Queries(draw), {}
    for name in (f"d{n}" for n in range(10)):
        composable = draw.random() < 0.6
        queries[name] = maker.part(draw.randint(1, 3)) if composable else maker.summary()
        script.append(f"CREATE DYNAMIC TABLE {name} TARGET_LAG = '1 second' AS {queries[name]}")
        if composable and len(maker.sources) < 5 and "JOIN" not in queries[name]:
            maker.sources.append(name)
    for _ in range(10):
        script += [change(draw) for _ in range(draw.randint(1, 4))]
        for name in draw.sample(list(queries), 8):
            script += [f"ALTER DYNAMIC TABLE {name} REFRESH", differences(name, queries[name])]
        script.append(
            """SELECT table_name, reason, last_refresh_reason AS fault FROM system.dynamic_tables
               WHERE refresh_mode <> 'incremental' OR last_refresh_reason <> 'it was new'"""
        )
        compacted = draw.choice(list(queries))
        script.append(f"CALL system.maintain('{compacted}')")
    output = tarn.run("sql", "--format", "jsonl", stdin=";\n".join(script), timeout=300).stdout
    assert [line for line in output.splitlines() if '"fault"' in line] == [], queries
