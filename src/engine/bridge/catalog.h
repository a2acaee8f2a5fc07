#pragma once

#include <duckdb/storage/storage_extension.hpp>

namespace tarn::engine {

// What ATTACH needs to show the tables of each Statement as a catalog.
duckdb::shared_ptr<duckdb::StorageExtension> MakeStorageExtension();

}  // namespace tarn::engine
