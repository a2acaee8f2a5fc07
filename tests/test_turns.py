"""Tarn and Spark take turns running the same random SQL on one table, against a model."""

import copy
import itertools
import os
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from harness.rows import sorted_rows

TABLE = "db.t"
SEEDS = range(int(os.environ.get("TARN_SEEDS", "1")))
STEPS = 30
TRANSFORMS = {
    "k": ["k", "bucket(3, k)", "truncate(4, k)"],
    "s": ["s", "bucket(2, s)", "truncate(1, s)"],
    "ts": ["year(ts)", "month(ts)", "day(ts)", "hour(ts)"],
    "amount": ["bucket(2, amount)", "truncate(500, amount)"],
}


def literal(value):
    match value:
        case None:
            return "NULL"
        case datetime():
            return f"TIMESTAMP '{value}'"
        case date():
            return f"DATE '{value}'"
        case str():
            return f"'{value}'"
    return str(value)


class Model:
    """Each step changes the model, and returns the statement that should do the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serial = itertools.count(1)
        self.rows = {}  # By id. A row's keys never change, whatever its columns are renamed to.
        self.columns = {name: name for name in ("id", "k", "s", "ts", "amount")}
        self.members = {"a": "a"}  # Of the struct `st`.
        self.partitioning = {"ts": "day(ts)"}
        self.history = {}  # The rows of each snapshot that is an ancestor of the current one.
        self.narrow = ["k", "st.a"]

    def expected(self):
        return sorted_rows(
            [*(row.get(key) for key in self.columns), [row.get(key) for key in self.members]]
            for row in self.rows.values()
        )

    def value(self, key):
        choose = self.random.choice
        if self.random.random() < 0.1:
            return None
        match key:
            case "s":
                return choose(["", "a", "ab", "b/c", "é", "null"])
            case "ts":
                return datetime(1970, 1, 1) + timedelta(hours=choose([-9000, -1, 0, 30, 800]))
            case "amount":
                return Decimal(self.random.randint(-999, 999)) / 100
        return self.random.randint(-5, 5)

    def new_rows(self, ids):
        keys = [*self.columns, *self.members]
        return [{key: self.value(key) for key in keys} | {"id": id_} for id_ in ids]

    def fresh_rows(self):
        return self.new_rows([next(self.serial) for _ in range(self.random.randint(3, 12))])

    def values(self, rows):
        def one(row):
            members = (f"'{name}', {literal(row[key])}" for key, name in self.members.items())
            cells = (literal(row[key]) for key in self.columns)
            return f"({', '.join(cells)}, named_struct({', '.join(members)}))"

        return "VALUES " + ", ".join(map(one, rows))

    def condition(self):
        key = self.random.choice(["k", "s", "ts", "amount", "id"])
        if key == "id":
            rest = self.random.randrange(3)
            return f"id % 3 = {rest}", lambda row: row["id"] % 3 == rest
        if (bound := self.value(key)) is None:
            return f"{key} IS NULL", lambda row: row[key] is None
        sign, test = self.random.choice([("=", "__eq__"), ("<", "__lt__"), (">=", "__ge__")])
        return (
            f"{key} {sign} {literal(bound)}",
            lambda row: row[key] is not None and getattr(row[key], test)(bound),
        )

    def insert(self):
        rows = self.fresh_rows()
        self.rows |= {row["id"]: row for row in rows}
        return f"INSERT INTO {TABLE} {self.values(rows)}"

    def overwrite(self):
        self.rows = {}
        return self.insert().replace("INTO", "OVERWRITE", 1)

    def truncate(self):
        self.rows = {}
        return f"TRUNCATE TABLE {TABLE}"

    def delete(self):
        where, matches = self.condition()
        self.rows = {id_: row for id_, row in self.rows.items() if not matches(row)}
        return f"DELETE FROM {TABLE} WHERE {where}"

    def update(self):
        where, matches = self.condition()
        names = self.columns | {key: f"st.{name}" for key, name in self.members.items()}
        keys = self.random.sample([key for key in names if key != "id"], 2)
        changes = {key: self.value(key) for key in keys}
        for row in filter(matches, self.rows.values()):
            row.update(changes)
        settings = ", ".join(f"{names[key]} = {literal(value)}" for key, value in changes.items())
        return f"UPDATE {TABLE} SET {settings} WHERE {where}"

    def merge(self):
        old = self.random.sample(sorted(self.rows), min(len(self.rows), 6))
        source = self.new_rows(old) + self.fresh_rows()
        unmatched = self.rows.keys() - set(old)
        for row in source:
            id_ = row["id"]
            if id_ in old and id_ % 3 == 0:
                del self.rows[id_]
            elif id_ in old and id_ % 3 == 1:
                self.rows[id_]["s"] = row["s"]
            elif id_ in old or id_ % 4 != 0:
                self.rows[id_] = row
        for id_ in unmatched:
            if id_ % 7 == 0:
                del self.rows[id_]
        names = ", ".join([*self.columns.values(), "st"])
        return f"""MERGE INTO {TABLE} t
            USING (SELECT * FROM {self.values(source)} AS v({names})) n
            ON t.id = n.id
            WHEN MATCHED AND n.id % 3 = 0 THEN DELETE
            WHEN MATCHED AND n.id % 3 = 1 THEN UPDATE SET t.s = n.s
            WHEN MATCHED THEN UPDATE SET *
            WHEN NOT MATCHED AND n.id % 4 <> 0 THEN INSERT *
            WHEN NOT MATCHED BY SOURCE AND t.id % 7 = 0 THEN DELETE"""

    def evolve_columns(self):
        names, prefix = self.random.choice([(self.columns, ""), (self.members, "st.")])
        added = [key for key in names if key.startswith("added")]
        # Few names, so that a dropped one comes back.
        free = [name for name in ("x", "y", "z") if name not in names.values()]
        if free and (not added or self.random.random() < 0.4):
            after = "" if prefix else f" AFTER {list(names.values())[-1]}"
            names[f"added{next(self.serial)}"] = free[0]
            return f"ALTER TABLE {TABLE} ADD COLUMN {prefix}{free[0]} INT{after}"
        key = self.random.choice(added)
        if free and self.random.random() < 0.5:
            old, names[key] = names[key], free[0]
            return f"ALTER TABLE {TABLE} RENAME COLUMN {prefix}{old} TO {free[0]}"
        return f"ALTER TABLE {TABLE} DROP COLUMN {prefix}{names.pop(key)}"

    def promote(self):
        if not self.narrow:
            return self.evolve_columns()
        return f"ALTER TABLE {TABLE} ALTER COLUMN {self.narrow.pop()} TYPE BIGINT"

    def evolve_partitioning(self):
        column = self.random.choice(list(TRANSFORMS))
        old = self.partitioning.pop(column, None)
        if old and self.random.random() < 0.4:
            return f"ALTER TABLE {TABLE} DROP PARTITION FIELD {old}"
        new = self.random.choice([term for term in TRANSFORMS[column] if term != old])
        self.partitioning[column] = new
        if old:
            return f"ALTER TABLE {TABLE} REPLACE PARTITION FIELD {old} WITH {new}"
        return f"ALTER TABLE {TABLE} ADD PARTITION FIELD {new}"

    def reorder(self):
        order = ["ORDERED BY s DESC NULLS FIRST, id", "ORDERED BY bucket(4, id), ts", "UNORDERED"]
        return f"ALTER TABLE {TABLE} WRITE {self.random.choice(order)}"

    def modes(self):
        modes = ["copy-on-write", "merge-on-read", "merge-on-read"]
        return ", ".join(
            f"'write.{kind}.mode' = '{self.random.choice(modes)}'"
            for kind in ("delete", "update", "merge")
        )

    def change_modes(self):
        return f"ALTER TABLE {TABLE} SET TBLPROPERTIES ({self.modes()})"

    def roll_back(self):
        snapshot = self.random.choice(list(self.history))
        while list(self.history)[-1] != snapshot:
            self.history.popitem()
        self.rows = copy.deepcopy(self.history[snapshot])
        return f"CALL tarn.system.rollback_to_snapshot('{TABLE}', {snapshot})"

    def step(self):
        if not self.rows:
            return self.insert()
        weights = {
            self.insert: 4,
            self.delete: 4,
            self.update: 4,
            self.merge: 4,
            self.evolve_columns: 4,
            self.evolve_partitioning: 4,
            self.change_modes: 2,
            self.promote: 1,
            self.reorder: 1,
            self.roll_back: 1,
            self.overwrite: 0.5,
            self.truncate: 0.3,
        }
        return self.random.choices(list(weights), list(weights.values()))[0]()


def check_lineage(tarn, spark, lake, known):
    """A row keeps its id for life, and no other row ever has it."""
    query = f"SELECT id, _row_id, _last_updated_sequence_number FROM {TABLE}"
    rows = sorted_rows(row.values() for row in tarn.sql(query))
    assert rows == sorted_rows(spark.sql(lake, query))
    for id_, row_id, _ in rows:
        assert row_id is not None
        assert known.setdefault(id_, row_id) == row_id
    assert len(set(known.values())) == len(known)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("version", [2, 3])
def test_tarn_and_spark_take_turns(tarn, spark, lake, readers, version, seed):
    model = Model(seed * 10 + version)
    engines = [lambda sql: tarn.run("sql", "-c", sql), lambda sql: spark.sql(lake, sql)]
    model.random.shuffle(engines)
    engines[0]("CREATE NAMESPACE db")
    engines[1](
        f"""CREATE TABLE {TABLE} (id BIGINT NOT NULL, k INT, s STRING, ts TIMESTAMP,
              amount DECIMAL(9, 2), st STRUCT<a: INT>) USING ICEBERG PARTITIONED BY (day(ts))
            TBLPROPERTIES ('format-version' = '{version}', {model.modes()})"""
    )
    row_ids = {}
    for turn in range(STEPS):
        statement = model.step()
        print(turn, statement)  # Shown if the test fails.
        engines[turn % 2](statement)
        snapshot = lake.metadata(TABLE)["current-snapshot-id"]
        model.history.setdefault(snapshot, copy.deepcopy(model.rows))
        where, matches = model.condition()
        matching = sorted_rows([row["id"]] for row in model.rows.values() if matches(row))
        for name in ("tarn", "spark"):
            assert readers[name].rows(lake, TABLE) == model.expected(), name
            assert readers[name].rows(lake, TABLE, ["id"], where) == matching, (name, where)
        if version == 3:
            check_lineage(tarn, spark, lake, row_ids)


TIMES = ["0001-01-02 00:00:00", "1969-12-31 23:59:59.999999", "1970-01-01 00:00:00"]
TIMES += ["1969-01-01 00:00:00", "2024-02-29 23:30:00", "9999-12-30 23:59:59.999999"]
TIME_TRANSFORMS = ["year({})", "month({})", "day({})", "hour({})", "bucket(7, {})", "{}"]
NUMBER_TRANSFORMS = ["bucket(16, {})", "truncate(10, {})", "{}"]
PARTITION_CASES = {
    "INT": (NUMBER_TRANSFORMS, ["0", "-1", "-10", "34", "2147483647", "-2147483640"]),
    "BIGINT": (NUMBER_TRANSFORMS, ["0", "-1", "9", "34", "9223372036854775807", "-4294967297"]),
    "DECIMAL(5, 2)": (NUMBER_TRANSFORMS, ["0.00", "-0.01", "1.28", "-1.28", "-327.68", "999.99"]),
    "DECIMAL(38, 0)": (NUMBER_TRANSFORMS, ["0", "-1", "255", "-256", "9" * 37, "-" + "8" * 37]),
    "STRING": (
        ["bucket(16, {})", "truncate(2, {})", "{}"],
        ["''", "'a'", "'iceberg'", "'é€x'", "'😀😀😀'", "'a b/c'"],
    ),
    "BINARY": (
        ["bucket(16, {})", "truncate(2, {})", "{}"],
        ["X''", "X'00'", "X'00010203'", "X'ff'", "X'c3a9c3'", "X'8080808080'"],
    ),
    "DATE": ([t for t in TIME_TRANSFORMS if "hour" not in t], [f"DATE '{t[:10]}'" for t in TIMES]),
    "TIMESTAMP": (TIME_TRANSFORMS, [f"TIMESTAMP '{t}'" for t in TIMES]),
    "TIMESTAMP_NTZ": (TIME_TRANSFORMS, [f"TIMESTAMP_NTZ '{t}'" for t in TIMES]),
    "BOOLEAN": (["{}"], ["true", "false"] * 3),
    "DOUBLE": (["{}"], ["0", "1.5", "-1.5", "1e300", "CAST('NaN' AS DOUBLE)", "1e-300"]),
}


def test_spark_and_tarn_put_the_same_values_in_the_same_partitions(tarn, spark, lake):
    fields = [
        (type_, transform, values)
        for type_, (transforms, values) in PARTITION_CASES.items()
        for transform in transforms
    ]
    columns = ", ".join(f"c{i} {type_}" for i, (type_, _, _) in enumerate(fields))
    terms = ", ".join(transform.format(f"c{i}") for i, (_, transform, _) in enumerate(fields))
    rows = [*zip(*(values for _, _, values in fields), strict=True), ["NULL"] * len(fields)]
    values = ", ".join(f"({id_}, {', '.join(row)})" for id_, row in enumerate(rows))
    tarn.run("sql", "-c", "CREATE NAMESPACE db")
    found = []
    for name, run in (("by_tarn", tarn.sql), ("by_spark", lambda sql: spark.sql(lake, sql))):
        run(f"CREATE TABLE db.{name} (id INT, {columns}) USING ICEBERG PARTITIONED BY ({terms})")
        run(f"INSERT INTO db.{name} VALUES {values}")
        query = f"SELECT id, to_json(_partition), to_json(struct(*)) FROM db.{name} ORDER BY id"
        found.append([tuple(row) for row in spark.sql(lake, query)])
    assert len(found[0]) == len(rows)
    assert found[0] == found[1]
