#pragma once

#include <vector>

#include "catalog/lake.h"
#include "iceberg/alteration.h"
#include "iceberg/metadata.h"
#include "iceberg/table_commit.h"

// A mirror copies its table afresh if anyone else changes it, so SQL must not.
namespace tarn::sql {

// Code::kDenied if a mirror writes the lake's `table`. `metadata` is null if it cannot be read.
void CheckNotMirrored(const catalog::Lake& lake, const iceberg::TableName& table,
                      const iceberg::Metadata* metadata);

bool MirrorTolerates(const iceberg::Alteration& alteration);

bool IsMirrorProperty(const std::string& key);
void CheckNoMirrorProperty(const iceberg::Properties& properties);

}  // namespace tarn::sql
