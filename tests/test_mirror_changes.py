"""Each kind of change reaches the lake through the log, with no fresh copy."""

import pytest

from harness.rows import quote_name

pytestmark = pytest.mark.versions

BIG = "repeat(md5({}::text), 300)"
KEYED = [
    "CREATE TABLE t (id int PRIMARY KEY, rev int, body text)",
    "ALTER TABLE t ALTER body SET STORAGE EXTERNAL",
    f"INSERT INTO t SELECT i, 0, {BIG.format('i')} FROM generate_series(1, 5) i",
]
PARTITIONED = [
    "CREATE TABLE t (id int PRIMARY KEY, rev int, body text) PARTITION BY RANGE (id)",
    "ALTER TABLE t ALTER body SET STORAGE EXTERNAL",
    "CREATE TABLE low PARTITION OF t FOR VALUES FROM (MINVALUE) TO (3)",
    "CREATE TABLE high PARTITION OF t DEFAULT PARTITION BY HASH (id)",
    "CREATE TABLE high0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
    "CREATE TABLE high1 (body text, gone int, rev int, id int NOT NULL)",
    "ALTER TABLE high1 DROP gone",
    "ALTER TABLE high ATTACH PARTITION high1 FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
    KEYED[-1],
]
ODD_NAME = quote_name('Odd "name"; it\'s 100%')

# Set-up, and then changes.
SCRIPTS = {
    "insert_update_delete": (
        KEYED,
        [
            "INSERT INTO t VALUES (6, 0, NULL), (7, 0, '')",
            "UPDATE t SET rev = 1, body = 'short' WHERE id IN (1, 6)",
            "DELETE FROM t WHERE id IN (2, 7)",
            "INSERT INTO t VALUES (2, 9, 'again')",
        ],
    ),
    "keys_swap_and_carry_unchanged_values": (
        KEYED,
        [
            """UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2;
               UPDATE t SET id = 2 WHERE id = 0""",
            "UPDATE t SET id = 30 WHERE id = 3",
            "INSERT INTO t VALUES (3, 7, 'new')",
            "UPDATE t SET rev = rev + 1",
        ],
    ),
    "unchanged_value_comes_from_the_same_transaction": (
        KEYED,
        [
            f"""INSERT INTO t VALUES (6, 0, {BIG.format(6)}); UPDATE t SET id = 7 WHERE id = 6;
                UPDATE t SET body = {BIG.format(9)} WHERE id = 1; UPDATE t SET rev = 1"""
        ],
    ),
    "key_is_itself_out_of_line": (
        [
            "CREATE TABLE t (id text PRIMARY KEY, rev int)",
            "ALTER TABLE t ALTER id SET STORAGE EXTERNAL",
            "INSERT INTO t SELECT repeat(md5(i::text), 70), i FROM generate_series(1, 3) i",
        ],
        ["UPDATE t SET rev = rev + 10", "DELETE FROM t WHERE rev = 12"],
    ),
    "key_of_two_columns_is_not_their_concatenation": (
        [
            "CREATE TABLE t (v int, a text, b text, PRIMARY KEY (b, a))",
            "INSERT INTO t VALUES (1, 'ab', 'c'), (2, 'a', 'bc'), (3, '', 'abc'), (4, 'abc', '')",
        ],
        ["DELETE FROM t WHERE v = 1", "UPDATE t SET v = 30 WHERE v = 3"],
    ),
    "keys_of_other_types": (
        [
            """CREATE TABLE t (u uuid, n numeric(9,2), d date, z timestamptz, f float8, b bytea,
                               c char(4), v int, PRIMARY KEY (u, n, d, z, f, b, c))""",
            """INSERT INTO t SELECT md5(i::text)::uuid, -i / 4.0, date '1969-12-30' + i,
                 to_timestamp(i), (ARRAY['NaN', '-0', '1.5'])[i]::float8, '\\x00ff', 'a', i
               FROM generate_series(1, 3) i""",
        ],
        ["UPDATE t SET v = v + 10", "DELETE FROM t WHERE v = 11"],
    ),
    "truncate_between_other_changes": (
        [*KEYED, "CREATE TABLE u (id int PRIMARY KEY)", "INSERT INTO u VALUES (1)"],
        [
            "UPDATE t SET rev = 1",
            "INSERT INTO t VALUES (8, 0, 'x'); TRUNCATE t, u; INSERT INTO t VALUES (1, 5, 'y')",
            "UPDATE t SET rev = 6",
        ],
    ),
    "keyless_with_large_and_odd_values": (
        [
            "CREATE TABLE t (f float8, body text, xs int[], doc jsonb)",
            "ALTER TABLE t REPLICA IDENTITY FULL, ALTER body SET STORAGE EXTERNAL",
            f"""INSERT INTO t SELECT f::float8, {BIG.format(1)}, '{{1,NULL}}', NULL
                FROM unnest(ARRAY['NaN', 'NaN', '1', '1', NULL]) f""",
            "INSERT INTO t VALUES (NULL, NULL, NULL, NULL), (NULL, '', NULL, NULL)",
        ],
        [
            "DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE f = 'NaN')",
            "UPDATE t SET xs = '{}' WHERE ctid = (SELECT min(ctid) FROM t WHERE f = 1)",
            "DELETE FROM t WHERE body IS NULL",
            "UPDATE t SET f = f",
        ],
    ),
    "keyed_with_full_identity": (
        [*KEYED, "ALTER TABLE t REPLICA IDENTITY FULL"],
        ["UPDATE t SET id = id + 10 WHERE id > 2", "DELETE FROM t WHERE id IN (1, 14)"],
    ),
    "rows_move_between_partitions": (
        PARTITIONED,
        [
            "UPDATE t SET rev = 1",
            "UPDATE t SET id = id + 11 WHERE id IN (1, 4)",
            "INSERT INTO high VALUES (20, 0, 'x'), (21, 0, 'y')",
            "DELETE FROM low",
        ],
    ),
    "empty_table_gets_its_first_rows": (KEYED[:1], ["INSERT INTO t VALUES (1, 1, 'a')"]),
    "names_that_need_quotes": (
        [
            f'CREATE TABLE {ODD_NAME} ("select" int PRIMARY KEY, "a.b ""c""" text, "é" int)',
            f"INSERT INTO {ODD_NAME} VALUES (1, 'a', 1), (2, 'b', 2)",
        ],
        [f'UPDATE {ODD_NAME} SET "select" = 3 WHERE "é" = 1'],
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_lake_follows(name, db, mirror, follow):
    setup, changes = SCRIPTS[name]
    db.execute(*setup)
    follow(*changes)
    mirror.assert_equal()
    key_is_not_logged = (
        name == "key_is_itself_out_of_line" and db.value("SHOW server_version_num") == "110005"
    )
    assert set(mirror.copies().values()) == {2 if key_is_not_logged else 1}
    assert mirror.lake.tables() == sorted(mirror.source_tables())


def test_truncating_a_partitioned_table_empties_it(db, mirror, follow):
    db.execute(*PARTITIONED)
    follow("TRUNCATE t", "INSERT INTO t VALUES (4, 1, 'after')")
    assert mirror.rows("public.t") == [(4, 1, "after")]


def test_a_transaction_shows_only_once_it_commits(db, mirror):
    db.execute(*KEYED)
    with mirror.stream() as running, db.connect() as slow:
        with slow.transaction():
            slow.execute("INSERT INTO t SELECT i, 0, 'slow' FROM generate_series(100, 5000) i")
            db.execute("DELETE FROM t WHERE id = 1")
            mirror.await_equal(running)
            assert len(mirror.rows("public.t")) == 4
        mirror.await_equal(running)
        assert len(mirror.rows("public.t")) == 4905


def test_metadata_columns_tell_insert_from_update(db, mirror):
    def stamps():
        rows = mirror.rows("public.t", ["id", "_tarn_inserted_at", "_tarn_updated_at"])
        return {key: (inserted, updated) for key, inserted, updated in rows}

    db.execute(*KEYED)
    mirror.once()
    before = stamps()
    db.execute("UPDATE t SET rev = 1 WHERE id = 1", "INSERT INTO t VALUES (6, 0, '')")
    mirror.once()
    after = stamps()
    assert after[2] == before[2]
    assert after[1][0] == before[1][0]
    assert after[1][1] > before[1][1]
    assert after[6][0] == after[6][1] > before[1][0]

    mirror.resync("public.t")
    db.execute("INSERT INTO t VALUES (7, 0, '')")
    mirror.once()
    copied = stamps()
    assert all(copied[key][0] == inserted for key, (inserted, _) in after.items())
    assert copied[7][0] > after[6][0]


def test_metadata_columns_can_be_left_out(db, lake, mirror, follow):
    db.execute(*KEYED)
    mirror.options["metadata_columns"] = "false"
    follow("UPDATE t SET rev = 1")
    assert list(lake.column_types("public.t")) == ["id", "rev", "body"]
    mirror.assert_equal()


@pytest.mark.parametrize(("threshold", "batched"), [("1kB", True), ("off", False)])
def test_a_backlog_of_random_changes_is_caught_up(threshold, batched, mirror, workload):
    mirror.options |= {"backlog_threshold": threshold, "backlog_batch_size": "64kB"}
    mirror.once()
    workload.run(200)
    with workload, mirror.stream():  # From the backlog on to the live stream.
        workload.await_commits(50)
    mirror.once()
    mirror.assert_equal()
    assert bool(mirror.events("backlog")) == (batched and mirror.db.advances_slots_safely())
    assert set(mirror.copies().values()) == {1}
