#pragma once

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <memory>
#include <string>

#include "engine/tables.h"

namespace tarn::engine {

// For a relation that is no view. `name` is as the statement spells it.
std::unique_ptr<duckdb::CatalogEntry> MakeTableEntry(duckdb::SchemaCatalogEntry& space,
                                                     const std::string& name,
                                                     const Relation& relation);

// Null for one of DuckDB's own tables.
const table::Schema* LakeSchema(const duckdb::TableCatalogEntry& table);

[[noreturn]] void RefuseIndex(const duckdb::TableCatalogEntry& table);
// Throws unless the lake's `table` has stored rows.
void CheckStored(const duckdb::TableCatalogEntry& table);

}  // namespace tarn::engine
