#include "engine/bridge/catalog_entries.h"

#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/alter_info.hpp>
#include <duckdb/parser/parsed_data/create_function_info.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_sequence_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <map>
#include <mutex>

#include "base/log.h"
#include "base/parallel.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/table_scan.h"
#include "engine/bridge/types.h"
#include "engine/names.h"

namespace tarn::engine {
namespace {

using duckdb::CatalogTransaction;
using duckdb::CatalogType;
using duckdb::ClientContext;
using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
using Visit = std::function<void(duckdb::CatalogEntry&)>;

class TableEntry : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& space, duckdb::CreateTableInfo& info,
             const storage::Env& env, TableVersion version)
      : TableCatalogEntry(space.catalog, space, info), env_(env), version_(std::move(version)) {}

  const std::string& mirror() const { return version_.mirror; }

  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& data) override {
    data = BindTableScan(context, env_, schema.name + "." + name, {.table = version_.table}, this);
    return TableScanFunction();
  }

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext&,
                                                           duckdb::column_t) override {
    return nullptr;
  }

  duckdb::TableStorageInfo GetStorageInfo(ClientContext&) override {
    duckdb::TableStorageInfo info;
    if (const auto rows = version_.table->EstimateRows(); rows && *rows >= 0) {
      info.cardinality = static_cast<duckdb::idx_t>(*rows);
    }
    return info;
  }

  // What DuckDB scans when it wants no column.
  duckdb::virtual_column_map_t GetVirtualColumns() const override {
    return {{duckdb::COLUMN_IDENTIFIER_EMPTY, {"", duckdb::LogicalType::BOOLEAN}}};
  }

  // Only statements that change a table ask for these.
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { RefuseChange(*this); }
  duckdb::DataTable& GetStorage() override { RefuseChange(*this); }
  void BindUpdateConstraints(duckdb::Binder&, duckdb::LogicalGet&, duckdb::LogicalProjection&,
                             duckdb::LogicalUpdate&, ClientContext&) override {
    RefuseChange(*this);
  }

 private:
  storage::Env env_;
  TableVersion version_;
};

void AddColumns(const table::Schema& schema, duckdb::CreateTableInfo& info) {
  const std::vector<std::string> names = SqlNames(schema.fields);
  for (size_t i = 0; i < names.size(); ++i) {
    const table::Field& field = schema.fields[i];
    duckdb::ColumnDefinition column(names[i], ToDuckDb(field.type));
    if (!field.doc.empty()) column.SetComment(duckdb::Value(field.doc));
    info.columns.AddColumn(std::move(column));
    if (field.required) {
      info.constraints.push_back(
          duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(i)));
    }
  }
}

class NamespaceEntry : public duckdb::SchemaCatalogEntry {
 public:
  NamespaceEntry(duckdb::Catalog& catalog, duckdb::CreateSchemaInfo& info, const storage::Env& env,
                 const Tables& tables)
      : SchemaCatalogEntry(catalog, info),
        env_(env),
        tables_(tables),
        names_(tables.ListTables(name)) {}

  Entry LookupEntry(CatalogTransaction, const duckdb::EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return nullptr;
    return Guarded([&]() -> Entry {
      const auto found = ResolveName("table", lookup.GetEntryName(), names_);
      return found ? &Load(*found) : nullptr;
    });
  }

  // Unlike DuckDB's own, this loads no table.
  duckdb::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction,
                                              const duckdb::EntryLookupInfo& lookup) override {
    duckdb::SimilarCatalogEntry best;
    if (lookup.GetCatalogType() != CatalogType::TABLE_ENTRY) return best;
    for (const std::string& table : names_) {
      const double score = duckdb::StringUtil::SimilarityRating(table, lookup.GetEntryName());
      if (score <= best.score) continue;
      best.score = score;
      best.name = table;
    }
    return best;
  }

  void Scan(ClientContext&, CatalogType type, const Visit& visit) override { Scan(type, visit); }

  void Scan(CatalogType type, const Visit& visit) override {
    if (type != CatalogType::TABLE_ENTRY) return;
    std::vector<TableEntry*> loaded(names_.size());
    Guarded([&] {
      ParallelFor(names_.size(), kIoThreads, [&](size_t i) { loaded[i] = LoadOrWarn(names_[i]); });
    });
    for (TableEntry* table : loaded) {
      if (table != nullptr) visit(*table);
    }
  }

  Entry CreateTable(CatalogTransaction, duckdb::BoundCreateTableInfo& info) override {
    RefuseCreate("table", info.Base().table);
  }
  Entry CreateView(CatalogTransaction, duckdb::CreateViewInfo& info) override {
    RefuseCreate("view", info.view_name);
  }
  Entry CreateFunction(CatalogTransaction, duckdb::CreateFunctionInfo& info) override {
    RefuseCreate("macro", info.name);
  }
  Entry CreateSequence(CatalogTransaction, duckdb::CreateSequenceInfo& info) override {
    RefuseCreate("sequence", info.name);
  }
  Entry CreateType(CatalogTransaction, duckdb::CreateTypeInfo& info) override {
    RefuseCreate("type", info.name);
  }
  Entry CreateIndex(CatalogTransaction, duckdb::CreateIndexInfo&,
                    duckdb::TableCatalogEntry& table) override {
    RefuseChange(table);
  }
  Entry CreateTableFunction(CatalogTransaction, duckdb::CreateTableFunctionInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no functions");
  }
  Entry CreateCopyFunction(CatalogTransaction, duckdb::CreateCopyFunctionInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no functions");
  }
  Entry CreatePragmaFunction(CatalogTransaction, duckdb::CreatePragmaFunctionInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no functions");
  }
  Entry CreateCollation(CatalogTransaction, duckdb::CreateCollationInfo&) override {
    throw duckdb::NotImplementedException("the lake holds no collations");
  }
  void DropEntry(ClientContext&, duckdb::DropInfo& info) override { RefuseChangeOf(info.name); }
  void Alter(CatalogTransaction, duckdb::AlterInfo& info) override { RefuseChangeOf(info.name); }

 private:
  TableEntry& Load(const std::string& table) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = entries_.find(table); known != entries_.end()) return *known->second;
    }
    TableVersion version = tables_.Open(name, table);
    duckdb::CreateTableInfo info(*this, table);
    AddColumns(version.table->schema(), info);
    auto entry = std::make_unique<TableEntry>(*this, info, env_, std::move(version));
    const std::scoped_lock lock(mutex_);
    return *entries_.try_emplace(table, std::move(entry)).first->second;
  }

  // One broken table must not hide the others from a listing.
  TableEntry* LoadOrWarn(const std::string& table) {
    try {
      return &Load(table);
    } catch (const Error& error) {
      const Code code = error.code();
      if (code == Code::kUnavailable || code == Code::kCancelled || code == Code::kConflict) throw;
      log::Warning(Format("{}.{} is not listed: {}", name, table, error.what()));
      return nullptr;
    }
  }

  [[noreturn]] void RefuseChangeOf(const std::string& table) {
    RefuseChange(Guarded([&]() -> TableEntry& {
      const auto found = ResolveName("table", table, names_);
      if (!found) throw Error(Code::kNotFound, "there is no table {}.{}", name, table);
      return Load(*found);
    }));
  }

  storage::Env env_;
  const Tables& tables_;
  std::vector<std::string> names_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<TableEntry>> entries_;
};

}  // namespace

std::unique_ptr<duckdb::SchemaCatalogEntry> MakeNamespaceEntry(duckdb::Catalog& catalog,
                                                               const storage::Env& env,
                                                               const Tables& tables,
                                                               const std::string& name) {
  duckdb::CreateSchemaInfo info;
  info.schema = name;
  return std::make_unique<NamespaceEntry>(catalog, info, env, tables);
}

void RefuseChange(const duckdb::TableCatalogEntry& table) {
  const std::string& mirror = table.Cast<TableEntry>().mirror();
  if (!mirror.empty()) {
    ThrowIntoDuckDb(Error(Code::kDenied,
                          "cannot change {}.{}: the mirror {} writes it; change the source instead",
                          table.schema.name, table.name, mirror));
  }
  ThrowIntoDuckDb(Error(Code::kUnsupported,
                        "cannot change {}.{}: SQL only reads the lake's tables; change a copy made "
                        "with CREATE TEMP TABLE instead",
                        table.schema.name, table.name));
}

void RefuseCreate(std::string_view kind, const std::string& name) {
  ThrowIntoDuckDb(Error(Code::kUnsupported,
                        "cannot create the {} {}: SQL only reads the lake; CREATE TEMP makes an "
                        "object that lasts for this session",
                        kind, name));
}

}  // namespace tarn::engine
