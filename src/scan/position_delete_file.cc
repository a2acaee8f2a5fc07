#include "scan/position_delete_file.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <string_view>
#include <utility>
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
  roaring::Roaring64Map* bitmap = nullptr;
  int64_t added = 0;
  const auto add_until = [&](int64_t end) {
    const int64_t start = std::exchange(added, end);
    const auto* values = reinterpret_cast<const uint64_t*>(positions.raw_values());
    if (end > start) bitmap->addMany(end - start, values + start);
  };
  int64_t last = 0;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    const int64_t name = indices != nullptr ? indices[row] : row;
    if (paths->IsNull(row) || positions.IsNull(row) || positions.Value(row) < 0 || name < 0 ||
        name >= names.length()) {
      throw Error(Code::kCorrupt, "the position delete file {} has a row that names no position",
                  file.path);
    }
    if (row == 0 || (name != last && names.GetView(name) != names.GetView(last))) {
      add_until(row);
      bitmap = &bitmaps[names.GetString(name)];
    }
    last = name;
  }
  add_until(batch.num_rows());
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
