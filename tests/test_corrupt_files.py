"""A damaged file gives an error that names it: never a crash, and never other rows."""

import random
from pathlib import Path

import pyarrow as pa
import pytest

from harness.lake import local_path
from harness.readers import pyiceberg_catalog

QUERY = "SELECT count(*) AS n, sum(id) AS ids, sum(hash(s)) AS texts FROM t"


def create(tarn, version):
    tarn.sql(f"""CREATE TABLE t (id INT, s STRING) USING ICEBERG TBLPROPERTIES
                   ('format-version'='{version}', 'write.delete.mode'='merge-on-read');
                 INSERT INTO t SELECT i, md5(i::STRING) FROM range(500) r(i);
                 DELETE FROM t WHERE id % 7 = 0""")


def find(tarn, kind):
    metadata = {
        "metadata": tarn.lake.metadata_locations()["default.t"],
        "list": tarn.lake.snapshots("default.t")[-1]["manifest-list"],
    }
    queries = {
        "data manifest": 'SELECT path FROM "default".t.manifests WHERE content = 0',
        "delete manifest": 'SELECT path FROM "default".t.manifests WHERE content = 1',
        "data": 'SELECT file_path FROM "default".t.data_files',
        "deletes": 'SELECT file_path FROM "default".t.delete_files',
    }
    return Path(local_path(metadata.get(kind) or tarn.value(queries[kind])))


def block_ends(avro):
    """Where the header and every block but the last end."""
    ends, marker = [], avro[-16:]
    while (end := avro.index(marker, ends[-1] if ends else 0) + 16) < len(avro):
        ends.append(end)
    return ends


def outcome(tarn, path, statement=QUERY):
    """The output, or None after an error that names the file."""
    result = tarn.run("sql", "--format", "jsonl", "-c", statement, status=None)
    if result.returncode == 0:
        return result.stdout
    assert result.returncode == 1, result.stderr
    assert path.name in result.stderr
    assert not result.stdout
    return None


FILES = [
    (2, "metadata"),
    (2, "list"),
    (2, "data manifest"),
    (3, "delete manifest"),
    (2, "data"),
    (2, "deletes"),
    (3, "deletes"),
]


@pytest.mark.parametrize(("version", "kind"), FILES)
def test_a_file_that_is_cut_overwritten_or_missing_is_named(tarn, version, kind):
    create(tarn, version)
    path = find(tarn, kind)
    whole, right = path.read_bytes(), outcome(tarn, path)
    noise = random.Random(1).randbytes(len(whole))
    cuts = [0, 3, 20, *(block_ends(whole) if path.suffix == ".avro" else [])]
    for damaged in (noise, bytes(len(whole)), *(whole[:size] for size in cuts)):
        path.write_bytes(damaged)
        assert outcome(tarn, path) is None
    # A vector is read without the footer that follows it.
    allowed = (None, right) if path.suffix == ".puffin" else (None,)
    for size in (len(whole) // 2, len(whole) - 2):
        path.write_bytes(whole[:size])
        assert outcome(tarn, path) in allowed
    path.unlink()
    assert outcome(tarn, path) is None
    path.write_bytes(whole)
    assert outcome(tarn, path) == right


@pytest.mark.parametrize(
    ("version", "kind"), [(2, "list"), (2, "data manifest"), (3, "delete manifest"), (3, "deletes")]
)
def test_a_changed_bit_never_changes_the_rows(tarn, version, kind):
    create(tarn, version)
    path = find(tarn, kind)
    whole, right = path.read_bytes(), outcome(tarn, path)
    chance = random.Random(2)
    records = range(block_ends(whole)[0], len(whole)) if path.suffix == ".avro" else range(4, 150)
    outcomes = set()
    for at in chance.sample(records, 10) + chance.sample(range(len(whole)), 4):
        damaged = bytearray(whole)
        damaged[at] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        outcomes.add(outcome(tarn, path))
    assert outcomes - {right} == {None}


@pytest.mark.parametrize("kind", ["list", "delete manifest", "deletes"])
def test_nothing_is_committed_on_top_of_damage(tarn, lake, kind):
    create(tarn, 3)
    path = find(tarn, kind)
    whole, before = path.read_bytes(), lake.metadata_locations()
    path.write_bytes(whole[: block_ends(whole)[0] if path.suffix == ".avro" else 20])
    assert outcome(tarn, path, "DELETE FROM t WHERE id = 1") is None
    assert lake.metadata_locations() == before


def test_another_writers_files_cut_between_blocks_are_named(tarn, lake):
    rows = pa.table({"id": [1, 2], "s": ["a", "b"]})
    with pyiceberg_catalog(lake) as catalog:
        catalog.create_namespace_if_not_exists("default")
        catalog.create_table("default.t", rows.schema).append(rows)
    for kind in ("data manifest", "list"):
        path = find(tarn, kind)
        whole = path.read_bytes()
        path.write_bytes(whole[: block_ends(whole)[0]])
        assert outcome(tarn, path) is None
        path.write_bytes(whole)
    assert tarn.sql(QUERY)[0]["n"] == 2
