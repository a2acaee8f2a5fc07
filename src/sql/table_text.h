#pragma once

#include <string>
#include <vector>

#include "dynamic/records.h"
#include "iceberg/metadata.h"
#include "sql/rows.h"
#include "sql/stored.h"

// Definitions as SHOW and DESCRIBE give them. None shows a secret.
namespace tarn::sql {

// Statements that make the same object again.
std::string CreateStatement(const TableName& name, const iceberg::Metadata& table);
std::string CreateStatement(const dynamic::Definition& definition, const iceberg::Metadata& table);
std::string CreateStatement(const TableName& name, const StoredView& view);
std::string CreateStatement(const TableName& name, const Link& link);

// With those that Spark derives, such as `format-version` and `sort-order`.
iceberg::Properties ShownProperties(const iceberg::Metadata& table);

// Spark's rows of name, type and comment. `type` is MANAGED or EXTERNAL.
Rows DescribeFormatted(const TableName& name, const iceberg::Metadata& table, const char* type);
// Spark's rows of name and value.
Rows DescribeNamespace(const std::string& space, const iceberg::Properties& properties);

}  // namespace tarn::sql
