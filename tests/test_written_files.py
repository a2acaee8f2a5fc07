"""Faults that other Iceberg writers have shipped, W1 to W27. Other engines judge what SQL wrote."""

import json
import struct
import time
import uuid
from datetime import date
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.lake import local_path
from harness.manifests import live_files, manifest_list, manifests, read_avro
from harness.readers import pyiceberg_catalog
from harness.rows import quote_text, sorted_rows

T = "default.t"
MERGE_ON_READ = "TBLPROPERTIES ('write.delete.mode' = '{0}', 'write.update.mode' = '{0}')".format(
    "merge-on-read"
)


@pytest.fixture
def run(tarn):
    return lambda *statements: tarn.sql(";\n".join(statements))


@pytest.fixture
def judge(spark, lake):
    return lambda statement: sorted_rows(spark.sql(lake, statement))


@pytest.fixture
def agree(readers, lake):
    """agree(column, where, values): Tarn, Spark and PyIceberg each find just those."""

    def check(column, where, values, engines=("tarn", "spark", "pyiceberg")):
        for name in engines:
            found = readers[name].rows(lake, T, [column], where)
            assert found == sorted_rows([value] for value in values), (name, where)

    return check


@pytest.fixture(params=[2, 3])
def twins(request, run, judge, lake):
    """The Avro files of one insert: Tarn's manifest and list, and then Spark's."""
    files = []
    for table, engine in ((T, run), ("default.by_spark", judge)):
        engine(
            f"""CREATE TABLE {table} (id INT, ts TIMESTAMP, s STRING) USING ICEBERG
                PARTITIONED BY (day(ts), s) TBLPROPERTIES ('format-version' = '{request.param}')"""
        )
        engine(f"INSERT INTO {table} VALUES (1, TIMESTAMP '2024-02-29 10:00:00', 'a')")
        files.append((*manifests(lake, table), manifest_list(lake, table)))
    return files


def fields_by_id(avro_type):
    """Every field of every record in a schema."""
    match avro_type:
        case list():
            return {k: v for branch in avro_type for k, v in fields_by_id(branch).items()}
        case {"items": items}:
            return fields_by_id(items)
        case {"fields": fields}:
            own = {field["field-id"]: field for field in fields}
            return own | fields_by_id([field["type"] for field in fields])
    return {}


def outline(avro_type):
    """A type as it is spelled, less the contents of its records."""
    match avro_type:
        case list():
            return [outline(branch) for branch in avro_type]
        case {"type": "record"}:
            return "record"
        case dict():
            return {key: outline(value) for key, value in avro_type.items()}
    return avro_type


def bound(file, which, field_id):
    return {pair["key"]: pair["value"] for pair in file[f"{which}_bounds"] or []}.get(field_id)


def paired_fields(twins):
    for ours, javas in zip(*twins, strict=True):
        java_fields = fields_by_id(javas.schema)
        for field_id, field in fields_by_id(ours.schema).items():
            yield field, java_fields[field_id]


def test_w1_avro_fields_have_their_ids(twins, lake, agree):
    for ours, javas in zip(*twins, strict=True):
        assert fields_by_id(ours.schema).keys() == fields_by_id(javas.schema).keys()
    assert all(ours["name"] == javas["name"] for ours, javas in paired_fields(twins))
    partition = fields_by_id(twins[0][0].schema)[102]["type"]["fields"]
    (spec,) = lake.metadata(T)["partition-specs"]
    assert [f["field-id"] for f in partition] == [f["field-id"] for f in spec["fields"]]
    agree("id", "s = 'a'", [1])


def test_w2_avro_types_are_spelled_as_java_spells_them(twins):
    for ours, javas in paired_fields(twins):
        assert outline(ours["type"]) == outline(javas["type"]), ours["name"]


def test_w3_only_optional_fields_may_be_null(run, lake):
    run("CREATE TABLE t AS SELECT 1 AS id")
    fields = fields_by_id([manifests(lake, T)[0].schema, manifest_list(lake, T).schema])
    required = {id_ for id_, field in fields.items() if not isinstance(field["type"], list)}
    in_maps = {*range(117, 123), 126, 127, 129, 130, 138, 139}
    in_lists = {*range(500, 507), 509, *range(512, 518)}
    assert required == {0, 2, 134, *range(100, 105), *in_maps, *in_lists}


def test_w4_a_manifests_header_has_javas_keys(twins):
    (ours, _), (javas, _) = twins
    assert ours.header["schema-id"] == "0"
    for key in ("partition-spec-id", "format-version", "content"):
        assert ours.header[key] == javas.header[key]
    assert json.loads(ours.header["partition-spec"]) == json.loads(javas.header["partition-spec"])
    schemas = [json.loads(file.header["schema"])["fields"] for file in (ours, javas)]
    assert schemas[0] == schemas[1]


def test_w5_equality_ids_are_written_as_ints_and_read_as_longs_too(run, lake, tmp_path):
    run(
        f"CREATE TABLE t (id INT) {MERGE_ON_READ}",
        "INSERT INTO t VALUES (1), (2), (3)",
        "DELETE FROM t WHERE id = 1",
        f"COPY (SELECT 2 AS id) TO {quote_text(tmp_path / 'ids.parquet')} (FIELD_IDS {{id: 1}})",
    )
    (path,) = (m["manifest_path"] for m in manifest_list(lake, T).rows if m["content"] == 1)
    manifest = read_avro(lake, path)
    schema = manifest.schema
    ids = fields_by_id(schema)[135]["type"][1]
    assert ids["items"] == "int"
    ids["items"] = "long"
    manifest.rows[0]["data_file"] |= {
        "content": 2,
        "equality_ids": [1],
        "file_path": str(tmp_path / "ids.parquet"),
        "file_size_in_bytes": (tmp_path / "ids.parquet").stat().st_size,
        "referenced_data_file": None,
    }
    with open(local_path(path), "wb") as file:
        fastavro.writer(file, schema, manifest.rows)
    assert run("FROM t") == [{"id": 1}, {"id": 3}]


def test_w6_unset_lists_and_maps_are_null(run, lake):
    run("CREATE TABLE t AS SELECT NULL::INT AS id")
    (file,) = live_files(lake, T)
    assert [file[key] for key in ("equality_ids", "nan_value_counts", "lower_bounds")] == [None] * 3
    assert [] not in file.values()


@pytest.mark.parametrize("last", ["z", "a_x2Eb"])
def test_w7_partition_names_that_avro_forbids(run, judge, lake, last):
    names = f"`1st`, `a.b`, `é x`, `😀`, {last}"
    run(
        f"CREATE TABLE t ({names.replace(',', ' INT,')} INT) PARTITIONED BY ({names})",
        "INSERT INTO t VALUES (1, 2, 3, 4, 5), (6, 7, 8, 9, 10)",
    )
    fields = fields_by_id(manifests(lake, T)[0].schema)[102]["type"]["fields"]
    assert all(field["name"].isascii() and field["name"].isidentifier() for field in fields)
    assert len({field["name"] for field in fields}) == 5
    assert fields[1]["iceberg-field-name"] == "a.b"
    query = f"SELECT {last} FROM {T} WHERE `1st` = 6 AND `a.b` = 7 AND `é x` = 8 AND `😀` = 9"
    assert run(query) == [{last: 10}]
    if last == "z":  # Java escapes `a.b` to the other name, and then cannot read any such table.
        assert judge(query) == [(10,)]


def test_w8_day_is_a_date_and_survives_sparks_compaction(run, judge, lake, agree):
    insert = "INSERT INTO t VALUES ({}, TIMESTAMP '2024-02-29 10:00:00')"
    run("CREATE TABLE t (id INT, ts TIMESTAMP) USING ICEBERG PARTITIONED BY (day(ts))")
    run(insert.format(1), insert.format(2))
    judge(f"CALL system.rewrite_data_files('{T}', options => map('rewrite-all', 'true'))")
    run(insert.format(3))
    assert [file["partition"] for file in live_files(lake, T)] == [
        {"ts_day": date(2024, 2, 29)}
    ] * 2
    assert judge(f"SELECT record_count, file_count FROM {T}.partitions") == [(3, 2)]
    agree("id", "ts >= '2024-02-29T00:00:00+00:00'", [1, 2, 3])


def test_w9_decimal_and_uuid_partitions_have_no_length_prefix(run, judge, lake, agree):
    key = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    run(
        "CREATE TABLE t (id INT, d DECIMAL(9, 2), u UUID) PARTITIONED BY (d, u)",
        f"INSERT INTO t VALUES (1, -12.34, '{key}')",
    )
    fields = fields_by_id(manifests(lake, T)[0].schema)[102]["type"]["fields"]
    assert [(f["type"][1]["type"], f["type"][1]["size"]) for f in fields] == [
        ("fixed", 4),
        ("fixed", 16),
    ]
    assert live_files(lake, T)[0]["partition"] == {"d": Decimal("-12.34"), "u": key.bytes}
    assert judge(f"SELECT id, d, u FROM {T}") == [(1, Decimal("-12.34"), str(key))]
    agree("id", "id = 1", [1])


def test_w10_totals_match_the_manifests_and_are_not_trusted(run, lake):
    run(f"CREATE TABLE t (id INT) {MERGE_ON_READ}")
    for statement in (
        "INSERT INTO t VALUES (1), (2), (3)",
        "DELETE FROM t WHERE id = 2",
        "DELETE FROM t",
        "INSERT INTO t VALUES (4), (5)",
    ):
        run(statement)
        files, snapshot = live_files(lake, T), lake.snapshots(T)[-1]
        data, deletes = ([f["record_count"] for f in files if f["content"] == c] for c in (0, 1))
        assert snapshot["schema-id"] == 0
        assert {k: int(v) for k, v in snapshot["summary"].items() if k.startswith("total-")} == {
            "total-records": sum(data),
            "total-data-files": len(data),
            "total-delete-files": len(deletes),
            "total-position-deletes": sum(deletes),
            "total-equality-deletes": 0,
            "total-files-size": sum(file["file_size_in_bytes"] for file in files),
        }
    metadata = lake.metadata(T)
    metadata["snapshots"][-1]["summary"]["total-records"] = "99"
    lake.replace_metadata(T, metadata)
    assert run("SELECT count(*) AS n FROM t") == [{"n": 2}]


def test_w11_times_are_milliseconds_and_never_go_back(run, lake):
    start = time.time() * 1000
    run("CREATE TABLE t AS SELECT 1 AS id")
    metadata = lake.metadata(T)
    assert start - 1 <= metadata["last-updated-ms"] <= time.time() * 1000
    ahead = metadata["last-updated-ms"] + 3_600_000  # As from a writer whose clock is fast.
    metadata["last-updated-ms"] = ahead
    metadata["snapshots"][0]["timestamp-ms"] = metadata["snapshot-log"][0]["timestamp-ms"] = ahead
    lake.replace_metadata(T, metadata)
    run(
        "INSERT INTO t VALUES (2)",
        "ALTER TABLE t ADD COLUMN s STRING",
        "INSERT INTO t(id) SELECT 3",
    )
    metadata = lake.metadata(T)
    for log in ("snapshots", "snapshot-log", "metadata-log"):
        times = [entry["timestamp-ms"] for entry in metadata[log]] + [metadata["last-updated-ms"]]
        assert times == sorted(times), log


def test_w12_added_entries_inherit_sequence_numbers_and_others_keep_theirs(run, lake):
    run(
        "CREATE TABLE t (p INT) PARTITIONED BY (p)",
        "INSERT INTO t VALUES (1), (2)",
        "INSERT INTO t VALUES (3)",
        "DELETE FROM t WHERE p = 1",
    )
    found = {
        entry["data_file"]["partition"]["p"]: (
            entry["status"],
            entry["sequence_number"],
            entry["file_sequence_number"],
        )
        for manifest in manifests(lake, T)
        for entry in manifest.rows
    }
    assert found == {1: (2, 1, 1), 2: (0, 1, 1), 3: (1, None, None)}
    listed = [(m["sequence_number"], m["min_sequence_number"]) for m in manifest_list(lake, T).rows]
    assert sorted(listed) == [(2, 2), (3, 1)]
    run("DELETE FROM t WHERE p = 3")
    emptied = [m for m in manifest_list(lake, T).rows if m["sequence_number"] == 4]
    assert [m["min_sequence_number"] for m in emptied] == [4]


def test_w13_string_bounds_are_cut_between_characters(run, judge, lake, agree):
    run("CREATE TABLE t AS SELECT 1 AS id, repeat('a', 15) || '€uro' AS s")
    (file,) = live_files(lake, T)
    assert bound(file, "lower", 2).decode() == "a" * 15 + "€"
    assert bound(file, "upper", 2).decode() == "a" * 15 + chr(ord("€") + 1)
    assert judge(f"SELECT readable_metrics.s.lower_bound FROM {T}.files") == [("a" * 15 + "€",)]
    agree("id", f"s = '{'a' * 15}€uro'", [1])


@pytest.mark.parametrize(
    ("value", "upper"),
    [
        ("\ud7ff" * 20, "\ud7ff" * 15 + "\ue000"),
        ("a" + "\U0010ffff" * 20, "b"),
        ("\U0010ffff" * 20, None),
    ],
    ids=["surrogates", "carry", "highest"],
)
def test_w14_an_upper_bound_is_raised_or_left_out(run, lake, agree, value, upper):
    run(f"CREATE TABLE t AS SELECT 1 AS id, '{value}' AS s")
    assert bound(live_files(lake, T)[0], "upper", 2) == (upper and upper.encode())
    agree("id", f"s = '{value}'", [1])


def test_w15_partition_summaries_are_never_cut(run, lake, agree):
    value = "customer-0000000000042"
    run("CREATE TABLE t (p STRING) PARTITIONED BY (p)", f"INSERT INTO t VALUES ('{value}')")
    (summary,) = manifest_list(lake, T).rows[0]["partitions"]
    assert summary["lower_bound"] == summary["upper_bound"] == value.encode()
    agree("p", f"p = '{value}'", [value])


def test_w16_bounds_have_their_width_and_outlive_promotion(run, lake, agree):
    run("CREATE TABLE t AS SELECT 7 AS n, DATE '2024-02-29' AS d, 1.5::FLOAT AS f")
    (file,) = live_files(lake, T)
    assert [bound(file, "upper", field_id) for field_id in (1, 2, 3)] == [
        struct.pack("<i", 7),
        struct.pack("<i", 19782),
        struct.pack("<f", 1.5),
    ]
    agree("n", "n = 7 AND d = '2024-02-29'", [7])
    run("ALTER TABLE t ALTER COLUMN n TYPE BIGINT", "ALTER TABLE t ALTER COLUMN f TYPE DOUBLE")
    agree("n", "n = 7 AND f > 1", [7], engines=["tarn", "spark"])


def test_w17_nan_is_counted_and_never_pruned_away(run, judge, lake):
    run(
        "CREATE TABLE t (x DOUBLE, p DOUBLE) PARTITIONED BY (p)",
        "INSERT INTO t VALUES ('0', 'NaN'), ('-0.0', 'NaN'), ('NaN', 'NaN')",
    )
    (file,) = live_files(lake, T)
    assert {"key": 1, "value": 1} in file["nan_value_counts"]
    assert bound(file, "lower", 1) == struct.pack("<d", -0.0)
    assert bound(file, "upper", 1) == struct.pack("<d", 0.0)
    assert manifest_list(lake, T).rows[0]["partitions"][0]["contains_nan"]
    assert judge(f"SELECT count(*) FROM {T} WHERE x = double('NaN') AND isnan(p)") == [(1,)]
    with pyiceberg_catalog(lake) as catalog:
        rows = pa.table({"x": [2.0, float("nan")]})
        catalog.create_table("default.theirs", rows.schema).append(rows)
    for table, where in (("t", "x > 9"), ("theirs", "x <> 2"), ("theirs", "x > 9")):
        assert run(f"SELECT x FROM {table} WHERE {where}") == [{"x": "NaN"}]


def test_w18_absent_statistics_prune_nothing(run, lake, agree):
    run(
        "CREATE TABLE t (n INT) TBLPROPERTIES ('write.metadata.metrics.default' = 'none')",
        "INSERT INTO t VALUES (1), (NULL)",
    )
    (file,) = live_files(lake, T)
    assert not any(file[key] for key in ("null_value_counts", "value_counts", "lower_bounds"))
    agree("n", "n IS NULL", [None])
    agree("n", "n IS NOT NULL", [1])
    run("DELETE FROM t WHERE n IS NOT NULL")
    agree("n", None, [None])


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/Los_Angeles"])
def test_w19_times_before_1970_round_down_in_any_zone(run, lake, agree, zone):
    instant = "1969-12-31 23:59:59.999999"
    run(
        f"SET TimeZone = '{zone}'",
        """CREATE TABLE t (y TIMESTAMPTZ, m TIMESTAMP, d TIMESTAMPTZ, h TIMESTAMP, n INT)
           PARTITIONED BY (year(y), month(m), day(d), hour(h), truncate(10, n))""",
        f"INSERT INTO t VALUES ('{instant}+00', '{instant}', '{instant}+00', '{instant}', -1)",
    )
    partition = live_files(lake, T)[0]["partition"]
    assert list(partition.values()) == [-1, -1, date(1969, 12, 31), -1, -10]
    agree("n", "d < '1970-01-01T00:00:00+00:00' AND h > '1969-12-31T23:00:00' AND n < 0", [-1])


def test_w20_decimals_fall_in_javas_buckets(run, judge):
    buckets = {"0.00": 7, "-0.01": 13, "1.28": 5, "-1.28": 13, "-327.68": 3}
    run(
        "CREATE TABLE t (d DECIMAL(5, 2)) PARTITIONED BY (bucket(16, d))",
        f"INSERT INTO t VALUES ({'), ('.join(buckets)})",
    )
    found = judge(f"SELECT d, _partition.d_bucket, tarn.system.bucket(16, d) FROM {T}")
    assert found == sorted_rows((Decimal(d), n, n) for d, n in buckets.items())


def test_w21_comparisons_pass_through_month(run):
    days = ["2024-01-31", "2024-02-01", "2024-02-02"]
    run(
        "CREATE TABLE t (d DATE, ts TIMESTAMP) PARTITIONED BY (month(d), month(ts))",
        *(f"INSERT INTO t VALUES ('{day}', '{day}')" for day in days),
    )
    tests = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
    cases = [(c, sign, day) for c in ("d", "ts") for sign in tests for day in days[1:]]
    found = run(
        *(f"SELECT list(d ORDER BY d) l FROM t WHERE {c} {sign} '{day}'" for c, sign, day in cases)
    )
    for (_, sign, day), row in zip(cases, found, strict=True):
        assert (row["l"] or []) == [d for d in days if getattr(d, f"__{tests[sign]}__")(day)]


def test_w22_every_stored_field_has_its_id(run, judge, lake):
    run(
        "CREATE TABLE t (a INT, b INT, l ARRAY<STRUCT<x: INT>>, m MAP<STRING, ARRAY<INT>>)",
        "INSERT INTO t VALUES (1, 2, [{'x': 3}], MAP {'k': [4]})",
        "ALTER TABLE t RENAME COLUMN a TO z",
        "ALTER TABLE t RENAME COLUMN l.element.x TO y",
        "ALTER TABLE t DROP COLUMN b",
        "ALTER TABLE t ADD COLUMN b INT",
    )
    stored = str(pq.ParquetFile(local_path(live_files(lake, T)[0]["file_path"])).schema)
    unnumbered = [line.split()[-2] for line in stored.split("\n") if "field_id=-1" in line]
    assert unnumbered[1:] == ["list", "key_value", "list"]  # Wrappers, after the root.
    assert judge(f"SELECT z, b, l[0].y, m['k'][0] FROM {T}") == [(1, None, 3, 4)]


def test_w23_position_deletes_have_their_ids_order_and_paths(run, lake, agree):
    run(
        f"CREATE TABLE t (id INT) {MERGE_ON_READ}",
        "ALTER TABLE t SET TBLPROPERTIES ('write.delete.granularity' = 'partition')",
        *(f"INSERT INTO t FROM range({i * 4}, {i * 4 + 4})" for i in range(4)),
        "DELETE FROM t WHERE id % 2 = 0",
    )
    files = live_files(lake, T)
    (deletes,) = (pq.read_table(local_path(f["file_path"])) for f in files if f["content"] == 1)
    ids = {field.name: field.metadata[b"PARQUET:field_id"] for field in deletes.schema}
    assert ids == {"file_path": b"2147483546", "pos": b"2147483545"}
    paths = sorted(file["file_path"] for file in files if file["content"] == 0)
    assert [tuple(row.values()) for row in deletes.to_pylist()] == [
        (path, position) for path in paths for position in (0, 2)
    ]
    agree("id", None, range(1, 16, 2))


@pytest.mark.parametrize("version", [2, 3])
def test_w24_deletes_keep_their_data_files_spec(run, lake, agree, version):
    run(
        f"CREATE TABLE t (id INT, k STRING) PARTITIONED BY (k) {MERGE_ON_READ}",
        f"ALTER TABLE t SET TBLPROPERTIES ('format-version' = '{version}')",
        "INSERT INTO t VALUES (1, 'a'), (2, 'a')",
        "ALTER TABLE t REPLACE PARTITION FIELD k WITH bucket(4, id)",
        "UPDATE t SET id = 3 WHERE id = 1",
    )
    (deletes,) = (file for file in manifests(lake, T) if file.header["content"] == "deletes")
    assert deletes.header["partition-spec-id"] == "0"
    assert deletes.rows[0]["data_file"]["partition"] == {"k": "a"}
    agree("id", None, [2, 3])


@pytest.mark.parametrize(
    "overwrite",
    [
        "INSERT OVERWRITE t PARTITION (k = 'a') VALUES (9)",
        """SET spark.sql.sources.partitionOverwriteMode = dynamic;
           INSERT OVERWRITE t VALUES (9, 'a')""",
    ],
    ids=["static", "dynamic"],
)
def test_w25_an_overwrite_reaches_files_of_older_specs(run, agree, overwrite):
    run(
        "CREATE TABLE t (id INT, k STRING)",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
        "ALTER TABLE t ADD PARTITION FIELD k",
        "INSERT INTO t VALUES (3, 'a'), (4, 'c')",
        overwrite,
    )
    agree("id", None, [2, 4, 9])


def test_w26_partition_values_stay_out_of_paths(run, lake, tmp_path, agree):
    values = ["a/b", "50%", "x y+z", "..", "", "null"]
    folder = tmp_path / "50%25 a+b"
    run(
        f"CREATE TABLE t (p STRING) PARTITIONED BY (p) LOCATION {quote_text(folder)}",
        f"INSERT INTO t VALUES (NULL), ({'), ('.join(map(quote_text, values))})",
    )
    paths = [local_path(file["file_path"]) for file in live_files(lake, T)]
    assert sorted(paths) == sorted(map(str, (folder / "data").iterdir()))
    assert len(paths) == 7
    engines = ["tarn", "spark"]
    for value in values:
        agree("p", f"p = '{value}'", [value], engines)
    agree("p", "p IS NULL", [None], engines)


def test_w27_only_plain_and_dictionary_encodings_are_written(run, judge, lake):
    run(
        f"""CREATE TABLE t {MERGE_ON_READ} AS
            SELECT i, i % 3 AS few, i / 7 AS x, i % 2 = 0 AS even, 'text ' || i AS s,
                   to_timestamp(i) AS ts, i::DECIMAL(30, 2) AS d, [i] AS l
            FROM range(50000) r(i)""",
        "DELETE FROM t WHERE even",
    )
    used = set()
    for file in live_files(lake, T):
        group = pq.read_metadata(local_path(file["file_path"])).row_group(0)
        used.update(*(group.column(i).encodings for i in range(group.num_columns)))
    assert used <= {"PLAIN", "RLE", "RLE_DICTIONARY", "PLAIN_DICTIONARY"}  # RLE is for levels.
    query = f"SELECT count(*), max(s), max(d), bool_or(even), max(x) > 0 FROM {T}"
    assert judge(query) == [(25000, "text 9999", 49999, False, True)]
