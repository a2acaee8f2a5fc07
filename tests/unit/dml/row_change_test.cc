#include <map>
#include <random>
#include <set>

#include "dml/fixture.h"
#include "iceberg/snapshot_change.h"
#include "write/data_writer.h"

namespace tarn::dml {
namespace {

using Op = table::Predicate::Op;
using table::Operation;

constexpr table::FieldId kId{1};
constexpr table::FieldId kK{2};
const table::Schema kSchema{{Optional(1, "id", "long"), Optional(2, "k", "long")}};
const table::Schema kWithRowId{
    {kSchema.fields[0], kSchema.fields[1], table::LineageSchema().fields[0]}};

iceberg::TableDefinition Definition(int version, const std::string& mode,
                                    iceberg::Properties properties = {}) {
  properties["format-version"] = std::to_string(version);
  for (const char* verb : {"delete", "update", "merge"}) {
    properties[Format("write.{}.mode", verb)] = mode;
  }
  return {.columns = kSchema.fields, .partitioning = {{TermOf({"k"})}}, .properties = properties};
}

// Deletes the rows with a matching id, or with `new_k` updates them, as the engine would.
void Modify(const Lake& lake, table::RowChange& change, const table::Predicate& filter,
            const auto& matches, std::optional<int64_t> new_k = {}) {
  const table::Schema& schema = change.Target()->HasLineage() ? kWithRowId : kSchema;
  const auto inserter = change.NewInserter();
  for (const table::ScanTask& task : change.Target()->PlanScan(filter)) {
    lake.Scan(task, schema, [&](const arrow::RecordBatch& batch, std::span<const int64_t> at) {
      for (int64_t row = 0; row < batch.num_rows(); ++row) {
        if (!matches(LongAt(batch, 0, row))) continue;
        std::array<bool, 2> repeated{};
        change.Delete(task.path_in_deletes(), std::array{at[row], at[row]}, repeated);
        EXPECT_THAT(repeated, testing::ElementsAre(false, true));
        if (!new_k) continue;
        const auto k = test::BatchOf(kSchema, Format("[[0, {}]]", *new_k))->column(1);
        inserter->Write(Unwrap(batch.Slice(row, 1)->SetColumn(1, batch.schema()->field(1), k)));
      }
    });
  }
  inserter->Finish();
}

// The value of one column for each id.
std::map<int64_t, int64_t> Read(const Lake& lake, int column) {
  std::map<int64_t, int64_t> values;
  for (const table::ScanTask& task : lake.Tasks()) {
    lake.Scan(task, kWithRowId, [&](const arrow::RecordBatch& batch, auto /*positions*/) {
      for (int64_t i = 0; i < batch.num_rows(); ++i) {
        EXPECT_TRUE(values.emplace(LongAt(batch, 0, i), LongAt(batch, column, i)).second);
      }
    });
  }
  return values;
}

// Random statements, on a table and on a map from `id` to `k`.
class Script {
 public:
  Script(const Lake& lake, uint64_t seed) : lake_(lake), random_(seed) {}

  void Step(catalog::Transaction& transaction) {
    const int64_t kind = Below(12);
    const int64_t k = Below(4);
    const int64_t divisor = 1 + Below(5);
    const auto matches = [divisor](int64_t id) { return id % divisor == 0; };
    std::shared_ptr<table::RowChange> change;
    if (kind < 4) {
      Insert(*(change = lake_.Start(transaction)), Below(30), 0, 4);
    } else if (kind < 7) {
      change = lake_.Start(transaction, {.operation = Operation::kUpdate});
      Modify(lake_, *change, {}, matches, k);
      for (auto& [id, value] : model) value = matches(id) ? k : value;
    } else if (kind < 9) {
      change = lake_.Start(transaction, {.operation = Operation::kDelete});
      Modify(lake_, *change, {}, matches);
      std::erase_if(model, [&](const auto& row) { return matches(row.first); });
    } else if (kind == 9) {
      change = lake_.Start(transaction, {.operation = Operation::kDelete});
      const bool all = divisor == 1;
      const size_t rows = std::erase_if(model, [&](auto& row) { return all || row.second == k; });
      EXPECT_EQ(
          change->DeleteWholeFiles(all ? table::Predicate{} : table::Predicate{Op::kEq, kK, {k}}),
          rows);
    } else {
      const bool dynamic = kind == 10;
      change = lake_.Start(transaction, {.overwrite = Overwrite{dynamic, {{kK, k}}}});
      const int64_t count = Below(3);
      if (count > 0 || !dynamic) std::erase_if(model, [k](auto& row) { return row.second == k; });
      Insert(*change, count, k, 1);
    }
    change->Finish();
  }

  int64_t Below(uint64_t limit) { return static_cast<int64_t>(random_() % limit); }

  std::map<int64_t, int64_t> model;

 private:
  void Insert(table::RowChange& change, int64_t count, int64_t first_k, int64_t ks) {
    lake_.Insert(change, test::JsonRows(count, [&](int64_t) {
                   const int64_t id = next_id_++;
                   return Format("[{}, {}]", id, model[id] = first_k + Below(ks));
                 }));
  }

  const Lake& lake_;
  std::mt19937_64 random_;
  int64_t next_id_ = 0;
};

TEST(RowChange, EveryModeMatchesAModelAndKeepsRowIds) {
  const std::vector definitions{
      Definition(1, "merge-on-read"),
      Definition(2, "copy-on-write"),
      Definition(2, "merge-on-read"),
      Definition(2, "merge-on-read", {{"write.delete.granularity", "partition"}}),
      Definition(3, "copy-on-write"),
      Definition(3, "merge-on-read")};
  for (uint64_t seed = 0; seed < definitions.size(); ++seed) {
    SCOPED_TRACE(seed);
    const Lake lake(definitions[seed]);
    Script script(lake, seed);
    std::map<int64_t, int64_t> row_ids;
    for (int step = 0; step < 15; ++step) {
      catalog::Transaction transaction(lake.env(), *lake.catalog);
      for (int64_t left = script.Below(3); left >= 0; --left) script.Step(transaction);
      transaction.Commit();
      ASSERT_EQ(Read(lake, 1), script.model) << step;
      if (lake.metadata()->format_version < 3) continue;
      std::set<int64_t> distinct;
      for (const auto& [id, row_id] : Read(lake, 2)) {
        EXPECT_EQ(row_ids.emplace(id, row_id).first->second, row_id) << step;
        EXPECT_TRUE(distinct.insert(row_id).second) << step;
      }
    }
  }
}

TEST(RowChange, RowIdsStayUniqueWhenATransactionIsReplayed) {
  for (const char* mode : {"copy-on-write", "merge-on-read"}) {
    const Lake lake(Definition(3, mode, {{"write.update.isolation-level", "snapshot"}}));
    lake.Insert("[[0, 0], [1, 0]]");
    catalog::Transaction transaction(lake.env(), *lake.catalog);
    const auto insert = lake.Start(transaction);
    lake.Insert(*insert, "[[2, 0], [3, 0]]");
    insert->Finish();
    for (const int64_t k : {1, 2}) {
      const auto update = lake.Start(transaction, {.operation = Operation::kUpdate});
      Modify(lake, *update, {}, [](int64_t id) { return id % 2 == 1; }, k);
      update->Finish();
    }
    lake.Insert("[[4, 9], [5, 9], [6, 9]]");
    transaction.Commit();

    const std::map<int64_t, int64_t> row_ids = Read(lake, 2);
    std::set<int64_t> distinct;
    for (const auto& [id, row_id] : row_ids) distinct.insert(row_id);
    EXPECT_EQ(distinct.size(), 7) << mode;
    EXPECT_EQ(row_ids.at(0), 0);
    EXPECT_EQ(row_ids.at(1), 1);
  }
}

TEST(RowChange, RowsUnderEqualityDeletesAreNeitherCountedNorBroughtBack) {
  for (const char* mode : {"copy-on-write", "merge-on-read"}) {
    const Lake lake(Definition(2, mode));
    lake.Insert("[[1, 0], [2, 0], [3, 0], [4, 1], [5, 1], [6, 2], [7, 2]]");
    iceberg::SnapshotEdit edit{.table = lake.name, .snapshot_id = iceberg::SnapshotId{1}};
    for (const int64_t k : {0, 1, 2}) {
      const table::Schema key{{kSchema.fields[0]}};
      write::DataWriter writer(lake.env(), key, lake.Url("deletes"));
      writer.Write(*test::BatchOf(key, "[[1], [4], [6]]"));
      table::DataFile& file = edit.added_files.emplace_back(writer.Finish());
      file.content = table::FileContent::kEqualityDeletes;
      file.equality_ids = {kId};
      file.partition = {k};
    }
    const iceberg::SnapshotChange deletes(edit);
    catalog::Commit(lake.env(), *lake.catalog, {&deletes});

    lake.Change({.operation = Operation::kDelete}, [&](table::RowChange& change) {
      EXPECT_EQ(change.DeleteWholeFiles({Op::kEq, kK, {int64_t{2}}}), 1);
      Modify(lake, change, {}, [](int64_t id) { return id == 2 || id == 5; });
    });
    EXPECT_THAT(Read(lake, 1), testing::ElementsAre(testing::Pair(3, 0)));
    EXPECT_EQ(lake.Tasks().size(), 1);
  }
}

// Whether `work` can still commit once another writer has done `other`.
bool Survives(const iceberg::TableDefinition& definition, const ChangeOptions& options,
              const auto& work, const auto& other) {
  const Lake lake(definition);
  lake.Insert("[[1, 1], [2, 1], [3, 1], [4, 2], [5, 2]]");
  catalog::Transaction transaction(lake.env(), *lake.catalog);
  const auto change = lake.Start(transaction, options);
  work(lake, *change);
  change->Finish();
  other(lake);
  try {
    transaction.Commit();
    return true;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Code::kConflict) << error.what();
    return false;
  }
}

TEST(RowChange, ConflictsFollowTheIsolationLevel) {
  const auto touch = [](int64_t wanted, std::optional<int64_t> new_k) {
    return [=](const Lake& lake, table::RowChange& change) {
      Modify(
          lake, change, {Op::kEq, kId, {wanted}}, [=](int64_t id) { return id == wanted; }, new_k);
    };
  };
  const auto inserts = [](std::string rows) {
    return [=](const Lake& lake) { lake.Insert(rows); };
  };
  const auto deletes = [&](int64_t id) {
    return [=](const Lake& lake) {
      lake.Change({.operation = Operation::kDelete}, [&](auto& one) { touch(id, {})(lake, one); });
    };
  };
  const auto add = [](const Lake& lake, auto& change) { lake.Insert(change, "[[9, 1]]"); };
  const ChangeOptions update{.operation = Operation::kUpdate};
  for (const std::string mode : {"copy-on-write", "merge-on-read"}) {
    SCOPED_TRACE(mode);
    const auto strict = Definition(2, mode);
    const auto loose = Definition(2, mode, {{"write.update.isolation-level", "snapshot"}});
    EXPECT_FALSE(Survives(strict, update, touch(1, 7), inserts("[[1, 5]]")));
    EXPECT_TRUE(Survives(strict, update, touch(1, 7), inserts("[[8, 1]]")));
    EXPECT_TRUE(Survives(loose, update, touch(1, 7), inserts("[[1, 5]]")));
    EXPECT_FALSE(Survives(loose, update, touch(1, 7), deletes(1)));
    EXPECT_FALSE(Survives(strict, {.operation = Operation::kMerge}, add, inserts("[[9, 1]]")));
  }
  const auto table = Definition(2, "merge-on-read");
  const ChangeOptions dynamic{.overwrite = Overwrite{.dynamic = true}};
  EXPECT_TRUE(Survives(table, {}, add, deletes(1)));
  EXPECT_TRUE(Survives(table, dynamic, add, inserts("[[8, 2]]")));
  EXPECT_FALSE(Survives(table, dynamic, add, inserts("[[8, 1]]")));
  EXPECT_FALSE(Survives(table, dynamic, add, deletes(1)));
  EXPECT_FALSE(Survives(table, {.overwrite = Overwrite{}}, add, inserts("[[8, 2]]")));
  EXPECT_FALSE(Survives(table, {.overwrite = Overwrite{}}, add, deletes(1)));

  const auto truncate = [](const Lake&, auto& change) { change.DeleteWholeFiles({}); };
  for (const std::string mode : {"copy-on-write", "merge-on-read"}) {
    const auto loose = Definition(2, mode, {{"write.delete.isolation-level", "snapshot"}});
    EXPECT_FALSE(Survives(loose, {.operation = Operation::kDelete}, truncate, inserts("[[8, 2]]")));
    // The rows that a copy-on-write delete keeps cannot be told from new ones.
    EXPECT_EQ(Survives(loose, {.operation = Operation::kDelete}, truncate, deletes(1)),
              mode == "merge-on-read");
  }

  const ChangeOptions first_of_many{.operation = Operation::kUpdate, .in_transaction = true};
  EXPECT_FALSE(Survives(table, first_of_many, touch(8, 7), inserts("[[8, 2]]")));
  EXPECT_TRUE(Survives(table, first_of_many, touch(8, 7), inserts("[[9, 2]]")));
  EXPECT_TRUE(Survives(table, update, touch(8, 7), inserts("[[8, 2]]")));
}

}  // namespace
}  // namespace tarn::dml
