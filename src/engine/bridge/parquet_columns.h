#pragma once

#include <duckdb/common/multi_file/multi_file_data.hpp>
#include <optional>
#include <vector>

#include "engine/bridge/file_scan.h"

namespace tarn::engine {

// Where a file has one of a scan's columns.
struct ColumnSource {
  // Its place among the file's columns, if it is read. Positions come after the last of them.
  std::optional<size_t> stored;
  bool promoted = false;                     // The file has it as a narrower type.
  duckdb::Value constant = duckdb::Value();  // If it is not read.
  // What a NULL stands for in a column of lineage, to which a row id adds the row's position.
  std::optional<int64_t> inherited;
};

// A source for each wanted column, matched by field id or, in a plain file, by name. Absent if any
// needs more than a plain read or a promotion, as a struct does whose members have changed.
std::optional<std::vector<ColumnSource>> MatchColumns(
    const FileRequest& request, duckdb::vector<duckdb::MultiFileColumnDefinition> stored);

}  // namespace tarn::engine
