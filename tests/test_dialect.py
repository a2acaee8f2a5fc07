"""The same text gives the same tables and values in Tarn as in Spark and in ClickHouse."""

import datetime as dt
import json

import pytest

from harness.readers import pyiceberg_catalog

ROWS = """
CREATE TABLE events (ts DateTime, n UInt64, x Float64, y Nullable(String), tags Array(Int32),
  price Decimal64(3)) ENGINE = {engine};
INSERT INTO events VALUES
  ('2024-02-29 13:47:59', 18446744073709551615, -1.9, 'a,é', [1, 2], 10.500),
  ('2023-01-01 00:00:00', 7, 2.0, NULL, [], 100), ('1999-12-27 23:05:01', 7, 2.5, '', [2], -0.75)
"""

CLICKHOUSE_SCALARS = """
toDate(ts); toDate('2024-03-01'); toDate(19000); toDate(1700000000); toDateTime(toDate(ts));
toDateTime(1700000000); toDateTime('2024-01-02 03:04:05'); toUnixTimestamp(ts); toUInt32(ts);
toDateTime64('2024-01-02 03:04:05.678901', 3); fromUnixTimestamp(86401); toYYYYMM(ts);
toYYYYMMDD(ts); toYear(ts); toQuarter(ts); toMonth(ts); toDayOfYear(ts); toDayOfMonth(ts);
toDayOfWeek(ts); toHour(ts); toMinute(ts); toSecond(ts); toStartOfMinute(ts);
toStartOfFiveMinutes(ts); toStartOfTenMinutes(ts); toStartOfFifteenMinutes(ts); toStartOfHour(ts);
toStartOfDay(ts); toStartOfWeek(ts); toMonday(ts); toStartOfMonth(ts); toStartOfQuarter(ts);
toStartOfYear(ts); today() - yesterday(); toString(x); toString(n); toString(price); toInt8(x);
toInt16(price); toInt32('-12'); toInt64(x > 0); toUInt8(2.5); toUInt16(3); toUInt64(n);
toInt32OrNull('1.5'); toInt64OrZero(y); toUInt8OrZero('7'); toFloat32(x); toFloat64(price);
toFloat64OrNull(y); toUUID('61f0c404-5cb3-11e7-907b-a6006ad3dba0'); has(tags, 2); indexOf(tags, 2);
empty(tags); empty(y); notEmpty(y); arrayStringConcat(splitByChar(',', 'a,b'), '-');
replaceAll(y, 'a', 'b'); lengthUTF8(y); startsWith(y, 'a'); endsWith(y, 'a'); isNull(y);
isNotNull(y); multiIf(x < 0, 'low', x < 2.2, 'middle', 'high'); CAST(x AS Nullable(Float32));
arrayJoin([5])
"""

CLICKHOUSE_AGGREGATES = """
count(); countIf(x > 0); sumIf(x, y IS NOT NULL AND x > 0); sumIf(n, x > 9); avgIf(x, n = 7);
minIf(ts, n = 7); maxIf(x, n > 7); uniq(n); uniqIf(n, x > 0); uniqExact(y); uniqExact(n, y);
uniqExactIf(y, x > 0); length(groupArray(y)); length(groupUniqArray(n)); toInt32(max(x))
"""

SPARK_EXPRESSIONS = """
nvl(NULL, 1); nvl2(1, 'a', 'b'); to_date('2024-02-29 10:00:00'); add_months(DATE '2024-01-31', 1);
unix_timestamp('2024-01-01 00:00:01'); unix_micros(TIMESTAMP '2024-01-01 00:00:01.5');
from_unixtime(86401); unix_micros(timestamp_seconds(5)); unix_micros(timestamp_millis(-5));
unix_micros(timestamp_micros(5)); size(array(1, NULL)); array_size(array());
array_join(sort_array(array('b', NULL, 'a')), '-'); map_from_arrays(array('a'), array(1))['a'];
map('a', 1, 'b', 2)['b']; named_struct('a', 1).a; struct(1 AS a, 2).col2; locate('b', 'abc');
pmod(-7, 3); pmod(7, -3); get_json_object('{"a": [1, "x"]}', '$.a[1]'); string(1); double(1.5);
isnull(NULL); 9223372036854775807L - 1Y; 1.5BD + 1; 2147483647BD + 1; 1.5e2BD;
1e-1D * 2; 1 <=> NULL;
TIMESTAMP_NTZ '2024-01-01 10:00:00'; size(CAST(array('1') AS ARRAY<INT>));
(SELECT size(collect_list(col1)) * 10 + size(collect_set(col1)) FROM VALUES (1), (1), (NULL))
"""

# The rows of "Where the dialects disagree" in docs/dialect.md: Tarn's value, and then Spark's.
DISAGREEMENTS = {
    "(SELECT col1 FROM VALUES (1), (NULL) ORDER BY col1 LIMIT 1)": ("1", None),
    r"'a_' LIKE 'a\_'": ("false", "true"),
    "2 ^ 3": ("8.0", "1"),
    "concat('a', NULL)": ("a", None),
    "regexp_replace('aa', 'a', 'b')": ("ba", "bb"),
    "regexp_replace('a', '(a)', '$1$1')": ("$1$1", "aa"),
    "regexp_extract('ab', 'a(b)')": ("ab", "b"),
    "regexp_extract_all('ab', 'a(b)')": ("[ab]", "[b]"),
    "dayofweek(DATE '2024-01-07')": ("0", "1"),
    "weekday(DATE '2024-01-07')": ("0", "6"),
    "log(100)": ("2.0", "4.605170185988092"),
    "split('a1b', '[0-9]')": ("[a1b]", "[a, b]"),
    "substring('abc', 0, 2)": ("a", "ab"),
    "ltrim('ab', 'a')": ("b", ""),
    "array_distinct(array(1, NULL))": ("[1]", "[1, null]"),
    "array_position(array(1), 2)": (None, "0"),
    "CAST(1.5 AS INT)": ("2", "1"),
    "unix_timestamp(CAST('1970-01-01 02:00:00+02:00' AS TIMESTAMP))": ("7200", "0"),
}

SPARK_TABLES = """
CREATE NAMESPACE IF NOT EXISTS {ns} COMMENT 'made by the test';
CREATE TABLE {ns}.a (id bigint NOT NULL COMMENT 'unique id', data string, ts timestamp,
  local timestamp_ntz, amount decimal, tiny tinyint, code varchar(5), raw binary,
  point struct<x: double NOT NULL, y: float COMMENT 'north'>, m map<string, array<int>>)
  USING iceberg COMMENT 'a table' PARTITIONED BY (bucket(16, id), days(ts), truncate(data, 4))
  TBLPROPERTIES ('k.a' = 'v', k.b = 1, 'k.c' true);
ALTER TABLE {ns}.a ADD COLUMNS (n int COMMENT 'new' AFTER id, point.z double FIRST);
ALTER TABLE {ns}.a ADD COLUMN points array<struct<x: int>>;
ALTER TABLE {ns}.a ADD COLUMN points.element.y int;
ALTER TABLE {ns}.a RENAME COLUMN point.y TO lat;
ALTER TABLE {ns}.a ALTER COLUMN n TYPE bigint;
ALTER TABLE {ns}.a ALTER COLUMN point.x DROP NOT NULL;
ALTER TABLE {ns}.a ALTER COLUMN raw FIRST;
ALTER TABLE {ns}.a DROP COLUMNS (tiny, point.z);
ALTER TABLE {ns}.a ADD PARTITION FIELD bucket(4, n) AS shard;
ALTER TABLE {ns}.a ADD PARTITION FIELD truncate(2, code);
ALTER TABLE {ns}.a REPLACE PARTITION FIELD ts_day WITH date_hour(ts);
ALTER TABLE {ns}.a DROP PARTITION FIELD bucket(16, id);
ALTER TABLE {ns}.a WRITE ORDERED BY data DESC, bucket(2, id) NULLS LAST;
ALTER TABLE {ns}.a SET IDENTIFIER FIELDS id;
ALTER TABLE {ns}.a UNSET TBLPROPERTIES ('k.a');
CREATE TABLE {ns}.b (id int, ts timestamp_ntz) USING iceberg PARTITIONED BY (level string);
ALTER TABLE {ns}.b WRITE DISTRIBUTED BY PARTITION LOCALLY ORDERED BY id;
INSERT INTO TABLE {ns}.b PARTITION (level = 'a') VALUES (1, NULL), (2, NULL);
INSERT INTO {ns}.b PARTITION (level) SELECT 3, TIMESTAMP_NTZ '2024-01-01 00:00:00', 'b';
INSERT OVERWRITE {ns}.b PARTITION (level = 'a') SELECT id + 10, ts FROM {ns}.b;
CREATE TABLE {ns}.c USING iceberg PARTITIONED BY (level)
  AS SELECT level, ts, CAST(ts AS timestamp) AS zoned, CAST(id AS decimal) AS d FROM {ns}.b
"""


def split(text):
    return [part.strip() for part in text.split(";")]


def as_texts(expressions, text_type):
    return ", ".join(f"CAST({e} AS {text_type}) AS c{i}" for i, e in enumerate(expressions))


def plain(text):
    """ClickHouse has numbers for truth values, and prints no idle zeros after a point."""
    text = {"true": "1", "false": "0"}.get(text, text)
    return text.removesuffix(".0") if text else text


def test_clickhouses_functions_give_its_results(tarn):
    import chdb.session  # noqa: PLC0415 (slow to import)

    tarn.sql(ROWS.format(engine="MergeTree ORDER BY ts"))
    with chdb.session.Session() as clickhouse:
        for statement in ["SET session_timezone = 'UTC'", *split(ROWS.format(engine="Memory"))]:
            clickhouse.query(statement)
        for listed, order in ((CLICKHOUSE_SCALARS, "ORDER BY ts"), (CLICKHOUSE_AGGREGATES, "")):
            expressions = split(listed)
            query = f"SELECT {as_texts(expressions, 'Nullable(String)')} FROM events {order}"
            lines = clickhouse.query(query, "JSONEachRow").bytes().splitlines()
            for ours, theirs in zip(tarn.sql(query), map(json.loads, lines), strict=True):
                assert dict(zip(expressions, map(plain, ours.values()), strict=True)) == dict(
                    zip(expressions, map(plain, theirs.values()), strict=True)
                )


def test_sparks_expressions_give_its_results(tarn, spark):
    expressions = split(SPARK_EXPRESSIONS)
    query = f"SELECT {as_texts(expressions, 'STRING')}"
    ours = dict(zip(expressions, tarn.sql(query)[0].values(), strict=True))
    assert ours == dict(zip(expressions, spark.sql(tarn.lake, query)[0], strict=True))


def test_the_documented_disagreements_with_spark_hold(tarn, spark):
    query = f"SELECT {as_texts(DISAGREEMENTS, 'STRING')}"
    pairs = zip(tarn.sql(query)[0].values(), spark.sql(tarn.lake, query)[0], strict=True)
    assert dict(zip(DISAGREEMENTS, pairs, strict=True)) == DISAGREEMENTS


def definition(table):
    kept = ("k.", "comment", "write.distribution-mode")
    return {
        "schema": table.schema().model_dump(exclude={"schema_id"}),
        "spec": table.spec().model_dump()["fields"],
        "order": table.sort_order().model_dump()["fields"],
        "properties": {k: v for k, v in table.properties.items() if k.startswith(kept)},
        "rows": sorted(map(str, table.scan().to_arrow().to_pylist())),
    }


def test_sparks_statements_make_the_same_tables(tarn, spark):
    tarn.sql(SPARK_TABLES.format(ns="ours"))
    for statement in split(SPARK_TABLES.format(ns="theirs")):
        spark.sql(tarn.lake, statement)
    catalog = pyiceberg_catalog(tarn.lake)
    for name in "abc":
        ours, theirs = (catalog.load_table((space, name)) for space in ("ours", "theirs"))
        assert definition(ours) == definition(theirs), name


def test_explain_changes_nothing(tarn):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a")
    before = tarn.lake.metadata_locations()
    for statement in ("INSERT OVERWRITE t SELECT 2", "CREATE TABLE u USING iceberg AS FROM t"):
        result = tarn.run("sql", "-c", f"EXPLAIN {statement}")
        assert "┌─" in result.stdout
        assert "this is the plan of the" in result.stderr
    assert tarn.lake.metadata_locations() == before


@pytest.mark.parametrize("start", ["CREATE TABLE u USING iceberg AS", "CREATE VIEW u AS", ""])
def test_an_error_points_into_the_users_own_text(tarn, start):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a")
    statement = f"{start} SELECT `name`, array(1L, nope) FROM t.refs"
    *_, line, mark = tarn.run("sql", "-c", statement, status=1).stderr.splitlines()
    assert line[mark.index("^") :] == "nope) FROM t.refs"


def test_a_time_with_an_offset_finds_its_snapshot(tarn, lake):
    tarn.sql("CREATE TABLE t AS SELECT 1 AS a")
    tarn.sql("INSERT INTO t VALUES (2)")
    zone = dt.timezone(dt.timedelta(hours=5))
    time = dt.datetime.fromtimestamp(0, zone)
    time += dt.timedelta(milliseconds=lake.snapshots("default.t")[1]["timestamp-ms"] - 1)
    literal = f"TIMESTAMP '{time}'"
    assert tarn.sql(f"FROM t TIMESTAMP AS OF {literal}") == [{"a": 1}]
    history = f"SELECT count(*) FROM system.iceberg_history WHERE made_current_at > {literal}"
    assert tarn.value(history) == 1
    tarn.sql(f"CALL system.rollback_to_timestamp('t', {literal})")
    assert tarn.sql("FROM t") == [{"a": 1}]


def test_pasted_spaces_are_spaces(tarn):
    script = "CREATE TABLE t (a INT) USING iceberg; INSERT OVERWRITE t VALUES (1); SELECT a FROM t "
    for space in "\u00a0\u2003\u3000":
        assert tarn.sql(f"DROP TABLE IF EXISTS t; {script}".replace(" ", space)) == [{"a": 1}]
    wrong = "SELECT a, nope FROM t".replace(" ", "\u00a0")
    *_, line, mark = tarn.run("sql", "-c", wrong, status=1).stderr.splitlines()
    assert line[mark.index("^") :].startswith("nope")


def test_properties_that_tarn_does_not_follow_get_a_notice(tarn):
    idle = {
        "write.format.default": "orc",
        "write.parquet.bloom-filter-enabled.column.a": "true",
        "write.object-storage.enabled": "true",
        "write.wap.enabled": "TRUE",
    }
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in idle.items())
    for start in ("CREATE TABLE t (a INT)", "ALTER TABLE t SET"):
        notices = tarn.run("sql", "-c", f"{start} TBLPROPERTIES ({listed})").stderr
        assert [key for key in idle if key in notices] == list(idle)
    followed = "'write.format.default' = 'PARQUET', 'write.wap.enabled' = 'false'"
    assert tarn.run("sql", "-c", f"ALTER TABLE t SET TBLPROPERTIES ({followed})").stderr == ""
