#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "catalog/commit.h"
#include "catalog/lake.h"
#include "catalog/transaction.h"
#include "dml/row_change.h"
#include "iceberg/definition_change.h"
#include "iceberg/snapshot_change.h"
#include "maintenance/rewrite_data.h"
#include "scan/reader.h"
#include "support/batches.h"
#include "support/errors.h"
#include "support/temp_folder.h"
#include "write/data_writer.h"

namespace tarn::maintenance::test {

using Ids = std::multiset<int64_t>;

inline const table::Schema kSchema{
    {tarn::test::Optional(1, "id", "long"), tarn::test::Optional(2, "k", "long")}};
inline const iceberg::TableName kName{"db", "t"};

// A lake with one table, whose rows are known by their ids.
class IdTable {
 public:
  explicit IdTable(int format_version) {
    const iceberg::TableDefinition definition{
        .columns = kSchema.fields,
        .properties = {{"format-version", std::to_string(format_version)},
                       {"write.delete.mode", "merge-on-read"},
                       {"tarn.delete-delay", "0s"}},
        .location = folder_.Url("table")};
    Commit(lake, *iceberg::DefineTable(lake.env, kName, definition, nullptr));
  }

  static void Commit(const catalog::Lake& through, const iceberg::Change& change) {
    catalog::Commit(through.env, through.catalog, {&change});
  }

  iceberg::MetadataPtr Load() const { return lake.catalog.Load(kName); }

  void Alter(const iceberg::Alteration& alteration) const {
    if (const auto change = iceberg::AlterTable(lake.env, kName, {alteration}, *Load())) {
      Commit(lake, *change);
    }
  }

  static void Insert(const catalog::Lake& through, int64_t first, int64_t count) {
    std::string rows;
    for (int64_t id = first; id < first + count; ++id) {
      rows += Format("{}[{}, {}]", id == first ? "" : ",", id, id * 7 % 3);
    }
    Change(through, table::Operation::kInsert, [&](table::RowChange& change) {
      const auto inserter = change.NewInserter();
      inserter->Write(tarn::test::BatchOf(kSchema, "[" + rows + "]"));
      inserter->Finish();
    });
  }

  // `before_commit` runs once the statement has read the table.
  static void Delete(
      const catalog::Lake& through, const std::function<bool(int64_t)>& matches,
      const std::function<void()>& before_commit = [] {}) {
    Change(through, table::Operation::kDelete, [&](table::RowChange& change) {
      Scan(through.env, *change.Target(), [&](const table::ScanTask& task, int64_t id, int64_t at) {
        std::array<bool, 1> repeated{};
        if (matches(id)) change.Delete(task.path_in_deletes(), std::array{at}, repeated);
      });
      before_commit();
    });
  }

  // Of an unpartitioned table, as another engine would.
  void DeleteByValue(int64_t id) const {
    const table::Schema key{{kSchema.fields[0]}};
    write::DataWriter writer(lake.env, key, Load()->data_folder());
    writer.Write(*tarn::test::BatchOf(key, Format("[[{}]]", id)));
    table::DataFile file = writer.Finish();
    file.content = table::FileContent::kEqualityDeletes;
    file.equality_ids = {key.fields[0].id};
    Commit(lake, iceberg::SnapshotChange({.table = kName,
                                          .snapshot_id = iceberg::NewSnapshotId(lake.env.random),
                                          .added_files = {file}}));
  }

  Ids Read(std::optional<iceberg::SnapshotId> snapshot = std::nullopt) const {
    Ids ids;
    Scan(lake.env, iceberg::Table(lake.env, Load(), {.snapshot_id = snapshot}),
         [&](const table::ScanTask&, int64_t id, int64_t) { ids.insert(id); });
    return ids;
  }

  // 0 packs, 1 sorts, and 2 makes a z-order.
  DataRewrite Rewrite(int strategy, std::map<std::string, std::string> options = {}) const {
    options.emplace("rewrite-all", "true");
    DataRewrite rewrite{RewriteOptions::Parse(options, RewriteOptions::Files::kData, *Load())};
    if (strategy == 1) rewrite.order = {.fields = {{table::FieldId{1}, {}, true}}};
    if (strategy == 2) rewrite.z_order = {table::FieldId{2}, table::FieldId{1}};
    return rewrite;
  }

 private:
  static void Change(const catalog::Lake& through, table::Operation operation,
                     const std::function<void(table::RowChange&)>& work) {
    catalog::Transaction transaction(through.env, through.catalog);
    const auto change = dml::StartChange(
        transaction, {.table = kName, .operation = operation, .spill_folder = through.folder});
    work(*change);
    change->Finish();
    transaction.Commit();
  }

  static void Scan(const storage::Env& env, const table::Table& table,
                   const std::function<void(const table::ScanTask&, int64_t, int64_t)>& visit) {
    scan::PositionDeletes deletes(env);
    for (const table::ScanTask& task : table.PlanScan({})) {
      scan::Reader reader(env, task, kSchema, deletes);
      while (const auto batch = reader.Next()) {
        for (int64_t row = 0; row < batch->num_rows(); ++row) {
          visit(task, batch->column_data(0)->GetValues<int64_t>(1)[row], reader.positions()[row]);
        }
      }
    }
  }

  tarn::test::TempFolder folder_;
  catalog::OpenLake open_{
      {.folder = folder_.path() / "lake", .memory_bytes = 256 << 20, .threads = 2}};

 public:
  const catalog::Lake& lake = open_.lake();
};

}  // namespace tarn::maintenance::test
