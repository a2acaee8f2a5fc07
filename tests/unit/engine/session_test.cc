#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>

#include "engine/engine.h"
#include "support/errors.h"
#include "support/one_table.h"
#include "support/scan_fixture.h"
#include "table/arrow_schema.h"

namespace tarn::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Rows = std::vector<std::string>;
using State = engine::Session::TransactionState;

class EmptyTable : public table::Table {
 public:
  explicit EmptyTable(table::Schema schema) : schema_(std::move(schema)) {}

  const table::Schema& schema() const override { return schema_; }
  std::string Identity() const override { return "empty"; }
  std::optional<int64_t> EstimateRows() const override { return std::nullopt; }
  std::vector<table::ScanTask> PlanScan(const table::Predicate&) const override { return {}; }

 private:
  table::Schema schema_;
};

// Counts what it is asked to do.
struct CountingChange : table::RowChange {
  struct Counter : table::Inserter {
    explicit Counter(CountingChange& change) : change(change) {}
    void Write(const std::shared_ptr<arrow::RecordBatch>& rows) override {
      EXPECT_TRUE(rows->ValidateFull().ok()) << rows->ValidateFull().ToString();
      EXPECT_TRUE(rows->schema()->Equals(*table::ToArrow(change.target->schema()), true));
      change.rows += rows->num_rows();
    }
    void Finish() override {}
    CountingChange& change;
  };

  std::shared_ptr<const table::Table> Target() override { return target; }
  int64_t DeleteWholeFiles(const table::Predicate&) override { return ++whole_deletes; }
  void Delete(std::string_view, std::span<const int64_t>, std::span<bool>) override {}
  std::unique_ptr<table::Inserter> NewInserter() override {
    return std::make_unique<Counter>(*this);
  }
  void Finish() override { ++finishes; }

  std::shared_ptr<const table::Table> target;
  std::atomic<int64_t> rows = 0;
  int whole_deletes = 0;
  int finishes = 0;
};

// `t` is stored, and takes changes. `numbers`, `others` and the function `f` are computed.
struct FakeLake : OneTable {
  explicit FakeLake(const std::shared_ptr<const table::Table>& table) : OneTable(table) {
    change->target = table;
  }

  std::vector<std::string> ListNamespaces() override { return {"App"}; }
  std::vector<std::string> ListViews(Name space) override {
    return space == "default" ? Rows{"sound", "lost", "loop", "garbled"} : Rows{};
  }
  std::optional<engine::Relation> Find(Name space, Name name, const engine::AsOf& as_of) override {
    last_as_of = as_of;
    if (!name.starts_with("duckdb_")) ++finds;
    if (name == "numbers" || name == "others") return Numbers(name == "numbers" ? 0 : 10'000);
    if (name == "sound") return engine::View{.query = "SELECT n FROM numbers", .columns = {"m"}};
    if (name == "lost") return engine::View{.query = "SELECT nope FROM t"};
    if (name == "loop") return engine::View{.query = "FROM loop"};
    if (name == "garbled") return engine::View{.query = "SELEC"};
    return OneTable::Find(space, name, as_of);
  }
  engine::Relation Call(const engine::FunctionCall& call) override {
    last_call = call;
    return call.arguments.empty() ? Numbers(0) : OneTable::Call(call);
  }
  std::shared_ptr<table::RowChange> Change(Name, Name, table::Operation) override { return change; }
  std::shared_ptr<table::RowChange> Create(Name, Name, const std::vector<table::Field>&) override {
    ++creates;
    return change;
  }

  std::shared_ptr<const table::ComputedTable> Numbers(int64_t first) {
    const table::Schema schema{
        {Required(1, "n", "long"), Optional(2, "s", StructOf({Optional(3, "v", "string")}))}};
    return table::MakeRowsTable(schema, [this, first](const table::Predicate& filter) {
      filtered = filter.op != table::Predicate::Op::kTrue;
      std::vector<table::Row> rows;
      for (int64_t n = first; n < first + 5000; ++n) {
        rows.push_back({{n}, {.items = {{table::Value{"v\xff" + std::to_string(n)}}}}});
      }
      return rows;
    });
  }

  std::shared_ptr<CountingChange> change = std::make_shared<CountingChange>();
  engine::AsOf last_as_of;
  engine::FunctionCall last_call;
  std::atomic<int> finds = 0;
  std::atomic<bool> filtered = false;
  int creates = 0;
};

class SessionTest : public testing::Test, public ScanFixture, protected engine::ResultSink {
 protected:
  Rows Query(const std::string& sql) {
    rows.clear();
    session.Run(sql, lake, *this);
    return rows;
  }

  std::string Resolve(const std::vector<std::string>& parts, bool for_new = false) {
    const auto name = session.Resolve(parts, for_new, lake);
    return name ? name->space + "." + name->name : "own";
  }

  void Begin(const engine::ResultHeader& /*header*/) override {}
  void End() override {}
  void Row(std::span<const engine::Cell> cells) override {
    std::string& row = rows.emplace_back();
    for (const engine::Cell& cell : cells) {
      row.append(row.empty() ? "" : ",").append(cell.value_or("null"));
    }
  }

  const table::Schema schema{
      {Required(1, "n", "long"), Optional(2, "s", StructOf({Required(3, "v", "string")}))}};
  FakeLake lake{std::make_shared<EmptyTable>(schema)};
  TempFolder cache;
  engine::Engine engine{
      {.env = env(), .cache_folder = cache.path(), .table_functions = {{"f", {"key", "url"}}}}};
  engine::Session session{engine};
  Rows rows;
};

TEST_F(SessionTest, FinishesAChangeOnceAndOnlyOnSuccess) {
  Query("EXPLAIN DELETE FROM t; EXPLAIN CREATE TABLE u AS FROM t; PREPARE p AS DELETE FROM t");
  EXPECT_THROW(Query("INSERT INTO t VALUES (1, NULL) RETURNING error('x' || n)"), Error);
  EXPECT_EQ(lake.creates + lake.change->whole_deletes + lake.change->finishes, 0);
  EXPECT_EQ(lake.change.use_count(), 1);

  Query("INSERT INTO t FROM t WHERE false; EXECUTE p");
  EXPECT_EQ(lake.change->finishes, 2);
  EXPECT_EQ(lake.change->whole_deletes, 1);

  lake.change->rows = 0;
  Query(
      "CREATE TABLE u AS SELECT range::INT, CASE WHEN range % 3 > 0 THEN {v: range} END "
      "FROM range(700000)");
  EXPECT_EQ(lake.creates, 1);
  EXPECT_EQ(lake.change->finishes, 3);
  EXPECT_EQ(lake.change->rows, 700'000);
}

TEST_F(SessionTest, TheMemoryLimitFollowsTheBudgetUntilItIsSet) {
  const std::string limit = "current_setting('memory_limit')";
  EXPECT_EQ(Query("SELECT " + limit), Rows{"256.0 MiB"});
  const MemoryBudget::Reservation job(env().memory, int64_t{56} << 20);
  EXPECT_EQ(Query("SELECT " + limit), Rows{"200.0 MiB"});
  Query("SET memory_limit = '99MiB'; INSERT INTO t VALUES (1, NULL)");
  EXPECT_EQ(Query("SELECT " + limit), Rows{"99.0 MiB"});
  Query("RESET memory_limit");
  EXPECT_EQ(Query("SELECT " + limit), Rows{"200.0 MiB"});
  EXPECT_EQ(Query("INSERT INTO t SELECT 1, {v: value} FROM duckdb_settings() "
                  "WHERE name = 'memory_limit' RETURNING s.v"),
            Rows{"136.0 MiB"});
}

TEST_F(SessionTest, PassesOnTheVersionOrTime) {
  Query("FROM t AT (VERSION => 1234567890123456789)");
  EXPECT_EQ(lake.last_as_of, engine::AsOf(int64_t{1234567890123456789}));
  Query("FROM t AT (VERSION => 'audit')");
  EXPECT_EQ(lake.last_as_of, engine::AsOf(std::string("audit")));
  Query("SET TimeZone = 'Etc/GMT+1'");
  for (const char* time : {"'1970-01-01'", "TIMESTAMP '1970-01-01'", "'1970-01-01 01:00:00+00'"}) {
    Query(Format("FROM t AT (TIMESTAMP => {})", time));
    EXPECT_EQ(lake.last_as_of, engine::AsOf(Instant(std::chrono::hours(1)))) << time;
  }
  for (const char* at : {"VERSION => NULL", "VERSION => 1.5", "TIMESTAMP => 'infinity'"}) {
    EXPECT_THAT([&] { Query(Format("FROM t AT ({})", at)); }, ThrowsError(Code::kInvalid)) << at;
  }
}

TEST_F(SessionTest, ABrokenViewHidesNothingElse) {
  EXPECT_EQ(Query("SHOW TABLES"), (Rows{"garbled", "loop", "lost", "sound", "t"}));
  EXPECT_EQ(lake.finds, 0);
  EXPECT_EQ(Query("SELECT max(m) FROM sound"), Rows{"4999"});
  EXPECT_EQ(Query("SELECT column_name FROM information_schema.columns "
                  "WHERE table_schema = 'default' ORDER BY 1"),
            (Rows{"m", "n", "s"}));
  for (const char* view : {"lost", "loop", "garbled"}) {
    EXPECT_THAT([&] { Query(Format("FROM {}", view)); }, ThrowsError(Code::kInvalid)) << view;
  }
}

TEST_F(SessionTest, ScansComputedTables) {
  EXPECT_EQ(Query("SELECT s.v FROM numbers WHERE n = 4000"), Rows{"v?4000"});
  EXPECT_TRUE(lake.filtered);
  EXPECT_EQ(Query("SELECT (SELECT max(n) FROM numbers), (SELECT max(n) FROM others), count(*) "
                  "FROM f()"),
            Rows{"4999,14999,5000"});
  EXPECT_THAT([&] { Query("DELETE FROM numbers"); }, ThrowsError(Code::kUnsupported));
  rows.clear();
  session.Show(lake.Numbers(0), *this);
  EXPECT_EQ(rows.size(), 5000);
}

TEST_F(SessionTest, AFunctionGetsItsArgumentsAndNoPlanShowsThem) {
  const std::string query = "FROM f('hush' || 1, word, 2, NULL, KEY = 'hush2', url => bare)";
  for (const char* explain : {"EXPLAIN ", "EXPLAIN ANALYZE ", "EXPLAIN (ANALYZE, FORMAT json) "}) {
    EXPECT_THAT(Query(explain + query).at(0), Not(HasSubstr("hush")));
  }
  EXPECT_EQ(lake.last_call,
            (engine::FunctionCall{
                "f", {"hush1", "word", "2", std::nullopt}, {{"key", "hush2"}, {"url", "bare"}}}));
  EXPECT_THAT([&] { Query("FROM f('hush', other = 'hush')"); },
              testing::ThrowsMessage<Error>(Not(HasSubstr("hush"))));
}

TEST_F(SessionTest, ResolvesNamesAsAQueryWould) {
  Query("CREATE TEMP TABLE t (n INT); ATTACH ':memory:' AS scratch");
  EXPECT_EQ(Resolve({"t"}), "own");
  EXPECT_EQ(Resolve({"t"}, true), "default.t");
  EXPECT_EQ(Resolve({"tarn", "t"}), "default.t");
  EXPECT_EQ(Resolve({"app", "New"}), "App.New");
  EXPECT_EQ(Resolve({"TARN", "absent", "x"}), "absent.x");
  for (const char* own : {"temp", "scratch", "system", "information_schema", "main"}) {
    EXPECT_EQ(Resolve({own, "t"}), "own") << own;
  }
  Query("USE app");
  EXPECT_EQ(Resolve({"u"}), "App.u");
  EXPECT_EQ(session.ResolveNamespace({}, lake), "App");
  Query("USE scratch");
  EXPECT_EQ(Resolve({"u"}), "own");
  EXPECT_EQ(session.ResolveNamespace({"fresh"}, lake), std::nullopt);
  EXPECT_EQ(session.ResolveNamespace({"tarn", "fresh"}, lake), "fresh");
}

TEST_F(SessionTest, DescribesAndEvaluates) {
  EXPECT_EQ(session.Describe("SELECT n AS a, s FROM t", lake), (Rows{"a", "s"}));
  EXPECT_THROW(session.Describe("DELETE FROM t", lake), Error);
  const table::Type date{.kind = table::TypeKind::kDate};
  EXPECT_EQ(session.Evaluate("'1970-01-' || '03'", date, lake), table::Literal(int64_t{2}));
  EXPECT_EQ(session.Evaluate("NULL", date, lake), table::Literal());
  for (const char* bad : {"'infinity'", "1, 2", "1); SELECT (2"}) {
    EXPECT_THAT([&] { session.Evaluate(bad, date, lake); }, ThrowsError(Code::kInvalid)) << bad;
  }
}

TEST_F(SessionTest, OnlyAFailureAtRunTimeSpoilsATransaction) {
  EXPECT_EQ(session.transaction_state(), State::kNone);
  Query("BEGIN");
  EXPECT_THROW(Query("FROM garbled"), Error);
  EXPECT_EQ(session.transaction_state(), State::kOpen);
  EXPECT_THROW(Query("INSERT INTO t SELECT error('x' || n), NULL FROM numbers"), Error);
  EXPECT_EQ(session.transaction_state(), State::kFailed);
  Query("ROLLBACK; BEGIN READ ONLY");
  EXPECT_EQ(session.transaction_state(), State::kReadOnly);
  EXPECT_THROW(Query("DELETE FROM t"), Error);
  EXPECT_EQ(lake.change->whole_deletes, 0);
}

}  // namespace
}  // namespace tarn::test
