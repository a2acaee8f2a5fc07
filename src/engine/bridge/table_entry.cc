#include "engine/bridge/table_entry.h"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "engine/bridge/computed_scan.h"
#include "engine/bridge/errors.h"
#include "engine/bridge/plain/scan.h"
#include "engine/bridge/statement.h"
#include "engine/bridge/table_scan.h"
#include "engine/bridge/types.h"
#include "engine/names.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using Computed = std::shared_ptr<const table::ComputedTable>;

const table::Schema& SchemaOf(const Relation& relation) {
  if (const auto* files = std::get_if<PlainFiles>(&relation)) return VisibleColumns(**files);
  const auto* stored = std::get_if<StoredTable>(&relation);
  return stored != nullptr ? stored->table->schema() : std::get<Computed>(relation)->schema();
}

class TableEntry : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& space, duckdb::CreateTableInfo& info, Relation relation)
      : TableCatalogEntry(space.catalog, space, info), relation_(std::move(relation)) {}

  const Relation& relation() const { return relation_; }
  const StoredTable* stored() const { return std::get_if<StoredTable>(&relation_); }
  const PlainFiles* files() const { return std::get_if<PlainFiles>(&relation_); }

  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& data) override {
    std::string label = schema.name + "." + name;
    if (files() != nullptr) {
      data = BindPlainScan(context, std::move(label), *files(), this);
      return PlainScanFunction();
    }
    if (stored() == nullptr) {
      data = BindComputedScan(context, std::move(label), std::get<Computed>(relation_), this);
      return ComputedScanFunction();
    }
    data = GuardedBind([&] {
      return BindTableScan(context, Statement::Of(context).env(), label, *stored(), this);
    });
    return TableScanFunction();
  }

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext&,
                                                           duckdb::column_t) override {
    return nullptr;
  }

  duckdb::TableStorageInfo GetStorageInfo(ClientContext&) override {
    duckdb::TableStorageInfo info;
    const auto rows = stored() != nullptr ? stored()->table->EstimateRows() : std::nullopt;
    if (rows && *rows >= 0) info.cardinality = static_cast<duckdb::idx_t>(*rows);
    return info;
  }

  duckdb::virtual_column_map_t GetVirtualColumns() const override {
    if (files() != nullptr) return HiddenColumns(**files());
    return stored() != nullptr ? VirtualColumns(*stored()->table) : duckdb::virtual_column_map_t();
  }

  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override {
    CheckStored(*this);
    return {kTargetFileColumn, kTargetPositionColumn};
  }

  // An update is given its whole row once all of the statement is bound.
  void BindUpdateConstraints(duckdb::Binder&, duckdb::LogicalGet&, duckdb::LogicalProjection&,
                             duckdb::LogicalUpdate&, ClientContext&) override {}

  duckdb::DataTable& GetStorage() override {
    ThrowIntoBinder(
        Error(Code::kUnsupported,
              "this statement works only on DuckDB's own tables, and {}.{} is the lake's",
              schema.name, name));
  }

 private:
  Relation relation_;
};

}  // namespace

std::unique_ptr<duckdb::CatalogEntry> MakeTableEntry(duckdb::SchemaCatalogEntry& space,
                                                     const std::string& name,
                                                     const Relation& relation) {
  const std::vector<table::Field>& fields = SchemaOf(relation).fields;
  const std::vector<std::string> names = SqlNames(fields);
  duckdb::CreateTableInfo info(space, name);
  for (size_t i = 0; i < names.size(); ++i) {
    const table::Field& field = fields[i];
    duckdb::ColumnDefinition column(names[i], ToDuckDb(field.type));
    if (!field.doc.empty()) column.SetComment(duckdb::Value(field.doc));
    if (!table::IsNull(field.write_default)) {
      column.SetDefaultValue(
          duckdb::make_uniq<duckdb::ConstantExpression>(ToValue(field.write_default, field.type)));
    }
    info.columns.AddColumn(std::move(column));
    if (field.required) {
      info.constraints.push_back(
          duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(i)));
    }
  }
  return std::make_unique<TableEntry>(space, info, relation);
}

const table::Schema* LakeSchema(const duckdb::TableCatalogEntry& table) {
  const auto* entry = dynamic_cast<const TableEntry*>(&table);
  return entry != nullptr ? &SchemaOf(entry->relation()) : nullptr;
}

void RefuseIndex(const duckdb::TableCatalogEntry& table) {
  ThrowIntoBinder(Error(Code::kUnsupported,
                        "cannot index {}.{}: the lake's tables have no indexes or keys; ALTER "
                        "TABLE … WRITE ORDERED BY speeds up searches instead",
                        table.schema.name, table.name));
}

void CheckStored(const duckdb::TableCatalogEntry& table) {
  if (table.Cast<TableEntry>().stored() != nullptr) return;
  if (table.Cast<TableEntry>().files() != nullptr) {
    ThrowIntoBinder(Error(Code::kUnsupported,
                          "cannot change {}.{} this way: a table of plain files takes only a "
                          "statement that starts with INSERT INTO",
                          table.schema.name, table.name));
  }
  ThrowIntoBinder(Error(Code::kUnsupported,
                        "cannot change {}.{}: its rows describe a table, and are not stored",
                        table.schema.name, table.name));
}

}  // namespace tarn::engine
