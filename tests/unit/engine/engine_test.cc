#include "engine/engine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/bridge/errors.h"
#include "support/one_table.h"
#include "support/scan_contract.h"

namespace tarn::test {
namespace {

using Rows = std::vector<std::string>;
using Tasks = std::vector<table::ScanTask>;

// It prunes nothing.
class FixedTable : public table::Table {
 public:
  FixedTable(table::Schema schema, Tasks tasks)
      : schema_(std::move(schema)), tasks_(std::move(tasks)) {}

  const table::Schema& schema() const override { return schema_; }
  std::string Identity() const override { return "t"; }
  std::optional<int64_t> EstimateRows() const override { return std::nullopt; }
  Tasks PlanScan(const table::Predicate& /*filter*/) const override { return tasks_; }

 private:
  table::Schema schema_;
  Tasks tasks_;
};

// Reaches local files as `s3:///path`, so that DuckDB reads them through the store.
class RemoteStore : public storage::ObjectStore {
 public:
  explicit RemoteStore(storage::ObjectStore& local) : local_(local) {}

  storage::ObjectInfo Stat(const std::string& url) override { return local_.Stat(Local(url)); }
  std::string Get(const std::string& url) override { return local_.Get(Local(url)); }
  void ReadAt(const std::string& url, int64_t offset, std::span<char> into) override {
    if (down) throw Error(Code::kUnavailable, "{{the store is down: 100%s");
    local_.ReadAt(Local(url), offset, into);
  }

  MOCK_METHOD(void, Put, (const std::string&, std::string_view), (override));
  MOCK_METHOD(bool, PutIfAbsent, (const std::string&, std::string_view), (override));
  MOCK_METHOD(std::unique_ptr<storage::Upload>, StartUpload, (const std::string&), (override));
  MOCK_METHOD(void, Delete, (const std::string&), (override));
  MOCK_METHOD(void, List,
              (const std::string&, const std::function<bool(const storage::ObjectInfo&)>&),
              (override));

  static Tasks Remote(Tasks tasks) {
    for (table::ScanTask& task : tasks) {
      task.file.path = "s3://" + task.file.path.substr(task.file.path.find_first_not_of("file:"));
    }
    return tasks;
  }

  bool down = false;

 private:
  static std::string Local(const std::string& url) {
    return url.starts_with("s3://") ? url.substr(url.find_first_not_of("s3:/") - 1) : url;
  }

  storage::ObjectStore& local_;
};

storage::Env Over(storage::ObjectStore& store, const storage::Env& env) {
  return {store, env.clock, env.random, env.memory, env.threads};
}

class Database : private engine::ResultSink {
 public:
  Database(const storage::Env& env, const table::Schema& schema, const Tasks& tasks)
      : tables_(std::make_shared<FixedTable>(schema, tasks)),
        engine_({.env = env, .cache_folder = cache_.path()}) {}

  Rows Query(const std::string& sql) {
    rows_.clear();
    session_.Run(sql, tables_, *this);
    return rows_;
  }

 private:
  Encoding encoding() const override { return Encoding::kJson; }
  void Begin(const engine::ResultHeader& /*header*/) override {}
  void End() override {}
  void Row(std::span<const engine::Cell> cells) override {
    std::string& row = rows_.emplace_back();
    for (const engine::Cell& cell : cells) {
      row.append(row.empty() ? "" : ",").append(cell.value_or("null"));
    }
  }

  OneTable tables_;
  TempFolder cache_;
  engine::Engine engine_;
  engine::Session session_{engine_};
  Rows rows_;
};

Rows ScanLocal(const storage::Env& env, const table::Schema& schema, const Tasks& tasks) {
  Database database(env, schema, tasks);
  const Rows rows = database.Query("FROM t");
  EXPECT_EQ(database.Query("SELECT count(*) FROM t"), Rows{std::to_string(rows.size())});
  return rows;
}

Rows ScanRemote(const storage::Env& env, const table::Schema& schema, const Tasks& tasks) {
  RemoteStore store(env.store);
  return ScanLocal(Over(store, env), schema, RemoteStore::Remote(tasks));
}

INSTANTIATE_TEST_SUITE_P(Local, ScanContract, testing::Values(ScanFunction(ScanLocal)));
INSTANTIATE_TEST_SUITE_P(Remote, ScanContract, testing::Values(ScanFunction(ScanRemote)));

class EngineTest : public testing::Test, public ScanFixture {
 protected:
  table::ScanTask WriteNumbers(int64_t first, int64_t count) const {
    return Write(
        schema, JsonRows(count, [=](int64_t i) { return Format(R"([{0}, ["v{0}"]])", first + i); }),
        {.row_group_rows = 3000});
  }

  const table::Schema schema{
      {Required(1, "n", "long"), Optional(2, "s", StructOf({Optional(3, "v", "string")}))}};
};

TEST_F(EngineTest, KeepsTheOrderOfTasksAndRows) {
  Tasks tasks;
  Rows expected;
  for (int64_t i = 0; i < 20; ++i) tasks.push_back(WriteNumbers(i * 4000, 4000));
  tasks[7].range = {0, tasks[7].file.size_bytes};
  for (int64_t n = 0; n < 80'000; n += 3) expected.push_back(std::to_string(n));
  Database database(env(), schema, tasks);
  EXPECT_EQ(database.Query("SELECT n FROM t WHERE n % 3 = 0"), expected);
  EXPECT_EQ(database.Query("SELECT n FROM t LIMIT 1 OFFSET 70000"), Rows{"70000"});
}

TEST_F(EngineTest, FiltersRowsThatDuckDbDidNotRead) {
  table::ScanTask task = WriteNumbers(0, 5000);
  DeleteEqual(task, {{schema.fields[0]}}, "[[4998]]");
  Database database(env(), schema, {task});
  EXPECT_EQ(database.Query("SELECT s.v FROM t WHERE n > 4996"), (Rows{"\"v4997\"", "\"v4999\""}));
  EXPECT_EQ(database.Query("SELECT n FROM t WHERE s.v = 'v3000' AND n % 2 = 0"), Rows{"3000"});
  EXPECT_EQ(database.Query("SELECT count(*) FROM t JOIN range(0, 9000, 2) ON n = range"),
            Rows{"2499"});
}

TEST_F(EngineTest, FiltersOnConstants) {
  table::Schema wider = schema;
  wider.fields.push_back(Optional(4, "part", "string"));
  wider.fields.push_back(Optional(5, "later", StructOf({Optional(6, "x", "int")})));
  Tasks tasks = {WriteNumbers(1, 1), WriteNumbers(2, 1), WriteNumbers(3, 1)};
  tasks[0].constants[table::FieldId{4}] = std::string("a");
  tasks[1].constants[table::FieldId{4}] = std::string("b");
  Database database(env(), wider, tasks);
  EXPECT_EQ(database.Query("SELECT n FROM t WHERE part = 'b'"), Rows{"2"});
  EXPECT_EQ(database.Query("SELECT part FROM t WHERE upper(part) <> 'B'"), Rows{"\"a\""});
  EXPECT_EQ(database.Query("SELECT n FROM t WHERE part IS NULL AND later.x IS NULL"), Rows{"3"});
  EXPECT_EQ(database.Query("SELECT n FROM t WHERE later.x = 1"), Rows{});
}

TEST_F(EngineTest, AnErrorKeepsItsCodeAndTextAndTheSessionCarriesOn) {
  RemoteStore store(env().store);
  Database database(Over(store, env()), schema, RemoteStore::Remote({WriteNumbers(7, 1)}));
  store.down = true;
  EXPECT_THAT(
      [&] { database.Query("FROM t"); },
      testing::AllOf(ThrowsError(Code::kUnavailable),
                     testing::ThrowsMessage<Error>(testing::StrEq("{the store is down: 100%s"))));
  store.down = false;
  for (const char* sql : {"DELETE FROM t", "ANALYZE t", "ALTER TABLE t ADD PRIMARY KEY (n)"}) {
    EXPECT_THAT([&] { database.Query(sql); }, ThrowsError(Code::kUnsupported)) << sql;
  }
  EXPECT_EQ(database.Query("SELECT n FROM t"), Rows{"7"});
}

TEST_F(EngineTest, TakesItsLimitsFromTheEnvironment) {
  const MemoryBudget::Reservation job(env().memory, int64_t{56} << 20);
  EXPECT_EQ(Database(env(), schema, {})
                .Query("SELECT current_setting('memory_limit'), current_setting('threads'), "
                       "current_setting('autoload_known_extensions')"),
            Rows{R"("200.0 MiB",2,false)"});
}

TEST(Describe, LeavesOutTheStackTraceOfAnInternalError) {
  const std::runtime_error thrown(
      R"({"exception_type":"INTERNAL","exception_message":"oops\n\nStack Trace:\n\nframe"})");
  const engine::Failure failure = engine::Describe(thrown, "");
  EXPECT_EQ(failure.code, Code::kInternal);
  EXPECT_THAT(failure.message, testing::EndsWith("oops"));
}

}  // namespace
}  // namespace tarn::test
