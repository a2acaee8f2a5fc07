#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/data_file.h"
#include "table/delete_files.h"

namespace roaring {
class Roaring64Map;
}

namespace tarn::table {

// Gives ids to the columns of a file that has none. List elements are named `element`, and map
// entries `key` and `value`.
struct MappedField {
  std::optional<FieldId> id;
  std::vector<std::string> names;
  std::vector<MappedField> children;
};
using NameMapping = std::vector<MappedField>;

// All that is needed to read one file's live rows, with no access to the table's metadata.
struct ScanTask {
  DataFile file;  // `path` is where the file can be read.
  // The path by which position deletes name this file. It differs in a table that was moved.
  std::string recorded_path;
  std::optional<ByteRange> range;        // Only the row groups that start in it.
  std::map<FieldId, Literal> constants;  // For columns that the file lacks.
  std::shared_ptr<const NameMapping> name_mapping;
  DeleteFiles deletes;
  // The columns that equality deletes compare. The table may have dropped them since.
  std::vector<Field> equality_fields;
  int64_t sequence_number = 0;  // Of the commit whose state the file's rows have.
  // If set, the rows at these positions alone, of which there are some. It then has no deletes.
  std::shared_ptr<const roaring::Roaring64Map> only;

  const std::string& path_in_deletes() const {
    return recorded_path.empty() ? file.path : recorded_path;
  }
};

std::string Serialize(const ScanTask& task);
ScanTask ParseScanTask(std::string_view text);

}  // namespace tarn::table
