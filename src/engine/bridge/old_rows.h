#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <map>
#include <mutex>
#include <roaring/roaring64map.hh>
#include <string>

#include "table/row_change.h"

namespace tarn::engine {

// The rows of a statement's target, as the chunks that reach its sink name them: by a file and a
// position, in those columns. Safe from any thread.
class OldRows {
 public:
  OldRows(table::RowChange& change, duckdb::idx_t file_column, duckdb::idx_t position_column)
      : change_(change), file_column_(file_column), position_column_(position_column) {}

  // Deletes `rows`, and takes out of the chunk those that were deleted already.
  void Delete(duckdb::DataChunk& rows);
  // False if one of `rows` has been noted before.
  [[nodiscard]] bool NoteMatches(duckdb::DataChunk& rows);

 private:
  table::RowChange& change_;
  duckdb::idx_t file_column_;
  duckdb::idx_t position_column_;
  std::mutex mutex_;
  std::map<std::string, roaring::Roaring64Map, std::less<>> matched_;
};

}  // namespace tarn::engine
