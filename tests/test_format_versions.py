"""A table that goes from format v1 to v3 keeps manifests of each version."""

ROWS = [(1, "a", 0), (2, "a", 0), (3, "a", 0), (4, "b", 0), (5, "b", 0)]


def test_other_engines_read_each_version_of_an_upgraded_table(tarn, lake, spark, readers):
    def check(expected, *engines):
        for engine in ("tarn", "spark", *engines):
            assert readers[engine].rows(lake, "default.t") == expected, engine

    tarn.sql(f"""CREATE TABLE t (id INT, p STRING, v INT) USING ICEBERG PARTITIONED BY (p)
                   TBLPROPERTIES ('format-version'='1');
                 INSERT INTO t VALUES {", ".join(map(str, ROWS))}""")
    tarn.sql("UPDATE t SET v = 1 WHERE id = 1")
    check([(1, "a", 1), *ROWS[1:]], "pyiceberg", "duckdb", "clickhouse")
    tarn.sql("""ALTER TABLE t SET TBLPROPERTIES
                  ('format-version'='2', 'write.delete.mode'='merge-on-read');
                DELETE FROM t WHERE id = 1""")
    # DuckDB refuses the existing entries of a v1 manifest in a later table, Spark's too.
    check(ROWS[1:], "pyiceberg", "clickhouse")
    tarn.sql("""ALTER TABLE t SET TBLPROPERTIES ('format-version'='3');
                DELETE FROM t WHERE id = 2; UPDATE t SET v = 1 WHERE id = 4""")
    check([ROWS[2], (4, "b", 1), ROWS[4]], "duckdb")
    lineage = "SELECT id, _row_id, _last_updated_sequence_number FROM default.t ORDER BY id"
    ours = [tuple(row.values()) for row in tarn.sql(lineage)]
    assert ours == [tuple(row) for row in spark.sql(lake, lineage)]
    assert len({row_id for _, row_id, _ in ours} - {None}) == 3
