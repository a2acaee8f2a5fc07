#include "mirror/row_writer.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <utility>

#include "base/arrow_status.h"
#include "table/arrow_schema.h"

namespace tarn::mirror {
namespace {

table::Schema WithRowId(table::Schema schema) {
  table::Field id = *table::LineageSchema().Find(table::kRowIdId);
  // Readers go by the field's id, but a file's names must differ.
  while (schema.Find(id.name) != nullptr) id.name += '_';
  schema.fields.push_back(std::move(id));
  return schema;
}

}  // namespace

std::vector<KeyHash> HashRowKeys(const Layout& layout, const arrow::RecordBatch& rows) {
  arrow::ArrayVector keys;
  for (const int column : layout.key_columns) keys.push_back(rows.column(column));
  return HashKeys(keys, layout.hash_seed);
}

void DiscardFiles(storage::ObjectStore& store, std::span<const table::DataFile> files) {
  try {
    std::string_view last;  // Deletion vectors share a file.
    for (const table::DataFile& file : files) {
      if (std::exchange(last, file.path) != file.path) store.Delete(file.path);
    }
  } catch (const Error&) {
    return;
  }
}

RowWriter::RowWriter(const storage::Env& env, const Layout& layout, bool with_row_ids)
    : env_(env),
      layout_(layout),
      with_row_ids_(with_row_ids),
      stored_schema_(with_row_ids ? WithRowId(layout.schema) : layout.schema),
      schema_(table::ToArrow(stored_schema_)),
      now_(env.clock.Now().time_since_epoch().count()),
      index_(layout.index_folder, env.random, layout.limits.index_bytes) {}

RowWriter::~RowWriter() { DiscardFiles(env_.store, files_); }

std::shared_ptr<arrow::Array> RowWriter::Now(int64_t rows) {
  if (!nows_ || nows_->length() < rows) {
    const arrow::TimestampScalar now(now_, schema_->fields()[layout_.source_columns]->type());
    nows_ = Unwrap(arrow::MakeArrayFromScalar(now, rows, env_.memory.pool()));
  }
  return nows_->Slice(0, rows);
}

void RowWriter::Write(arrow::ArrayVector columns, std::span<const KeyHash> keys,
                      std::span<const int64_t> inserted_at) {
  const int64_t rows = std::ssize(keys);
  if (rows == 0) return;
  if (layout_.has_metadata_columns()) {
    const std::shared_ptr<arrow::Array> now = Now(rows);
    const std::shared_ptr<arrow::Array> inserted =
        inserted_at.empty() ? now
                            : std::make_shared<arrow::TimestampArray>(
                                  now->type(), rows, arrow::Buffer::Wrap(inserted_at.data(), rows));
    columns.insert(columns.end() - (with_row_ids_ ? 1 : 0), {inserted, now});
  }
  write::DataWriter& data =
      data_
          ? *data_
          : data_.emplace(env_, stored_schema_, layout_.data_folder,
                          write::WriterOptions{.row_group_bytes = layout_.limits.row_group_bytes});
  const int64_t first = data.rows();
  data.Write(*arrow::RecordBatch::Make(schema_, rows, std::move(columns)));
  for (int64_t i = 0; i < rows; ++i) {
    index_.Add(keys[i], first + i, inserted_at.empty() ? now_ : inserted_at[i]);
  }
  if (data.size_bytes() >= layout_.limits.file_bytes) FinishFile();
}

void RowWriter::FinishFile() {
  if (!data_) return;
  files_.push_back(data_->Finish());
  data_.reset();
  runs_.push_back(index_.Finish(files_.back().path));
}

std::vector<IndexedFile> RowWriter::Finish() {
  FinishFile();
  std::vector<IndexedFile> result;
  result.reserve(files_.size());
  for (size_t i = 0; i < files_.size(); ++i)
    result.push_back({std::move(files_[i]), runs_[i], with_row_ids_});
  files_.clear();
  return result;
}

}  // namespace tarn::mirror
