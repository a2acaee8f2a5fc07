#include "scan/position_delete_file.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "scan/file.h"

namespace tarn::scan {
namespace {

// The indices of file_path and pos. The specification fixes their names, and old files lack ids.
std::vector<int> FindColumns(const arrow::Schema& schema, const table::DataFile& file) {
  const int path = schema.GetFieldIndex("file_path");
  const int position = schema.GetFieldIndex("pos");
  if (path < 0 || position < path || !arrow::is_binary_like(schema.field(path)->type()->id()) ||
      schema.field(position)->type()->id() != arrow::Type::INT64) {
    throw Error(Code::kCorrupt, "the position delete file {} lacks the columns file_path and pos",
                file.path);
  }
  return {path, position};
}

void AddBatch(const arrow::RecordBatch& batch, const table::DataFile& file, Bitmaps& bitmaps) {
  const auto paths = batch.column(0);
  const arrow::Int64Array positions(batch.column_data(1));
  const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(paths.get());
  const int32_t* indices = coded != nullptr ? coded->data()->GetValues<int32_t>(1) : nullptr;
  const auto& names =
      dynamic_cast<const arrow::BinaryArray&>(coded != nullptr ? *coded->dictionary() : *paths);
  const std::span<const int64_t> values(positions.raw_values(), batch.num_rows());
  const auto refuse = [&file] {
    throw Error(Code::kCorrupt, "the position delete file {} has a row that names no position",
                file.path);
  };
  if (paths->null_count() > 0 || positions.null_count() > 0) refuse();
  for (size_t start = 0, end = 0; start < values.size(); start = end) {
    const int64_t name = indices != nullptr ? indices[start] : static_cast<int64_t>(start);
    if (name < 0 || name >= names.length()) refuse();
    const std::string_view path = names.GetView(name);
    for (; end < values.size(); ++end) {
      if (indices != nullptr ? indices[end] != name
                             : names.GetView(static_cast<int64_t>(end)) != path) {
        break;
      }
      if (values[end] < 0) refuse();
    }
    bitmaps[std::string(path)].addMany(end - start,
                                       reinterpret_cast<const uint64_t*>(&values[start]));
  }
}

}  // namespace

Bitmaps ReadPositionDeleteFile(const storage::Env& env, const table::DataFile& file) {
  const auto reader = OpenFile(env, file);
  reader->Select({.columns = FindColumns(*reader->schema(), file), .dictionaries = true});
  Bitmaps bitmaps;
  while (const auto batch = reader->Next().rows) AddBatch(*batch, file, bitmaps);
  for (auto& [path, bitmap] : bitmaps) {
    bitmap.runOptimize();
    bitmap.shrinkToFit();
  }
  return bitmaps;
}

}  // namespace tarn::scan
