"""The three rewrite procedures, beside Spark's on a twin table, and the ways they can lose rows."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

import pyarrow.parquet as pq
import pytest

from harness.client import Client
from harness.faults import fault_at
from harness.lake import local_path
from harness.manifests import live_files, manifest_list, unreferenced_files
from harness.rows import sorted_rows

OURS, SPARKS = "default.t", "default.twin"
DATA, DELETES, MANIFESTS = PROCEDURES = (
    "rewrite_data_files",
    "rewrite_position_delete_files",
    "rewrite_manifests",
)
COLUMNS = "id, p, x, y, s"
LINEAGE = f"{COLUMNS}, _row_id, _last_updated_sequence_number"
FILTER = "p = 1 AND id >= 100 OR x < 9 OR y IS NULL"
BY_PARTITION = ", 'write.delete.granularity' = 'partition'"
both_versions = pytest.mark.parametrize("version", [2, 3])


def options(**values):
    pairs = (f"'{name.replace('_', '-')}', '{value}'" for name, value in values.items())
    return f"options => map({', '.join(pairs)})"


ALL = options(rewrite_all="true")


def create(version, partitioning="PARTITIONED BY (p)", more="", mode="merge-on-read"):
    """As in every script here, $t stands for the table."""
    return f"""CREATE TABLE $t (id INT, p INT, x INT, y INT, s STRUCT<a: INT, l: ARRAY<STRING>>)
               USING ICEBERG {partitioning} TBLPROPERTIES ('format-version' = '{version}',
                 'write.delete.mode' = '{mode}', 'write.update.mode' = '{mode}'{more})"""


def inserts(batches):
    """Batch n is the 60 ids from 60n, in one file for each of three partitions."""
    return ";".join(
        f"""INSERT INTO $t SELECT i, i % 3, i * 37 % 101, nullif(i * 11 % 13, 0),
              named_struct('a', i::INT, 'l', ['v' || i, NULL])
            FROM range({60 * n}, {60 * n + 60}) r(i)"""
        for n in batches
    )


FIVE_DELETES = ";".join(f"DELETE FROM $t WHERE id % 20 = {n}" for n in range(1, 6))


def script(tarn, *statements, table=OURS):
    return tarn.sql(";".join(statements).replace("$t", table))


def statement(procedure, *arguments, table=OURS):
    return f"CALL system.{procedure}({', '.join([f'table => {table!r}', *arguments])})"


def call(tarn, procedure, *arguments):
    (result,) = tarn.sql(statement(procedure, *arguments))
    return result


def counts(result):
    """Of what was rewritten, and what was added."""
    return tuple(result.values())[:2]


def rows(tarn, source=OURS, columns=COLUMNS):
    return sorted_rows(row.values() for row in tarn.sql(f"SELECT {columns} FROM {source}"))


def files(lake, *contents, table=OURS):
    live = (file for file in live_files(lake, table) if file["content"] in contents)
    return {(file["file_path"], file.get("content_offset")): file for file in live}


def delete_files(lake):
    return files(lake, 1, 2)


def stored(lake):
    return {path: path.stat().st_size for path in (lake.folder / "warehouse").rglob("*.*")}


def operations(lake, table):
    return [snapshot["summary"]["operation"] for snapshot in lake.snapshots(table)]


class Twins:
    """Two tables with one history. Tarn rewrites the first, and Spark the second."""

    def __init__(self, tarn, spark):
        self.tarn, self.spark, self.lake = tarn, spark, tarn.lake
        self.columns = COLUMNS

    def write(self, *statements):
        for table in (OURS, SPARKS):
            script(self.tarn, *statements, table=table)

    def create(self, version, *arguments, **keywords):
        self.columns = LINEAGE if version == 3 else COLUMNS
        self.write(create(version, *arguments, **keywords))

    def read_by_spark(self, source):
        return sorted_rows(self.spark.sql(self.lake, f"SELECT {self.columns} FROM {source}"))

    def call(self, procedure, *arguments, version="", same=2):
        """Returns Tarn's counts, of which the first `same` are Spark's too."""
        sources = [OURS + version, f"{OURS}{version} WHERE {FILTER}"]
        before = [rows(self.tarn, source, self.columns) for source in sources]
        data, deletes = files(self.lake, 0), delete_files(self.lake)

        ours = call(self.tarn, procedure, *arguments)
        (sparks,) = self.spark.sql(self.lake, statement(procedure, *arguments, table=SPARKS))
        assert list(ours) == list(sparks.asDict())
        assert counts(ours)[:same] == tuple(sparks)[:same]
        assert operations(self.lake, OURS) == operations(self.lake, SPARKS)
        assert rows(self.tarn, OURS + version) == rows(self.tarn, SPARKS + version)
        assert rows(self.tarn, sources[0], self.columns) == before[0]
        assert [self.read_by_spark(source) for source in sources] == before
        assert all(before)

        gone, new = data.keys() - files(self.lake, 0), files(self.lake, 0).keys() - data
        dropped = deletes.keys() - delete_files(self.lake)
        if procedure == DATA:
            size = sum(data[key]["file_size_in_bytes"] for key in gone)
            assert list(ours.values()) == [len(gone), len(new), size, 0, len(dropped)]
        else:
            assert gone == new == set()
        if procedure == DELETES:
            size = sum(deletes[key]["file_size_in_bytes"] for key in dropped)
            added = delete_files(self.lake).keys() - deletes
            assert list(ours.values())[:3] == [len(dropped), len(added), size]
        return counts(ours)

    def delete_by_equality(self, ids, p):
        """No SQL writes these, so Spark's JVM does, through Iceberg's own API."""
        session = self.spark.session(self.lake)
        session.sql("SHOW NAMESPACES")  # Loads the catalog.
        java = session._jvm
        iceberg = java.org.apache.iceberg
        field_ids = session.sparkContext._gateway.new_array(java.int, 1)
        for name in (OURS, SPARKS):
            table = iceberg.spark.Spark3Util.loadIcebergTable(
                session._jsparkSession, f"tarn.{name}"
            )
            key = table.schema().select(["id"])
            field_ids[0] = key.findField("id").fieldId()
            partition = iceberg.data.GenericRecord.create(table.spec().partitionType())
            partition.setField("p", p)
            parquet = iceberg.FileFormat.PARQUET
            output = iceberg.io.OutputFileFactory.builderFor(table, 1, 1).format(parquet).build()
            factory = iceberg.data.GenericAppenderFactory(
                table.schema(), table.spec(), field_ids, key, None
            )
            writer = factory.newEqDeleteWriter(output.newOutputFile(), parquet, partition)
            for id_ in ids:
                record = iceberg.data.GenericRecord.create(key)
                record.setField("id", id_)
                writer.write(record)
            writer.close()
            table.newRowDelta().addDeletes(writer.toDeleteFile()).commit()


@pytest.fixture
def twins(tarn, spark):
    return Twins(tarn, spark)


@both_versions
def test_bin_packing_chooses_sparks_files_and_can_leave_no_delete_file(twins, lake, version):
    twins.create(version)
    twins.write(
        inserts(range(6)),
        "DELETE FROM $t WHERE id % 10 = 0",
        "UPDATE $t SET x = -x WHERE id % 50 = 7",
    )
    assert twins.call(DATA, options(min_input_files=8)) == (0, 0)
    assert twins.call(DATA, "where => 'p = 1'") == (7, 1)
    assert twins.call(DATA, "where => 'id >= 70'") == (12, 2)  # It selects files, not rows.
    twins.write("DELETE FROM $t WHERE p = 0 AND id >= 60 AND id % 2 = 0")
    assert twins.call(DATA) == (2, 1)  # For its share of deleted rows.
    assert delete_files(lake)
    assert twins.call(DATA, "strategy => 'binpack'", options(delete_file_threshold=1)) == (2, 1)
    assert not delete_files(lake)

    commits = len(lake.snapshots(OURS))
    in_parts = """options => map('rewrite-all', 'true', 'partial-progress.enabled', 'true',
                                 'partial-progress.max-commits', '3')"""
    assert twins.call(DATA, in_parts) == (3, 3)
    assert operations(lake, OURS)[commits:] == ["replace"] * 3
    assert unreferenced_files(lake, OURS) == []


@both_versions
def test_sorting_gives_sparks_order(twins, lake, version):
    def only_file(table):
        (file,) = files(lake, 0, table=table).values()
        return file

    def ids(table):
        return pq.ParquetFile(local_path(only_file(table)["file_path"])).read()["id"].to_pylist()

    twins.create(version, "", BY_PARTITION)
    twins.write(inserts(range(6)), "UPDATE $t SET x = -x WHERE id % 50 = 7", FIVE_DELETES)
    order = "sort_order => 'y DESC NULLS FIRST, id'"
    assert twins.call(DATA, "strategy => 'sort'", order) == (7, 1)
    assert ids(OURS) == ids(SPARKS)
    assert not only_file(OURS)["sort_order_id"]
    assert not delete_files(lake)

    twins.write("ALTER TABLE $t WRITE ORDERED BY bucket(4, id), y, id DESC")
    assert twins.call(DATA, "strategy => 'sort'", ALL) == (1, 1)
    assert ids(OURS) == ids(SPARKS)
    assert only_file(OURS)["sort_order_id"] == lake.metadata(OURS)["default-sort-order-id"]
    assert twins.call(DATA, "strategy => 'sort'", "sort_order => 'zorder(x, y)'", ALL) == (1, 1)


@pytest.mark.parametrize(("order", "most"), [("x", [0.15, 1]), ("zorder(x, y)", [0.5, 0.5])])
def test_sorted_files_prune(tarn, order, most):
    def shares_read():
        """The share of the files whose bounds admit a value, on average, for x and for y."""
        shares = []
        for column in "xy":
            ends = ", ".join(f"readable_metrics.{column}.{e}_bound" for e in ("lower", "upper"))
            bounds = rows(tarn, "t.data_files", ends)
            shares.append(mean((high - low + 1) / 512 for low, high in bounds))
        return shares

    grid = """INSERT INTO t SELECT i % 512 - 256, i // 512 - 256, md5(i::TEXT)
              FROM range(512 * 512) r(i) WHERE i % 5 = {}"""
    script(tarn, "CREATE TABLE t (x INT, y INT, pad STRING)", *map(grid.format, range(5)))
    digest = "SELECT count(*), sum(hash(x, y, pad))::TEXT FROM t"
    before = tarn.sql(digest)
    assert shares_read() == [1, 1]

    small = options(rewrite_all="true", target_file_size_bytes=128 << 10)
    result = call(tarn, DATA, "strategy => 'sort'", f"sort_order => '{order}'", small)
    assert result["added_data_files_count"] >= 16
    assert all(share <= limit for share, limit in zip(shares_read(), most, strict=True))
    assert tarn.sql(digest) == before


@both_versions
def test_old_specs_and_schemas_and_a_branch(twins, tarn, lake, version):
    def specs():
        return set(rows(tarn, "t.data_files", "spec_id"))

    twins.create(version, "")
    twins.write(
        inserts(range(3)),
        "DELETE FROM $t WHERE id % 10 = 0",
        "ALTER TABLE $t ADD PARTITION FIELD p",
        inserts(range(3, 6)),
        "ALTER TABLE $t ALTER COLUMN x TYPE BIGINT",
        "ALTER TABLE $t DROP COLUMN y",
        "ALTER TABLE $t ADD COLUMN y INT",
    )
    assert twins.call(DATA, options(min_input_files=2), same=1)[0] == 12
    assert specs() == {(1,)}
    assert not delete_files(lake)
    twins.call(DATA, options(rewrite_all="true", output_spec_id=0), same=0)
    assert specs() == {(0,)}

    twins.write("ALTER TABLE $t CREATE BRANCH b", "DELETE FROM $t.branch_b WHERE id % 7 = 0")
    main = lake.metadata(OURS)["refs"]["main"], rows(tarn)
    assert twins.call(DATA, "branch => 'b'", ALL, version=" VERSION AS OF 'b'", same=0)[0] > 0
    assert (lake.metadata(OURS)["refs"]["main"], rows(tarn)) == main
    assert rows(tarn, "t.delete_files VERSION AS OF 'b'", "file_path") == []


def test_orc_and_avro_files_and_their_deletes_become_parquet(twins, spark, lake):
    twins.create(2, "")
    for n, form in enumerate(("orc", "avro")):
        twins.write(f"ALTER TABLE $t SET TBLPROPERTIES ('write.format.default' = '{form}')")
        for table in (OURS, SPARKS):
            spark.sql(
                lake,
                f"""INSERT INTO {table} SELECT int(id), int(id % 3), int(id), NULL,
                      named_struct('a', int(id), 'l', array(string(id)))
                    FROM range({60 * n}, {60 * n + 60}, 1, 1)""",
            )
            spark.sql(lake, f"DELETE FROM {table} WHERE id % 10 = {n} AND id >= {60 * n}")
    twins.write("ALTER TABLE $t SET TBLPROPERTIES ('write.format.default' = 'parquet')")
    assert {file["file_format"] for file in live_files(lake, OURS)} == {"ORC", "AVRO"}
    assert twins.call(DATA, options(min_input_files=2)) == (2, 1)
    assert [file["file_format"] for file in live_files(lake, OURS)] == ["PARQUET"]


@both_versions
def test_position_deletes_are_merged_or_become_vectors(twins, tarn, lake, version):
    twins.create(2, more=BY_PARTITION)
    twins.write(inserts(range(6)), FIVE_DELETES)
    if version == 3:
        twins.write("ALTER TABLE $t SET TBLPROPERTIES ('format-version' = '3')")
    deleted = rows(tarn, "t.position_deletes", "file_path, pos")
    per_partition = 1 if version == 2 else 6
    assert twins.call(DELETES, "where => 'p = 1'") == (5, per_partition)
    # Spark also rewrites, and counts, the vectors that it has just made.
    assert twins.call(DELETES, same=2 if version == 2 else 0) == (10, 2 * per_partition)
    assert twins.call(DELETES) == (0, 0)
    assert rows(tarn, "t.position_deletes", "file_path, pos") == deleted
    forms = {file["file_format"] for file in delete_files(lake).values()}
    assert forms == {"PARQUET" if version == 2 else "PUFFIN"}


@both_versions
def test_rewritten_manifests_keep_every_entry(twins, tarn, lake, version):
    def entries():
        columns = "snapshot_id, sequence_number, file_sequence_number, data_file.file_path"
        return rows(tarn, "t.entries WHERE status < 2", columns)

    twins.create(version)
    twins.write(inserts(range(6)), *(f"DELETE FROM $t WHERE id = {n}" for n in (1, 61)))
    before = entries()
    assert twins.call(MANIFESTS) == (8, 2)
    assert len(manifest_list(lake, OURS).rows) == 2
    assert entries() == before
    assert twins.call(MANIFESTS) == (0, 0)
    twins.write(inserts([6]))
    arguments = ("use_caching => false", "spec_id => 0", "sort_by => array('p')")
    assert twins.call(MANIFESTS, *arguments) == (2, 1)


@pytest.mark.parametrize(
    ("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")]
)
def test_m8_a_delete_never_points_at_a_file_that_compaction_took(tarn, version, mode):
    script(tarn, create(version, mode=mode), inserts(range(5)))
    before = rows(tarn)
    with Client(tarn) as client:
        client.sql("BEGIN; DELETE FROM t WHERE id = 2")
        assert counts(call(tarn, DATA)) == (15, 3)
        assert "again" in client.error("COMMIT")
    assert rows(tarn) == before

    # Outside a transaction it is redone. A compaction may fail only by losing one of its inputs.
    status = None if mode == "copy-on-write" else 0
    with ThreadPoolExecutor() as pool:
        for id_ in range(20):
            compaction = pool.submit(tarn.run, "sql", "-c", statement(DATA, ALL), status=status)
            tarn.sql(f"DELETE FROM t WHERE id = {id_}")
            compaction.result()
    assert rows(tarn) == [row for row in before if row[0] >= 20]


def test_m9_a_position_delete_file_stays_while_one_of_its_data_files_does(tarn, lake):
    script(tarn, create(2, "", BY_PARTITION), inserts(range(3)), "DELETE FROM t WHERE id % 10 = 0")
    script(tarn, inserts([3]))
    before, shared = rows(tarn), delete_files(lake).keys()
    assert len(shared) == 1
    for where, left in (("id < 120", shared), ("id >= 120", set())):
        result = call(tarn, DATA, f"where => '{where}'", ALL)
        assert result["removed_delete_files_count"] == 1 - len(left)
        assert delete_files(lake).keys() == left
        assert rows(tarn) == before


@both_versions
def test_m9_an_equality_delete_stays_while_an_older_file_is_in_its_scope(twins, lake, version):
    def scopes():
        return sorted(file["partition"]["p"] for file in files(lake, 2).values())

    twins.create(version)
    twins.write(inserts(range(2)))
    twins.delete_by_equality([3, 4, 63], p=0)  # 4 is in another partition, so it lives.
    twins.delete_by_equality([1, 61], p=1)
    twins.write("INSERT INTO $t (id, p) VALUES (3, 0)")  # Newer than its delete, so it lives.
    assert {row[0] for row in rows(twins.tarn)} == set(range(120)) - {63, 1, 61}

    assert twins.call(DATA, "where => 'p = 0 AND id < 60'", ALL) == (2, 1)
    assert scopes() == [0, 1]
    assert twins.call(DATA, "where => 'p = 0'", ALL) == (2, 1)
    assert scopes() == [1]
    assert twins.call(DATA, options(min_input_files=2)) == (4, 2)
    assert scopes() == []


@both_versions
def test_m12_no_rewrite_deletes_a_committed_file(tarn, lake, version):
    script(tarn, create(version, more=BY_PARTITION), inserts(range(6)), FIVE_DELETES)
    versions = [f"t VERSION AS OF {snapshot['snapshot-id']}" for snapshot in lake.snapshots(OURS)]
    history = [rows(tarn, source) for source in versions]
    for procedure in (DELETES, MANIFESTS, DATA):
        before = stored(lake)
        call(tarn, procedure)
        assert before.items() <= stored(lake).items()
    assert len(live_files(lake, OURS)) == 3
    assert [rows(tarn, source) for source in versions] == history
    assert unreferenced_files(lake, OURS) == []


def test_m12_new_files_are_synced_before_the_commit_and_a_kill_loses_nothing(tarn, lake):
    script(tarn, create(2), inserts(range(5)), "DELETE FROM t WHERE id % 10 = 0")
    before, location = rows(tarn), lake.metadata_locations()
    for syncs in itertools.count():
        fault = fault_at("sync", syncs + 1, "kill-before")
        result = tarn.run("sql", "-c", statement(DATA), status=None, env=fault)
        assert rows(tarn) == before
        if lake.metadata_locations() != location:
            break
        assert result.returncode == -signal.SIGKILL, result.stderr
    assert syncs >= 8  # Three data files, a manifest, its list, the metadata, and two folders.


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_a_dry_run_counts_and_changes_nothing(tarn, lake, procedure):
    script(tarn, create(2, more=BY_PARTITION))
    assert set(call(tarn, procedure).values()) == {0}
    assert lake.snapshots(OURS) == []

    script(tarn, inserts(range(6)), FIVE_DELETES)
    before = stored(lake), lake.metadata_locations()
    planned = call(tarn, procedure, "dry_run => true")
    assert (stored(lake), lake.metadata_locations()) == before
    assert counts(planned)[0] == counts(call(tarn, procedure))[0] > 0
    log = rows(tarn, "system.maintenance_log WHERE files_removed > 0", "table_name, action")
    assert log == [(OURS, procedure)]


def test_arguments_by_position_and_every_option_are_taken(tarn):
    script(tarn, create(2), inserts(range(5)))
    before = rows(tarn)
    every = """'target-file-size-bytes', '1000000', 'min-file-size-bytes', '0',
        'max-file-size-bytes', '2000000', 'min-input-files', '1', 'rewrite-all', 'true',
        'max-file-group-size-bytes', '9000000', 'max-concurrent-file-group-rewrites', '1',
        'rewrite-job-order', 'bytes-desc', 'partial-progress.enabled', 'false',
        'partial-progress.max-commits', '2'"""
    of_data = """'partial-progress.max-failed-commits', '1', 'use-starting-sequence-number',
        'false', 'output-spec-id', '0', 'delete-file-threshold', '9', 'delete-ratio-threshold',
        '0.5', 'remove-dangling-deletes', 'true', 'compression-factor', '1.5',
        'shuffle-partitions-per-file', '2', 'var-length-contribution', '4',
        'max-output-size', '64', 'max-files-to-rewrite', '3'"""
    arguments = f"'t', 'sort', 'zorder(x, y)', map({every}, {of_data}), 'p = 2', 'main'"
    assert counts(*tarn.sql(f"CALL tarn.system.{DATA}({arguments})")) == (3, 1)
    assert counts(*tarn.sql(f"CALL system.{DELETES}('t', map({every}), 'p = 2')")) == (0, 0)
    assert rows(tarn) == before


@pytest.mark.parametrize("text", ["''a''", '"a"'])
def test_where_takes_text_in_either_of_sparks_quotes(tarn, text):
    script(tarn, "CREATE TABLE t (k STRING)", *(f"INSERT INTO t VALUES ('{k}')" for k in "aab"))
    assert counts(call(tarn, DATA, f"where => 'k = {text}'", ALL)) == (2, 1)


BAD_OPTIONS = {
    "no-such-option": ["1"],
    "target-file-size-bytes": ["0", "big"],
    "min-file-size-bytes": ["-1", "9000000000"],
    "max-file-size-bytes": ["1"],
    "min-input-files": ["0", "1.5"],
    "rewrite-all": ["perhaps"],
    "max-file-group-size-bytes": ["0"],
    "max-files-to-rewrite": ["0"],
    "max-concurrent-file-group-rewrites": ["0"],
    "rewrite-job-order": ["sideways"],
    "partial-progress.enabled": ["perhaps"],
    "partial-progress.max-commits": ["0"],
    "partial-progress.max-failed-commits": ["few"],
    "use-starting-sequence-number": ["perhaps"],
    "output-spec-id": ["7"],
    "delete-file-threshold": ["-1"],
    "delete-ratio-threshold": ["0", "1.1"],
    "remove-dangling-deletes": ["perhaps"],
    "compression-factor": ["0"],
    "shuffle-partitions-per-file": ["0"],
    "var-length-contribution": ["0"],
    "max-output-size": ["0"],
}
# With what the error must name.
BAD_ARGUMENTS = [
    (DATA, "strategy => 'shuffle'", "shuffle"),
    (DATA, "strategy => 'sort'", "sort_order"),  # The table has none.
    (DATA, "strategy => 'binpack', sort_order => 'id'", "sort_order"),
    (DATA, "sort_order => 'absent'", "absent"),
    (DATA, "sort_order => 'id SIDEWAYS'", "SIDEWAYS"),
    (DATA, "sort_order => 'zorder(x, absent)'", "absent"),
    (DATA, "sort_order => 'zorder(x, y), id'", "zorder"),
    (DATA, "where => 'absent = 1'", "absent"),
    (DATA, "where => 'id ='", "where"),
    (DATA, "branch => 'absent'", "absent"),
    (DATA, "branch => 'audit'", "audit"),  # A tag.
    (DATA, "options => 7", "options"),
    (DELETES, "where => 'absent = 1'", "absent"),
    (DELETES, "strategy => 'sort'", "strategy"),
    (DELETES, options(delete_file_threshold=1), "delete-file-threshold"),
    (MANIFESTS, "spec_id => 7", "7"),
    (MANIFESTS, "sort_by => array('absent')", "absent"),
    (MANIFESTS, "use_caching => 'perhaps'", "use_caching"),
    *((procedure, "colour => 'red'", "colour") for procedure in PROCEDURES),
]


def test_every_bad_argument_and_option_is_refused_by_name(tarn, lake):
    script(tarn, create(2), inserts(range(6)), FIVE_DELETES, "ALTER TABLE t CREATE TAG audit")
    cases = [(statement(procedure, text), name) for procedure, text, name in BAD_ARGUMENTS]
    cases += [(statement(procedure, table="absent"), "absent") for procedure in PROCEDURES]
    for name, values in BAD_OPTIONS.items():
        for value in values:
            # Some options are read only with partial progress, or only for a z-order.
            given = options(**{"partial-progress.enabled": "true", name: value})
            cases.append((statement(DATA, "sort_order => 'zorder(x, y)'", given), name))
            cases.append((statement(DELETES, given), name))
    before = stored(lake)
    results = ((sql, name, tarn.run("sql", "-c", sql, status=None)) for sql, name in cases)
    missed = [
        (sql, r.stderr) for sql, name, r in results if r.returncode != 1 or name not in r.stderr
    ]
    assert missed == []
    assert stored(lake) == before
