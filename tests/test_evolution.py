"""The same DDL gives the same table in Tarn as in Spark, and each goes on with the other's."""

import json
import shutil
from pathlib import Path

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from harness.lake import local_path

NAME_MAPPING = "schema.name-mapping.default"
DEFINITION = [
    "format-version",
    "schemas",
    "current-schema-id",
    "last-column-id",
    "partition-specs",
    "default-spec-id",
    "last-partition-id",
    "sort-orders",
    "default-sort-order-id",
    "next-row-id",
]


def unordered(mapping):
    return [(f["field-id"], set(f["names"]), unordered(f.get("fields", []))) for f in mapping]


def shape(metadata):
    """All that DDL decides, with each snapshot's id replaced by its place."""
    place = {s["snapshot-id"]: i for i, s in enumerate(metadata["snapshots"])}
    properties = {k: v for k, v in metadata["properties"].items() if k != "owner"}
    if NAME_MAPPING in properties:
        properties[NAME_MAPPING] = unordered(json.loads(properties[NAME_MAPPING]))
    return {key: metadata.get(key) for key in DEFINITION} | {
        "properties": properties,
        "refs": {
            n: r | {"snapshot-id": place[r["snapshot-id"]]} for n, r in metadata["refs"].items()
        },
        "log": [place[entry["snapshot-id"]] for entry in metadata["snapshot-log"]],
    }


class Twins:
    """A table that Spark changes, and one that Tarn changes. `@` in a statement stands for it."""

    def __init__(self, spark, tarn):
        self.spark, self.tarn, self.lake = spark, tarn, tarn.lake
        tarn.sql("CREATE NAMESPACE ours; CREATE NAMESPACE theirs")

    def _text(self, statement, table):
        if "$" in statement:  # `$0` is the id of the table's first snapshot.
            for i, snapshot in enumerate(self.lake.metadata(table)["snapshots"]):
                statement = statement.replace(f"${i}", str(snapshot["snapshot-id"]))
        return statement.replace("@", table)

    def run(self, *statements):
        for statement in statements:
            self.spark.sql(self.lake, self._text(statement, "theirs.t"))
            self.tarn.sql(self._text(statement, "ours.t"))
            ours, theirs = (shape(self.lake.metadata(t)) for t in ("ours.t", "theirs.t"))
            assert ours == theirs, statement

    def alter(self, *clauses):
        self.run(*(f"ALTER TABLE @ {clause}" for clause in clauses))

    def refuse(self, *clauses):
        before = self.lake.metadata_locations()
        for clause in clauses:
            statement = f"ALTER TABLE @ {clause}"
            with pytest.raises((PySparkException, Py4JJavaError)):
                self.spark.sql(self.lake, self._text(statement, "theirs.t"))
            refusal = self.tarn.run("sql", "-c", self._text(statement, "ours.t"), status=1)
            assert "ours.t" in refusal.stderr, clause
        assert self.lake.metadata_locations() == before

    def swap_and_expect(self, write, query, rows):
        """Each engine writes to the other's table, and both read both."""
        self.spark.sql(self.lake, self._text(write, "ours.t"))
        self.tarn.sql(self._text(write, "theirs.t"))
        for table in ("ours.t", "theirs.t"):
            text = self._text(query, table)
            assert [tuple(row) for row in self.spark.sql(self.lake, text)] == rows, table
            assert [tuple(row.values()) for row in self.tarn.sql(text)] == rows, table


@pytest.fixture
def twins(spark, tarn):
    return Twins(spark, tarn)


def test_columns_evolve_as_in_spark(twins):
    mapping = [{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["n"]}]
    twins.run(
        f"""CREATE TABLE @ (id BIGINT NOT NULL, n INT COMMENT 'it is', f FLOAT, d DECIMAL(9,2),
            s STRUCT<a: INT, b: STRUCT<c: STRING>>, l ARRAY<STRUCT<x: INT, y: INT>>,
            m MAP<STRING, STRUCT<v: INT, w: INT>>, k INT NOT NULL) USING ICEBERG
            TBLPROPERTIES ('{NAME_MAPPING}'='{json.dumps(mapping)}',
                           'write.metadata.metrics.column.n'='full',
                           'write.metadata.metrics.column.f'='none')""",
        "INSERT INTO @ VALUES (1, 10, 0.5, 1.25, NULL, NULL, NULL, 7)",
    )
    twins.alter(
        "ADD COLUMNS (p STRUCT<q: ARRAY<INT>, r: MAP<INT, INT>>, z STRING COMMENT 'z' FIRST)",
        "ADD COLUMN s.b.e DATE FIRST",
        "ADD COLUMN l.element.u INT AFTER x",
        "ADD COLUMN m.value.u BINARY",
        "RENAME COLUMN n TO count",
        "RENAME COLUMN l.element.x TO xx",
        "ALTER COLUMN count TYPE BIGINT",
        "ALTER COLUMN f TYPE DOUBLE",
        "ALTER COLUMN d TYPE DECIMAL(20,2)",
        "ALTER COLUMN p.q.element TYPE BIGINT",
        "ALTER COLUMN m.value.v TYPE BIGINT",
        "ALTER COLUMN s.a COMMENT 'a'",
        "ALTER COLUMN s.a AFTER b",
        "ALTER COLUMN s.a FIRST",
        "SET IDENTIFIER FIELDS id, k",
        "DROP IDENTIFIER FIELDS k",
        "ALTER COLUMN k DROP NOT NULL",
        "DROP COLUMNS (f, m.value.w, z)",
        "ADD COLUMN f INT",
        "ADD COLUMN n INT",
    )
    twins.refuse(
        "ADD COLUMN ID INT",
        "ADD COLUMN must INT NOT NULL",
        "ADD COLUMN k.x INT",
        "RENAME COLUMN k TO Id",
        "ALTER COLUMN k SET NOT NULL",
        "ALTER COLUMN id DROP NOT NULL",
        "ALTER COLUMN count TYPE INT",
        "ALTER COLUMN d TYPE DECIMAL(20,3)",
        "ALTER COLUMN p.r.key TYPE BIGINT",
        "DROP COLUMN id",
        "DROP COLUMN l.element",
        "SET IDENTIFIER FIELDS k",
        "SET TBLPROPERTIES ('write.metadata.metrics.column.absent'='full')",
    )
    twins.swap_and_expect(
        "INSERT INTO @ (id, count, f, n) VALUES (2, 5000000000, 3, 4)",
        "SELECT id, count, f, n, k FROM @ ORDER BY id",
        [(1, 10, None, None, 7), (2, 5000000000, 3, 4, None)],
    )


@pytest.mark.parametrize("version", [1, 2])
def test_partitioning_and_order_evolve_as_in_spark(twins, version):
    twins.run(
        f"""CREATE TABLE @ (id INT, k STRING, ts TIMESTAMP, s STRUCT<a: INT>) USING ICEBERG
            PARTITIONED BY (days(ts), bucket(8, id), truncate(2, k))
            TBLPROPERTIES ('format-version'='{version}')""",
        "INSERT INTO @ VALUES (1, 'abc', TIMESTAMP '2024-02-29 10:00:00', NULL)",
    )
    twins.alter(
        "REPLACE PARTITION FIELD day(ts) WITH month(ts)",
        "DROP PARTITION FIELD id_bucket",
        "ADD PARTITION FIELD bucket(4, id)",
        "ADD PARTITION FIELD bucket(8, id)",
        "ADD PARTITION FIELD day(ts)",
        "REPLACE PARTITION FIELD truncate(2, k) WITH truncate(2, k) AS prefix",
        "REPLACE PARTITION FIELD prefix WITH truncate(3, k) AS prefix",
        "ADD PARTITION FIELD s.a",
        "DROP PARTITION FIELD s.a",
        "ALTER COLUMN id TYPE BIGINT",
        "WRITE ORDERED BY k DESC, bucket(4, id) ASC NULLS LAST",
        "WRITE UNORDERED",
        "WRITE LOCALLY ORDERED BY ts",
        "WRITE ORDERED BY k DESC, bucket(4, id) ASC NULLS LAST",
    )
    twins.refuse(
        "ADD PARTITION FIELD month(ts)",
        "ADD PARTITION FIELD hour(id)",
        "ADD PARTITION FIELD year(ts) AS prefix",
        "ADD PARTITION FIELD year(ts) AS k",
        "DROP PARTITION FIELD year(ts)",
        "ADD COLUMN ts_month INT",
        "DROP COLUMN ts",
        "WRITE ORDERED BY absent",
    )
    twins.run("INSERT INTO @ VALUES (2, 'abd', TIMESTAMP '2024-03-01 00:00:00', NULL)")
    if version > 1:  # Spark cannot write beside a void field whose column is gone.
        twins.alter("DROP COLUMN s")
    for later in range(version + 1, 4):
        twins.alter(f"SET TBLPROPERTIES ('format-version'='{later}')")
        twins.run(f"INSERT INTO @ (id, ts) VALUES ({later}0, TIMESTAMP '2020-01-01 00:00:00')")
    twins.refuse("SET TBLPROPERTIES ('format-version'='2')")
    twins.swap_and_expect(
        "UPDATE @ SET k = 'new' WHERE id = 1",
        "SELECT id, k FROM @ WHERE ts > TIMESTAMP '2024-01-01 00:00:00' ORDER BY id",
        [(1, "new"), (2, "abd")],
    )


@pytest.mark.parametrize("version", [1, 3])
def test_refs_and_replacement_are_as_in_spark(twins, version):
    twins.run(
        f"""CREATE TABLE @ (id INT, k STRING, s STRUCT<a: INT>) USING ICEBERG
            PARTITIONED BY (k, bucket(2, id))
            TBLPROPERTIES ('format-version'='{version}', 'a'='b')"""
    )
    twins.refuse("CREATE TAG early")
    twins.alter("CREATE BRANCH blank")
    twins.run("INSERT INTO @ VALUES (1, 'a', NULL)", "INSERT INTO @ VALUES (2, 'b', NULL)")
    twins.alter(
        "CREATE TAG audit AS OF VERSION $1 RETAIN 7 DAYS",
        "CREATE TAG IF NOT EXISTS audit",
        "CREATE BRANCH work RETAIN 2 HOURS WITH SNAPSHOT RETENTION 3 SNAPSHOTS 30 MINUTES",
        "REPLACE BRANCH work AS OF VERSION $1",
        "CREATE OR REPLACE TAG passing",
        "DROP TAG passing",
        "DROP BRANCH IF EXISTS absent",
    )
    twins.refuse(
        "CREATE TAG work",
        "REPLACE TAG work",
        "REPLACE BRANCH absent",
        "DROP TAG work",
        "DROP BRANCH main",
        "CREATE TAG lost AS OF VERSION 5",
    )
    twins.run(
        "CALL system.rollback_to_snapshot('@', $1)",
        "CALL system.set_current_snapshot('@', $2)",
        """REPLACE TABLE @ (n INT, s STRUCT<b: INT, a: INT>, id BIGINT, k STRING) USING ICEBERG
           PARTITIONED BY (n, bucket(2, id))""",
        "CREATE OR REPLACE TABLE @ USING ICEBERG AS SELECT CAST(3 AS BIGINT) AS id, 'c' AS k",
    )
    twins.swap_and_expect(
        "INSERT INTO @ VALUES (4, 'd')",
        """SELECT id FROM @ UNION ALL SELECT id FROM @ VERSION AS OF 'audit'
           UNION ALL SELECT id FROM @ VERSION AS OF 'blank' ORDER BY id""",
        [(1,), (3,), (4,)],
    )


def test_spark_reads_defaults(spark, tarn):
    defaults = {
        "BOOLEAN": "true",
        "BIGINT": "-5",
        "FLOAT": "2",
        "DOUBLE": "0.1",
        "DECIMAL(20,10)": "-0.0000000005",
        "DATE": "DATE '1969-12-31'",
        "TIMESTAMPTZ": "TIMESTAMP '1969-12-31 23:59:59.5'",
        "STRING": "'é\"'",
    }
    columns = ", ".join(f"c{i} {t} DEFAULT {v}" for i, (t, v) in enumerate(defaults.items()))
    tarn.sql(f"""CREATE NAMESPACE app;
        CREATE TABLE app.t (id INT) USING ICEBERG TBLPROPERTIES ('format-version'='3');
        INSERT INTO app.t VALUES (1);
        ALTER TABLE app.t ADD COLUMNS ({columns});
        INSERT INTO app.t (id) VALUES (2)""")
    same = " AND ".join(f"c{i} = CAST({v} AS {t})" for i, (t, v) in enumerate(defaults.items()))
    query = f"SELECT id FROM (SELECT * FROM app.t LIMIT 5) WHERE {same} ORDER BY id"
    assert tarn.sql(query) == [{"id": 1}, {"id": 2}]
    # The vectorised reader of Iceberg 1.11 fails on a decimal column that has a default.
    tarn.sql("ALTER TABLE app.t SET TBLPROPERTIES ('read.parquet.vectorization.enabled'='false')")
    in_spark = spark.sql(tarn.lake, query.replace("TIMESTAMPTZ", "TIMESTAMP"))
    assert [row.id for row in in_spark] == [1, 2]


def test_spark_takes_turns_on_a_table_with_no_catalog(spark, tarn, tmp_path):
    session = spark.session(tarn.lake)
    session.conf.set("spark.sql.catalog.folders", "org.apache.iceberg.spark.SparkCatalog")
    session.conf.set("spark.sql.catalog.folders.type", "hadoop")
    session.conf.set("spark.sql.catalog.folders.cache-enabled", "false")
    session.conf.set("spark.sql.catalog.folders.warehouse", str(tmp_path / "w"))
    folder = tmp_path / "w" / "db" / "t"
    session.sql("CREATE TABLE folders.db.t USING iceberg AS SELECT 1 AS id")
    tarn.sql(f"""CREATE TABLE t ENGINE = IcebergLocal('{folder}');
        ALTER TABLE t SET TBLPROPERTIES ('write.metadata.compression-codec'='gzip');
        INSERT INTO t VALUES (2)""")
    assert (folder / "metadata" / "version-hint.text").read_text() == "3"
    session.sql("INSERT INTO folders.db.t SELECT sum(id) FROM folders.db.t")
    assert tarn.value("SELECT list(id ORDER BY id) FROM t") == [1, 2, 3]

    # The same paths now hold another table.
    shutil.rmtree(folder)
    session.sql("CREATE TABLE folders.db.t USING iceberg AS SELECT 9 AS id")
    tarn.sql(f"CALL system.register_table('default.named', '{folder}/metadata/v1.metadata.json')")
    assert tarn.value("SELECT id FROM named") == 9
    tarn.sql("INSERT INTO named VALUES (10); DROP TABLE named PURGE")
    assert not folder.exists()


def test_purge_spares_the_table_that_took_its_name(tarn):
    tarn.sql("""CREATE TABLE a AS SELECT 1 AS id; INSERT INTO a VALUES (2);
        DELETE FROM a WHERE id = 1;
        ALTER TABLE a RENAME TO b; CREATE TABLE a AS SELECT 3 AS id;
        ALTER TABLE b SET TBLPROPERTIES ('gc.enabled'='false')""")
    folder = Path(local_path(tarn.lake.metadata("default.b")["location"]))
    assert "gc.enabled" in tarn.run("sql", "-c", "DROP TABLE b PURGE", status=1).stderr
    tarn.sql("ALTER TABLE b UNSET TBLPROPERTIES ('gc.enabled'); DROP TABLE b PURGE")
    assert not folder.exists()
    assert tarn.value("SELECT id FROM a") == 3
