#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "dialect/fake_scope.h"
#include "support/errors.h"

namespace tarn::dialect {
namespace {

using iceberg::Properties;
using test::ThrowsError;
using testing::ElementsAre;
using testing::HasSubstr;
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

table::Type TypeOf(const std::string& type, const std::string& clause = "") {
  return ParseAs<CreateTable>("CREATE TABLE n (c " + type + ") " + clause)
      .definition.columns[0]
      .type;
}

std::string Layout(const iceberg::TableDefinition& definition) {
  std::string text;
  for (const auto& field : definition.partitioning) text += ToSql(field.term) + field.name + "; ";
  for (const auto& field : definition.order) {
    text += ToSql(field.term) + (field.descending ? " desc" : " asc") +
            (field.nulls_first ? " first; " : " last; ");
  }
  return text;
}

template <typename Kind>
Kind Altered(const std::string& action, size_t index = 0) {
  return std::get<Kind>(ParseAs<AlterTable>("ALTER TABLE t " + action).alterations.at(index));
}

TEST(Types, HaveThreeSpellingsAndReadBack) {
  for (const auto& [spelling, expected] : Cases{
           {"TINYINT", "int"},
           {"int8", "long"},
           {"UInt32", "long"},
           {"UInt64", "decimal(20, 0)"},
           {"DOUBLE PRECISION", "double"},
           {"FLOAT(30)", "double"},
           {"Float32", "float"},
           {"DECIMAL", "decimal(18, 3)"},
           {"Decimal64(4)", "decimal(18, 4)"},
           {"NUMERIC(5)", "decimal(5, 0)"},
           {"TIMESTAMP", "timestamp"},
           {"DateTime", "timestamp"},
           {"DateTime64(3, 'UTC')", "timestamptz"},
           {"TIMESTAMP(3) WITH TIME ZONE", "timestamptz"},
           {"TIME", "time"},
           {"FIXED(4)", "fixed[4]"},
           {"LowCardinality(Nullable(String))", "string"},
           {"Enum8('a' = 1)", "string"},
           {"CHARACTER VARYING(9)", "string"},
           {"BINARY", "binary"},
           {"INT[][2]", "list<list<int>>"},
           {"Map(String, Array(UUID))", "map<string, list<uuid>>"},
           {"Tuple(Int32, Array(Date))", "struct<1: int, 2: list<date>>"},
           {"STRUCT(a INT, \"b c\" TEXT)", "struct<a: int, b c: string>"},
           {"STRUCT<a: INT NOT NULL COMMENT 'it''s', `from`:MAP<INT,INT>>",
            "struct<a: int, from: map<int, int>>"},
       }) {
    const table::Type type = TypeOf(spelling);
    EXPECT_EQ(table::ToString(type), expected) << spelling;
    EXPECT_TRUE(TypeOf(ToSql(type), "USING iceberg") == type) << ToSql(type);
  }
  EXPECT_EQ(ToSql(TypeOf("ARRAY<DECIMAL>", "USING iceberg")), "ARRAY<DECIMAL(10,0)>");
  EXPECT_EQ(TypeOf("TIMESTAMP", "USING ICEBERG").kind, table::TypeKind::kTimestampTz);
  EXPECT_EQ(TypeOf("Int8", "ENGINE = MergeTree ORDER BY c").kind, table::TypeKind::kInt);
}

TEST(Spelling, GivesValuesAndNames) {
  EXPECT_EQ(ToSql(table::Int128{-5}, TypeOf("DECIMAL(9, 2)")), "-0.05");
  EXPECT_EQ(ToSql(int64_t{-1}, TypeOf("TIMESTAMPTZ")), "'1969-12-31 23:59:59.999999+00:00'");
  EXPECT_EQ(ToSql(int64_t{2'932'896}, TypeOf("DATE")), "'9999-12-31'");
  EXPECT_EQ(ToSql(0.1, TypeOf("DOUBLE")), "0.1e0");
  EXPECT_EQ(ToSql(std::string("\xff"), TypeOf("BLOB")), "unhex('ff')");
  EXPECT_THAT(ParseName("app.`my.``logs`"), ElementsAre("app", "my.`logs"));
  for (const char* name : {"", "a.", ".a", "`a", "`a`b"}) {
    EXPECT_THAT([&] { ParseName(name); }, ThrowsError(Code::kInvalid)) << name;
  }
}

TEST(CreateTable, TakesSparksClausesInAnyOrder) {
  const auto create = ParseAs<CreateTable>(R"(
    CREATE EXTERNAL TABLE IF NOT EXISTS app.n (id BIGINT DEFAULT 7 COMMENT "key", ts TIMESTAMP NOT NULL, PRIMARY KEY (ID))
    TBLPROPERTIES ('a'='1', write.b-c = TRUE) CLUSTERED BY (id) INTO 4 BUCKETS LOCATION 's3a://b/n' COMMENT 'c'
    PARTITIONED BY (days(ts) AS d, truncate(id, 10), region STRING) USING iceberg SORTED BY (bucket(2, id) DESC))");
  const iceberg::TableDefinition& definition = create.definition;
  EXPECT_TRUE(create.if_not_exists);
  EXPECT_EQ(definition.location, "s3a://b/n");
  EXPECT_EQ(definition.properties,
            (Properties{{"a", "1"}, {"comment", "c"}, {"write.b-c", "true"}}));
  EXPECT_EQ(Layout(definition),
            "day(ts)d; truncate(10, id); region; bucket(4, id); bucket(2, id) desc last; ");
  EXPECT_THAT(definition.identifier_columns, ElementsAre("id"));
  ASSERT_EQ(definition.columns.size(), 3);
  EXPECT_TRUE(definition.columns[0].required && definition.columns[0].doc == "key");
  EXPECT_EQ(std::get<int64_t>(definition.columns[0].write_default), 7);
}

TEST(CreateTable, TakesAQueryOrAModel) {
  const auto create = ParseAs<CreateTable>(
      "REPLACE TABLE t (a) USING iceberg AS SELECT x::TIMESTAMP FROM app.logs");
  EXPECT_EQ(
      create.query->text(),
      R"(CREATE OR REPLACE TABLE tarn."default"."t" (a) AS SELECT x::TIMESTAMPTZ FROM app.logs)");
  EXPECT_TRUE(create.replace && !create.zoned_timestamps);
  EXPECT_TRUE(ParseAs<CreateTable>("CREATE TABLE n USING iceberg AS SELECT 1").zoned_timestamps);
  EXPECT_EQ(Layout(ParseAs<CreateTable>("CREATE TABLE n LIKE t").definition), "levellevel; ");
}

TEST(CreateTable, TakesClickHousesEngines) {
  const Parsed parsed = ParseText(
      "CREATE TABLE n (ts DateTime, id UInt64) ENGINE = MergeTree() PARTITION BY toYYYYMM(ts) "
      "PRIMARY KEY id ORDER BY (id, ts) SETTINGS index_granularity = 8192");
  const auto& definition = std::get<CreateTable>(parsed.command).definition;
  EXPECT_EQ(Layout(definition), "month(ts); id asc last; ts asc last; ");
  EXPECT_TRUE(definition.identifier_columns.empty() && parsed.settings.empty());
  EXPECT_THAT(parsed.notices,
              ElementsAre(HasSubstr("index_granularity"), HasSubstr("Iceberg table")));

  const auto foreign = ParseAs<CreateTable>("CREATE TABLE n ENGINE = IcebergS3(prod, URL = 'u')");
  EXPECT_EQ(foreign.engine, "icebergs3");
  EXPECT_EQ(foreign.engine_arguments.at(1).name + foreign.engine_arguments.at(1).value, "urlu");
}

TEST(AlterTable, ChangesColumns) {
  const auto add =
      Altered<iceberg::AddColumn>("ADD COLUMNS (a INT, s.element.b INT DEFAULT 1 AFTER x)", 1);
  EXPECT_THAT(add.parent, ElementsAre("s", "element"));
  EXPECT_TRUE(add.field.name == "b" && add.place->after == "x" &&
              !table::IsNull(add.field.initial_default));
  EXPECT_EQ(Altered<iceberg::AddColumn>("ADD COLUMN a INT, comment STRING", 1).field.name,
            "comment");
  EXPECT_TRUE(Altered<iceberg::DropColumn>("ADD a INT, DROP COLUMN IF EXISTS b", 1).if_exists);
  EXPECT_THAT(Altered<iceberg::DropColumn>("DROP tag").column, ElementsAre("tag"));
  EXPECT_EQ(Altered<iceberg::RenameColumn>("CHANGE COLUMN a b BIGINT", 1).name, "b");
  EXPECT_EQ(Altered<iceberg::AlterColumn>("MODIFY COLUMN a Int64").type->kind,
            table::TypeKind::kLong);
  EXPECT_EQ(Altered<iceberg::AlterColumn>("ALTER a TYPE DOUBLE COMMENT 'x'").doc, "x");
  EXPECT_EQ(Altered<iceberg::AlterColumn>("ALTER COLUMN a DROP NOT NULL").required, false);
  EXPECT_EQ(
      std::get<int64_t>(*Altered<iceberg::AlterColumn>("ALTER id SET DEFAULT 3").write_default), 3);
  EXPECT_THAT(ParseText("ALTER TABLE t ADD at TIMESTAMP").notices,
              ElementsAre(HasSubstr("no time zone")));
  const auto comment = ParseAs<AlterTable>("COMMENT ON COLUMN app.logs.s.x IS 'c'");
  EXPECT_THAT(std::get<iceberg::AlterColumn>(comment.alterations[0]).column, ElementsAre("s", "x"));
}

TEST(AlterTable, SetsSparksDistributionMode) {
  for (const auto& [action, mode] :
       Cases{{"WRITE ORDERED BY a, b DESC", "range"},
             {"WRITE UNORDERED", "none"},
             {"WRITE DISTRIBUTED BY PARTITION", "hash"},
             {"WRITE LOCALLY ORDERED BY (a) DISTRIBUTED BY PARTITION", "hash"}}) {
    EXPECT_EQ(Altered<iceberg::ChangeProperties>(action, 1).set.at("write.distribution-mode"),
              mode);
  }
  const auto local = ParseAs<AlterTable>("ALTER TABLE t WRITE LOCALLY ORDERED BY a, b DESC");
  ASSERT_EQ(local.alterations.size(), 1);
  EXPECT_EQ(Layout({.order = std::get<iceberg::SetOrder>(local.alterations[0]).terms}),
            "a asc first; b desc last; ");
}

TEST(AlterTable, KeepsBranches) {
  const auto put = Altered<iceberg::PutRef>(
      "CREATE OR REPLACE BRANCH `a-b` AS OF VERSION 12 RETAIN 2 DAYS WITH SNAPSHOT RETENTION 3 "
      "SNAPSHOTS 1 HOURS");
  EXPECT_TRUE(put.name == "a-b" && put.may_create && put.may_replace && !put.tag);
  EXPECT_EQ(put.snapshot_id, iceberg::SnapshotId{12});
  EXPECT_EQ(put.max_ref_age_ms, 172'800'000);
  EXPECT_EQ(put.min_snapshots_to_keep, 3);
  EXPECT_EQ(put.max_snapshot_age_ms, 3'600'000);
  EXPECT_FALSE(Altered<iceberg::PutRef>("REPLACE TAG a").may_create);
}

TEST(Views, NameTheLakesTablesInFull) {
  const auto view = ParseAs<CreateView>(
      "CREATE VIEW v AS WITH t AS (FROM t) FROM t, t.refs, (WITH u AS (FROM app.logs) FROM u), "
      "duckdb_tables");
  EXPECT_EQ(view.text,
            "WITH t AS (FROM tarn.`default`.t) FROM t, tarn.`default`.t.refs, "
            "(WITH u AS (FROM tarn.app.logs) FROM u), duckdb_tables");
  FakeScope scope;
  EXPECT_THAT(RewriteQuery(view.text, scope).text(), HasSubstr("t$refs"));
}

TEST(Commands, TakeSettingsAndArguments) {
  EXPECT_EQ(ParseAs<Setting>("SET spark.wap.BRANCH = audit-branch").value, "audit-branch");
  EXPECT_EQ(ParseAs<Setting>("RESET spark.wap.branch").value, std::nullopt);
  const Parsed parsed = ParseText("SELECT 1 FROM settings SETTINGS A = -1, b.c = 'x'");
  EXPECT_EQ(std::get<Query>(parsed.command).sql.text(), "SELECT 1 FROM settings");
  EXPECT_THAT(parsed.settings, ElementsAre(testing::Pair("a", "-1"), testing::Pair("b.c", "x")));
  const auto call =
      ParseAs<Call>("CALL tarn.system.P('t', WHERE => \"a = 'b'\", table => array(1))");
  ASSERT_EQ(call.arguments.size(), 3);
  EXPECT_EQ(call.procedure + call.arguments[1].name + call.arguments[1].expression,
            "pwhere'a = ''b'''");
  EXPECT_EQ(call.arguments[2].expression, "list_value(1)");
}

TEST(Commands, ManageMirrors) {
  EXPECT_EQ(ParseAs<DropMirror>("DROP /**/ MIRROR IF EXISTS `a-b`").name, "a-b");
  EXPECT_EQ(ParseAs<DropMirror>("DROP MIRROR if").name, "if");
  EXPECT_FALSE(ParseAs<DropMirror>("DROP MIRROR force").force);
  const auto drop = ParseAs<DropMirror>("drop MIRROR IF EXISTS Shop FORCE");
  EXPECT_TRUE(drop.name == "Shop" && drop.if_exists && drop.force);
  EXPECT_EQ(ParseAs<ResyncTable>("ALTER MIRROR m RESYNC TABLE 'a.it''s'").table, "a.it's");
  EXPECT_EQ(ParseAs<ResyncTable>("alter mirror m resync table a.\"B c\"").table, "a.B c");
  const auto create = ParseAs<CreateMirror>(
      "CREATE MIRROR m FROM crm TABLES ('a.*', a.b EXCLUDE (x) PARTITIONED BY (month(at))) "
      "WITH (Delete_Mode = 'soft') TO 's3://b'");
  EXPECT_TRUE(create.collection == "crm" && create.warehouse == "s3://b");
  EXPECT_EQ(create.options.at("delete_mode"), "soft");
  EXPECT_FALSE(create.tables.at(0).excluded);
  EXPECT_EQ(create.tables.at(1).excluded, std::set<std::string>{"x"});
  EXPECT_EQ(ToSql(create.tables.at(1).partitioning.value().at(0).term), "month(`at`)");
  EXPECT_EQ(ParseAs<AlterMirror>("ALTER MIRROR m PAUSE TABLE 'a.b'").tables.pattern, "a.b");
  for (const char* sql :
       {"", "DROP TABLE db.mirror", "SELECT 'drop mirror m'", "DROP \"mirror\" m"}) {
    EXPECT_EQ(ParseAs<Query>(sql).sql.text(), sql);
  }
  for (const char* sql : {"CREATE MIRROR m", "VERIFY MIRROR", "ALTER MIRROR m SET a = 1",
                          "DROP MIRROR", "DROP MIRROR a b", "DROP MIRROR \"a", "ALTER MIRROR m",
                          "ALTER MIRROR m RESYNC TABLE t", "ALTER MIRROR m RESYNC TABLE 'a.b"}) {
    EXPECT_THAT([&] { ParseText(sql); }, ThrowsError(Code::kInvalid, "write it as")) << sql;
  }
}

TEST(Commands, RefuseByNameWhatCannotWork) {
  for (const auto& entry : Cases{
           {"CREATE OR REPLACE MIRROR m FROM 'postgres://db'", "REPLACE MIRROR is not"},
           {"CREATE TABLE n (a INT) ENGINE = ReplacingMergeTree ORDER BY a", "ReplacingMergeTree"},
           {"CREATE TABLE n (a Date) ENGINE = MergeTree ORDER BY a TTL a", "TTL"},
           {"CREATE TABLE n (a Date) ENGINE = MergeTree PARTITION BY toMonday(a)", "toMonday"},
           {"CREATE TABLE n (a INT) USING delta", "delta"},
           {"CREATE TABLE n (a INT UNIQUE)", "UNIQUE"},
           {"CREATE TABLE n (a INT, CONSTRAINT c CHECK (a > 0))", "CHECK"},
           {"CREATE TABLE n (a TIMESTAMP DEFAULT now())", "not a constant"},
           {"CREATE TABLE n (a DateTime64(9))", "DateTime64(9)"},
           {"CREATE TABLE n (a INTERVAL)", "INTERVAL"},
           {"ALTER TABLE t ALTER id TYPE INT USING id + 1", "USING"},
           {"CREATE VIEW v TBLPROPERTIES ('a' = 'b') AS SELECT 1", "TBLPROPERTIES"},
           {"CREATE NAMED COLLECTION c AS a = 1 NOT OVERRIDABLE", "NOT OVERRIDABLE"},
           {"SET spark.executor.cores = 4", "spark.executor.cores"},
       }) {
    EXPECT_THAT([&] { ParseText(entry.first); }, ThrowsError(Code::kUnsupported, entry.second));
  }
}

TEST(Commands, PointAtAMistake) {
  for (const auto& entry : Cases{
           {"CREATE TABLE n (a INT b)",
            "LINE 1: CREATE TABLE n (a INT b)\n                              ^"},
           {"CREATE TABLE n (a INT) COMMENT 'a' COMMENT 'b'", "COMMENT is given twice"},
           {"INSERT INTO t PARTITION (id = 1) SELECT 1", "not partitioned by the column \"id\""},
           {"CREATE VIEW v AS FROM tmp", "temporary"},
           {"DROP TABLE t now", "expected the end"},
       }) {
    EXPECT_THAT([&] { ParseText(entry.first); }, ThrowsError(Code::kInvalid, entry.second));
  }
}

}  // namespace
}  // namespace tarn::dialect
