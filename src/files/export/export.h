#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codec/parquet_compression.h"
#include "files/options.h"
#include "storage/env.h"
#include "storage/file_store.h"
#include "table/row_change.h"

namespace tarn::files {

inline constexpr std::string_view kPartitionId = "{_partition_id}";

enum class IfExists : uint8_t { kFail, kReplace, kNumber };

struct Destination {
  storage::Env env;
  std::shared_ptr<storage::FileStore> store;
  // One file's, perhaps with kPartitionId; or with `hive_columns`, a folder's.
  std::string url;
  Options options;
  IfExists if_exists = IfExists::kFail;
  codec::ParquetCompression parquet;
  // A table must find its rows again, and no others: a partition's id names no folder, and
  // replacing a file deletes its numbered successors.
  bool of_table = false;

  // Rows end with this many more columns, of text, and come ordered by them.
  size_t keys = 0;
  std::vector<std::string> hive_columns;  // Their names, for folders such as `k=v`.
  std::string hive_extension;             // Of the files in those.
  bool files_hold_keys = true;            // Those that `hive_columns` name.
};

// Writes the rows that are inserted as plain files, which appear whole. If it is destroyed before
// Finish() returns, it deletes those that it added; those that it replaced stay replaced.
std::shared_ptr<table::RowChange> StartExport(Destination destination,
                                              std::vector<table::Field> columns);

}  // namespace tarn::files
