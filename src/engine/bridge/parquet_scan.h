#pragma once

#include <memory>

#include "engine/bridge/file_scan.h"

namespace duckdb {
struct MultiFileBindData;
}

namespace tarn::engine {

// DuckDB's Parquet reader, which has no public header of its own. Safe from any thread.
// It must outlive what it opens.
class ParquetOpener {
 public:
  explicit ParquetOpener(duckdb::ClientContext& context);
  ~ParquetOpener();

  // Reads the footer and the position deletes. Null if the file's columns need scan::Reader.
  // The task must be a whole Parquet file with no equality deletes.
  std::unique_ptr<FileScan> Open(const FileRequest& request) const;

 private:
  std::unique_ptr<duckdb::MultiFileBindData> bound_;
};

}  // namespace tarn::engine
