"""INSERT, UPDATE, DELETE and MERGE on the lake, beside DuckDB's own on a temporary table."""

import random

import pytest

ROWS = 60_000

# Each type, with NULL at every level, as a function of the integer `{n}`.
COLUMNS = {
    "k INT": "({n} % 7)::INT",
    "name STRING": "CASE WHEN {n} % 11 > 0 THEN repeat('é', {n} % 23) || {n} END",
    "flag BOOLEAN": "nullif({n} % 3, 2) = 1",
    "price DECIMAL(4, 1)": "(nullif({n} % 1999, 5) - 999) * 0.1",
    "wide DECIMAL(38, 2)": "({n} % 1001 - 500)::HUGEINT * 100000000000000000000000",
    "ratio DOUBLE": "nullif({n} % 13, 1) / 8",
    "seen TIMESTAMP": "make_timestamp(({n} - 9000) * 1000000007)",
    "uid UUID": "CASE WHEN {n} % 5 > 0 THEN md5({n}::VARCHAR)::UUID END",
    "tags STRING[]": "CASE WHEN {n} % 6 > 0 THEN [NULL, 't' || {n}, ''][:{n} % 4] END",
    "s STRUCT(x BIGINT, m MAP(STRING, BIGINT[]))": (
        "CASE WHEN {n} % 9 > 0 THEN struct_pack(x := nullif({n} % 4, 0), "
        "m := CASE WHEN {n} % 8 > 0 THEN MAP(['a', 'b'], [range({n} % 3), NULL]) END) END"
    ),
}
VALUES = {column.split()[0]: value for column, value in COLUMNS.items()}


def row(n):
    return ", ".join(f"{value.format(n=n)} AS {name}" for name, value in VALUES.items())


def condition(rng):
    low = rng.randrange(ROWS)
    return rng.choice(
        [
            f"t.id BETWEEN {low} AND {low + rng.choice([0, 2047, 2048, 9000])}",
            f"t.id % {rng.randrange(5, 40)} = 1",
            f"t.k = {rng.randrange(7)} AND t.id > {low}",
            f"t.id IN ({', '.join(str(rng.randrange(ROWS)) for _ in range(9))})",
            f"t.s.x = 2 AND t.flag AND t.id < {low}",
            f"t.name IS NULL AND t.id NOT IN (SELECT range * 3 FROM range({low}))",
        ]
    )


def assignments(rng, n):
    names = rng.sample(sorted(VALUES), rng.randrange(1, 4))
    return ", ".join(f"{name} = {VALUES[name].format(n=n)}" for name in names)


def merge(rng, source):
    clauses = [
        f"WHEN MATCHED AND s2.id % 5 = {rng.randrange(5)} THEN DELETE",
        f"WHEN MATCHED AND t.flag THEN UPDATE SET {assignments(rng, '(s2.id + 1)')}",
        "WHEN MATCHED AND s2.ratio > 1 THEN DO NOTHING",
        "WHEN NOT MATCHED AND s2.flag THEN INSERT (id, k) VALUES (s2.id, 0)",
        "WHEN NOT MATCHED BY SOURCE AND t.id % 31 = 0 THEN DELETE",
        f"WHEN NOT MATCHED BY SOURCE AND t.k = 3 THEN UPDATE SET {assignments(rng, 't.id')}",
    ]
    last = ["WHEN MATCHED THEN UPDATE SET *", "WHEN NOT MATCHED THEN INSERT *"]
    chosen = rng.sample(clauses, rng.randrange(1, 7)) + rng.sample(last, rng.randrange(3))
    return f"MERGE INTO @ t USING {source} ON t.id = s2.id {' '.join(chosen)}"


def statements(rng):
    """`@` stands for the table, in which `id` stays unique."""
    for _ in range(2):
        ids = f"range({rng.randrange(ROWS)}, {ROWS + 9000}, {rng.randrange(1, 9)})"
        source = f"(SELECT range AS id, {row(f'(range + {rng.randrange(99)})')} FROM {ids}) s2"
        yield merge(rng, source)
        yield f"UPDATE @ t SET {assignments(rng, '(t.id + 3)')} WHERE {condition(rng)}"
        yield f"DELETE FROM @ t WHERE {condition(rng)}"
        yield f"UPDATE @ t SET name = s2.name, s = s2.s FROM {source} WHERE t.id = s2.id"
        yield f"DELETE FROM @ t USING {source} WHERE t.id = s2.id // 20"


@pytest.mark.parametrize(
    ("seed", "version", "mode", "layout"),
    [
        (1, 2, "copy-on-write", ""),
        (2, 2, "merge-on-read", "PARTITIONED BY (k)"),
        (3, 3, "copy-on-write", "PARTITIONED BY (bucket(3, id))"),
        (4, 3, "merge-on-read", ""),
    ],
)
def test_random_changes_give_what_duckdb_gives(tarn, seed, version, mode, layout):
    columns = f"(id BIGINT, {', '.join(COLUMNS)})"
    properties = {f"write.{verb}.mode": mode for verb in ("update", "delete", "merge")}
    properties |= {"format-version": version, "write.parquet.row-group-size-bytes": 200_000}
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    steps = [
        f"INSERT INTO @ SELECT range, {row('range')} FROM range({start}, {start + ROWS // 2})"
        for start in (0, ROWS // 2)
    ]
    steps += statements(random.Random(seed))
    digest = "(SELECT [count(*), sum(hash(t::VARCHAR))] FROM {} t)"
    script = [
        f"CREATE TABLE lake {columns} {layout} TBLPROPERTIES ({listed})",
        f"CREATE TEMP TABLE model {columns}",
    ]
    for step in steps:
        script += [step.replace("@", "lake"), step.replace("@", "model")]
        script.append(f"SELECT {digest.format('lake')} AS lake, {digest.format('model')} AS model")
    results = tarn.sql(";\n".join(script))
    for step, result in zip(steps, results, strict=True):
        assert result["lake"] == result["model"], step
    assert len({tuple(result["model"]) for result in results}) > len(steps) // 2


def test_large_values_are_written_in_bounded_batches(tarn):
    rows = "SELECT range AS n, [repeat(range::VARCHAR, 20000)] AS texts FROM range(1000, 1500)"
    digest = "SELECT count(*) AS n, sum(hash(n, texts)) AS digest FROM"
    tarn.sql(f"CREATE TABLE t AS {rows}")
    assert tarn.sql(f"{digest} t") == tarn.sql(f"{digest} ({rows})")


def test_explain_changes_nothing_unless_it_analyzes(tarn):
    tarn.sql("CREATE TABLE t AS FROM range(10)")
    for statement in ("DELETE FROM t", "UPDATE t SET range = 0", "INSERT INTO t VALUES (1)"):
        assert (
            "LAKE_" + statement.split()[0] in tarn.run("sql", "-c", f"EXPLAIN {statement}").stdout
        )
    assert tarn.value("SELECT count(*) FROM t$snapshots") == 1
    tarn.run("sql", "-c", "EXPLAIN ANALYZE DELETE FROM t WHERE range < 100")
    assert tarn.value("SELECT count(*) FROM t") == 0
