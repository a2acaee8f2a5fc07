#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <memory>
#include <string>

#include "engine/tables.h"

namespace tarn::engine {

// A view that is `listed` has no columns, and gives no error, if its query no longer binds.
std::unique_ptr<duckdb::CatalogEntry> MakeViewEntry(duckdb::SchemaCatalogEntry& space,
                                                    const std::string& name, const View& view,
                                                    bool listed);

// Stands for a table or a view in a list that shows only names.
std::unique_ptr<duckdb::CatalogEntry> MakeBareEntry(duckdb::SchemaCatalogEntry& space,
                                                    const std::string& name);

}  // namespace tarn::engine
