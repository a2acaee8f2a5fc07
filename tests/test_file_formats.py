"""Tarn reads the ORC and Avro files, and the deletion vectors, that Spark writes."""

from pathlib import Path

import pytest

from harness.lake import local_path

TABLE = "db.t"

# Each column's type in Spark, and three values.
COLUMNS = {
    "flag": ("boolean", "true", "false", "true"),
    "i": ("int", "-2147483648", "0", "2147483647"),
    "l": ("bigint", "-9223372036854775807", "0", "9223372036854775807"),
    "f": ("float", "1.5", "'NaN'", "'-Infinity'"),
    "d": ("double", "-1e308", "'NaN'", "5e-324"),
    "narrow": ("decimal(9, 2)", "-1.28", "0", "9999999.99"),
    "wide": ("decimal(38, 10)", "-1234567890123456789012345678.0123456789", "0", "1.5"),
    "day": ("date", "'0001-01-01'", "'1582-10-10'", "'9999-12-31'"),
    "local": (
        "timestamp_ntz",
        "'0001-01-01 00:00:00.000001'",
        "'1969-12-31 23:59:58.999999'",
        "'9999-12-31 23:59:59.999999'",
    ),
    "zoned": (
        "timestamp",
        "'1500-06-01 12:00:00.5'",
        "'1969-12-31 23:59:59.000001'",
        "'2024-03-10 02:30:00.123456'",
    ),
    "text": ("string", "''", "'é€😀'", "repeat('x', 70000)"),
    "bytes": ("binary", "X''", "X'00FF'", "X'80'"),
    "point": ("struct<x: int, y: string>", "struct(1, 'a')", "struct(NULL, NULL)", "struct(3, '')"),
    "list": ("array<bigint>", "array()", "array(NULL, 1)", "array(2, 3, 4)"),
    "names": ("map<string, int>", "map()", "map('a', NULL)", "map('b', 1, 'c', 2)"),
    "deep": (
        "map<int, array<struct<a: int, b: date>>>",
        "map(1, NULL)",
        "map(2, array(NULL, struct(1, DATE '1969-12-31')))",
        "map(3, array(), 4, array(struct(NULL, NULL)))",
    ),
}


def create(spark, lake, columns, form, version=2, properties=""):
    spark.sql(
        lake,
        f"""CREATE TABLE {TABLE} ({columns}) USING iceberg TBLPROPERTIES (
            'format-version' = '{version}', 'write.format.default' = '{form}',
            'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'
            {properties})""",
    )


def files(spark, lake):
    return spark.sql(lake, f"SELECT content, file_format, file_path FROM {TABLE}.files")


def same_rows(lake, readers, where=None):
    rows = readers["tarn"].rows(lake, TABLE, where=where)
    assert rows == readers["spark"].rows(lake, TABLE, where=where)
    return rows


@pytest.mark.parametrize("form", ["orc", "avro"])
def test_every_type_with_deletes_and_schema_evolution(form, lake, tarn, spark, readers):
    create(spark, lake, "id int, " + ", ".join(f"{c} {v[0]}" for c, v in COLUMNS.items()), form)
    rows = [[f"CAST({v[n]} AS {v[0]})" for v in COLUMNS.values()] for n in (1, 2, 3, 1)]
    rows.append(["NULL"] * len(COLUMNS))
    values = ", ".join(f"({i}, {', '.join(row)})" for i, row in enumerate(rows))
    spark.sql(lake, f"INSERT INTO {TABLE} SELECT /*+ COALESCE(1) */ * FROM VALUES {values}")
    spark.sql(lake, f"DELETE FROM {TABLE} WHERE id = 3")
    assert {(f.content, f.file_format) for f in files(spark, lake)} == {
        (0, form.upper()),
        (1, form.upper()),
    }
    assert len(same_rows(lake, readers)) == 4

    for change in (
        "ALTER COLUMN i TYPE bigint",
        "ALTER COLUMN f TYPE double",
        "ALTER COLUMN narrow TYPE decimal(20, 2)",
        "ALTER COLUMN deep.value.element.a TYPE bigint",
        "RENAME COLUMN text TO words",
        "DROP COLUMN l",
        "DROP COLUMN point.x",
        "ADD COLUMNS (l string, point.x date, deep.value.element.c int)",
        "ALTER COLUMN zoned FIRST",
    ):
        spark.sql(lake, f"ALTER TABLE {TABLE} {change}")
    spark.sql(lake, f"UPDATE {TABLE} SET l = 'new', i = 5000000000 WHERE id = 0")
    assert len(same_rows(lake, readers)) == 4
    assert len(same_rows(lake, readers, where="i > 0 AND flag")) == 2
    assert tarn.value(f"SELECT count(*) FROM {TABLE}") == 4


@pytest.mark.parametrize(
    ("form", "version", "codec"),
    [("orc", 3, "zstd"), ("orc", 2, "snappy"), ("avro", 3, "zstd"), ("parquet", 3, "zstd")],
)
def test_a_large_file_keeps_its_positions_and_damage_names_it(
    form, version, codec, lake, tarn, spark
):
    small_parts = f""", 'write.{form}.compression-codec' = '{codec}',
        'write.orc.stripe-size-bytes' = '200000'"""
    create(spark, lake, "id bigint, pad string, l array<bigint>", form, version, small_parts)
    spark.sql(
        lake,
        f"""INSERT INTO {TABLE} SELECT id, md5(string(id)), sequence(1, id % 3 + 1)
            FROM range(0, 60000, 1, 1)""",
    )
    spark.sql(lake, f"DELETE FROM {TABLE} WHERE id % 7 = 0 OR id BETWEEN 9000 AND 31000")
    spark.sql(lake, f"UPDATE {TABLE} SET pad = 'changed' WHERE id % 1000 = 1")
    query = "SELECT count(*) AS a, sum(id) AS b, min(pad) AS c, count(DISTINCT l) AS d"
    if version == 3:
        query += ", sum(_row_id * id) AS e, sum(_last_updated_sequence_number) AS f"
    query += f" FROM {TABLE}"
    assert tarn.sql(query) == [row.asDict() for row in spark.sql(lake, query)]

    for file in files(spark, lake):
        path = Path(local_path(file.file_path))
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert path.name in tarn.run("sql", "-c", query, status=1).stderr
        path.write_bytes(whole)


@pytest.mark.parametrize("form", ["orc", "avro"])
def test_uuid_fixed_and_time_as_iceberg_java_writes_them(form, lake, tarn, spark):
    """Spark's SQL cannot make these types, so its JVM writes them through Iceberg's own API."""
    create(spark, lake, "id int", form)
    session = spark.session(lake)
    java = session._jvm
    iceberg = java.org.apache.iceberg
    in_java = session._jsparkSession
    table = iceberg.spark.Spark3Util.loadIcebergTable(in_java, f"tarn.{TABLE}")
    uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    cells = {
        "u": ("uuid", java.java.util.UUID.fromString(uuid)),
        "f": ("fixed[3]", bytearray(b"abc")),
        "t": ("time", java.java.time.LocalTime.parse("23:59:58.000001")),
    }
    update = table.updateSchema()
    for name, (kind, _) in cells.items():
        update.addColumn(name, iceberg.types.Types.fromPrimitiveString(kind))
    update.commit()

    file_format = iceberg.FileFormat.fromString(form)
    output = iceberg.io.OutputFileFactory.builderFor(table, 1, 1).format(file_format).build()
    factory = iceberg.data.GenericAppenderFactory(table.schema(), table.spec())
    writer = factory.newDataWriter(output.newOutputFile(), file_format, None)
    record = iceberg.data.GenericRecord.create(table.schema())
    writer.write(record)
    for name, (_, value) in cells.items():
        record.setField(name, value)
    writer.write(record)
    writer.close()
    table.newAppend().appendFile(writer.toDataFile()).commit()

    assert tarn.sql(f"SELECT u, decode(f) AS f, t FROM {TABLE} ORDER BY u") == [
        {"u": uuid, "f": "abc", "t": "23:59:58.000001"},
        {"u": None, "f": None, "t": None},
    ]


def test_imported_orc_files_are_read_by_the_name_mapping(lake, tmp_path, spark, readers):
    create(spark, lake, "id bigint, small int, s struct<a: array<string>>", "orc")
    rows = "SELECT id, tinyint(id) AS small, struct(array(string(id)) AS a) AS s FROM range(5)"
    spark.session(lake).sql(rows).write.orc(str(tmp_path / "plain"))
    spark.sql(lake, f"CALL system.add_files('{TABLE}', '`orc`.`{tmp_path}/plain`')")
    spark.sql(lake, f"ALTER TABLE {TABLE} RENAME COLUMN s.a TO b")
    assert readers["tarn"].rows(lake, TABLE) == [(n, n, ((str(n),),)) for n in range(5)]
