#pragma once

#include <duckdb/function/table_function.hpp>

namespace tarn::engine {

// Gives `function` the callbacks that run a BoundScan and report on it.
void SetRunCallbacks(duckdb::TableFunction& function);

}  // namespace tarn::engine
