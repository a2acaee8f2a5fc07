#pragma once

#include <vector>

#include "catalog/lake.h"
#include "iceberg/alteration.h"
#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"

// A mirror or a dynamic table starts afresh if anyone else changes its table, so SQL must not.
namespace tarn::sql {

// Code::kDenied if a mirror writes the lake's `table`. `metadata` is null if it cannot be read.
void CheckNotMirrored(const catalog::Lake& lake, const iceberg::TableName& table,
                      const iceberg::Metadata* metadata);
// The same, and also if it is a dynamic table.
void CheckNoJobWrites(const catalog::Lake& lake, const iceberg::TableName& table,
                      const iceberg::Metadata* metadata);

bool JobTolerates(const iceberg::Alteration& alteration);

bool IsJobProperty(const std::string& key);
void CheckNoJobProperty(const iceberg::Properties& properties);

}  // namespace tarn::sql
