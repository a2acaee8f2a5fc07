#pragma once

#include <string>

namespace duckdb {
class LogicalOperator;
struct LogicalType;
}  // namespace duckdb

// DuckDB casts a struct by its members' names, and drops those that the target lacks. These throw
// Code::kInvalid where a write to `table` would lose a member so.
namespace tarn::engine {

void CheckKeepsMembers(const duckdb::LogicalType& from, const duckdb::LogicalType& to,
                       const std::string& table);

// For the casts that the binder has put in `input`, the child of an operator that writes. A cast
// that the user wrote may drop members.
void CheckKeepsMembers(const duckdb::LogicalOperator& input, const std::string& table);

}  // namespace tarn::engine
