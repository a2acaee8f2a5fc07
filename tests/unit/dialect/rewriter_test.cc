#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "dialect/fake_scope.h"
#include "dialect/secrets.h"
#include "dialect/tokenizer.h"
#include "support/errors.h"

namespace tarn::dialect {
namespace {

using test::ThrowsError;
using testing::HasSubstr;
using testing::Not;
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

std::string Text(const std::string& sql) { return ParseAs<Query>(sql).sql.text(); }

// Without regard to spaces.
std::string Squeeze(std::string_view sql) {
  std::string text;
  for (const Token& token : Tokenize(sql)) text += std::string(token.text) + " ";
  return text;
}

void ExpectRewrites(Cases cases) {
  for (const auto& [sql, expected] : cases) EXPECT_EQ(Squeeze(Text(sql)), Squeeze(expected)) << sql;
}

TEST(Rewriter, LeavesDuckDbsOwnSqlAlone) {
  Splitter splitter;
  splitter.Append(R"(
    SELECT 1L, 1.5D, 2 AS table, 1e3d, x.table, 3 AS from FROM (SELECT 1 AS "table") x;
    SELECT X'ab', map([1], [2]), map(), map(a, b), MAP {'a': 1}, array(SELECT 1), ARRAY[1, 2];
    SELECT array((SELECT 1) UNION (SELECT 2)), array(FROM t), [x + 1 FOR x IN l IF x > 0];
    SELECT a <=> b, [1.0] <=> [2.0] FROM t WHERE a <=> b < 0.5 AND (a <=> b) > 0 ORDER BY a <=> b;
    SELECT 1 FROM t WHERE 0.5 > a <=> b AND f(a <=> b) AND a <=> [1, 2]::FLOAT[2] < 1;
    SELECT extract(year FROM logs.files), a IS DISTINCT FROM t.files, trim(BOTH 'x' FROM t.refs) FROM t;
    SELECT a, t.files, substring('a' FROM t.refs) FROM t GROUP BY a, t.files ORDER BY 1, t.refs;
    SELECT 1::int8, 1::DECIMAL, a::STRUCT(float64 INT, b MAP(INT, TEXT))[], a::INT ARRAY, a::uint64;
    SELECT CAST(a AS TIMESTAMP WITH TIME ZONE), a::DATETIME(3), TIMESTAMP '2020-01-01', a::"my type";
    SELECT a::int < b, c > d, l[1:2], l[::2], {'a': 1, 'b': [2]}, INTERVAL 1 DAY, $1, ?, E'\'';
    SELECT settings, settings.a, 1 settings FROM settings settings WHERE settings = 1;
    SELECT version, timestamp, version AS of FROM t version;
    SELECT insert, update, merge, overwrite, values, partition FROM t;
    UPDATE settings SET a = 1, b = 2;
    UPDATE tmp SET x = DEFAULT, (a, b) = (1, 2) FROM u, v WHERE a RETURNING a, tmp.b = 1;
    FROM t.history, db.files, db.main.files, x: t, LATERAL (SELECT 1), range(3) WITH ORDINALITY AS r(a, b);
    FROM t x AT (VERSION => 1) POSITIONAL JOIN u USING SAMPLE 10 PERCENT;
    FROM 'data.csv' ASOF JOIN "a.files" USING (files) SEMI JOIN v ON true;
    FROM VALUES (1, 2), (3, 4) AS v(a, b), (VALUES (1), (2)) w;
    WITH RECURSIVE r(a) USING KEY (a) AS MATERIALIZED (SELECT 1) TABLE r;
    WITH map(a, b, c, d) AS (FROM t), struct(a, b) AS (FROM t), multiIf(a) AS (FROM t) FROM struct;
    WITH RECURSIVE named_struct(a) AS (SELECT 1) FROM (SELECT 1, 2) struct(a, b), t map(a, b, c, d);
    FROM range(1) AS named_struct(a), 'f.csv' struct(a), range(1) WITH ORDINALITY multiIf(a, b);
    INSERT INTO struct(a) VALUES (1); COPY struct(a) FROM 'x.csv'; EXECUTE struct(1);
    CREATE TEMP VIEW struct(a) AS FROM t; CREATE TEMP TABLE IF NOT EXISTS struct(a) AS SELECT 1;
    CREATE TEMP TABLE map(a INT, b INT, c INT, d INT REFERENCES struct(a)); CREATE INDEX i ON struct(a);
    FROM t WHERE x BETWEEN 1 AND a <=> b AND x NOT BETWEEN f(p AND q) AND (a <=> b) OR y;
    SELECT TIMESTAMP '2020-01-01 10:00:00+02:00' FROM tmp;
    PIVOT t ON a, t.files USING sum(b) GROUP BY c;
    FROM t UNPIVOT (v FOR k IN (a, b));
    SELECT * EXCLUDE (a) REPLACE (b AS c), COLUMNS('x.*'), lambda x: x + 1 FROM t QUALIFY true;
    INSERT OR REPLACE INTO tmp BY NAME (SELECT 1 AS a) RETURNING *;
    INSERT INTO tmp AS x (a) VALUES (1), (DEFAULT) ON CONFLICT (a) DO UPDATE SET a = 1, b = excluded.b;
    INSERT INTO tmp DEFAULT VALUES;
    INSERT INTO tmp TABLE t;
    MERGE INTO tmp USING changes USING (id) WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED BY TARGET THEN INSERT *;
    DELETE FROM tmp USING u WHERE a;
    TRUNCATE TABLE tmp;
    CREATE TEMP TABLE x (a REAL DEFAULT .5, s STRUCT(a INT), m MAP(INT, INT), CHECK (a > 0), UNIQUE (a));
    CREATE OR REPLACE TEMPORARY VIEW v AS FROM t;
    CREATE TABLE db.main.x (a INTERVAL, u UNION(a INT, s STRUCT(b INT)));
    CREATE TEMP MACRO m(a) AS TABLE FROM t;
    CREATE TEMP MACRO struct(a) AS a;
    CREATE TYPE p AS STRUCT(x INT, y INT);
    CREATE SCHEMA db.s;
    CREATE SECRET s (TYPE s3, SECRET 'x');
    ALTER TABLE tmp ADD COLUMN s STRUCT(a INT);
    ALTER TABLE tmp ALTER a TYPE INT USING a + 1;
    DROP TABLE tmp;
    DROP VIEW IF EXISTS db.v CASCADE;
    COMMENT ON COLUMN tmp.a IS 'x';
    COMMENT ON MACRO m IS 'x';
    DESCRIBE TABLE t; DESCRIBE extended; DESC SELECT 1; SUMMARIZE t;
    SHOW TABLES; SHOW ALL TABLES; SHOW DATABASES; SHOW SCHEMAS; SHOW TABLES FROM app; SHOW t;
    SET threads = 1; SET GLOBAL memory_limit TO '1GB'; SET VARIABLE a = 1; SET TIME ZONE 'UTC';
    RESET threads; USE db.main; USE schema; PRAGMA version; CALL range(3); CALL system.duckdb_tables();
    COPY t TO 'x.csv' (HEADER); COPY tmp FROM 'x.csv'; COPY FROM DATABASE a TO b; ATTACH ':memory:' AS db;
    EXPLAIN ANALYZE INSERT INTO t VALUES (1); EXPLAIN (FORMAT json) SELECT 1; EXPLAIN (SELECT 1);
    PREPARE p AS SELECT $1; EXECUTE p(1); CHECKPOINT; ROLLBACK TO SAVEPOINT s;
    SELECT /*+ BROADCAST(t) */ 'VERSION AS OF 1', "1L" -- table = 1
    FROM t)");
  splitter.Finish();
  while (const auto statement = splitter.Next()) EXPECT_EQ(Text(statement->text), statement->text);
}

TEST(Rewriter, QuotesNames) {
  EXPECT_EQ(Text("SELECT `a``b`, `c\"d`, '`e`' -- `f`\n1"),
            "SELECT \"a`b\", \"c\"\"d\", '`e`' -- `f`\n1");
  EXPECT_EQ(Text(R"("a"`b`"c")"), R"("a" "b" "c")");
  ExpectRewrites({
      {"FROM default.t", "FROM \"default\".t"},
      {"USE DEFAULT", "USE \"DEFAULT\""},
      {"USE NAMESPACE default", "USE \"default\""},
      {"SELECT table, max(table) FROM h WHERE table = 'a' OR table IN ('b') ORDER BY table",
       R"(SELECT "table", max("table") FROM h WHERE "table" = 'a' OR "table" IN ('b') ORDER BY "table")"},
      {"SELECT database, table FROM h", "SELECT database, \"table\" FROM h"},
  });
}

TEST(Rewriter, TravelsInTime) {
  ExpectRewrites({
      {"FROM t VERSION AS OF 1", "FROM t AT (VERSION => 1)"},
      {"FROM t FOR SYSTEM_VERSION AS OF 'a' AS `x`(c) JOIN t VERSION AS OF -2 y ON true",
       "FROM t AS \"x\"(c) AT (VERSION => 'a') JOIN t y AT (VERSION => -2) ON true"},
      {"FROM t x VERSION AS OF 1 WHERE a", "FROM t x AT (VERSION => 1) WHERE a"},
      {"FROM t TIMESTAMP AS OF 5, u", "FROM t AT (TIMESTAMP => to_timestamp(5)), u"},
      {"FROM t FOR SYSTEM_TIME AS OF current_timestamp() - INTERVAL 1 DAY x",
       "FROM t x AT (TIMESTAMP => CAST(current_timestamp - INTERVAL 1 DAY AS TIMESTAMPTZ))"},
  });
  EXPECT_THAT([] { Text("DELETE FROM t VERSION AS OF 1"); }, ThrowsError(Code::kInvalid, "past"));
}

TEST(Rewriter, FindsSuffixes) {
  ExpectRewrites({
      {"SELECT app.logs.files.a, files.b FROM tarn.app.logs.FILES",
       R"(SELECT "files".a, files.b FROM tarn."app"."logs$files" AS "files")"},
      {"FROM (t.refs r JOIN t.`tag_A-b` g ON true), t.snapshot_id_1 s",
       R"(FROM (tarn."default"."t$refs" r JOIN tarn."default"."t$tag_A-b" g ON true),
          tarn."default"."t$snapshot_id_1" s)"},
      {"FROM app.logs.files JOIN app.other.files ON logs.files.a = other.files.a",
       R"(FROM tarn."app"."logs$files" JOIN tarn."app"."other$files"
          ON "app"."logs$files".a = "app"."other$files".a)"},
      {"FROM t.files VERSION AS OF 1",
       R"(FROM tarn."default"."t$files" AS "files" AT (VERSION => 1))"},
      {"INSERT INTO t.branch_b VALUES (1)",
       R"(INSERT INTO tarn."default"."t$branch_b" VALUES (1))"},
      {"DELETE FROM t.branch_b x USING t.refs r",
       R"(DELETE FROM tarn."default"."t$branch_b" x USING tarn."default"."t$refs" r)"},
      {"SELECT default.t.refs.a FROM default.t.refs",
       R"(SELECT "refs".a FROM tarn."default"."t$refs" AS "refs")"},
      {"DESCRIBE TABLE t.files", R"(DESCRIBE TABLE tarn."default"."t$files")"},
      {"DESCRIBE EXTENDED t.files", R"(DESCRIBE tarn."default"."t$files")"},
      {"FROM nothing.files, tmp.files", "FROM nothing.files, tmp.files"},
  });
}

TEST(Rewriter, RespellsExpressions) {
  ExpectRewrites({
      {"SELECT array(1, array()), map('a', 1, 'b', 2), map(1, x), named_struct('a', 1)",
       "SELECT list_value(1, list_value()), MAP {'a': 1, 'b': 2}, MAP {1: x}, {'a': 1}"},
      {"SELECT struct(1, 2), struct(t.a, 1 AS b, 2)",
       R"(SELECT row(1, 2), struct_pack("a" := t.a, "b" := 1, "col3" := 2))"},
      {"VALUES (1L, -128Y, 1.5BD, 1e-3D, 2 - 1S)",
       "VALUES (CAST('1' AS BIGINT), CAST('-128' AS TINYINT), CAST('1.5' AS DECIMAL(2, 1)), "
       "CAST('1e-3' AS DOUBLE), 2 - CAST('1' AS SMALLINT))"},
      {"VALUES (2BD, 0BD, 1.5e2BD, 0.05e-1BD)",
       "VALUES (CAST('2' AS DECIMAL(1, 0)), CAST('0' AS DECIMAL(1, 0)), "
       "CAST('150' AS DECIMAL(3, 0)), CAST('0.005' AS DECIMAL(3, 3)))"},
      {"FROM t WHERE x BETWEEN 1 AND 2 AND a <=> b",
       "FROM t WHERE x BETWEEN 1 AND 2 AND a IS NOT DISTINCT FROM b"},
      {"SELECT TIMESTAMP_NTZ 'a' FROM t WHERE b = X'ab'",
       "SELECT TIMESTAMP 'a' FROM t WHERE b = unhex('ab')"},
      {"FROM a LEFT ANTI JOIN b ON a.x <=> b.x AND NOT (y <=> NULL)",
       "FROM a ANTI JOIN b ON a.x IS NOT DISTINCT FROM b.x AND NOT (y IS NOT DISTINCT FROM NULL)"},
      {"FROM VALUES (1, 2), (3, 4) WHERE a",
       R"(FROM (VALUES (1, 2), (3, 4)) AS "values"(col1, col2) WHERE a)"},
      {"FROM VALUES 1, 2 AS v(a)", "FROM VALUES (1), (2) AS v(a)"},
      {"SELECT a::Nullable(Float64), CAST(b AS MAP<STRING, ARRAY<STRUCT<x: INT NOT NULL>>>)",
       R"(SELECT a::DOUBLE, CAST(b AS MAP(STRING, STRUCT("x" INT)[])))"},
      {"CREATE TEMP TABLE x (m MAP<INT, Array(Int8)>, d DateTime64(3, 'UTC'), s STRUCT(a Float32))",
       R"(CREATE TEMP TABLE x (m MAP(INT, Int8[]), d TIMESTAMPTZ, s STRUCT("a" FLOAT)))"},
  });
}

TEST(Rewriter, RespellsWrites) {
  ExpectRewrites({
      {"INSERT INTO TABLE t VALUES (1) (2)", "INSERT INTO t VALUES (1), (2)"},
      {"INSERT INTO t PARTITION (level = 'a') VALUES (1, 2), (3, 4)",
       R"(INSERT INTO t ("id", "ts", "level") VALUES (1, 2, 'a'), (3, 4, 'a'))"},
      {"INSERT INTO t PARTITION (LEVEL = \"a\") (id) SELECT 1",
       R"(INSERT INTO t (id, "level") SELECT *, 'a' FROM (SELECT 1))"},
      {"INSERT INTO t PARTITION (level) SELECT 1", "INSERT INTO t SELECT 1"},
      {"MERGE INTO t x USING t.refs s ON true WHEN NOT MATCHED THEN INSERT (x.a, b) VALUES (1, 2)",
       R"(MERGE INTO t x USING tarn."default"."t$refs" s ON true
          WHEN NOT MATCHED THEN INSERT ("a", b) VALUES (1, 2))"},
      {"ALTER TABLE t UPDATE a = 1 WHERE b", "UPDATE t SET a = 1 WHERE b"},
      {"ALTER TABLE t DELETE WHERE b", "DELETE FROM t WHERE b"},
  });
}

TEST(Rewriter, NeverLosesAnOverwrite) {
  const auto overwrite = ParseAs<InsertOverwrite>(
      "WITH a AS (SELECT 1) INSERT OVERWRITE TABLE t PARTITION (level = 'x') BY NAME FROM a");
  EXPECT_EQ(
      Squeeze(overwrite.sql.text()),
      Squeeze(
          "WITH a AS (SELECT 1) INSERT INTO t BY NAME SELECT *, 'x' AS \"level\" FROM (FROM a)"));
  EXPECT_THAT(overwrite.partition,
              testing::ElementsAre(testing::Pair(table::FieldId{2}, table::Literal("x"))));
  EXPECT_EQ(Text("EXPLAIN INSERT OVERWRITE t SELECT 1"), "EXPLAIN INSERT INTO t SELECT 1");
  EXPECT_EQ(Squeeze(Text("EXPLAIN CREATE TABLE n AS SELECT 1")), "EXPLAIN SELECT 1 ");
  for (const std::string prefix :
       {"EXPLAIN ANALYZE ", "EXPLAIN (FORMAT json, ANALYZE) ", "PREPARE p AS "}) {
    for (const char* sql : {"INSERT OVERWRITE t SELECT 1", "CREATE TABLE n AS SELECT 1"}) {
      EXPECT_THAT([&] { ParseText(prefix + sql); },
                  ThrowsError(Code::kUnsupported, "run it alone"));
    }
  }
  EXPECT_THAT([] { ParseText("INSERT OVERWRITE tmp SELECT 1"); }, ThrowsError(Code::kUnsupported));
}

TEST(Rewriter, MapsOffsetsBack) {
  const std::string sql =
      "CREATE TABLE n USING iceberg AS SELECT `a\"\"\"`, q, 1L + z FROM t.refs VERSION AS OF 1 "
      "WHERE y";
  const Rewritten query = *ParseAs<CreateTable>(sql).query;
  for (const char mark : {'q', 'z', 'W', 'y'}) {
    EXPECT_EQ(query.OriginalOffset(query.text().rfind(mark)), sql.rfind(mark)) << mark;
  }
  EXPECT_EQ(query.OriginalOffset(query.text().find("$refs")), sql.find("t.refs"));
}

TEST(Rewriter, GivesDuckDbOnlyAsciiSpaces) {
  EXPECT_EQ(Text("SELECT\u00A0'\u00A0',\u3000`\u2003`\u200B/* it's */\uFEFFé\u00A0"),
            "SELECT '\u00A0', \"\u2003\" /* it's */ é");
}

TEST(Rewriter, BoundsNesting) {
  std::string type;
  for (int i = 0; i < 100; ++i) type += "ARRAY<";
  EXPECT_THAT([&] { Text("SELECT a::" + type); }, ThrowsError(Code::kUnsupported, "nested"));
  EXPECT_THAT([] { Text(std::string(1'000'000, '(')); }, ThrowsError(Code::kInvalid, "nested"));
}

TEST(Rewriter, TakesAnyTokens) {
  const std::vector<Token> words = Tokenize(
      "( ) ( ) , , . . = * < > : [ ] - 1 1L 'a' `q` t t app logs files level select from from "
      "values "
      "insert into overwrite table partition merge using on when matched then update set as of "
      "version "
      "timestamp with array map struct named_struct cast default settings add column by int not "
      "null "
      "partitioned engine like view");
  std::mt19937 random(1);
  for (const char* start : {"", "CREATE TABLE n ", "ALTER TABLE t ", "INSERT INTO t ", "FROM t ",
                            "MERGE INTO t USING ", "CREATE VIEW v AS FROM ", "UPDATE t SET ",
                            "CALL system.p(", "SHOW TABLES ", "SELECT a::"}) {
    for (int round = 0; round < 1500; ++round) {
      std::string sql = start;
      for (size_t n = random() % 12; n > 0; --n)
        sql += std::string(words[random() % words.size()].text) + " ";
      try {
        ParseText(sql);
      } catch (const Error& error) {
        ASSERT_NE(error.code(), Code::kInternal) << sql;
      }
    }
  }
}

TEST(Secrets, OfASourceAreMaskedHoweverItsUrlIsSpelt) {
  EXPECT_EQ(MaskSecrets("CHECK MIRROR FROM 'postgres://app:a b@db/x' TO 's3://b'"),
            "CHECK MIRROR FROM 'postgres://app:***@db/x' TO 's3://b'");
  EXPECT_EQ(MaskSecrets("CREATE MIRROR m FROM 'app:hush@db/x'"),
            "CREATE MIRROR m FROM 'app:****@db/x'");
  for (const char* sql : {"CREATE MIRROR m FROM 'mysql://app@db:1/x'", "FROM 'a:b@c'"}) {
    EXPECT_EQ(MaskSecrets(sql), sql);
  }
}

TEST(Secrets, AreMaskedInEveryError) {
  for (const char* sql : {
           "CREATE TABLE n ENGINE = IcebergS3('s3://b/t', 'hush', 'hush' 'hush')",
           "CREATE TABLE n ENGINE = IcebergS3('s3://b/t' 'hush', \"hush\", hush",
           "CREATE TABLE n ENGINE = IcebergS3(c, session_token = 'hush') TTL a",
           "CREATE NAMED COLLECTION c AS a = 'hush', b = hush/hush",
           "ALTER NAMED COLLECTION c SET a 'hush'",
           "FROM iceberg('u', 'hush', $$hush$$), t VERSION AS OF",
           "FROM \"Iceberg\"('u', 'hush', 'hush'), `icebergS3`('u', 'hush'), t VERSION AS OF",
           "DESCRIBE TABLE iceberg('u', 'hush', 'hush') VERSION AS OF 1",
       }) {
    EXPECT_THAT(MaskSecrets(sql), Not(HasSubstr("hush")));
    EXPECT_THAT([&] { ParseText(sql); }, testing::ThrowsMessage<Error>(testing::AllOf(
                                             HasSubstr("^"), Not(HasSubstr("hush")))));
  }
  for (const char* sql :
       {"FROM iceberg('s3://b/t', prod) WHERE a = 'x'", "INSERT INTO s3 (a, b, c) VALUES ('x')",
        "FROM iceberg(prod, filename = 'f', format = 'Parquet')"}) {
    EXPECT_EQ(MaskSecrets(sql), sql);
  }
}

}  // namespace
}  // namespace tarn::dialect
