#pragma once

#include <memory>
#include <optional>

#include "dynamic/records.h"
#include "iceberg/change.h"

namespace tarn::dynamic {

// Absent if anyone but a refresh has changed the table's rows or columns since the last one.
std::optional<Progress> ReadProgress(const iceberg::Metadata& table, const Record& record);

// To stage before a refresh's rows. It conflicts with any commit since `base` that changed the
// table's rows or its progress.
std::unique_ptr<iceberg::Change> GuardProgress(const TableName& table, iceberg::MetadataPtr base);
// To stage after them.
std::unique_ptr<iceberg::Change> SetProgress(const TableName& table, const Progress& progress);

iceberg::Properties SummaryOf(const Progress& progress);  // For a refresh's snapshot.

}  // namespace tarn::dynamic
