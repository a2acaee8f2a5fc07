"""`_file`, `_pos`, `_spec_id` and row lineage, through both of the scan's readers."""

import pyarrow.parquet as pq
import pytest

from harness.lake import local_path

ROWS = 5000  # More than one of DuckDB's vectors.


@pytest.fixture(params=["DuckDB's reader", "Arrow's reader"])
def rows(request, tarn):
    """rows(query) reads `t`, whose rows with ids 7 and 4000 have been updated, and 8 deleted."""
    script = f"""
        CREATE TABLE t TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read',
                                      'write.update.mode' = 'merge-on-read')
          AS SELECT range AS id, {{'a': range}} AS s FROM range({ROWS});
        DELETE FROM t WHERE id = 8;
        ALTER TABLE t ADD PARTITION FIELD bucket(1, id);
        UPDATE t SET s = {{'a': -id}} WHERE id IN (7, 4000);"""
    if request.param == "Arrow's reader":  # It takes the files whose structs have changed since.
        script += "ALTER TABLE t ADD COLUMN s.b INT;"
    tarn.run("sql", stdin=script)
    return lambda query: [tuple(row.values()) for row in tarn.sql(query)]


def test_file_and_position_locate_each_row(rows):
    found = rows("SELECT _file, _pos, id, s.a FROM t")
    assert len(found) == ROWS - 1
    files = {
        file: pq.read_table(local_path(file))["id"].to_pylist() for file in {r[0] for r in found}
    }
    assert [files[file][position] for file, position, *_ in found] == [row[2] for row in found]


def test_lineage_is_stored_or_inherited(rows):
    columns = "s.a, _row_id, _last_updated_sequence_number, _spec_id"
    assert rows(f"SELECT {columns} FROM t WHERE id IN (6, 7, 8, 4000, 4999) ORDER BY id") == [
        (6, 6, 1, 0),
        (-7, 7, 3, 1),
        (-4000, 4000, 3, 1),
        (4999, 4999, 1, 0),
    ]


def test_they_can_be_filtered(rows):
    for condition, expected in {
        "_pos BETWEEN 7 AND 9": [9],
        "_pos = 4500": [4500],
        "_spec_id = 1": [-4000, -7],
        "_row_id >= 3999 AND _row_id <= 4001": [-4000, 3999, 4001],
        "_last_updated_sequence_number > 1 AND id > 7": [-4000],
        "_file IN (SELECT _file FROM t WHERE id = 7) AND _file LIKE '%.parquet'": [-4000, -7],
    }.items():
        assert rows(f"SELECT s.a FROM t WHERE {condition} ORDER BY 1") == [(a,) for a in expected]


def test_a_limit_fetches_the_other_columns_of_its_rows(rows):
    assert rows("SELECT id, s.a FROM t ORDER BY id % 4000, id LIMIT 3") == [
        (0, 0),
        (4000, -4000),
        (1, 1),
    ]
    assert (
        rows(f"SELECT id, s.a FROM t LIMIT 3 OFFSET {ROWS - 4}")
        == rows("SELECT id, s.a FROM t")[-3:]
    )


def test_they_yield_to_real_columns_and_stay_out_of_a_star(tarn):
    tarn.run("sql", "-c", "CREATE TABLE t AS SELECT 'mine' AS _file, 5 AS id")
    assert tarn.sql("FROM t") == [{"_file": "mine", "id": 5}]
    assert tarn.sql("SELECT _file, _pos FROM t") == [{"_file": "mine", "_pos": 0}]
    assert "_row_id" in tarn.run("sql", "-c", "SELECT _row_id FROM t", status=1).stderr
    tarn.run("sql", "-c", "UPDATE t SET id = 6 WHERE _file = 'mine'")
    assert tarn.sql("FROM t") == [{"_file": "mine", "id": 6}]
