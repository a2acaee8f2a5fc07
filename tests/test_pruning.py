"""Which files a query opens, and that leaving the others out never changes a result."""

import datetime as dt
import json
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.lake import local_path


def run_all(tarn, setup, statements):
    """Runs everything in one process, and returns the output of each of `statements`."""
    script = "".join(f"{statement};\n" for statement in setup)
    script += "".join(f"SELECT 1 AS next_result;\n{statement};\n" for statement in statements)
    result = tarn.run("sql", "--format", "jsonl", stdin=script, status=None, timeout=500)
    outputs = result.stdout.split('{"next_result":1}\n')[1:]
    assert result.returncode == 0, f"{result.stderr}{statements[len(outputs) - 1 :][:1]}"
    return outputs


def numbers(output):
    """The first column of each row, sorted."""
    return sorted(next(iter(json.loads(line).values())) for line in output.splitlines())


def figures(plan, *labels):
    return tuple(int(re.search(rf"Files {label}: (\d+)", plan)[1]) for label in labels)


def hourly(first, last, step=6):
    return f"""SELECT epoch(ts)::BIGINT, ts
               FROM range(TIMESTAMP '{first}', TIMESTAMP '{last}', INTERVAL {step} HOUR) r(ts)"""


def test_between_opens_only_matching_files_of_both_specs(tarn):
    early, late = hourly("2024-01-25", "2024-02-05"), hourly("2024-02-05", "2024-06-01")
    setup = [
        "CREATE TABLE logs (id BIGINT, ts TIMESTAMP) PARTITIONED BY (day(ts))",
        # With no bounds, only the partitions can prune.
        "ALTER TABLE logs SET TBLPROPERTIES ('write.metadata.metrics.default' = 'none')",
        f"INSERT INTO logs {early}",
        "ALTER TABLE logs REPLACE PARTITION FIELD day(ts) WITH month(ts)",
        f"INSERT INTO logs {late}",
    ]
    run_all(tarn, setup, [])
    between = "ts BETWEEN '2024-02-02 12:00' AND '2024-03-10'"
    files = tarn.sql(f"SELECT _file, _spec_id, bool_or({between}) AS wanted FROM logs GROUP BY ALL")
    assert len(files) == 11 + 4
    assert sorted(file["_spec_id"] for file in files if file["wanted"]) == [0, 0, 0, 1, 1]
    for file in files:
        if not file["wanted"]:
            Path(local_path(file["_file"])).unlink()

    query = f"SELECT id FROM logs WHERE {between}"
    model = f"SELECT id FROM ({early} UNION ALL {late}) t(id, ts) WHERE {between}"
    statements = [query, model, f"EXPLAIN {query}", f"EXPLAIN ANALYZE {query}"]
    rows, expected, plan, profile = run_all(tarn, [], statements)
    assert numbers(rows) == numbers(expected) != []
    assert figures(plan, "Kept", "Pruned") == (5, 10)
    assert figures(profile, "Kept", "Pruned", "Read") == (5, 10, 5)
    assert tarn.run("sql", "-c", "SELECT id FROM logs", status=1).stderr.count(".parquet") >= 1


# Ten files: one for each day from 2023-12-28, with 24 rows.
DAYS = """CREATE TABLE t PARTITIONED BY (day(ts)) AS
    SELECT n::INT AS id, (n // 24)::INT AS k, n >= 216 AS flag, chr((97 + n // 24)::INT) || n AS s,
           TIMESTAMP '2023-12-28' + to_hours(n) AS ts, ts::TIMESTAMPTZ AS tz, ts::DATE AS d,
           (n / 4)::DECIMAL(6, 2) AS price, {'k': k} AS nested, nullif(k, 3) AS gap
    FROM range(240) r(n)"""

KEPT = {
    "k = 1 OR id = 100": 2,
    "k IN (1, 3) OR (s >= 'j' AND id > 0)": 3,
    "k IN (0, 2, 4, 6, 8, 11, 13) OR flag": 6,
    "k NOT IN (1, 2)": 8,
    "k NOT IN (0, 1, 2, 3, 4, 5, 9)": 3,
    "NOT (k < 8 OR flag)": 1,
    "id NOT BETWEEN 24 AND 215": 2,
    "flag": 1,
    "NOT flag": 9,
    "flag IS TRUE": 1,
    "gap IS NULL OR k = 0": 2,
    "gap IS DISTINCT FROM 4": 9,
    "s LIKE 'c%'": 1,
    "s LIKE 'c_9%' OR starts_with(s, 'e')": 2,
    "s NOT LIKE 'c%'": 9,
    "nested.k = 2 OR nested.k > 8": 2,
    "ts::DATE = '2024-01-02'": 1,
    "CAST(tz AS DATE) IN ('2024-01-02', '2024-01-04')": 2,
    "ts::DATE <> '2024-01-02'": 9,
    "date_trunc('month', ts) = '2023-12-01'": 4,
    "date_trunc('day', tz) BETWEEN '2024-01-01' AND '2024-01-02'": 2,
    "year(ts) = 2023": 4,
    "year(tz) = 2024": 6,
    "extract(year FROM d) < 2024": 4,
    "id::BIGINT = 30 OR id > 5000000000": 1,
    "id < 23.5": 1,
    "price >= 54.001": 1,
    "ts >= TIMESTAMPTZ '2024-01-06 00:00:00+00'": 1,
    "d < TIMESTAMPTZ '2023-12-29 00:00:01+00'": 2,
    "tz < TIMESTAMP '2023-12-29'": 1,
    "tz >= DATE '2024-01-05'": 2,
    "id % 2 = 0": 10,
}
KEPT_IN_TOKYO = {
    "tz::DATE = '2024-01-02'": 2,
    "ts::DATE = '2024-01-02'": 1,
    "year(tz) = 2024": 7,
    "ts >= TIMESTAMPTZ '2024-01-05 15:00:00+00'": 1,
    "d >= TIMESTAMPTZ '2024-01-05 15:00:00+00'": 1,
    "tz < TIMESTAMP '2023-12-29 09:00:00'": 1,
}


@pytest.mark.parametrize(("zone", "kept"), [("UTC", KEPT), ("Asia/Tokyo", KEPT_IN_TOKYO)])
def test_filters_that_prune(tarn, zone, kept):
    statements = [f"EXPLAIN SELECT id FROM t WHERE {condition}" for condition in kept]
    plans = run_all(tarn, [DAYS, f"SET TimeZone = '{zone}'"], statements)
    found = {c: figures(plan, "Kept", "Pruned") for c, plan in zip(kept, plans, strict=True)}
    assert found == {condition: (count, 10 - count) for condition, count in kept.items()}


def test_a_filter_prunes_through_views_and_joins_but_not_into_an_outer_side(tarn):
    rows = hourly("2024-01-01", "2024-01-11")
    tarn.sql(
        f"""CREATE TABLE logs (id BIGINT, ts TIMESTAMP) PARTITIONED BY (day(ts));
            INSERT INTO logs {rows}"""
    )
    days = "(SELECT id, ts::DATE AS day FROM (SELECT id + 1 AS id, ts FROM {}))"
    late = "day BETWEEN '2024-01-09' AND '2024-02-01'"
    ids = "(SELECT id + 1 AS id FROM model)"
    queries = [
        f"SELECT id FROM {days} WHERE {late}",
        f"SELECT id FROM (SELECT id, day FROM {days} JOIN {ids} USING (id)) WHERE {late}",
        f"SELECT id FROM {ids} LEFT JOIN {days} USING (id) WHERE {late} OR day IS NULL",
        f"SELECT id FROM (FROM {days} ORDER BY id LIMIT 36) WHERE {late}",
    ]
    setup = ["CREATE TEMP TABLE model AS FROM logs"]
    found = run_all(tarn, setup, [query.format("logs") for query in queries])
    expected = run_all(tarn, setup, [query.format("model") for query in queries])
    assert list(map(numbers, found)) == list(map(numbers, expected))
    plans = run_all(tarn, setup, [f"EXPLAIN {query.format('logs')}" for query in queries])
    assert [figures(plan, "Kept")[0] for plan in plans] == [2, 2, 10, 10]


def test_a_join_prunes_buckets(tarn):
    setup = [
        "CREATE TABLE t PARTITIONED BY (bucket(16, id)) AS SELECT range AS id FROM range(1000)",
        "CREATE TEMP TABLE wanted AS SELECT unnest([34, 900])::BIGINT AS id",
    ]
    query = "SELECT id FROM t JOIN wanted USING (id)"
    rows, profile = run_all(tarn, setup, [query, f"EXPLAIN ANALYZE {query}"])
    assert numbers(rows) == [34, 900]
    assert figures(profile, "Kept", "Pruned", "Read") == (2, 14, 2)


@pytest.mark.parametrize("version", [2, 3])
def test_counts_open_only_the_files_that_metadata_cannot_answer_for(tarn, version):
    properties = f"'format-version' = '{version}', 'write.delete.mode' = 'merge-on-read'"
    run_all(tarn, [DAYS, f"ALTER TABLE t SET TBLPROPERTIES ({properties})"], [])
    run_all(tarn, ["DELETE FROM t WHERE id IN (30, 31)"], [])
    for file in tarn.sql("SELECT DISTINCT _file FROM t WHERE k <> 5"):
        Path(local_path(file["_file"])).unlink()
    counts = {
        "true": 238,
        "ts < '2023-12-30'": 46,
        "ts >= '2024-01-02 12:00:00'": 108,
        "k = 1 OR id > 130": 22 + 109,
        "ts::DATE IN ('2023-12-28', '2024-01-06') OR id = 125": 49,
        "year(ts) = 2023 AND NOT flag": 94,
    }
    outputs = run_all(tarn, [], [f"SELECT count(*) FROM t WHERE {c}" for c in counts])
    assert [numbers(output) for output in outputs] == [[count] for count in counts.values()]


def test_bounds_that_a_file_contradicts_are_an_error_and_not_wrong_rows(tarn):
    run_all(tarn, ["CREATE TABLE t AS SELECT range AS id FROM range(3)"], [])
    path = local_path(tarn.value("SELECT DISTINCT _file FROM t"))
    pq.write_table(pa.table({"id": [0, 1, 70000]}, pq.read_schema(path)), path)
    query = "SELECT id FROM t GROUP BY id"
    assert path in tarn.run("sql", "-c", f"{query} ORDER BY id", status=1).stderr
    (rows,) = run_all(tarn, ["SET disabled_optimizers = 'statistics_propagation'"], [query])
    assert numbers(rows) == [0, 1, 70000]


# Each zone moves its clocks near that instant: by an hour, across midnight, or by a whole day.
CLOCK_CHANGES = [
    ("UTC", "1970-01-01 00:00"),
    ("America/New_York", "2024-03-10 07:00"),
    ("America/New_York", "1969-10-26 06:00"),
    ("America/St_Johns", "2006-10-29 02:30"),
    ("Australia/Lord_Howe", "2024-04-06 15:00"),
    ("Pacific/Apia", "2011-12-30 10:00"),
]
TIME_TRANSFORMS = ["year({})", "month({})", "day({})"]
ANY_TRANSFORM = ["{}", "bucket(3, {})"]


class Generator:
    """Tables and filters that draw on the same few values, so that bounds are often met."""

    def __init__(self, seed, change):
        self.rng = random.Random(seed)
        steps = [-9000, -800, -48, -25, -11, -5, -4, -3.5, -3, -2.5, -2, -1, -0.5, -1e-9, 0]
        hours = steps + [-step for step in reversed(steps[:-1])]
        times = [dt.datetime.fromisoformat(change) + dt.timedelta(hours=h) for h in hours]
        whole = [-(2**31), -11, -10, -1, 0, 1, 2, 9, 10, 2**31 - 1]
        floats = ["-inf", "-1.5", "-0.0", "0.0", "0.1", "2", "inf", "nan"]
        long = "a" * 15
        texts = ["", "a", long, long + "a", long + "ab", long + "€uro", "ab", "b%", "é", "\ud7ff"]
        texts += ["😀" * 17, "\U0010ffff" * 17]
        cut = ["truncate(10, {})", *ANY_TRANSFORM]
        timed = [*TIME_TRANSFORMS, *ANY_TRANSFORM, "hour({})"]
        ids = [f"{n}0000000-0000-0000-0000-00000000000{n}" for n in "0178f"]
        self.columns = {  # Type, values in order, transforms.
            "i": ("INTEGER", whole, cut),
            "l": ("BIGINT", [-(2**63), *whole, 2**40, 2**63 - 1], cut),
            "m": ("DECIMAL(9, 2)", ["-10.01", "-0.10", "-0.01", "0", "0.09", "0.10", "2"], cut),
            "f": ("FLOAT", floats, ["{}"]),
            "x": ("DOUBLE", floats, ["{}"]),
            "b": ("BOOLEAN", ["false", "false", "true", "true"], ["{}"]),
            "s": ("VARCHAR", texts, ["truncate(1, {})", "truncate(16, {})", *ANY_TRANSFORM]),
            "y": ("BLOB", ["", r"\x00", "a", r"\xFF", r"\xFF" * 17], ["truncate(1, {})", "{}"]),
            "u": ("UUID", ids, ANY_TRANSFORM),
            "d": ("DATE", sorted({t.date() for t in times}), [*TIME_TRANSFORMS, *ANY_TRANSFORM]),
            "ts": ("TIMESTAMP", times, timed),
            "tz": (
                "TIMESTAMPTZ",
                ["2024-06-01 (BC) 00:00:00+00"] + [f"{t}+00" for t in times],
                timed,
            ),
        }
        self.years = sorted({time.year for time in times})

    def constant(self, column, near=None):
        sql_type, values, _ = self.columns[column]
        if near is not None:
            values = values[int(near * len(values)) :][:3]
        return f"'{self.rng.choice(values)}'::{sql_type}"

    def partition_fields(self):
        columns = self.rng.sample([*self.columns, "ts", "tz", "d"], 4)
        return [self.rng.choice(self.columns[c][2]).format(c) for c in dict.fromkeys(columns)]

    def rows(self, first_id):
        places = {column: self.rng.random() for column in self.columns}
        nulls = {column: self.rng.choice([0, 0, 0, 0.3, 1]) for column in self.columns}
        rows = []
        for row_id in range(first_id, first_id + 5):
            cells = {
                column: "NULL" if self.rng.random() < nulls[column] else self.constant(column, near)
                for column, near in places.items()
            }
            nested = "NULL" if cells["b"] == "NULL" else f"{{'i': {cells['i']}, 's': {cells['s']}}}"
            rows.append(f"({row_id}, {', '.join(cells.values())}, {nested})")
        return ", ".join(rows)

    def operand(self):
        """An expression, and a function that makes constants to compare it with."""
        rng = self.rng
        column = rng.choice([*self.columns, "ts", "tz", "tz", "d", "n.i", "n.s"])
        like = column.removeprefix("n.")
        if rng.random() < 0.4:
            return column, lambda: self.constant(like)
        if like in ("i", "l", "m", "f"):
            cast = rng.choice(["", "::BIGINT" if like != "f" else "", "::DOUBLE"])
            return column + cast, lambda: rng.choice(["0.095", "9.5", "-10", "1", "5000000000"])
        if like not in ("ts", "tz", "d"):
            return column, lambda: self.constant(like)
        if rng.random() < 0.15:
            return f"year({column})", lambda: str(rng.choice(self.years))
        unit = rng.choice(["year", "month", "week", "day", "hour"])
        forms = [
            "{}",
            "{}::DATE",
            "{}::TIMESTAMP",
            "{}::TIMESTAMPTZ",
            f"date_trunc('{unit}', {{}})",
        ]
        form = rng.choice(forms).format(rng.choice(["{}", "{}", *forms]))
        return form.format(column), lambda: rng.choice([form, "{}"]).format(
            self.constant(rng.choice(["ts", "tz", "d"]))
        )

    def comparison(self):
        rng = self.rng
        if rng.random() < 0.12:
            start = rng.choice(self.columns["s"][1])[: rng.choice([1, 15, 16, 17])]
            forms = [f"s LIKE '{start}%'", f"n.s NOT LIKE '{start}%'", f"s LIKE '{start}_%'"]
            return rng.choice([*forms, f"starts_with(s, '{start}')", "b", "b IS NOT TRUE"])
        operand, constant = self.operand()
        listed = [constant() for _ in range(rng.choice([2, 7]))] + ["NULL"] * (rng.random() < 0.1)
        tests = [f"{sign} {constant()}" for sign in ("=", "<>", "<", "<=", ">", ">=")]
        for no in ("", "NOT "):
            tests += [f"{no}IN ({', '.join(listed)})", f"{no}BETWEEN {listed[0]} AND {listed[1]}"]
            tests += [rng.choice([f"IS {no}NULL", f"IS {no}DISTINCT FROM {constant()}"])]
        return f"({operand}) {rng.choice(tests)}"

    def condition(self, depth=2):
        form = self.rng.choice(["AND", "OR", "NOT", "", "", ""]) if depth else ""
        if form == "NOT":
            return f"NOT ({self.condition(depth - 1)})"
        if form:
            return f"({self.condition(depth - 1)}) {form} ({self.condition(depth - 1)})"
        return self.comparison()

    def tables(self):
        """Statements that give `t`, in the lake, and `model`, in memory, the same rows."""
        rng = self.rng
        columns = "".join(f"{name} {column[0]}, " for name, column in self.columns.items())
        columns = f"(id INTEGER, {columns}n STRUCT(i INTEGER, s VARCHAR))"
        yield f"CREATE TEMP TABLE model {columns}"
        yield f"""CREATE TABLE t {columns} TBLPROPERTIES ('format-version' = '{rng.choice("23")}',
                  'write.delete.mode' = '{rng.choice(["copy-on-write", "merge-on-read"])}')"""
        fields = []
        for batch in range(12):
            if batch % 3 == 1:
                yield from (f"ALTER TABLE t DROP PARTITION FIELD {field}" for field in fields)
                fields = self.partition_fields()[: rng.choice([1, 1, 2])]
                yield from (f"ALTER TABLE t ADD PARTITION FIELD {field}" for field in fields)
            metrics = rng.choice(["truncate(16)", "truncate(16)", "full", "counts", "none"])
            if batch >= 8 and rng.random() < 0.2:
                setting = f"'write.metadata.metrics.default' = '{metrics}'"
                yield f"ALTER TABLE t SET TBLPROPERTIES ({setting})"
            rows = self.rows(5 * batch)
            yield from (f"INSERT INTO {table} VALUES {rows}" for table in ("t", "model"))
        yield from (f"DELETE FROM {table} WHERE id % 13 = 0" for table in ("t", "model"))


@pytest.mark.parametrize("seed", range(len(CLOCK_CHANGES)))
def test_pruning_never_changes_a_result(tarn, seed):
    zone, change = CLOCK_CHANGES[seed % len(CLOCK_CHANGES)]
    generator = Generator(seed, change)
    setup = [*generator.tables(), f"SET TimeZone = '{zone}'"]
    statements = []
    for number in range(100):
        condition = generator.condition()
        unpushed = f"coalesce({condition}, id < 0)"  # So that nothing prunes the model.
        # A search, a count from metadata, and a plan that uses statistics.
        forms = [f"SELECT {what} FROM @ WHERE @@" for what in ("id", "count(*)", "sum(id)")]
        if number % 4 == 0:
            forms.append(
                "BEGIN; DELETE FROM @ WHERE @@; SELECT 1 AS kept; SELECT id FROM @; ROLLBACK"
            )
        for form in forms:
            statements.append(form.replace("@@", condition).replace("@", "t"))
            statements.append(form.replace("@@", unpushed).replace("@", "model"))
    outputs = [
        sorted(output.rpartition("kept")[2].splitlines())
        for output in run_all(tarn, setup, statements)
    ]
    assert len(outputs) == len(statements)
    for statement, found, expected in zip(
        statements[::2], outputs[::2], outputs[1::2], strict=True
    ):
        assert found == expected, statement
