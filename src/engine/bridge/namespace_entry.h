#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <memory>
#include <string>

#include "engine/bridge/statement.h"

namespace tarn::engine {

// One namespace as `statement` sees it. It owns the entries of its tables and views.
std::unique_ptr<duckdb::SchemaCatalogEntry> MakeNamespaceEntry(duckdb::Catalog& catalog,
                                                               Statement& statement,
                                                               const std::string& name);

// For a change to the lake's names or definitions that has come as far as DuckDB.
[[noreturn]] void RefuseDefinition(std::string_view verb, const std::string& name);

}  // namespace tarn::engine
