#pragma once

namespace duckdb {
class LogicalMergeInto;
}

namespace tarn::engine {

// DuckDB's binder leaves some column references in a MERGE pointing at nothing, which would end in
// an internal error. This points them where they belong, before the plan is decorrelated.
void MendMerge(duckdb::LogicalMergeInto& merge);

}  // namespace tarn::engine
