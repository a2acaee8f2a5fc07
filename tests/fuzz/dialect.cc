#include <array>

#include "base/error.h"
#include "dialect/commands.h"
#include "dialect/splitter.h"
#include "sample_table.h"
#include "support/memory_store.h"
#include "target.h"

namespace tarn::fuzz {
namespace {

constexpr std::array kStatements = {
    "CREATE TABLE IF NOT EXISTS db.u (id bigint NOT NULL COMMENT 'c', ts timestamp, d decimal(9,2) "
    "DEFAULT 1.5, s struct<a: array<int>, m: map<string, date>>) USING iceberg LOCATION "
    "'s3a://b/u' "
    "PARTITIONED BY (day(ts), bucket(8, id)) TBLPROPERTIES ('format-version'='3')",
    "CREATE TABLE u (a Nullable(Int64), b DateTime64(6, 'UTC'), c Array(String)) ENGINE = "
    "IcebergS3('s3://b/u', 'key', 'secret') PARTITION BY (icebergBucket(4, a)) ORDER BY a",
    "CREATE OR REPLACE TABLE u USING iceberg PARTITIONED BY (truncate(4, data)) AS SELECT * FROM t",
    "ALTER TABLE t ADD COLUMNS (s.y int AFTER x, z string FIRST)",
    "ALTER TABLE t ALTER COLUMN price TYPE decimal(12, 2)",
    "ALTER TABLE t ALTER COLUMN id SET DEFAULT 4",
    "ALTER TABLE t RENAME COLUMN s.x TO `a b`",
    "ALTER TABLE t DROP COLUMN m",
    "ALTER TABLE t REPLACE PARTITION FIELD day(ts) WITH month(ts) AS m",
    "ALTER TABLE t WRITE ORDERED BY id DESC NULLS LAST, bucket(2, data)",
    "ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')",
    "ALTER TABLE t CREATE OR REPLACE BRANCH b AS OF VERSION 1 RETAIN 7 DAYS WITH SNAPSHOT "
    "RETENTION "
    "2 SNAPSHOTS",
    "ALTER TABLE db.t RENAME TO db.u",
    "INSERT OVERWRITE t PARTITION (data = 'a') SELECT 1, now(), 2, NULL, NULL",
    "INSERT INTO t (id, s) VALUES (1L, named_struct('x', 1.5D)), (2, NULL)",
    "MERGE INTO t USING (SELECT * FROM db.t) s ON t.id = s.id WHEN MATCHED AND s.id > 1 THEN "
    "UPDATE "
    "SET * WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE",
    "UPDATE t SET s.x = 1, data = r'\\d' WHERE id <=> 2",
    "DELETE FROM t WHERE ts < TIMESTAMP '2020-01-01' /* a /* nested */ comment */",
    "TRUNCATE TABLE t",
    "SELECT CAST(id AS string), array(1), $$x$$, E'\\'' FROM t VERSION AS OF 1 a JOIN "
    "db.t.snapshots "
    "ON true -- note\n SETTINGS threads = 1",
    "WITH c AS (FROM t FOR SYSTEM_TIME AS OF '2020-01-01') SELECT * FROM c, iceberg('s3://b/u')",
    "CREATE VIEW v (a) COMMENT 'c' AS SELECT id FROM t",
    "CALL tarn.system.rollback_to_snapshot(table => 'db.t', snapshot_id => 1)",
    "CREATE NAMED COLLECTION c AS url = 's3://b', secret_access_key = 's'",
    "ALTER NAMED COLLECTION c SET a = 'b'",
    "CREATE NAMESPACE IF NOT EXISTS n COMMENT 'c'",
    "DROP TABLE IF EXISTS t PURGE",
    "SHOW TBLPROPERTIES t ('a')",
    "SHOW CREATE TABLE t",
    "DESCRIBE EXTENDED t",
    "SET tarn.setting = 'x'",
    "BEGIN",
    "ALTER MIRROR m RESYNC TABLE 'public.t'",
    "DROP MIRROR m FORCE",
};

// The lake has one table, db.t.
class OneTable final : public dialect::Scope {
 public:
  std::optional<iceberg::TableName> Resolve(const std::vector<std::string>& parts,
                                            bool /*for_new*/) override {
    TARN_CHECK(!parts.empty() && parts.size() <= 3);
    if (parts.size() == 3 && parts.front() != "tarn") return std::nullopt;
    return iceberg::TableName{parts.size() > 1 ? parts[parts.size() - 2] : "db", parts.back()};
  }
  std::optional<std::string> ResolveNamespace(const std::vector<std::string>& parts) override {
    return parts.empty() ? "db" : parts.back();
  }
  bool Exists(const iceberg::TableName& name) override { return Load(name) != nullptr; }
  iceberg::MetadataPtr Load(const iceberg::TableName& table) override {
    return table == iceberg::TableName{"db", "t"} ? table_ : nullptr;
  }
  bool IsSetting(const std::string& name) override { return name.starts_with("tarn"); }
  table::Literal Evaluate(const std::string& expression, const table::Type& type) override {
    TARN_CHECK(!type.nested());
    return table::FromBytes(expression, type);
  }

 private:
  test::MemoryStore store_;
  iceberg::MetadataPtr table_ = SampleTable(3, store_);
};

void ParseStatement(std::string_view text) {
  static OneTable scope;
  dialect::Parse({.text = std::string(text)}, scope);
}

std::vector<std::pair<std::string, size_t>> Split(std::string_view text, size_t part_bytes) {
  std::vector<std::pair<std::string, size_t>> statements;
  dialect::Splitter splitter;
  for (size_t start = 0; start < text.size(); start += part_bytes) {
    splitter.Append(text.substr(start, part_bytes));
    if (start + part_bytes >= text.size()) splitter.Finish();
    while (const auto next = splitter.Next()) statements.emplace_back(next->text, next->line);
  }
  return statements;
}

void SplitScript(std::string_view text) {
  TARN_CHECK(Split(text, 1 + (text.size() % 7)) == Split(text, text.size()));
}

}  // namespace

Targets DialectTargets() {
  const auto scripts = [] {
    std::vector<std::string> seeds;
    for (const char* statement : kStatements) seeds.push_back(Format("{};\n;';' x", statement));
    return seeds;
  };
  return {{"dialect",
           {[] { return std::vector<std::string>(kStatements.begin(), kStatements.end()); },
            ParseStatement}},
          {"splitter", {scripts, SplitScript}}};
}

}  // namespace tarn::fuzz
